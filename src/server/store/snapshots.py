"""Checkpoints on disk. Each method blocks, and belongs to one thread.

They have a file of their own, so writing one never delays a commit. The log can rebuild all of
it, so whatever is wrong with this file costs only time.
"""

import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .database import FORMAT_VERSION
from .sqlite import connect, leave_no_trace, transaction

logger = logging.getLogger(__name__)


class Snapshots:
    def __init__(self, file: Path) -> None:
        try:
            self._db = _open(file)
        except sqlite3.DatabaseError as error:
            logger.warning("starting %s anew: %s", file, error)
            for suffix in ("", "-wal", "-shm"):
                Path(f"{file}{suffix}").unlink(missing_ok=True)
            self._db = _open(file)

    def read(self, graph: str) -> list[bytes]:
        return read_snapshot(self._db, graph)

    def write(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        with transaction(self._db):
            for graph, parts in snapshots.items():
                self._db.execute("DELETE FROM snapshots WHERE graph = ?", (graph,))
                self._db.executemany(
                    "INSERT INTO snapshots VALUES (?, ?, ?, ?)",
                    ((graph, *row) for row in with_checksums(parts)),
                )

    def erase(self, names: Sequence[str]) -> None:
        """Older checkpoints of these may linger in free space, so the file is rebuilt."""
        self.write(dict.fromkeys(names, ()))
        leave_no_trace(self._db, rebuild=True)

    def close(self) -> None:
        self._db.close()


def read_snapshot(db: sqlite3.Connection, graph: str) -> list[bytes]:
    """A graph's parts, or none. Raises ValueError if they are damaged."""
    query = "SELECT checksum, body FROM snapshots WHERE graph = ? ORDER BY part"
    try:
        return checked(db.execute(query, (graph,)).fetchall())
    except (sqlite3.DatabaseError, TypeError) as error:
        raise ValueError(str(error)) from error


def with_checksums(parts: Sequence[bytes]) -> Iterator[tuple[int, int, bytes]]:
    return ((part, zlib.crc32(body, part), body) for part, body in enumerate(parts))


def checked(rows: Sequence[tuple[int, bytes]]) -> list[bytes]:
    for part, (checksum, body) in enumerate(rows):
        if checksum != zlib.crc32(body, part):
            raise ValueError("a part does not match its checksum")
    return [body for _, body in rows]


def _open(file: Path) -> sqlite3.Connection:
    db = connect(file, "NORMAL")
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found != FORMAT_VERSION:
        db.executescript(f"""
            BEGIN;
            DROP TABLE IF EXISTS snapshots;
            CREATE TABLE snapshots (
                graph TEXT, part INTEGER, checksum INTEGER, body BLOB, UNIQUE (graph, part)
            );
            PRAGMA user_version = {FORMAT_VERSION};
            COMMIT;
        """)
    return db
