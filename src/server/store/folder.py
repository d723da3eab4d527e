"""The store in SQLite: files in the data folder."""

import sqlite3
from asyncio import Transport
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from ..concurrency.threads import JobThread
from .chain import damaged
from .committer import Committer, check_witness, read_witness, storage_error
from .database import Database, PlacedRow, Source
from .log import UNINDEXED, LogWriter, format_of, last_position, unfinished_purges
from .reader import LogReader
from .snapshots import Snapshots, read_snapshot
from .sqlite import connect, transaction

LOG_FILE = "journal.db"
SNAPSHOTS_FILE = "checkpoints.db"
FENCE_FILE = "postgresql.fence"
"""Says that the folder's graphs are in PostgreSQL. It holds the fence of its last lease."""

_NOT_BLANKED = "head != zeroblob(32)"

# Rows that the index has passed over.
_HIDDEN_ROWS = f"""
    SELECT graph, version FROM log WHERE NOT {UNINDEXED} AND {_NOT_BLANKED} AND NOT EXISTS (
        SELECT 1 FROM log_index AS entry WHERE entry.graph = log.graph
        AND entry.version = log.version AND entry.position = log.position
    )
"""


def check_not_moved(folder: Path) -> None:
    if (folder / FENCE_FILE).exists():
        raise StorageError(
            f"the graphs of {folder} are in PostgreSQL: set graph_service_store,"
            f" or delete {FENCE_FILE} to use the folder without them"
        )


class FolderDatabase(Database):
    reader: LogReader
    writer: LogWriter
    snapshots: Snapshots
    snapshot_reader: Snapshots
    committer: Committer

    def __init__(self, folder: Path) -> None:
        check_not_moved(folder)
        self._folder = folder
        try:
            self.writer = LogWriter(folder / LOG_FILE)
            self.reader = LogReader(connect(folder / LOG_FILE, "FULL"))
            self._loop_reader = LogReader(connect(folder / LOG_FILE, "FULL"))
            self.snapshots = Snapshots(folder / SNAPSHOTS_FILE)
            self.snapshot_reader = Snapshots(folder / SNAPSHOTS_FILE)
        except sqlite3.Error as error:
            raise StorageError(f"cannot open the store in {folder}: {error}") from None
        self.writing = JobThread("journal")
        self.committer = Committer(folder, self.writer, self.writing)

    def marks_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """One index lookup per key, which is short enough for the event loop."""
        return list(self._loop_reader.marks_of(graph, keys).values())

    def guard(self, transport: Transport) -> Transport:
        return transport  # the folder's lock lasts as long as the process

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise storage_error(self._folder, error) from error

    def close(self) -> None:
        readers = (self.snapshot_reader, self._loop_reader, self.reader)
        for part in (*readers, self.snapshots, self.writer, self.committer):
            part.close()


class FileSource(Source):
    checkpoint_remedy = f"stop the daemon and delete {SNAPSHOTS_FILE}"

    def __init__(self, db: sqlite3.Connection, folder: Path | None) -> None:
        """A backup has no folder."""
        self.reader = LogReader(db)
        self._db = db
        self._folder = folder
        self._acknowledged = read_witness(folder) if folder else 0  # before the log is read

    def still(self) -> AbstractContextManager[object]:
        return transaction(self._db)

    def graphs(self) -> list[str]:
        query = f"SELECT graph FROM log_index UNION SELECT graph FROM log WHERE {UNINDEXED}"
        return [graph for (graph,) in self._db.execute(query)]

    def rows(self) -> Iterator[PlacedRow]:
        return self._db.execute(f"SELECT * FROM log WHERE {_NOT_BLANKED} ORDER BY position")

    def marks(self) -> Iterator[tuple[str, Mark]]:
        for key, graph, value in self._db.execute("SELECT key, graph, value FROM marks"):
            yield graph, Mark(key, value)

    def checkpoint(self, graph: str) -> list[bytes]:
        if not (self._folder and (self._folder / SNAPSHOTS_FILE).is_file()):
            return []
        with closing(sqlite3.connect(self._folder / SNAPSHOTS_FILE)) as db:
            return read_snapshot(db, graph)

    def unfinished_purges(self) -> list[str]:
        return unfinished_purges(self._db)

    def problems(self) -> Iterator[str]:
        for (finding,) in self._db.execute("PRAGMA quick_check").fetchall():
            if finding != "ok":
                yield f"{LOG_FILE}: {finding}"
        for name, version in self._db.execute(_HIDDEN_ROWS).fetchall():
            yield str(damaged(name, version, "its row and the index disagree"))
        if self._folder:
            try:
                check_witness(self._folder, self._acknowledged, last_position(self._db))
            except StorageError as error:
                yield str(error)


@contextmanager
def read_file(file: Path, *, backup: bool) -> Iterator[Source]:
    """Nothing is written beside a backup, so it may be on a read-only volume."""
    uri = file.absolute().as_uri() + ("?immutable=1" if backup else "")
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
            if not format_of(db, file):
                raise StorageError(f"{file} holds no Epigraph store")
            yield FileSource(db, None if backup else file.parent)
    except sqlite3.Error as error:
        raise StorageError(f"cannot read {file}: {error}") from None


def derived_files(folder: Path) -> list[Path]:
    """The databases that features keep in the data folder. All of them can be made again."""
    return [
        file
        for file in folder.glob("*.db*")
        if not file.name.startswith((LOG_FILE, SNAPSHOTS_FILE))
    ]
