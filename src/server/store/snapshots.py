"""Checkpoints on disk. Each method blocks, and belongs to one thread.

They have a connection of their own, and in SQLite a file, so writing one never delays a commit.
While the log is sound it can rebuild all of them, so whatever is wrong with one costs only time.
"""

import sqlite3
from collections.abc import Mapping, Sequence

from . import blobs
from .database import Sql

_PARTS = f"""
    SELECT part, secret, data FROM snapshots {blobs.joined("snapshot", "body")}
    WHERE graph = ? ORDER BY part
"""


class Snapshots:
    def __init__(self, db: Sql) -> None:
        self.db = db
        self._blobs = blobs.Blobs(db, "snapshot")

    def read(self, graph: str) -> list[bytes]:
        """Return the parts of a graph's checkpoint, if any. Damage raises ValueError."""
        try:
            rows = self.db.rows(_PARTS, graph.encode())
        except sqlite3.DatabaseError as error:
            raise ValueError(str(error)) from error
        parts = [blobs.decrypt(secret, data) for _, secret, data in rows]
        if not all(parts):
            raise ValueError("a part does not match its checksum")
        if [row[0] for row in rows] != list(range(len(rows))):
            raise ValueError("a part is missing")
        return parts

    def write(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        """Replace these graphs' checkpoints. A graph with no parts loses its checkpoint."""
        db = self.db
        with db.transaction():
            for name in map(str.encode, snapshots):
                old = db.rows("DELETE FROM snapshots WHERE graph = ? RETURNING body", name)
                self._blobs.erase(id for (id,) in old)
            while self._blobs.has_erased():
                self._blobs.delete_erased()
            ids = iter(self._blobs.add([part for parts in snapshots.values() for part in parts]))
            db.many(
                "INSERT INTO snapshots VALUES (?, ?, ?, ?)",
                [
                    (graph.encode(), number, len(part), next(ids))
                    for graph, parts in snapshots.items()
                    for number, part in enumerate(parts)
                ],
            )

    def sizes(self, graphs: Sequence[str]) -> dict[str, int]:
        query = "SELECT graph, sum(stored) FROM snapshots WHERE graph >= ? AND graph <= ?"
        ends = (min(graphs).encode(), max(graphs).encode()) if graphs else (b"", b"")
        rows = self.db.rows(f"{query} GROUP BY graph", *ends)
        return {graph.decode(): int(size) for graph, size in rows}
