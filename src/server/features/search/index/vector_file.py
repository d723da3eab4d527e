"""The vectors that the model made, kept so that a restart need not make them again.

They are derived data, so no fault of this file reaches a caller: a row that fails its check is
not there, a damaged file is deleted, and what a full disk does not take stays in memory alone.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ....store.sqlite import connect, leave_no_trace, transaction

logger = logging.getLogger(__name__)

_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS vectors (
    graph TEXT, node TEXT, model BLOB, text_hash BLOB, vector BLOB, hash BLOB,
    PRIMARY KEY (graph, node)
);
"""
_FAULTS = (sqlite3.Error, UnicodeDecodeError)  # an error may quote a damaged schema
_PASSING_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class VectorFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._failing = False

    def model_of(self, graph: str) -> str | None:
        """The model that made a graph's vectors, if it has any."""
        rows = self._read("graph = ? LIMIT 8", graph)  # a few, in case the first is damaged
        return rows[0][0].decode() if rows else None

    def get(self, graph: str, node: str, model: str, text: str) -> bytes | None:
        for made_by, text_hash, vector in self._read("graph = ? AND node = ?", graph, node):
            if (made_by, text_hash) == (model.encode(), _hash(text.encode())):
                return vector
        return None

    def nodes_of(self, graph: str) -> list[str]:
        with self._tolerantly():
            rows = self._open().execute("SELECT node FROM vectors WHERE graph = ?", (graph,))
            return [node for (node,) in rows]
        return []

    def put(self, model: str, vectors: Iterable[tuple[str, str, str, bytes]]) -> None:
        """Each is a graph, a node, its text and the vector."""
        rows = []
        for graph, node, text, vector in vectors:
            content = model.encode(), _hash(text.encode()), vector
            rows.append((graph, node, *content, _hash(*content)))
        self._write("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove_nodes(self, nodes: Sequence[tuple[str, str]]) -> None:
        self._write("DELETE FROM vectors WHERE graph = ? AND node = ?", nodes)

    def remove_graph(self, graph: str) -> None:
        self._write("DELETE FROM vectors WHERE graph = ?", [(graph,)])

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        """If the file cannot be rewritten without them, all of it goes."""
        if not self._path.exists():
            return
        try:
            db = self._open()
            with transaction(db):
                if nodes is None:
                    db.execute("DELETE FROM vectors WHERE graph = ?", (graph,))
                else:
                    rows = [(graph, node) for node in nodes]
                    db.executemany("DELETE FROM vectors WHERE graph = ? AND node = ?", rows)
            leave_no_trace(db, rebuild=True)
        except _FAULTS as error:
            self._delete(error)

    def _read(self, condition: str, *values: str) -> list[tuple[bytes, bytes, bytes]]:
        with self._tolerantly():
            query = f"SELECT model, text_hash, vector, hash FROM vectors WHERE {condition}"
            return [
                row[:3]
                for row in self._open().execute(query, values)
                if {*map(type, row)} == {bytes} and _hash(*row[:3]) == row[3]
            ]
        return []

    def _write(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            with self._tolerantly(), transaction(self._open()):
                self._open().executemany(statement, rows)

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = connect(self._path, "NORMAL")
            self._db.executescript(_SCHEMA)
        return self._db

    @contextmanager
    def _tolerantly(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _PASSING_FAULTS:
                self._delete(error)
            elif not self._failing:
                self._failing = True
                logger.warning("cannot keep vectors in %s: %s", self._path, error)

    def _delete(self, error: Exception) -> None:
        logger.warning("deleting %s, whose vectors will be made again: %s", self._path, error)
        if self._db:
            self._db.close()
        self._db = None
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)


def _hash(*parts: bytes) -> bytes:
    return blake2b(b"".join(parts), digest_size=8).digest()
