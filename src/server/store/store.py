"""The data folder, as the event loop uses it. No SQLite call or error goes past this module."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from ...shared.errors import StorageError
from ...shared.settings import Settings
from .chain import Segment
from .committer import Committer, storage_error
from .lane import Lane
from .log import LogWriter
from .reader import LogReader
from .snapshots import Snapshots

T = TypeVar("T")
Args = TypeVarTuple("Args")

LOG_FILE = "journal.db"
SNAPSHOTS_FILE = "checkpoints.db"


async def open_store(settings: Settings) -> "Store":
    return Store(settings.data_folder)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._writer = LogWriter(folder / LOG_FILE)
            self._reader = LogReader(folder / LOG_FILE)
            self._loop_reader = LogReader(folder / LOG_FILE)
            self._snapshots = Snapshots(folder / SNAPSHOTS_FILE)
            self._snapshot_reader = Snapshots(folder / SNAPSHOTS_FILE)
        except sqlite3.Error as error:
            raise StorageError(f"cannot open the store in {folder}: {error}") from None
        self._writing, self._reading = Lane("journal"), Lane("reader")
        self._checkpointing = Lane("checkpoints")
        self.committer = Committer(folder, self._writer, self._writing)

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
        found = await self._run(self._reading, self._reader.segments, graph, 0, 0, True)
        return found[0] if found else None

    async def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        return await self._run(
            self._reading, self._reader.segments_holding, needle, graphs, position
        )

    async def marked(
        self, key: str, prefix: str = "", after: str = "", limit: int = -1
    ) -> dict[str, Any]:
        return await self._run(self._reading, self._reader.marked, key, prefix, after, limit)

    async def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        return await self._run(self._reading, self._reader.carrying, key, graphs)

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """One index lookup per key, which is short enough for the event loop."""
        return list(self._loop_reader.marks_of(graph, keys).values())

    async def read_snapshot(self, graph: str) -> list[bytes]:
        return await self._reading.run(self._snapshot_reader.read, graph)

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
        readers = (self._snapshot_reader, self._loop_reader, self._reader)
        for database in (*readers, self._snapshots, self._writer):
            database.close()
        self.committer.close()

    async def _run(self, lane: Lane, function: Callable[[*Args], T], *args: *Args) -> T:
        try:
            return await lane.run(function, *args)
        except sqlite3.Error as error:
            raise storage_error(self._folder, error) from error
