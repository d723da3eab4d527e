"""The database, as the event loop uses it. No driver's call or error goes past this module."""

from asyncio import Transport
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, TypeVarTuple

from ...shared.settings import Settings
from ..concurrency.threads import JobThread
from .chain import Segment
from .database import Database
from .folder import FolderDatabase

T = TypeVar("T")
Args = TypeVarTuple("Args")


async def open_store(settings: Settings) -> "Store":
    """On PostgreSQL this waits, as a standby, for as long as another daemon owns the shard."""
    if settings.store:
        from .postgresql.standby import take_ownership

        return Store(await take_ownership(settings.store, settings.data_folder))
    return Store(FolderDatabase(settings.data_folder))


class Store:
    def __init__(self, database: Database) -> None:
        self.committer = database.committer
        self._database = database
        self._writer, self._writing = database.writer, database.writing
        self._reader, self._reading = database.reader, JobThread("reader")
        self._snapshots, self._checkpointing = database.snapshots, JobThread("checkpoints")

    def guard(self, transport: Transport) -> Transport:
        """A client's transport, through which nothing leaves unless this daemon is the owner."""
        return self._database.guard(transport)

    async def trim(self, graph: str, version: int) -> None:
        await self._run(self._writing, self._writer.trim, graph, version)

    async def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        return await self._run(self._reading, self._reader.segments, graph, after, max_bytes)

    async def segments_at(
        self, graph: str, versions: Sequence[int], max_bytes: int
    ) -> list[Segment]:
        return await self._run(self._reading, self._reader.segments_at, graph, versions, max_bytes)

    async def ends_with(self, graph: str, version: int, head: bytes) -> bool:
        """Whether a commit left the graph at this version and hash, so that what was derived
        from it then belongs to this log."""
        return [segment.head for segment in await self.segments(graph, version - 1, 0)] == [head]

    async def last_segment(self, graph: str) -> Segment | None:
        return await self._run(self._reading, self._reader.last_segment, graph)

    async def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        return await self._run(
            self._reading, self._reader.segments_holding, needle, graphs, position
        )

    async def logged(self, after: str, limit: int) -> list[str]:
        return await self._run(self._reading, self._reader.logged, after, limit)

    async def marked(
        self, key: str, prefix: str = "", after: str = "", limit: int = -1
    ) -> dict[str, Any]:
        return await self._run(self._reading, self._reader.marked, key, prefix, after, limit)

    async def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        return await self._run(self._reading, self._reader.carrying, key, graphs)

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """Those of the given grants that a graph carries. It never waits."""
        return self._database.marks_now(keys, graph)

    async def read_snapshot(self, graph: str) -> list[bytes]:
        return await self._run(self._reading, self._database.snapshot_reader.read, graph)

    async def write_snapshots(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        await self._run(self._checkpointing, self._snapshots.write, snapshots)

    async def erase_snapshots(self, names: Sequence[str]) -> None:
        await self._run(self._checkpointing, self._snapshots.erase, names)

    async def forget(self, graph: str, mark_keys: Sequence[str]) -> None:
        """Take a graph out of the log as if it had never been there. `finish_purge` must follow."""
        await self._run(self._writing, self._writer.forget, graph, mark_keys)

    async def unfinished_purges(self) -> list[str]:
        """The graphs whose purge is committed, while files may still hold what it erased."""
        return await self._run(self._writing, self._writer.unfinished_purges)

    async def finish_purge(self, graph: str) -> None:
        await self._run(self._writing, self._writer.finish_purge, graph)

    def close(self) -> None:
        for part in (self._writing, self._reading, self._checkpointing):
            part.close()
        self._database.close()

    async def _run(self, thread: JobThread, function: Callable[[*Args], T], *args: *Args) -> T:
        with self._database.reporting():
            return await thread.run(function, *args)
