"""Reading the log, the marks and the checkpoints."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from ....shared.names import LAST_CHARACTER
from ..chain import Segment
from ..database import Reader
from ..snapshots import checked
from .link import Link

# Row by row, since a running sum in a window would read the graph's log to its end.
_SEGMENTS = """
    WITH RECURSIVE walk (version, head, body, bytes) AS (
        SELECT %(after)s::bigint, NULL::bytea, NULL::bytea, 0::bigint
        UNION ALL
        SELECT next.*, bytes + octet_length(next.body) FROM walk, LATERAL (
            SELECT version, head, body FROM log WHERE graph = %(graph)s AND version > walk.version
            ORDER BY version LIMIT 1
        ) AS next WHERE bytes < %(max_bytes)s
    ) SELECT version, head, body FROM walk WHERE head NOTNULL
"""

# One step in the index for each graph, where DISTINCT would visit each row.
_LOGGED = """
    WITH RECURSIVE walk (graph, count) AS (
        SELECT %s::bytea, 0
        UNION ALL
        SELECT next.graph, count + 1 FROM walk, LATERAL (
            SELECT graph FROM log WHERE graph > walk.graph ORDER BY graph LIMIT 1
        ) AS next WHERE count < %s
    ) SELECT graph FROM walk WHERE count > 0
"""

decode_value = msgspec.msgpack.decode


class SchemaReader(Reader):
    def __init__(self, link: Link, settle: Callable[[], None] = lambda: None) -> None:
        """`settle` returns once every commit that a query may have seen is known to stand."""
        self._link = link
        self._settle = settle

    def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        parameters = {"graph": graph.encode(), "after": after, "max_bytes": max(max_bytes, 1)}
        return [Segment(graph, *row) for row in self._rows(_SEGMENTS, parameters)]

    def last_segment(self, graph: str) -> Segment | None:
        rows = self._rows(
            "SELECT version, head, body FROM log WHERE graph = %s ORDER BY version DESC LIMIT 1",
            [graph.encode()],
        )
        return Segment(graph, *rows[0]) if rows else None

    def segments_holding(
        self, needle: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        rows = self._rows(
            "SELECT graph, version, head, body FROM log WHERE position > %s"
            " AND graph = ANY(%s) AND position(%s IN body) > 0 ORDER BY position",
            [position, encoded(graphs), needle],
        )
        return [Segment(graph.decode(), *rest) for graph, *rest in rows]

    def logged(self, after: str, limit: int) -> list[str]:
        return [graph.decode() for (graph,) in self._rows(_LOGGED, [after.encode(), limit])]

    def marked(self, key: str, prefix: str, after: str, limit: int) -> dict[str, Any]:
        return self._values(
            "SELECT graph, value FROM marks WHERE key = %s AND graph >= %s AND graph > %s"
            " AND graph < %s ORDER BY graph LIMIT nullif(%s, -1)",
            [*encoded([key, prefix, after, prefix + LAST_CHARACTER]), limit],
        )

    def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        query = "SELECT graph, value FROM marks WHERE key = %s AND graph = ANY(%s) ORDER BY graph"
        return list(self._values(query, [key.encode(), encoded(graphs)]))

    def marks_of(self, graph: str, keys: Sequence[str]) -> dict[str, Any]:
        query = "SELECT key, value FROM marks WHERE key = ANY(%s) AND graph = %s"
        return self._values(query, [encoded(keys), graph.encode()])

    def marks_under(self, prefix: str) -> dict[tuple[str, str], Any]:
        rows = self._rows(
            "SELECT key, graph, value FROM marks WHERE key >= %s AND key < %s",
            encoded([prefix, prefix + LAST_CHARACTER]),
        )
        return {(key.decode(), graph.decode()): decode_value(value) for key, graph, value in rows}

    def checkpoint(self, graph: str) -> list[bytes]:
        query = "SELECT checksum, body FROM snapshots WHERE graph = %s ORDER BY part"
        return checked(self._rows(query, [graph.encode()]))

    def unfinished_purges(self) -> list[str]:
        return [graph.decode() for (graph,) in self._rows("SELECT graph FROM unfinished_purges")]

    def _values(self, query: str, parameters: Sequence[Any]) -> dict[str, Any]:
        return {name.decode(): decode_value(value) for name, value in self._rows(query, parameters)}

    def _rows(self, query: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Any]:
        rows = self._link.rows(query, parameters)
        self._settle()
        return rows


def encoded(names: Sequence[str]) -> list[bytes]:
    return [name.encode() for name in names]
