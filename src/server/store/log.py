"""The event log of every graph, in SQLite. Each method blocks, and belongs to one thread.

A commit appends to one table with no index, so it dirties one page however many graphs it
touches. Rows are indexed by graph now and then, in bulk; readers scan the few that are not yet.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from .chain import Row, Segment, open_segment

FORMAT_VERSION = 1

_ROWS_PER_INSERT = 128  # one statement, so one transaction, with no Python between the rows
_UNINDEXED = "position > (SELECT position FROM indexed)"
_LAST_CHARACTER = "\U0010ffff"

_SCHEMA = f"""
BEGIN;
CREATE TABLE log (position INTEGER PRIMARY KEY, graph TEXT, version INTEGER, head BLOB, body BLOB);
CREATE TABLE log_index (
    graph TEXT, version INTEGER, position INTEGER, PRIMARY KEY (graph, version)
) WITHOUT ROWID;
CREATE TABLE indexed (position INTEGER);
INSERT INTO indexed VALUES (0);
CREATE TABLE marks (key TEXT, graph TEXT, value, PRIMARY KEY (key, graph)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def connect(file: Path, synchronous: str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
    connection.executescript(
        f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous};"
        "PRAGMA fullfsync = ON;"  # macOS flushes the drive's cache only when asked
        f"PRAGMA journal_size_limit = {16 << 20}"
    )
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN")
    with connection:
        yield


class LogWriter:
    def __init__(self, file: Path) -> None:
        self._db = connect(file, "FULL")
        (found,) = self._db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT_VERSION:
            raise StorageError(
                f"{file} has format {found}, and this release reads up to {FORMAT_VERSION}:"
                " upgrade Epigraph"
            )
        if found == 0:
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA wal_autocheckpoint = 0")  # `tidy` does it, between commits
        self._mend_labels()

    def position(self) -> int:
        """The number of the last row. Rows are numbered in order."""
        return self._db.execute("SELECT max(position) FROM log").fetchone()[0] or 0

    def append(self, segments: Sequence[Row], marks: Sequence[tuple[str, Mark]]) -> None:
        """Commit, with fsync."""
        if not marks and len(segments) <= _ROWS_PER_INSERT:
            self._insert(segments)
        else:
            with transaction(self._db):
                for start in range(0, len(segments), _ROWS_PER_INSERT):
                    self._insert(segments[start : start + _ROWS_PER_INSERT])
                if marks:
                    self._set_marks(marks)

    def tidy(self) -> None:
        """Index the new rows, and move SQLite's write-ahead log into the database file."""
        with transaction(self._db):
            self._db.execute(
                f"INSERT INTO log_index SELECT graph, version, position FROM log WHERE {_UNINDEXED}"
            )
            self._db.execute("UPDATE indexed SET position = ?", (self.position(),))
        self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def trim(self, graph: str, version: int) -> None:
        """Delete a graph's segments that end at or before `version`, which is not its last."""
        self.tidy()
        old = "log_index WHERE graph = ? AND version <= ?"
        with transaction(self._db):
            self._db.execute(
                f"DELETE FROM log WHERE position IN (SELECT position FROM {old})", (graph, version)
            )
            self._db.execute(f"DELETE FROM {old}", (graph, version))

    def close(self) -> None:
        self._db.close()

    def _insert(self, segments: Sequence[Row]) -> None:
        self._db.execute(_insert_statement(len(segments)), list(chain.from_iterable(segments)))

    def _set_marks(self, marks: Sequence[tuple[str, Mark]]) -> None:
        latest = {(mark.key, graph): mark.value for graph, mark in marks}
        rows = json.dumps([(*where, value) for where, value in latest.items()])
        key, graph, value = (f"json_extract(value, '$[{column}]')" for column in range(3))
        self._db.execute(
            f"REPLACE INTO marks SELECT {key}, {graph}, {value} FROM json_each(?)"
            f" WHERE {value} NOTNULL",
            (rows,),
        )
        if None in latest.values():
            self._db.execute(
                f"DELETE FROM marks WHERE (key, graph) IN"
                f" (SELECT {key}, {graph} FROM json_each(?) WHERE {value} ISNULL)",
                (rows,),
            )

    def _mend_labels(self) -> None:
        """Until a row is indexed, only its label says whose it is, and no hash covers that.
        A damaged label would hide the row from its graph, so take it from the events again."""
        rows = self._db.execute(
            f"SELECT position, CAST(graph AS BLOB), version, head, body FROM log WHERE {_UNINDEXED}"
        )
        for position, graph, version, head, body in rows:
            with suppress(StorageError):  # reported when its graph is loaded
                last = open_segment(Segment("", version, head, body))[-1].event
                if (last.graph.encode(), last.version) != (graph, version):
                    self._db.execute(
                        "UPDATE log SET graph = ?, version = ? WHERE position = ?",
                        (last.graph, last.version, position),
                    )


@cache
def _insert_statement(rows: int) -> str:
    return "INSERT INTO log (graph, version, head, body) VALUES " + ",".join(["(?,?,?,?)"] * rows)


class LogReader:
    """Sees only what is committed."""

    def __init__(self, file: Path) -> None:
        self._db = connect(file, "FULL")

    def segments(
        self, graph: str, after: int, max_bytes: int, newest: bool = False
    ) -> list[Segment]:
        """Segments that end past a version, as far as the one that passes `max_bytes`."""
        queries = [
            "SELECT entry.version, head, body FROM log_index AS entry JOIN log USING (position)"
            " WHERE entry.graph = ? AND entry.version > ? ORDER BY entry.version",
            f"SELECT version, head, body FROM log WHERE {_UNINDEXED}"
            " AND graph = ? AND version > ? ORDER BY position",
        ]
        if newest:
            queries = [f"{query} DESC" for query in reversed(queries)]
        found = []
        with transaction(self._db):  # so that no row moves from one query's range to the other's
            for query in queries:
                with closing(self._db.execute(query, (graph, after))) as rows:
                    for row in rows:
                        found.append(Segment(graph, *row))
                        max_bytes -= len(found[-1].body)
                        if max_bytes <= 0:
                            return found
        return found

    def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        rows = self._db.execute(
            "SELECT graph, version, head, body FROM log WHERE position > ?"
            " AND graph IN (SELECT value FROM json_each(?)) AND instr(body, ?) ORDER BY position",
            (position, json.dumps(graphs), needle),
        )
        return [Segment(*row) for row in rows]

    def marked(self, key: str, prefix: str, after: str, limit: int) -> dict[str, Any]:
        """The graphs that carry a mark, in order of name, with its value."""
        rows = self._db.execute(
            "SELECT graph, value FROM marks WHERE key = ? AND graph >= ? AND graph != ?"
            " AND graph < ? ORDER BY graph LIMIT ?",
            (key, max(prefix, after), after, prefix + _LAST_CHARACTER, limit),
        )
        return dict(rows)

    def marks(self, keys: Sequence[str], graphs: Sequence[str]) -> list[tuple[str, Any]]:
        """(graph, value) for each of these marks that one of these graphs carries."""
        return self._db.execute(
            "SELECT graph, value FROM marks WHERE key IN (SELECT value FROM json_each(?))"
            " AND graph IN (SELECT value FROM json_each(?))",
            (json.dumps(keys), json.dumps(graphs)),
        ).fetchall()

    def close(self) -> None:
        self._db.close()
