"""Takes commits to the disk, and keeps the wait for it off the event loop.

Handing a commit to a thread costs a quarter as much as a quick disk's fsync. So small commits run
on the loop while the disk keeps proving quick, and the first slow one sends those after it back
to the thread. Large commits and SQLite's housekeeping always go there.
"""

import asyncio
import logging
import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from time import monotonic

from ...shared.errors import StorageError
from ...shared.limits import KIB, MIB
from ..concurrency.threads import JobThread
from .database import Delivery, Done
from .log import LogWriter

logger = logging.getLogger(__name__)

WITNESS_FILE = "journal.position"

_QUICK_SECS = 0.001
_SMALL_BYTES = 128 * KIB
_SMALL_MARKS = 64
_PROOF_COMMITS = 16  # quick ones in a row, after one that took a millisecond
_MAX_PROOF_COMMITS = 10_000  # the slower it was, the more
_UNTIDY_ROWS = 1000  # each first use of a graph scans this many
_UNTIDY_BYTES = 4 * MIB
_COMMIT_BYTES = 6 * KIB  # what the least commit adds to SQLite's write-ahead log
_INDEX_BYTES = 256 * KIB  # and about what indexing those rows adds


def storage_error(folder: Path, error: sqlite3.Error) -> StorageError:
    return StorageError(f"the store failed ({error}): check the disk that holds {folder}")


class Committer:
    def __init__(self, folder: Path, writer: LogWriter, thread: JobThread) -> None:
        self.position = writer.position()
        self._folder = folder
        self._writer = writer
        self._lane = thread
        self._proof_owed = _PROOF_COMMITS
        self._untidy_rows = _UNTIDY_ROWS  # not known after a start, so index at the first commit
        self._untidy_bytes = 0
        check_witness(folder, read_witness(folder), self.position)
        self._witness = os.open(folder / WITNESS_FILE, os.O_RDWR | os.O_CREAT, 0o600)

    def commit(self, delivery: Delivery, done: Done) -> None:
        rows, marks, redacted = delivery
        count = len(rows) + sum(map(len, redacted.values()))
        size = sum([len(row[-1]) for row in rows])
        small = size <= _SMALL_BYTES and len(marks) <= _SMALL_MARKS and not redacted
        self._untidy_bytes += size + _COMMIT_BYTES
        if small and not self._proof_owed and self._lane.idle:
            self._finish(count, self._attempt(delivery, small), done)
        else:
            attempt = self._lane.run(self._attempt, delivery, small)
            attempt.add_done_callback(lambda _: self._finish(count, attempt.result(), done))

    def close(self) -> None:
        os.close(self._witness)

    def _attempt(self, delivery: Delivery, small: bool) -> sqlite3.Error | None:
        started = monotonic()
        try:
            self._writer.append(delivery)
        except Exception as error:
            if isinstance(error, sqlite3.Error) and _nothing_was_written(error):
                return error
            # The commit may yet surface from the disk, so neither answer would be honest.
            # Clients resend, and the next daemon finds out which it was.
            logger.critical("stopping, as a commit has an unknown outcome: %r", error)
            os._exit(os.EX_IOERR)
        slowness = (monotonic() - started) / _QUICK_SECS
        if slowness < 1:
            self._proof_owed = max(self._proof_owed - 1, 0)
        elif small:
            owed = min(int(_PROOF_COMMITS * slowness**2), _MAX_PROOF_COMMITS)
            self._proof_owed = max(self._proof_owed, owed)
        return None

    def _finish(self, rows: int, error: sqlite3.Error | None, done: Done) -> None:
        if error is None:
            self.position += rows
            self._untidy_rows += rows
            with suppress(OSError):
                os.pwrite(self._witness, b"%d\n" % self.position, 0)
        # After an error too: on a full disk, the room that the write-ahead log has is all there is.
        if error or self._untidy_bytes > _UNTIDY_BYTES:
            self._untidy_rows = self._untidy_bytes = 0
            self._lane.run(self._writer.tidy).add_done_callback(_note_failure)
        elif self._untidy_rows > _UNTIDY_ROWS:
            self._untidy_rows = 0
            self._untidy_bytes += _INDEX_BYTES
            self._lane.run(self._writer.index).add_done_callback(_note_failure)
        done(storage_error(self._folder, error) if error else None)


def read_witness(folder: Path) -> int:
    """A lower bound on the log's position. It is written after each commit, and never synced."""
    with suppress(FileNotFoundError, ValueError):
        return int((folder / WITNESS_FILE).read_bytes())
    return 0


def check_witness(folder: Path, acknowledged: int, position: int) -> None:
    """SQLite drops a damaged end of its write-ahead log in silence; the witness shows it."""
    if acknowledged > position:
        raise StorageError(
            f"the log in {folder} ends at row {position}, but row {acknowledged} was"
            f" acknowledged: restore a backup, or delete {WITNESS_FILE} to accept the loss"
        )


def _nothing_was_written(error: sqlite3.Error) -> bool:
    """Any I/O error but a failed write may have come after the commit record."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_MISUSE)
    return code == sqlite3.SQLITE_IOERR_WRITE or code & 0xFF != sqlite3.SQLITE_IOERR


def _note_failure(tidying: "asyncio.Future[None]") -> None:
    if error := tidying.exception():
        logger.debug("tidying the log failed, and will be tried again: %s", error)
