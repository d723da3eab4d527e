"""The event log of every graph, in SQLite. Each method blocks, and belongs to one thread.

A commit appends to one table with no index, so it dirties one page however many graphs it
touches. Rows are indexed by graph now and then, in bulk; readers scan the few that are not yet.

Appending never moves a row, so its bytes are in one place, where a purge can overwrite them.
Only trimming the bus does; the next purge then rebuilds the file.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path

from ...shared.contracts.events import Mark
from ...shared.errors import StorageError
from .chain import Row, Segment, open_segment
from .database import FORMAT_VERSION, Delivery, PlacedRow, check_format, latest_marks
from .sqlite import connect, leave_no_trace, transaction

_ROWS_PER_INSERT = 128  # one statement, so one transaction, with no Python between the rows
_MARKS_PER_INSERT = 10_000
UNINDEXED = "position > (SELECT indexed_position FROM state)"

_SCHEMA = f"""
BEGIN;
CREATE TABLE log (position INTEGER PRIMARY KEY, graph TEXT, version INTEGER, head BLOB, body BLOB);
CREATE TABLE log_index (
    graph TEXT, version INTEGER, position INTEGER, PRIMARY KEY (graph, version)
) WITHOUT ROWID;
CREATE TABLE tips (graph TEXT PRIMARY KEY, version INTEGER) WITHOUT ROWID;
CREATE TABLE state (indexed_position INTEGER, rows_have_moved INTEGER);
INSERT INTO state VALUES (0, FALSE);
CREATE TABLE unfinished_purges (graph TEXT PRIMARY KEY);
CREATE TABLE marks (key TEXT, graph TEXT, value, PRIMARY KEY (key, graph)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def format_of(db: sqlite3.Connection, file: Path) -> int:
    """The file's format version, or 0 if it is new."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    check_format(found, file)
    return found


def last_position(db: sqlite3.Connection) -> int:
    """The number of the last row. Rows are numbered in order."""
    return db.execute("SELECT max(position) FROM log").fetchone()[0] or 0


def unfinished_purges(db: sqlite3.Connection) -> list[str]:
    return [graph for (graph,) in db.execute("SELECT graph FROM unfinished_purges")]


class LogWriter:
    def __init__(self, file: Path) -> None:
        self._db = connect(file, "FULL")
        if format_of(self._db, file) == 0:
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA wal_autocheckpoint = 0")  # `tidy` does it, between commits
        self._db.execute("PRAGMA secure_delete = ON")  # the first page's rows move, once
        self._check_unindexed(file)
        self._mend_labels()

    def position(self) -> int:
        return last_position(self._db)

    def append(self, delivery: Delivery) -> None:
        """Commit, with fsync."""
        rows, marks, redacted = delivery
        if not (marks or redacted or len(rows) > _ROWS_PER_INSERT):
            self._insert(rows)
            return
        with transaction(self._db):
            for start in range(0, len(rows), _ROWS_PER_INSERT):
                self._insert(rows[start : start + _ROWS_PER_INSERT])
            if marks:
                self._set_marks(marks)
            if redacted:
                self._replace(redacted)

    def fill(self, rows: Iterable[PlacedRow], marks: Iterable[tuple[str, Mark]]) -> None:
        """Make a new file a copy of a store. Afterwards it needs no file beside it."""
        self._db.execute("PRAGMA journal_mode = DELETE")
        with transaction(self._db):
            self._db.executemany("INSERT INTO log VALUES (?, ?, ?, ?, ?)", rows)
            self.index()
            remaining = iter(marks)
            while some := list(islice(remaining, _MARKS_PER_INSERT)):
                self._set_marks(some)

    def index(self) -> None:
        with transaction(self._db):
            self._db.execute(
                f"REPLACE INTO log_index SELECT graph, version, position FROM log WHERE {UNINDEXED}"
            )
            # No hash can show that a log's end is missing. A second record of where it ends does.
            self._db.execute(
                f"INSERT INTO tips SELECT graph, version FROM log WHERE {UNINDEXED}"
                " ON CONFLICT DO UPDATE SET version = max(version, excluded.version)"
            )
            self._db.execute("UPDATE state SET indexed_position = ?", (self.position(),))

    def tidy(self) -> None:
        """Index the new rows, and move SQLite's write-ahead log into the database file."""
        self.index()
        self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def trim(self, graph: str, version: int) -> None:
        """Delete a graph's segments that end at or before `version`, which is not its last."""
        self.tidy()
        old = "log_index WHERE graph = ? AND version <= ?"
        with transaction(self._db):
            self._db.execute(
                f"DELETE FROM log WHERE position IN (SELECT position FROM {old})", (graph, version)
            )
            if self._db.execute(f"DELETE FROM {old}", (graph, version)).rowcount:
                self._db.execute("UPDATE state SET rows_have_moved = TRUE")

    def forget(self, graph: str, mark_keys: Sequence[str]) -> None:
        with transaction(self._db):
            self.index()
            rows = self._db.execute("SELECT position FROM log_index WHERE graph = ?", (graph,))
            for (position,) in rows.fetchall():
                self._blank(position)
            for table in ("log_index", "tips"):
                self._db.execute(f"DELETE FROM {table} WHERE graph = ?", (graph,))
            self._set_marks([(graph, Mark(key, None)) for key in mark_keys])
            self._db.execute("REPLACE INTO unfinished_purges VALUES (?)", (graph,))

    def unfinished_purges(self) -> list[str]:
        return unfinished_purges(self._db)

    def finish_purge(self, graph: str) -> None:
        (moved,) = self._db.execute("SELECT rows_have_moved FROM state").fetchone()
        leave_no_trace(self._db, rebuild=moved)
        with transaction(self._db):
            self._db.execute("UPDATE state SET rows_have_moved = FALSE")
            self._db.execute("DELETE FROM unfinished_purges WHERE graph = ?", (graph,))

    def close(self) -> None:
        self._db.close()

    def _insert(self, segments: Sequence[Row]) -> None:
        self._db.execute(_insert_statement(len(segments)), list(chain.from_iterable(segments)))

    def _replace(self, redacted: Mapping[str, Sequence[Row]]) -> None:
        """Fill each old row with zeros where it lies, and point the index at a new one."""
        self.index()
        for graph, rows in redacted.items():
            self._db.execute("REPLACE INTO unfinished_purges VALUES (?)", (graph,))
            for row in rows:
                (position,) = self._db.execute(
                    "SELECT position FROM log_index WHERE graph = ? AND version = ?", row[:2]
                ).fetchone()
                self._blank(position)
                self._insert([row])
        self.index()

    def _blank(self, position: int) -> None:
        for column in ("head", "body"):
            with self._db.blobopen("log", column, position) as value:
                value.write(bytes(len(value)))

    def _set_marks(self, marks: Sequence[tuple[str, Mark]]) -> None:
        latest = latest_marks(marks)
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

    def _check_unindexed(self, file: Path) -> None:
        """The rows that are not yet indexed must go on, with no gap, from the last that is."""
        rows = self._db.execute(
            "SELECT position, position = (SELECT indexed_position FROM state) FROM log"
            " WHERE position >= (SELECT indexed_position FROM state)"
        ).fetchall()
        first = rows[0][0] if rows and rows[0][1] else 1
        if [position for position, _ in rows] != list(range(first, self.position() + 1)):
            raise StorageError(f"rows at the end of {file} are missing: restore a backup")

    def _mend_labels(self) -> None:
        """Until a row is indexed, only its label says whose it is, and no hash covers that.
        A damaged label would hide the row from its graph, so take it from the events again."""
        rows = self._db.execute(
            f"SELECT position, CAST(graph AS BLOB), version, head, body FROM log WHERE {UNINDEXED}"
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
