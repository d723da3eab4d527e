"""Reading the event log. Each method blocks, and belongs to one thread."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ...shared.names import LAST_CHARACTER
from .chain import Segment, damaged
from .database import Reader
from .log import UNINDEXED
from .sqlite import transaction


class LogReader(Reader):
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def segments(
        self, graph: str, after: int, max_bytes: int, newest: bool = False
    ) -> list[Segment]:
        queries = [
            "SELECT entry.version, head, body FROM log_index AS entry JOIN log USING (position)"
            " WHERE entry.graph = ? AND entry.version > ? ORDER BY entry.version",
            f"SELECT version, head, body FROM log WHERE {UNINDEXED}"
            " AND graph = ? AND version > ? ORDER BY position",
        ]
        if newest:
            queries = [f"{query} DESC" for query in reversed(queries)]
        found = []
        with transaction(self.db):  # so that no row moves from one query's range to the other's
            for query in queries:
                with closing(self.db.execute(query, (graph, after))) as rows:
                    for row in rows:
                        found.append(Segment(graph, *row))
                        max_bytes -= len(found[-1].body)
                        if max_bytes <= 0:
                            return found
            tip = self.db.execute("SELECT version FROM tips WHERE graph = ?", (graph,)).fetchone()
        last = found[-1].version if found else after
        if tip and tip[0] > last:
            raise damaged(graph, last + 1, "it is missing")
        return found

    def last_segment(self, graph: str) -> Segment | None:
        return next(iter(self.segments(graph, 0, 0, newest=True)), None)

    def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        rows = self.db.execute(
            "SELECT graph, version, head, body FROM log WHERE position > ?"
            " AND graph IN (SELECT value FROM json_each(?)) AND instr(body, ?) ORDER BY position",
            (position, json.dumps(graphs), needle),
        )
        return [Segment(*row) for row in rows]

    def logged(self, after: str, limit: int) -> list[str]:
        rows = self.db.execute(
            "SELECT graph FROM tips WHERE graph > :after UNION SELECT graph FROM log"
            f" WHERE {UNINDEXED} AND graph > :after ORDER BY graph LIMIT :limit",
            {"after": after, "limit": limit},
        )
        return [graph for (graph,) in rows]

    def marked(self, key: str, prefix: str, after: str, limit: int) -> dict[str, Any]:
        rows = self.db.execute(
            "SELECT graph, value FROM marks WHERE key = ? AND graph >= ? AND graph != ?"
            " AND graph < ? ORDER BY graph LIMIT ?",
            (key, max(prefix, after), after, prefix + LAST_CHARACTER, limit),
        )
        return dict(rows)

    def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        rows = self.db.execute(
            "SELECT graph FROM marks WHERE key = ? AND graph IN (SELECT value FROM json_each(?))",
            (key, json.dumps(graphs)),
        )
        return [graph for (graph,) in rows]

    def marks_of(self, graph: str, keys: Sequence[str]) -> dict[str, Any]:
        rows = self.db.execute(
            "SELECT key, value FROM marks"
            " WHERE key IN (SELECT value FROM json_each(?)) AND graph = ?",
            (json.dumps(keys), graph),
        )
        return dict(rows)

    def close(self) -> None:
        self.db.close()
