"""The data folder, as the event loop uses it. No SQLite call or error goes past this module."""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from .chain import Row, Segment
from .lane import Lane
from .log import LogReader, LogWriter
from .snapshots import Snapshots

T = TypeVar("T")
Args = TypeVarTuple("Args")

LOG_FILE = "journal.db"
SNAPSHOTS_FILE = "checkpoints.db"
WITNESS_FILE = "journal.position"

logger = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._writer = LogWriter(folder / LOG_FILE)
            self._reader = LogReader(folder / LOG_FILE)
            self._loop_reader = LogReader(folder / LOG_FILE)
            self._snapshots = Snapshots(folder / SNAPSHOTS_FILE)
        except sqlite3.Error as error:
            raise StorageError(f"cannot open the store in {folder}: {error}") from None
        self._witness = os.open(folder / WITNESS_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        self.position = self._writer.position
        self._check_witness()
        self._writing, self._reading = Lane("journal"), Lane("reader")
        self._checkpointing = Lane("checkpoints")

    def append(
        self,
        segments: Sequence[Row],
        marks: Sequence[tuple[str, Mark]],
        done: Callable[[StorageError | None], None],
    ) -> None:
        """Write in one transaction. `done` gets None after the fsync, or why nothing was kept."""

        def finished(commit: "asyncio.Future[int]") -> None:
            error = commit.exception()
            if error is None:
                self.position = commit.result()
                with suppress(OSError):
                    os.pwrite(self._witness, b"%d\n" % self.position, 0)
                done(None)
            elif _nothing_was_written(error):
                done(self._storage_error(error))
            else:
                # The commit may yet surface from the disk, so neither answer would be honest.
                # Clients resend, and the next daemon finds out which it was.
                logger.critical("stopping, as a commit has an unknown outcome: %r", error)
                os._exit(os.EX_IOERR)

        self._writing.run(self._writer.append, segments, marks).add_done_callback(finished)

    async def trim(self, graph: str, version: int) -> None:
        await self._run(self._writing, self._writer.trim, graph, version)

    async def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        return await self._run(self._reading, self._reader.segments, graph, after, max_bytes)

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
        found = await self._run(self._reading, self._reader.marks, [key], graphs)
        return [graph for graph, _ in found]

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """One index lookup per key, which is short enough for the event loop."""
        return [value for _, value in self._loop_reader.marks(keys, [graph])]

    async def read_snapshot(self, graph: str) -> list[bytes]:
        return await self._checkpointing.run(self._snapshots.read, graph)

    async def write_snapshots(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        await self._run(self._checkpointing, self._snapshots.write, snapshots)

    def close(self) -> None:
        for part in (self._writing, self._reading, self._checkpointing):
            part.close()
        for database in (self._snapshots, self._loop_reader, self._reader, self._writer):
            database.close()
        os.close(self._witness)

    async def _run(self, lane: Lane, function: Callable[[*Args], T], *args: *Args) -> T:
        try:
            return await lane.run(function, *args)
        except sqlite3.Error as error:
            raise self._storage_error(error) from error

    def _storage_error(self, error: BaseException) -> StorageError:
        return StorageError(f"the store failed ({error}): check the disk that holds {self._folder}")

    def _check_witness(self) -> None:
        """SQLite drops a damaged end of its write-ahead log in silence. The witness, written
        after each commit and never synced, is a lower bound on what the log must hold."""
        text = os.pread(self._witness, 32, 0).strip()
        if text.isdigit() and int(text) > self.position:
            raise StorageError(
                f"the log in {self._folder} ends at row {self.position}, but row {int(text)} was"
                f" acknowledged: restore a backup, or delete {WITNESS_FILE} to accept the loss"
            )


def _nothing_was_written(error: BaseException) -> bool:
    """Any I/O error but a failed write may have come after the commit record."""
    code: int | None = getattr(error, "sqlite_errorcode", None)
    if code is None:
        return False
    return code == sqlite3.SQLITE_IOERR_WRITE or code & 0xFF != sqlite3.SQLITE_IOERR
