"""Writing the log, the marks and the checkpoints. Every transaction holds the owner's fence."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from ...graph.model import GRANT_PREFIX
from ..chain import Row, encode
from ..database import Delivery, latest_marks
from ..snapshots import with_checksums
from .lease import abdicate
from .link import Link, describe
from .reader import SchemaReader, encoded
from .schema import FENCED

# One statement, so one round trip and one transaction.
_ADD_ROWS = """
    WITH added AS (
        INSERT INTO log SELECT %s::bigint + number, graph, version, head, body
        FROM unnest(%b::bytea[], %b::bigint[], %b::bytea[], %b::bytea[])
        WITH ORDINALITY AS new (graph, version, head, body, number)
    )
"""
# 0xc0 is None, packed.
_SET_MARKS = r"""
    , given AS (
        SELECT * FROM unnest(%b::bytea[], %b::bytea[], %b::bytea[]) AS mark (key, graph, value)
    ), kept AS (
        INSERT INTO marks SELECT * FROM given WHERE value != '\xc0'
        ON CONFLICT (key, graph) DO UPDATE SET value = excluded.value
    ), removed AS (
        DELETE FROM marks
        WHERE (key, graph) IN (SELECT key, graph FROM given WHERE value = '\xc0')
    )
"""
_HOLD = "SELECT hold(%s)"
_OWE_PURGE = "INSERT INTO unfinished_purges VALUES (%s) ON CONFLICT DO NOTHING"


class _Fenced:
    def __init__(self, link: Link, fence: int) -> None:
        self._link = link
        self._fence = fence
        self._committing = threading.Lock()

    def settle(self) -> None:
        """A commit that failed to replicate can be read a moment before its writer hears so."""
        with self._committing:
            pass

    @contextmanager
    def _commit(self) -> Iterator[None]:
        """An error that leaves this block means that nothing was written."""
        with self._committing:
            try:
                with self._link.replicated():
                    yield
            except psycopg.Error as error:
                refused = error.diag.severity_nonlocalized == "ERROR" and not self._link.db.closed
                if not refused or error.sqlstate == FENCED:
                    abdicate(describe(error))
                raise

    @contextmanager
    def _transaction(self) -> Iterator[psycopg.Cursor[Any]]:
        with self._commit(), self._link.db.transaction(), self._link.db.cursor() as cursor:
            yield cursor.execute(_HOLD, [self._fence])


class SchemaWriter(_Fenced):
    def __init__(self, link: Link, fence: int) -> None:
        super().__init__(link, fence)
        self._reader = SchemaReader(link)
        self.position: int = link.value("SELECT coalesce(max(position), 0) FROM log")
        self.grants = self._reader.marks_under(GRANT_PREFIX)
        """All that are committed, by key and graph, since the gate cannot wait for a query."""

    def append(self, delivery: Delivery) -> None:
        marks = latest_marks(delivery.marks)
        if delivery.redacted:
            with self._transaction() as cursor:
                self._add(delivery.rows, marks)
                for graph, rows in delivery.redacted.items():
                    cursor.execute(_OWE_PURGE, [graph.encode()])
                    cursor.executemany(
                        "UPDATE log SET body = %s WHERE graph = %s AND version = %s",
                        ((body, graph.encode(), version) for _, version, _, body in rows),
                    )
        else:
            with self._commit():
                self._add(delivery.rows, marks)
        self.position += len(delivery.rows)
        self._note_grants(marks)

    def trim(self, graph: str, version: int) -> None:
        with self._transaction() as cursor:
            cursor.execute(
                "DELETE FROM log WHERE graph = %s AND version <= %s", [graph.encode(), version]
            )

    def forget(self, graph: str, mark_keys: Sequence[str]) -> None:
        with self._transaction() as cursor:
            cursor.execute("DELETE FROM log WHERE graph = %s", [graph.encode()])
            cursor.execute(_OWE_PURGE, [graph.encode()])
            cursor.execute(
                "DELETE FROM marks WHERE key = ANY(%s) AND graph = %s",
                [encoded(mark_keys), graph.encode()],
            )
        self._note_grants({(key, graph): None for key in mark_keys})

    def unfinished_purges(self) -> list[str]:
        return self._reader.unfinished_purges()

    def finish_purge(self, graph: str) -> None:
        with self._transaction() as cursor:
            cursor.execute("DELETE FROM unfinished_purges WHERE graph = %s", [graph.encode()])

    def _add(self, rows: Sequence[Row], marks: Mapping[tuple[str, str], Any]) -> None:
        statement = _ADD_ROWS
        graphs, *others = zip(*rows, strict=True)
        columns = [encoded(graphs), *map(list, others)]
        if marks:
            statement += _SET_MARKS
            columns += map(encoded, zip(*marks, strict=True))
            columns.append(list(map(encode, marks.values())))
        self._link.db.execute(statement + _HOLD, [self.position, *columns, self._fence])

    def _note_grants(self, marks: Mapping[tuple[str, str], Any]) -> None:
        for where, value in marks.items():
            if value is None:
                self.grants.pop(where, None)
            elif where[0].startswith(GRANT_PREFIX):
                self.grants[where] = value


class SchemaSnapshots(_Fenced):
    """They are beside the log, so that a new owner loads graphs as quickly as the last did."""

    def read(self, graph: str) -> list[bytes]:
        return SchemaReader(self._link).checkpoint(graph)

    def write(self, snapshots: Mapping[str, Sequence[bytes]]) -> None:
        with self._transaction() as cursor:
            names = encoded(list(snapshots))
            cursor.execute("DELETE FROM snapshots WHERE graph = ANY(%s)", [names])
            cursor.executemany(
                "INSERT INTO snapshots VALUES (%s, %s, %s, %s)",
                (
                    (name, *row)
                    for name, parts in zip(names, snapshots.values(), strict=True)
                    for row in with_checksums(parts)
                ),
            )

    def erase(self, names: Sequence[str]) -> None:
        self.write(dict.fromkeys(names, ()))
