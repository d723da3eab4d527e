"""The database, as the event loop uses it. No driver's call or error goes past this module."""

import asyncio
import logging
from asyncio import Transport
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any, TypeVar, TypeVarTuple

from ...shared.errors import StorageError
from ...shared.settings import Settings
from ..concurrency.threads import JobThread
from .backend import Database
from .chain import Damaged, Segment
from .database import Rewrite, Sql, Staged, counter
from .folder import FolderDatabase, check_not_moved, upgrade
from .packing import Packed, pack_quickly
from .reader import Extent

logger = logging.getLogger(__name__)

T = TypeVar("T")
Args = TypeVarTuple("Args")

_READER_PATIENCE_SECS = 5
_RETRY_SECS = 0.005
_NAMES_PER_PAGE = 256


async def open_store(settings: Settings) -> "Store":
    """Open the configured store. On PostgreSQL this waits while another daemon owns the shard."""
    if settings.store:
        from .postgresql.standby import take_ownership

        return Store(await take_ownership(settings))
    check_not_moved(settings.data_folder)
    await asyncio.to_thread(upgrade, settings.data_folder)
    return Store(FolderDatabase(settings.data_folder))


class Store:
    def __init__(self, database: Database) -> None:
        self.committer = database.committer
        self.fault = database.fault
        self.epoch = counter(database.reader.db, "epoch")
        """0, or when the store was restored from a backup, in microseconds."""
        self.damage: dict[str, str] = {}
        """What has been found wrong with each graph's log."""
        self.rewriting = asyncio.Lock()
        """Held while segments are read, staged and swapped. Take it before freezing a graph."""
        self.flushed_graphs = database.writer.flushed_graphs
        self.searched_graphs: set[str] = set()
        """The graphs whose indexes were searched lately. `Maintenance` indexes these first."""
        self.was_searched = asyncio.Event()
        self._database = database
        self._writer, self._writing = database.writer, database.writing
        self._reader, self._reading = database.reader, JobThread("reader")
        self._snapshots, self._checkpointing = database.snapshots, JobThread("checkpoints")

    def guard(self, transport: Transport) -> Transport:
        """Wrap a client's transport, so that it is silent once the shard has a new owner."""
        return self._database.guard(transport)

    def note_damage(self, error: Damaged) -> None:
        if error.graph not in self.damage:
            logger.error("%s", error)
            self.damage[error.graph] = str(error)

    async def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        return await self._read(self._reader.segments, graph, after, max_bytes)

    async def ends_with(self, graph: str, version: int, head: bytes) -> bool:
        """Whether a commit left the graph at this version and hash.

        A checkpoint or an index with them then belongs to this log. It is False if that is unknown.
        """
        try:
            return await self._read(self._reader.head_at, graph, version) == head
        except Damaged:
            return False

    async def last_version(self, graph: str) -> int:
        return await self._read(self._reader.last_version, graph)

    async def mentioning(
        self,
        graph: str,
        names: Collection[str],
        prefix: str | None = None,
        after: int = 0,
        until: float = inf,
    ) -> list[tuple[int, int]]:
        self.searched_graphs.add(graph)
        self.was_searched.set()
        return await self._read(self._reader.mentioning, graph, names, prefix, after, until)

    async def unindexed(self, graph: str) -> list[Extent]:
        return await self._read(self._reader.unindexed, graph)

    async def segments_holding(
        self, pattern: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        return await self._read(self._reader.segments_holding, pattern, graphs, position)

    async def logged(self, after: str, limit: int) -> list[str]:
        return await self._read(self._reader.logged, after, limit)

    async def all_logged(self, after: str = "") -> AsyncIterator[list[str]]:
        """Yield the name of every graph that has a log, a page at a time."""
        while names := await self.logged(after, _NAMES_PER_PAGE):
            yield names
            after = names[-1]

    async def graphs_with(
        self, key: str, prefix: str = "", after: str = "", limit: int = -1
    ) -> dict[str, Any]:
        return await self._read(self._reader.graphs_with, key, prefix, after, limit)

    async def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        return await self._read(self._reader.carrying, key, graphs)

    async def indexed_metadata(self, graph: str, keys: Sequence[str] | None) -> dict[str, Any]:
        """Return the graph's indexed metadata under these keys. None asks for all, and is slow."""
        return await self._read(self._reader.metadata_of, graph, keys)

    def metadata_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """Return the values of the grants with these keys on a graph, without waiting."""
        return self._database.metadata_now(keys, graph)

    async def state(self, graph: str) -> dict[str, bytes]:
        return await self._read(self._reader.state, graph)

    async def histories(self) -> AsyncIterator[list[tuple[str, int, int]]]:
        after = ""
        while page := await self._read(self._reader.histories, after, _NAMES_PER_PAGE):
            yield page
            after = page[-1][0]

    async def sizes(self, graphs: Sequence[str]) -> tuple[dict[str, int], dict[str, int]]:
        """Return the bytes of these graphs' logs, and of their checkpoints."""
        logs = await self._read(self._reader.sizes, graphs)
        return logs, await self._read(self._database.snapshot_reader.sizes, graphs)

    async def unfinished_purges(self) -> list[str]:
        """Return the graphs whose purge is committed, while files may still hold what it erased."""
        return await self._read(self._reader.unfinished_purges)

    async def read_snapshot(self, graph: str) -> list[bytes]:
        return await self._read(self._database.snapshot_reader.read, graph)

    async def write_snapshots(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        await self._run(self._checkpointing, self._snapshots.write, snapshots)

    async def erase_snapshot(self, graph: str) -> None:
        """Erase a graph's checkpoint for a purge, with its keys in the write-ahead log."""
        await self.write_snapshots({graph: ()})
        await self._drop_old_pages(self._checkpointing, self._snapshots.db)

    @property
    def has_tail(self) -> bool:
        return self._writer.has_tail

    async def flush(self) -> None:
        await self._write(self._writer.flush)

    @property
    def has_staged(self) -> bool:
        return self._writer.has_staged

    async def stage_write(self, segment: Segment) -> None:
        await self._write(self._writer.stage_write, await asyncio.to_thread(pack_quickly, segment))

    def abandon_writes(self, graphs: list[str]) -> None:
        self._writing.run(self._writer.abandon_writes, graphs)

    async def stage(self, packed: Packed) -> Staged:
        (staged,) = await self._write(self._writer.stage, [packed])
        return staged

    async def swap(self, rewrite: Rewrite) -> None:
        await self._write(self._writer.swap, rewrite)

    async def add_index(self, graph: str, version: int, index: bytes) -> None:
        await self._write(self._writer.add_index, graph, version, index)

    async def erase_staged(self) -> None:
        """Erase the segments that failed work has staged. The caller must hold `rewriting`."""
        await self._write(self._writer.erase_staged)

    async def forget(self, graph: str, metadata_keys: Sequence[str]) -> None:
        """Take a graph out of the log as if it had never been there. `finish_purge` must follow."""
        await self._write(self._writer.forget, graph, metadata_keys)
        self.damage.pop(graph, None)

    async def finish_purge(self, graph: str, checkpoint_bytes: int) -> None:
        """Erase the database's own copies of what was purged. The caller must hold `rewriting`.

        It then gives back the freed space, less the room for the graph's next checkpoint.
        """
        await self.erase_staged()
        await self._drop_old_pages(self._writing, self._writer.db)
        await self._write(self._writer.finish_purge, graph)
        with suppress(StorageError):  # it is tried again in the background
            await self.give_back_space(checkpoint_bytes=checkpoint_bytes)

    async def give_back_space(
        self, spare_bytes: int = 0, *, checkpoint_bytes: int = 0, wholly: bool = True
    ) -> None:
        """Return unused space to the file system, in short steps between which commits go ahead.

        Each file keeps `spare_bytes` free, and that of the checkpoints `checkpoint_bytes` more.
        `wholly` empties the write-ahead logs too, which makes the next commits slower.
        """
        snapshots, log = self._snapshots.db, self._writer.db
        for thread, step, db, kept_bytes in (
            (self._checkpointing, snapshots.give_back_space, snapshots, checkpoint_bytes),
            (self._writing, self._writer.give_back_space, log, 0),
        ):
            while await self._run(thread, step, spare_bytes + kept_bytes):
                pass
            if not spare_bytes:
                await self._run(thread, db.drop_old_pages if wholly else db.shrink_write_ahead_log)

    def close(self) -> None:
        for part in (self._writing, self._reading, self._checkpointing):
            part.close()
        self._database.close()

    async def _drop_old_pages(self, thread: JobThread, db: Sql) -> None:
        deadline = monotonic() + _READER_PATIENCE_SECS
        while not await self._run(thread, db.drop_old_pages):
            if monotonic() > deadline:
                raise StorageError("another program is reading the store")
            await asyncio.sleep(_RETRY_SECS)

    async def _read(self, function: Callable[[*Args], T], *args: *Args) -> T:
        return await self._run(self._reading, function, *args)

    async def _write(self, function: Callable[[*Args], T], *args: *Args) -> T:
        return await self._run(self._writing, function, *args)

    async def _run(self, thread: JobThread, function: Callable[[*Args], T], *args: *Args) -> T:
        with self._database.reporting():
            return await thread.run(function, *args)
