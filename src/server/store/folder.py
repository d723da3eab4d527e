"""The store in SQLite: files in the data folder."""

import logging
import os
import sqlite3
from asyncio import Transport
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...shared.errors import StorageError
from ...shared.folders import free_bytes
from ...shared.limits import MIB
from ..concurrency.threads import JobThread
from .backend import Database
from .committer import POSITION_FILE, Committer, check_position, read_position, storage_error
from .database import FORMAT_VERSION, LOG_TABLES, SNAPSHOT_TABLES, Sql, value
from .format1 import Format1File
from .log import LogWriter
from .reader import LogReader
from .snapshots import Snapshots
from .sqlite import SqliteFile
from .whole_store import StoreReader, copy_checkpoints, fill

logger = logging.getLogger(__name__)

LOG_FILE = "journal.db"
SNAPSHOTS_FILE = "checkpoints.db"
FENCE_FILE = "postgresql.fence"
"""Says that the folder's graphs are in PostgreSQL. It holds the fence of its last lease."""

_DRAFTS = ".epigraph-"


def check_not_moved(folder: Path) -> None:
    if (folder / FENCE_FILE).exists():
        raise StorageError(
            f"the graphs of {folder} are in PostgreSQL: set graph_service_store,"
            f" or delete {FENCE_FILE} to use the folder without them"
        )


class FolderDatabase(Database):
    committer: Committer

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        log = partial(SqliteFile.serving, folder / LOG_FILE, LOG_TABLES)
        try:
            # The committer does that between commits.
            self.writer = LogWriter(log("PRAGMA wal_autocheckpoint = 0"))
            self.reader, self._loop_reader = LogReader(log()), LogReader(log())
            self.snapshots = Snapshots(_open_snapshots(folder / SNAPSHOTS_FILE))
            self.snapshot_reader = Snapshots(_open_snapshots(folder / SNAPSHOTS_FILE))
            self.writing = JobThread("journal")
            self.committer = Committer(folder / LOG_FILE, self.writer, self.writing)
            # The operator has accepted the loss, so the next start must not report it again.
            if self.writer.lost:
                self.writer.flush()
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"cannot open the store in {folder}: {error}") from None

    def metadata_now(self, keys: Sequence[str], graph: str) -> list[Any]:
        """Look the keys up on the event loop, as each takes only one index lookup."""
        return list(self._loop_reader.metadata_of(graph, keys).values())

    def guard(self, transport: Transport) -> Transport:
        return transport  # the folder's lock lasts as long as the process

    def fault(self) -> StorageError | None:
        return self.committer.fault()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise storage_error(self._folder, error) from error

    def close(self) -> None:
        file = self._folder / LOG_FILE
        if not self.fault():
            with suppress(sqlite3.Error):  # on a full disk, the next daemon does it
                self.writer.flush()
        elif self._folder.is_dir() and not file.exists():
            self._save_deleted(file)
        readers = (self.snapshot_reader, self._loop_reader, self.reader)
        for part in (*readers, self.snapshots, self.writer):
            part.db.close()
        self.committer.close()

    def _save_deleted(self, file: Path) -> None:
        source = StoreReader(self.writer.db, None)
        for suffix in ("-wal", "-shm"):  # SQLite would apply them to the new file
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        write_file(file, LOG_TABLES, lambda db: fill(db, source, epoch=source.counter("epoch")))
        logger.warning("%s had been deleted, and is written again with all that it held", file)


def upgrade(folder: Path) -> None:
    """Bring the folder to the present format. After a crash, the next start does it again."""
    for draft in folder.glob(f"{_DRAFTS}*/*"):  # left by a crash, and no purge would reach them
        draft.unlink()
    for drafts in folder.glob(f"{_DRAFTS}*"):
        drafts.rmdir()
    try:
        found = _format_of(folder / LOG_FILE)
        if found == 1:
            _convert_format_1(folder)
        elif found == 2:
            with closing(SqliteFile((folder / LOG_FILE).absolute().as_uri())) as db:
                db.rows(f"PRAGMA user_version = {FORMAT_VERSION}")
        else:
            return
    except sqlite3.Error as error:
        raise StorageError(f"cannot open the store in {folder}: {error}") from None
    logger.info("the store has format %d now", FORMAT_VERSION)


def _convert_format_1(folder: Path) -> None:
    """Copy each file into the present tables. Each is replaced in one step, the log last."""
    log, snapshots = folder / LOG_FILE, folder / SNAPSHOTS_FILE
    needed = sum(file.stat().st_size for file in folder.glob("*.db*")) + MIB
    if needed > (free := free_bytes(folder)):
        raise StorageError(
            f"upgrading the store in {folder} needs up to {needed // MIB + 1} MiB, and its"
            f" disk has {free // MIB} MiB left: make room. Nothing has been changed"
        )
    logger.info("upgrading the store to format %d: %d MiB", FORMAT_VERSION, needed // MIB)
    _end_write_ahead_log(log)
    with _source(log, folder) as source:
        if (folder / POSITION_FILE).exists():
            position, lost = source.position(), source.lost_commits()
            check_position(folder, read_position(folder), position, lost)
        with suppress(sqlite3.DatabaseError):  # the daemon then starts that file anew
            if _format_of(snapshots) == 1:
                _end_write_ahead_log(snapshots)
                write_file(snapshots, SNAPSHOT_TABLES, lambda db: copy_checkpoints(db, source))
        write_file(log, LOG_TABLES, lambda db: fill(db, source, epoch=0))


@contextmanager
def read_file(file: Path, *, backup: bool) -> Iterator[StoreReader]:
    """Open a log file for reading. Nothing is written beside a backup, which may be read-only."""
    folder = None if backup else file.parent
    acknowledged = read_position(folder) if folder else 0  # before the log is read
    try:
        with _source(file, folder, check=True) as source:
            try:
                position, lost = source.position(), source.lost_commits()
                check_position(file.parent, acknowledged, position, lost)
            except StorageError as error:
                source.problems.append(str(error))
            yield source
    except sqlite3.Error as error:
        raise StorageError(f"cannot read {file}: {error}") from None


def write_file(file: Path, tables: str, write: Callable[[Sql], None]) -> None:
    """Make a database file. It gets its name only once it is complete and on disk."""
    try:
        with TemporaryDirectory(prefix=_DRAFTS, dir=file.parent) as drafts:
            draft = Path(drafts, LOG_FILE)
            draft.touch(0o600)
            with closing(SqliteFile(draft.absolute().as_uri())) as db:
                db.create(tables)
                with db.transaction():
                    write(db)
            draft.rename(file)
        sync_folder(file.parent)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"cannot write {file}: {error}") from None


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def derived_files(folder: Path) -> list[Path]:
    """Return the files that features keep in the data folder. All of them can be made again."""
    return [
        file
        for file in folder.glob("*.db*")
        if not file.name.startswith((LOG_FILE, SNAPSHOTS_FILE))
    ]


@contextmanager
def _source(file: Path, folder: Path | None, *, check: bool = False) -> Iterator[StoreReader]:
    with ExitStack() as stack:
        uri = file.absolute().as_uri() + ("" if folder else "?immutable=1")
        db = stack.enter_context(closing(SqliteFile(uri)))
        if not (found := db.format(file)):
            raise StorageError(f"{file} holds no Epigraph store")
        snapshots = None
        if folder and (folder / SNAPSHOTS_FILE).is_file():
            uri = (folder / SNAPSHOTS_FILE).absolute().as_uri()
            with suppress(sqlite3.DatabaseError):
                # An upgrade from format 1 that was cut short leaves checkpoints of another layout.
                if (_format_of(folder / SNAPSHOTS_FILE) == 1) == (found == 1):
                    snapshots = stack.enter_context(closing(SqliteFile(uri)))
        source = (Format1File if found == 1 else StoreReader)(db, snapshots)
        source.checkpoint_remedy = f"stop the daemon and delete {SNAPSHOTS_FILE}"
        if check and (finding := _structural_damage(db)):
            source.problems.append(
                f"{file.name}: {finding}; a backup and a restore make the file anew"
            )
        yield source


def _structural_damage(db: SqliteFile) -> str | None:
    try:
        finding = value(db, "PRAGMA quick_check(1)")
    except sqlite3.DatabaseError as error:
        finding = error
    return None if finding == "ok" else " ".join(str(finding).split())


def _format_of(file: Path) -> int:
    if not file.exists():
        return 0
    with closing(SqliteFile(file.absolute().as_uri())) as db:
        return db.format(file)


def _end_write_ahead_log(file: Path) -> None:
    """Merge and remove a file's write-ahead log, which SQLite would apply to its replacement."""
    with closing(SqliteFile(file.absolute().as_uri())) as db:
        if value(db, "PRAGMA journal_mode = DELETE") != "delete":
            raise StorageError(f"another program has {file} open: end it, and start again")


def _open_snapshots(file: Path) -> SqliteFile:
    # Only keys need zeroing, and they never leave their pages.
    pragmas = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST"
    try:
        if _format_of(file) != 1:
            return SqliteFile.serving(file, SNAPSHOT_TABLES, pragmas)
    except sqlite3.OperationalError:
        raise  # the disk is at fault, and not the file
    except (sqlite3.DatabaseError, StorageError) as error:
        logger.warning("starting %s anew: %s", file, error)
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    return SqliteFile.serving(file, SNAPSHOT_TABLES, pragmas)
