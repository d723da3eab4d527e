"""The store of a daemon that holds its shard's lease.

An owner never reconnects. Whatever breaks a connection ends the process, and with it every cached
graph and every open question about a commit.
"""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import psycopg

from ....shared.errors import StorageError
from ....shared.names import LAST_CHARACTER
from ...concurrency.threads import JobThread
from ...graph.model import GRANT_PREFIX
from ..backend import Database, Done
from ..database import CommitData, KeyValue
from ..log import LogWriter, is_small
from ..reader import LogReader, decode_value
from ..snapshots import Snapshots
from .connection import Address, Connection, describe
from .lease import Lease, exit_as_former_owner
from .schema import FENCED

_RENEW_SECS = 0.5
_GIVE_UP_SECS = 10  # for one renewal


class FencedConnection(Connection):
    """A connection whose transactions fail once another daemon has taken the lease."""

    def __init__(self, address: Address, fence: int) -> None:
        self.committing = threading.RLock()
        self._fence = fence
        super().__init__(address)

    def commit(self, statement: str, *parameters: Any) -> None:
        with self._outcome():
            self.rows(f"WITH change AS ({statement}) SELECT hold(?)", *parameters, self._fence)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.db.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            yield
            return
        with self._outcome(), self.db.transaction():
            self.rows("SELECT hold(?)", self._fence)
            yield

    @contextmanager
    def _outcome(self) -> Iterator[None]:
        """Exit if a commit's outcome is unknown, so that an error means nothing was written."""
        with self.committing:
            try:
                with self.replicated():
                    yield
            except psycopg.Error as error:
                refused = error.diag.severity_nonlocalized == "ERROR" and not self.db.closed
                if not refused or error.sqlstate == FENCED:
                    exit_as_former_owner(describe(error))
                raise


class ReadingConnection(Connection):
    """A connection whose queries wait for the commit that is under way.

    Otherwise it could read a commit that failed to replicate, just before its writer hears so.
    """

    def __init__(self, address: Address, writing: FencedConnection) -> None:
        self._committing = writing.committing
        super().__init__(address)

    def rows(self, query: str, *parameters: Any) -> list[Any]:
        rows = super().rows(query, *parameters)
        with self._committing:
            return rows


class SchemaWriter(LogWriter):
    def __init__(self, db: FencedConnection, address: Address) -> None:
        super().__init__(db)
        if self.lost:
            raise StorageError(
                f"commit {self.lost[0]} in {address} was acknowledged, and is missing: restore a"
                f" backup, or accept the loss with `UPDATE {address.schema}.counters SET value ="
                f" {self.lost[-1]} WHERE name = 'flushed'`"
            )
        self.flush()
        self.grants: dict[tuple[str, str], Any] = {}
        """Every committed grant by key and graph. The access check cannot wait for a query."""
        ends = GRANT_PREFIX.encode(), (GRANT_PREFIX + LAST_CHARACTER).encode()
        rows = db.rows("SELECT graph, key, value FROM marks WHERE key >= ? AND key < ?", *ends)
        self._note_grants([(graph.decode(), key.decode(), packed) for graph, key, packed in rows])

    def append(self, data: CommitData, small: bool) -> int:
        written = super().append(data, small and not self.tail_is_long)
        self._note_grants(data.metadata)
        return written

    def forget(self, graph: str, metadata_keys: Sequence[str]) -> None:
        super().forget(graph, metadata_keys)
        self._note_grants([(graph, key, None) for key in metadata_keys])

    def _note_grants(self, metadata: list[KeyValue]) -> None:
        for graph, key, packed in metadata:
            if packed is None:
                self.grants.pop((key, graph), None)
            elif key.startswith(GRANT_PREFIX):
                self.grants[key, graph] = decode_value(packed)


class SchemaDatabase(Database):
    """A PostgreSQL schema. It holds the checkpoints too, so a new owner loads graphs quickly."""

    writer: SchemaWriter

    def __init__(
        self,
        address: Address,
        lease: Lease,
        thread: JobThread,
        connections: list[Connection],
        writer: SchemaWriter,
    ) -> None:
        *_, reading, checkpointing = self._connections = connections
        self.writer, self.writing = writer, JobThread("journal")
        self.reader = LogReader(reading)
        self.snapshots, self.snapshot_reader = Snapshots(checkpointing), Snapshots(reading)
        self.committer = _Committer(address, writer, self.writing)
        self._address = address
        self._lease, self._leasing = lease, thread
        # The event loop renews the lease, so that a daemon that hangs loses its shard.
        self._renewing = asyncio.create_task(keep_lease(lease, thread, address))

    def fault(self) -> None:
        return None

    def metadata_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        found = (self.writer.grants.get((key, graph)) for key in keys)
        return [value for value in found if value is not None]

    def guard(self, transport: asyncio.Transport) -> asyncio.Transport:
        return cast(asyncio.Transport, _Guarded(transport, self._lease))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if any(it.db.closed for it in self._connections):
                exit_as_former_owner(describe(error))
            raise self._address.failure(error) from error

    def close(self) -> None:
        self._renewing.cancel()
        self._leasing.close()
        self._lease.release()
        for connection in self._connections:
            connection.close()


async def keep_lease(lease: Lease, thread: JobThread, address: Address) -> None:
    while True:
        await asyncio.sleep(_RENEW_SECS if lease.valid else 0)
        try:
            if not await asyncio.wait_for(thread.run(lease.renew), _GIVE_UP_SECS):
                exit_as_former_owner("another daemon has taken the lease")
        except TimeoutError:
            exit_as_former_owner(f"{address} did not commit a renewal in {_GIVE_UP_SECS} s")
        except psycopg.Error as error:
            exit_as_former_owner(describe(error))


class _Committer:
    def __init__(self, address: Address, writer: SchemaWriter, thread: JobThread) -> None:
        self.position = writer.position
        self._address = address
        self._writer = writer
        self._thread = thread

    def commit(self, data: CommitData, done: Done) -> None:
        def finish(attempt: "asyncio.Future[int]") -> None:
            error = attempt.exception()
            if error is None:
                self.position = self._writer.position
                done(None)
            elif isinstance(error, psycopg.Error):
                done(self._address.failure(error))
            else:
                exit_as_former_owner(f"a commit has an unknown outcome: {error!r}")

        self._thread.run(self._writer.append, data, is_small(data)).add_done_callback(finish)


class _Guarded:
    """A transport that drops its client rather than send what a later owner may have changed."""

    def __init__(self, transport: asyncio.Transport, lease: Lease) -> None:
        self._transport = transport
        self._lease = lease

    def write(self, data: bytes) -> None:
        if self._lease.valid:
            self._transport.write(data)
        else:
            self._transport.abort()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
