"""The vectors that the model made, kept so that a restart need not make them again.

They are derived data, so no fault of this file reaches a caller: a row that fails its check is
not there, a damaged file is deleted, and what a full disk does not take stays in memory alone.

Each vector is one of the store's erasable blobs, so a purge costs only what it removes. The rows
that SQLite may leave copies of name a node by a salted hash, and a graph's salt is a blob too.
A passage's tokens have a row of their own, whose name is the node's with a hash of the text added.
"""

import logging
import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from ....shared.errors import StorageError
from ....shared.model_files import DEFAULT_MODEL
from ...store.blobs import Blobs, decrypt, joined
from ...store.database import value
from ...store.sqlite import SqliteFile
from ..embedding.encoding import Encoding

logger = logging.getLogger(__name__)

_TABLES = """
CREATE TABLE graphs (graph TEXT PRIMARY KEY, model BLOB, salt INTEGER);
CREATE TABLE passages (graph TEXT, node BLOB, body INTEGER, PRIMARY KEY (graph, node, body)){keyed};
CREATE TABLE vector_keys (id INTEGER PRIMARY KEY, secret BLOB, status INTEGER);
CREATE INDEX vector_keys_by_status ON vector_keys (status, id);
CREATE TABLE vector_blobs (id INTEGER PRIMARY KEY, data BLOB);
"""
_PRAGMAS = "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY"
_SALT = f"SELECT secret, data FROM graphs {joined('vector', 'salt')} WHERE graph = ?"
_PASSAGES = (
    f"SELECT body, secret, data FROM passages {joined('vector', 'body')}"
    " WHERE graph = ? AND node = ?"
)
_HASH_BYTES = 8
_NAME_BYTES = 16
_SALT_BYTES = 16
_UPGRADED_AT_ONCE = 4096
_FAULTS = (sqlite3.Error, StorageError, UnicodeDecodeError)  # an error may quote a damaged schema
_PASSING_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)

Passage = tuple[str, str, bytes]
"""A graph, a node, and the `hash_of_text` of one of its passages."""


def vector_bytes(path: Path, graphs: Sequence[str]) -> dict[str, int]:
    """Returns how many bytes each graph's vectors and tokens take in the file."""
    query = (
        "SELECT sum(length(data)) FROM passages JOIN vector_blobs ON id = body WHERE graph = :graph"
    )
    with suppress(*_FAULTS), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return {graph: db.execute(query, {"graph": graph}).fetchone()[0] or 0 for graph in graphs}
    return {}


class VectorFile:
    """Opens the file on first use, and treats any fault in it as missing vectors."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tables: _Tables | None = None
        self._failing = False

    def model_of(self, graph: str) -> str | None:
        """Returns the model that made a graph's vectors, if it has any."""
        if self._tables or self._path.exists():
            with self._tolerantly():
                model = value(self._open().db, "SELECT model FROM graphs WHERE graph = ?", graph)
                return model.decode(errors="replace") if isinstance(model, bytes) else None
        return None

    def get(self, graph: str, node: str, model: str) -> dict[bytes, bytes]:
        """Returns a node's vectors, by the `hash_of_text` of their passages."""
        made_by = hash_of_text(model)
        with self._tolerantly():
            return {
                content[:_HASH_BYTES]: content[2 * _HASH_BYTES :]
                for content in self._open().contents(graph, node).values()
                if content.startswith(made_by, _HASH_BYTES)
            }
        return {}

    def tokens(self, graph: str, node: str, text_hash: bytes) -> bytes:
        """Returns the tokens of one of a node's passages, or nothing if they are not stored."""
        with self._tolerantly():
            return self._open().tokens(graph, node, text_hash)
        return b""

    def put(self, model: str, passages: Iterable[tuple[str, str, str, Encoding]]) -> None:
        """Stores passages, each given as its graph, its node, its text and its encoding."""
        rows = [(graph, node, hash_of_text(text), it) for graph, node, text, it in passages]
        with self._tolerantly(), self._open().changing() as tables:
            tables.add(model, [(*row[:3], row[3].vector) for row in rows])
            tables.add_tokens([(*row[:3], row[3].tokens) for row in rows if row[3].tokens])

    def remove_passages(self, passages: Sequence[Passage]) -> None:
        if passages:
            with self._tolerantly(), self._open().changing() as tables:
                tables.remove_passages(passages)

    def remove_nodes(self, nodes: Sequence[tuple[str, str]]) -> None:
        if nodes:
            with self._tolerantly(), self._open().changing() as tables:
                tables.remove_nodes(nodes)

    def remove_all_but(self, graph: str, nodes: Iterable[str]) -> None:
        with self._tolerantly(), self._open().changing() as tables:
            tables.remove_all_but(graph, nodes)

    def remove_graph(self, graph: str) -> None:
        with self._tolerantly(), self._open().changing() as tables:
            tables.remove_graph(graph)

    def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Leaves no trace of some nodes or of a graph. If that fails, it deletes the file."""
        if not self._path.exists():
            return
        try:
            with self._open().changing() as tables:
                if nodes is None:
                    tables.remove_graph(graph)
                else:
                    tables.remove_nodes([(graph, node) for node in nodes])
            while tables.db.give_back_space(0):
                pass
            # The write-ahead log keeps old versions of the keys' pages.
            if value(tables.db, "PRAGMA wal_checkpoint(TRUNCATE)"):
                raise StorageError("another program is reading it")
        except _FAULTS as error:
            self._delete(error)

    def _open(self) -> "_Tables":
        if self._tables is None:
            self._tables = _Tables(SqliteFile.serving(self._path, _TABLES, _PRAGMAS))
        if not self._tables.is_upgraded:
            self._tables.upgrade()
        return self._tables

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
        if self._tables:
            self._tables.db.close()
        self._tables = None
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)


class _Tables:
    """The open file. A vector's blob begins with the hashes of its text and of the model's name."""

    def __init__(self, db: SqliteFile) -> None:
        self.db = db
        self.is_upgraded = False
        self._blobs = Blobs(db, "vector")

    @contextmanager
    def changing(self) -> Iterator["_Tables"]:
        with self.db.transaction():
            yield self
            while self._blobs.has_erased():
                self._blobs.delete_erased()

    def upgrade(self) -> None:
        """Converts a file of version 0.1, which kept one unencrypted vector for each node.

        That version ignored a model's own pooling and prefixes, so only the default model's
        vectors are kept. The others are made again.
        """
        db, model = self.db, DEFAULT_MODEL.encode()
        if db.rows("PRAGMA table_info(vectors)"):
            with db.transaction():
                for graph, made_by in db.rows("SELECT DISTINCT graph, model FROM vectors"):
                    self._salt_for(graph, made_by)
                old = db.connection.execute(
                    "SELECT graph, node, text_hash, vector, hash FROM vectors WHERE model = ?",
                    (model,),
                )
                while rows := old.fetchmany(_UPGRADED_AT_ONCE):
                    self.add(DEFAULT_MODEL, [it[:4] for it in rows if _is_sound(model, *it[2:])])
                db.rows("DELETE FROM vectors")
            # The table goes last, so that all of this is done again after a crash.
            db.connection.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; VACUUM; DROP TABLE vectors"
            )
        self.is_upgraded = True

    def contents(self, graph: str, node: str) -> dict[int, bytes]:
        """Returns the blobs of a node's vectors by their ids. A damaged one is empty."""
        rows = self.db.rows(_PASSAGES, graph, hash_of_node(self._salt(graph), node))
        return {body: decrypt(secret, data) for body, secret, data in rows}

    def add(self, model: str, rows: Sequence[tuple[str, str, bytes, bytes]]) -> None:
        made_by = hash_of_text(model)
        salts = {graph: self._salt_for(graph, model.encode()) for graph in {it[0] for it in rows}}
        bodies = self._blobs.add([text + made_by + vector for _, _, text, vector in rows])
        self.db.many(
            "INSERT INTO passages VALUES (?, ?, ?)",
            (
                (graph, hash_of_node(salts[graph], node), body)
                for (graph, node, _, _), body in zip(rows, bodies, strict=True)
            ),
        )

    def tokens(self, graph: str, node: str, text_hash: bytes) -> bytes:
        rows = self.db.rows(_PASSAGES, graph, _name_of_tokens(self._salt(graph), node, text_hash))
        return decrypt(*rows[0][1:]) if rows else b""

    def add_tokens(self, rows: Sequence[tuple[str, str, bytes, bytes]]) -> None:
        """Stores tokens, each given with their graph, their node and the hash of their text."""
        salts = {graph: self._salt(graph) for graph in {it[0] for it in rows}}
        bodies = self._blobs.add([tokens for *_, tokens in rows])
        self.db.many(
            "INSERT INTO passages VALUES (?, ?, ?)",
            (
                (graph, _name_of_tokens(salts[graph], node, text), body)
                for (graph, node, text, _), body in zip(rows, bodies, strict=True)
            ),
        )

    def remove_passages(self, passages: Sequence[Passage]) -> None:
        by_node = defaultdict(set)
        for graph, node, text in passages:
            by_node[graph, node].add(text)
        for (graph, node), texts in by_node.items():
            name = hash_of_node(salt := self._salt(graph), node)
            for text in texts:
                self._remove("graph = ? AND node = ?", graph, _name_of_tokens(salt, node, text))
            for body, content in self.contents(graph, node).items():
                if content[:_HASH_BYTES] in texts:
                    self._remove("graph = ? AND node = ? AND body = ?", graph, name, body)

    def remove_nodes(self, nodes: Collection[tuple[str, str]]) -> None:
        salts = {graph: self._salt(graph) for graph in {it[0] for it in nodes}}
        for graph, node in nodes:
            self._remove_node(graph, hash_of_node(salts[graph], node))

    def remove_all_but(self, graph: str, nodes: Iterable[str]) -> None:
        salt, rows = self._salt(graph), "SELECT node FROM passages WHERE graph = ?"
        strays = {name[:_NAME_BYTES] for (name,) in self.db.rows(rows, graph)}
        for name in strays.difference(hash_of_node(salt, node) for node in nodes):
            self._remove_node(graph, name)

    def remove_graph(self, graph: str) -> None:
        self._remove("graph = ?", graph)
        salts = self.db.rows("DELETE FROM graphs WHERE graph = ? RETURNING salt", graph)
        self._blobs.erase(id for (id,) in salts)

    def _remove_node(self, graph: str, name: bytes) -> None:
        """Removes the rows of a node's vectors, and those of its tokens."""
        self._remove(
            "graph = ? AND node BETWEEN ? AND ?", graph, name, name + b"\xff" * _HASH_BYTES
        )

    def _remove(self, condition: str, *values: Any) -> None:
        rows = self.db.rows(f"DELETE FROM passages WHERE {condition} RETURNING body", *values)
        self._blobs.erase(body for (body,) in rows)

    def _salt(self, graph: str) -> bytes:
        """Returns a graph's salt, or nothing if the graph has no vectors."""
        for secret, data in self.db.rows(_SALT, graph):
            if salt := decrypt(secret, data):
                return salt
            raise StorageError("a salt is damaged")  # a purge could not find its nodes' rows
        return b""

    def _salt_for(self, graph: str, model: bytes) -> bytes:
        """Returns a graph's salt, making one if need be, and records the graph's model."""
        if not (salt := self._salt(graph)):
            (id,) = self._blobs.add([salt := os.urandom(_SALT_BYTES)])
            self.db.rows("INSERT INTO graphs VALUES (?, ?, ?)", graph, model, id)
        self.db.rows("UPDATE graphs SET model = ? WHERE graph = ?", model, graph)
        return salt


def embedded_graphs(path: Path, model: str) -> set[str]:
    """Returns the graphs that have vectors of this model, or none if the file is unreadable."""
    with suppress(*_FAULTS), closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db:
        rows = db.execute("SELECT graph FROM graphs WHERE model = ?", (model.encode(),))
        return {graph for (graph,) in rows}
    return set()


def hash_of_text(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=_HASH_BYTES).digest()


def hash_of_node(salt: bytes, id: str) -> bytes:
    return blake2b(id.encode(), digest_size=_NAME_BYTES, salt=salt).digest()


def _name_of_tokens(salt: bytes, id: str, text_hash: bytes) -> bytes:
    return hash_of_node(salt, id) + blake2b(text_hash, digest_size=_HASH_BYTES, salt=salt).digest()


def _is_sound(model: bytes, text: object, vector: object, hash: object) -> bool:
    """Returns whether a row of version 0.1 passes its checksum."""
    if not (isinstance(text, bytes) and isinstance(vector, bytes)):
        return False
    return blake2b(model + text + vector, digest_size=_HASH_BYTES).digest() == hash
