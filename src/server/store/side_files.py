"""How a feature opens and uses an SQLite file of its own, which it can make again."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...shared.limits import MIB


def connect(file: Path, synchronous: str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    connection.executescript(
        f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous};"
        "PRAGMA fullfsync = ON;"  # macOS flushes the drive's cache only when asked
        f"PRAGMA journal_size_limit = {16 * MIB}"
    )
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Inside another, it is just a part of that one."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN")
    with connection:
        yield


def leave_no_trace(connection: sqlite3.Connection, *, rebuild: bool) -> None:
    """Get rid of old versions of pages, which the write-ahead log keeps.

    `rebuild` is for a file from which rows were deleted. SQLite then moves other rows between
    pages, and even `secure_delete` leaves their copies in the pages' unused space.
    """
    if rebuild:
        connection.execute("VACUUM")
    (blocked, _, _) = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if blocked:
        raise sqlite3.OperationalError("another program is reading the store")
