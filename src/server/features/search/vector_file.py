"""The vectors that the model made, kept so that a restart need not make them again.

They are derived data, so no fault of this file reaches a caller: a row that fails its check is
not there, a damaged file is deleted, and what a full disk does not take stays in memory alone.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ....shared.model_files import DEFAULT_MODEL
from ...store.side_files import connect, leave_no_trace, transaction

logger = logging.getLogger(__name__)

_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS graphs (graph TEXT PRIMARY KEY, model BLOB);
CREATE TABLE IF NOT EXISTS passages (
    graph TEXT, node TEXT, model BLOB, text_hash BLOB, vector BLOB, hash BLOB,
    PRIMARY KEY (graph, node, text_hash)
);
"""
# Version 0.1 kept one vector for each node. It ignored a model's own pooling and prefixes, so only
# the default model's vectors are still right. The others are made again.
_UPGRADE = f"""
BEGIN;
REPLACE INTO passages SELECT * FROM vectors WHERE model = CAST('{DEFAULT_MODEL}' AS BLOB);
REPLACE INTO graphs SELECT DISTINCT graph, model FROM vectors;
DROP TABLE vectors;
COMMIT;
VACUUM;
"""
_REMOVE_NODE = "DELETE FROM passages WHERE graph = ? AND node = ?"
_REMOVE_GRAPH = "DELETE FROM passages WHERE graph = ?"
_FAULTS = (sqlite3.Error, UnicodeDecodeError)  # an error may quote a damaged schema
_PASSING_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


def vector_bytes(path: Path, graphs: Sequence[str]) -> dict[str, int]:
    """What each graph's vectors take. They are all of one length, so only the index is read."""
    query = (
        "SELECT count(*) * (SELECT length(vector) FROM passages WHERE graph = :graph)"
        " FROM passages WHERE graph = :graph"
    )
    with suppress(*_FAULTS), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return {graph: db.execute(query, {"graph": graph}).fetchone()[0] or 0 for graph in graphs}
    return {}


class VectorFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._failing = False

    def model_of(self, graph: str) -> str | None:
        """The model that made a graph's vectors, if it has any."""
        for (model,) in self._read("SELECT model FROM graphs WHERE graph = ?", graph):
            if isinstance(model, bytes):
                return model.decode(errors="replace")
        return None

    def get(self, graph: str, node: str, model: str) -> dict[bytes, bytes]:
        """A node's vectors, by `hash_of_text`."""
        query = "SELECT model, text_hash, vector, hash FROM passages WHERE graph = ? AND node = ?"
        return {
            row[1]: row[2]
            for row in self._read(query, graph, node)
            if {*map(type, row)} == {bytes} and _hash(model.encode(), *row[1:3]) == row[3]
        }

    def nodes_of(self, graph: str) -> list[str]:
        rows = self._read("SELECT DISTINCT node FROM passages WHERE graph = ?", graph)
        return [node for (node,) in rows]

    def put(self, model: str, vectors: Iterable[tuple[str, str, str, bytes]]) -> None:
        """Each is a graph, a node, a passage of it and the vector."""
        rows = []
        for graph, node, text, vector in vectors:
            content = model.encode(), hash_of_text(text), vector
            rows.append((graph, node, *content, _hash(*content)))
        with self._tolerantly(), transaction(db := self._open()):
            db.executemany("REPLACE INTO graphs VALUES (?, ?)", {(it[0], it[2]) for it in rows})
            db.executemany("REPLACE INTO passages VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove_passages(self, passages: Sequence[tuple[str, str, bytes]]) -> None:
        self._write(f"{_REMOVE_NODE} AND text_hash = ?", passages)

    def remove_nodes(self, nodes: Sequence[tuple[str, str]]) -> None:
        self._write(_REMOVE_NODE, nodes)

    def remove_graph(self, graph: str) -> None:
        """Its row stays, to tell a purge that the file may hold traces of it."""
        self._write(_REMOVE_GRAPH, [(graph,)])
        self._write("UPDATE graphs SET model = NULL WHERE graph = ?", [(graph,)])

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        """If the file cannot be rewritten without them, all of it goes."""
        if not self._path.exists():
            return
        try:
            db = self._open()
            written = db.execute("SELECT 1 FROM graphs WHERE graph = ?", (graph,)).fetchall()
            with transaction(db):
                if nodes is None:
                    db.execute(_REMOVE_GRAPH, (graph,))
                    db.execute("DELETE FROM graphs WHERE graph = ?", (graph,))
                db.executemany(_REMOVE_NODE, [(graph, node) for node in nodes or ()])
            leave_no_trace(db, rebuild=bool(written))
        except _FAULTS as error:
            self._delete(error)

    def _read(self, query: str, *values: str) -> list[Any]:
        if self._db or self._path.exists():
            with self._tolerantly():
                return self._open().execute(query, values).fetchall()
        return []

    def _write(self, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
        if rows:
            with self._tolerantly(), transaction(self._open()):
                self._open().executemany(statement, rows)

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = connect(self._path, "NORMAL")
            self._db.executescript(_SCHEMA)
            if self._db.execute("PRAGMA table_info(vectors)").fetchall():
                self._db.executescript(_UPGRADE)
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


def embedded_graphs(path: Path, model: str) -> set[str]:
    """Those that have vectors of this model, if the file can be read."""
    with suppress(*_FAULTS), closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db:
        rows = db.execute("SELECT graph FROM graphs WHERE model = ?", (model.encode(),))
        return {graph for (graph,) in rows}
    return set()


def hash_of_text(text: str) -> bytes:
    return _hash(text.encode())


def _hash(*parts: bytes) -> bytes:
    return blake2b(b"".join(parts), digest_size=8).digest()
