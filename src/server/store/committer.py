"""Takes commits to the disk, and keeps the wait for it off the event loop.

Handing a commit to a thread costs a quarter as much as a quick disk's fsync. So small commits run
on the loop while the disk keeps proving quick, and the first slow one sends those after it back
to the thread. Large commits and SQLite's housekeeping always go there.
"""

import asyncio
import logging
import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, time

from ...shared.errors import StorageError
from ...shared.limits import KIB
from ..concurrency.threads import JobThread
from .backend import Done
from .database import CommitData
from .log import LogWriter, is_small
from .sqlite import WAL_BYTES

logger = logging.getLogger(__name__)

POSITION_FILE = "journal.position"

_QUICK_SECS = 0.001
_QUICK_COMMITS = 16  # needed in a row, after a slow one, to commit on the event loop again
_MAX_QUICK_COMMITS = 10_000  # a slower commit raises that number, up to this
_FINE_TICK_SECS, _COARSE_TICK_SECS = 0.05, 2  # the resolution of a file system's timestamps
_COMMIT_BYTES = 6 * KIB  # what the least commit adds to SQLite's write-ahead log
_REUSE_BYTES = WAL_BYTES // 2  # the count is rough, and a flush of the tail comes on top of it


def storage_error(folder: Path, error: sqlite3.Error) -> StorageError:
    return StorageError(f"the store failed ({error}): check the disk that holds {folder}")


class Committer:
    def __init__(self, log: Path, writer: LogWriter, thread: JobThread) -> None:
        self.position = writer.position
        self._folder = folder = log.parent
        self._writer = writer
        self._thread = thread
        self._quick_commits_owed = _QUICK_COMMITS
        self._wal_bytes = 0
        if (folder / POSITION_FILE).exists():
            check_position(folder, read_position(folder), self.position, writer.lost)
        self._position_file = os.open(folder / POSITION_FILE, os.O_RDWR | os.O_CREAT, 0o600)
        self._files = {name: os.stat(name) for name in (str(log), f"{log}-wal")}  # noqa: PTH116
        self._folder_name = str(folder)
        self._sound_folder: tuple[int, int] | None = None

    def commit(self, data: CommitData, done: Done) -> None:
        if fault := self.fault():
            done(fault)
            return
        small = is_small(data)
        if small and not self._quick_commits_owed and self._thread.idle:
            self._finish(self._attempt(data, small), done)
        else:
            attempt = self._thread.run(self._attempt, data, small)
            attempt.add_done_callback(lambda _: self._finish(attempt.result(), done))

    def fault(self) -> StorageError | None:
        """Return an error if the log's files have been deleted or replaced.

        SQLite would go on writing to them without noticing. Either event changes the folder, so the
        files themselves are examined only then: once a file's times have been read, Linux updates
        them at the next write, which makes the fsync half as slow again.
        """
        name = self._folder_name
        try:
            folder = os.stat(name)  # noqa: PTH116
            if (seen := (folder.st_ino, folder.st_ctime_ns)) == self._sound_folder:
                return None
            # A second change within one tick of the clock would leave the folder's time as it is.
            tick = _FINE_TICK_SECS if folder.st_ctime % 1 else _COARSE_TICK_SECS
            is_settled = time() - folder.st_ctime > tick
            for name, opened in self._files.items():
                if not os.path.samestat(opened, os.stat(name)):  # noqa: PTH116
                    raise FileNotFoundError(name)
        except OSError:
            return StorageError(
                f"{name} was deleted or replaced while the daemon ran, so no write would last:"
                " run `epigraph stop`, which saves what the daemon still has open"
            )
        self._sound_folder = seen if is_settled else None
        return None

    def close(self) -> None:
        os.close(self._position_file)

    def _attempt(self, data: CommitData, small: bool) -> sqlite3.Error | None:
        started = monotonic()
        try:
            self._wal_bytes += self._writer.append(data, small) + _COMMIT_BYTES
        except Exception as error:
            if isinstance(error, sqlite3.Error) and _nothing_was_written(error):
                return error
            # The commit may yet surface from the disk, so neither answer would be honest.
            # Clients resend, and the next daemon finds out which it was.
            logger.critical("stopping, as a commit has an unknown outcome: %r", error)
            os._exit(os.EX_IOERR)
        slowness = (monotonic() - started) / _QUICK_SECS
        if slowness < 1:
            self._quick_commits_owed = max(self._quick_commits_owed - 1, 0)
        elif small:
            owed = min(int(_QUICK_COMMITS * slowness**2), _MAX_QUICK_COMMITS)
            self._quick_commits_owed = max(self._quick_commits_owed, owed)
        return None

    def _finish(self, error: sqlite3.Error | None, done: Done) -> None:
        if error is None:
            self.position += 1
            try:  # noqa: SIM105  (`suppress` would cost as much as the write)
                os.pwrite(self._position_file, b"%d\n" % self.position, 0)
            except OSError:
                pass
        # Tidy after an error too: on a full disk, only reusing the write-ahead log gives room.
        if error or self._wal_bytes > _REUSE_BYTES or self._writer.tail_is_long:
            self._wal_bytes = 0
            self._thread.run(self._tidy).add_done_callback(_note_failure)
        done(storage_error(self._folder, error) if error else None)

    def _tidy(self) -> None:
        """Flush a long tail, and move SQLite's write-ahead log into the database file."""
        try:
            if self._writer.tail_is_long:
                self._writer.flush()
        finally:
            self._writer.db.reuse_write_ahead_log()


def read_position(folder: Path) -> int:
    """Return the last position that was noted. The file is not synced, so it may be behind."""
    with suppress(FileNotFoundError, ValueError):
        return int((folder / POSITION_FILE).read_bytes())
    return 0


def check_position(
    folder: Path, acknowledged: int, position: int, lost: Sequence[int] = ()
) -> None:
    """Raise an error if a commit that was acknowledged is missing from the log.

    SQLite silently drops a damaged end of its write-ahead log, and only the position file shows
    that. Nothing says which graphs such a commit changed, so the whole store is refused.
    """
    if lost or acknowledged > position:
        raise StorageError(
            f"commit {[*lost, position + 1][0]} of the log in {folder} was acknowledged, and is"
            f" missing: restore a backup, or delete {POSITION_FILE} to accept the loss"
        )


def _nothing_was_written(error: sqlite3.Error) -> bool:
    """Whether the commit surely failed. Any I/O error but a write's may have followed it."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_MISUSE)
    return code == sqlite3.SQLITE_IOERR_WRITE or code & 0xFF != sqlite3.SQLITE_IOERR


def _note_failure(tidying: "asyncio.Future[None]") -> None:
    if error := tidying.exception():
        logger.debug("tidying the log failed, and will be tried again: %s", error)
