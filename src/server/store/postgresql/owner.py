"""The store of a daemon that holds its shard's lease.

An owner never reconnects. Whatever breaks a connection ends the process, and with it every cached
graph and every open question about a commit.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import psycopg

from ...concurrency.threads import JobThread
from ..database import Database, Delivery, Done
from .lease import Lease, abdicate
from .link import Address, Link, describe
from .reader import SchemaReader
from .writer import SchemaSnapshots, SchemaWriter

_RENEW_SECS = 0.5
_GIVE_UP_SECS = 10  # for one renewal


class SchemaDatabase(Database):
    writer: SchemaWriter

    def __init__(
        self,
        address: Address,
        lease: Lease,
        thread: JobThread,
        links: list[Link],
        writer: SchemaWriter,
    ) -> None:
        *_, reading, checkpointing = self._links = links
        self.writer, self.writing = writer, JobThread("journal")
        self.reader = SchemaReader(reading, writer.settle)
        self.snapshots = SchemaSnapshots(checkpointing, lease.fence)
        self.snapshot_reader = SchemaSnapshots(reading, lease.fence)
        self.committer = _Committer(address, writer, self.writing)
        self._address = address
        self._lease, self._leasing = lease, thread
        # From the event loop, so that a daemon that hangs loses its shard.
        self._renewing = asyncio.create_task(self._keep_lease())

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        found = (self.writer.grants.get((key, graph)) for key in keys)
        return [value for value in found if value is not None]

    def guard(self, transport: asyncio.Transport) -> asyncio.Transport:
        return cast(asyncio.Transport, _Guarded(transport, self._lease))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if any(link.db.closed for link in self._links):
                abdicate(describe(error))
            raise self._address.failure(error) from error

    def close(self) -> None:
        self._renewing.cancel()
        self._leasing.close()
        self._lease.release()
        for link in self._links:
            link.close()

    async def _keep_lease(self) -> None:
        while True:
            await asyncio.sleep(_RENEW_SECS if self._lease.valid else 0)
            try:
                if not await asyncio.wait_for(self._leasing.run(self._lease.renew), _GIVE_UP_SECS):
                    abdicate("another daemon has taken the lease")
            except TimeoutError:
                abdicate(f"{self._address} did not commit a renewal in {_GIVE_UP_SECS} s")
            except psycopg.Error as error:
                abdicate(describe(error))


class _Committer:
    def __init__(self, address: Address, writer: SchemaWriter, thread: JobThread) -> None:
        self.position = writer.position
        self._address = address
        self._writer = writer
        self._lane = thread

    def commit(self, delivery: Delivery, done: Done) -> None:
        def finish(attempt: "asyncio.Future[None]") -> None:
            error = attempt.exception()
            if error is None:
                self.position = self._writer.position
                done(None)
            elif isinstance(error, psycopg.Error):
                done(self._address.failure(error))
            else:
                abdicate(f"a commit has an unknown outcome: {error!r}")

        self._lane.run(self._writer.append, delivery).add_done_callback(finish)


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
