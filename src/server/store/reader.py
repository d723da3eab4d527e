"""Reads what is committed. Each method blocks, and an instance belongs to one thread.

Each method reads the tail before the other tables. A flush in between can then make it see a row
twice, but never miss one.
"""

import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from ...shared.names import LAST_CHARACTER
from . import blobs, chain, packing
from .chain import Segment
from .database import Sql, value
from .index_search import IndexSearch, NameHashes
from .tail import Tail

_ROWS = 256
_NO_LIMIT = 2**62
_LATER = "WHERE graph = ? AND version > ? ORDER BY version LIMIT ?"
_FIELDS = "start, version, previous, head, time"
_SEGMENTS = f"SELECT {_FIELDS}, secret, data FROM segments {blobs.joined('log', 'body')} {_LATER}"
_INDEX_KEYS = f"""
    SELECT start, version, secret, names FROM segments LEFT JOIN log_keys ON id = names {_LATER}
"""

decode_value = msgspec.msgpack.decode


class Extent(NamedTuple):
    start: int
    version: int
    size: int
    stored: int


class LogReader:
    def __init__(self, db: Sql) -> None:
        self.db = db
        self._tail = Tail()
        self._name_hashes = NameHashes()

    def tail(self) -> Tail:
        return self._tail.refresh(self.db)

    def segments(self, graph: str, after: int, max_bytes: int) -> list[Segment]:
        """Return the segments that end after a version, until their size reaches `max_bytes`."""
        recent, name = self.tail().segments.get(graph, []), graph.encode()
        tip = value(self.db, "SELECT version FROM tips WHERE graph = ?", name) or 0
        found: list[Segment] = []
        room = max(max_bytes, 1)
        while after < tip and room > 0:
            count, planned = 0, room
            for (size,) in self.db.rows(f"SELECT size FROM segments {_LATER}", name, after, _ROWS):
                count, planned = count + (planned > 0), planned - size
            more = self._fetch(graph, after, count)
            found += more or [Segment(graph, after, tip, b"", b"", 0, b"")]  # the end is missing
            after, room = found[-1].version, room - sum(len(it.body) for it in more)
        for segment in chain.merged(it for it in recent if it.version > after and room > 0):
            found.append(segment)
        return found

    def head_at(self, graph: str, version: int) -> bytes | None:
        """Return the hash at a version, or None if no run ends there."""
        query = "SELECT head FROM segments WHERE graph = ? AND version = ?"
        if head := value(self.db, query, graph.encode(), version):
            return bytes(head)
        for segment in self.segments(graph, version - 1, 0)[:1]:
            if segment.version == version:
                return segment.head
            return {run.version: run.hash for run in chain.open_segment(segment)}.get(version)
        return None

    def last_version(self, graph: str) -> int:
        recent = self.tail().segments.get(graph)
        tip = value(self.db, "SELECT version FROM tips WHERE graph = ?", graph.encode())
        return max(tip or 0, recent[-1].version if recent else 0)

    def mentioning(
        self, graph: str, names: Collection[str], prefix: str | None, after: int, until: float
    ) -> list[tuple[int, int]]:
        """Return the ranges of versions between two that may mention a name or the prefix."""
        last, ranges = self.last_version(graph), []
        search = IndexSearch(self._name_hashes, names, prefix)
        while rows := self.db.rows(_INDEX_KEYS, graph.encode(), after, _ROWS):
            for start, version, secret, id in rows:
                read = partial(value, self.db, "SELECT data FROM log_blobs WHERE id = ?", id)
                if start > after or id is None or search.may_be_in(secret, read):
                    ranges.append((after, version))
                if (after := version) >= until:
                    return ranges
        return [*ranges, (after, last)] if last > after else ranges

    def unindexed(self, graph: str) -> list[Extent]:
        query = (
            "SELECT start, version, size, stored FROM segments WHERE graph = ? AND names IS NULL"
        )
        return [Extent(*row) for row in self.db.rows(f"{query} ORDER BY version", graph.encode())]

    def segments_holding(
        self, pattern: bytes, graphs: Sequence[str], position: int
    ) -> list[Segment]:
        """Return the segments with these bytes. Those up to `position` may be left out."""
        found = []
        for graph in graphs:
            recent = self.tail().segments.get(graph, [])
            query = "SELECT min(start) FROM segments WHERE graph = ? AND position > ?"
            after = value(self.db, query, graph.encode(), position)
            every = recent if after is None else self.all_segments(graph, after)
            found += [segment for segment in every if pattern in segment.body]
        return found

    def all_segments(self, graph: str, after: int = 0) -> Iterator[Segment]:
        while segments := self.segments(graph, after, chain.SEGMENT_BYTES):
            yield from segments
            after = segments[-1].version

    def logged(self, after: str, limit: int) -> list[str]:
        """Return the names of the graphs that have a log, deleted ones too, in order."""
        recent = {graph for graph in self.tail().segments if graph > after}
        query = "SELECT graph FROM tips WHERE graph > ? ORDER BY graph LIMIT ?"
        rows = self.db.rows(query, after.encode(), limit)
        return sorted(recent | {graph.decode() for (graph,) in rows})[:limit]

    def graphs_with(self, key: str, prefix: str, after: str, limit: int) -> dict[str, Any]:
        """Return the graphs that have an indexed metadata key, in order, with its value.

        A `limit` of -1 returns them all.
        """
        limit = _NO_LIMIT if limit < 0 else limit
        changed = self.tail().metadata.get(key, {})
        recent = {g: it for g, it in changed.items() if g.startswith(prefix) and g > after}
        rows = self.db.rows(
            "SELECT graph, value FROM marks WHERE key = ? AND graph >= ? AND graph != ?"
            " AND graph < ? ORDER BY graph LIMIT ?",
            *(it.encode() for it in (key, max(prefix, after), after, prefix + LAST_CHARACTER)),
            limit + len(recent),
        )
        found = sorted(_overlaid(rows, recent).items())[:limit]
        return {graph: decode_value(packed) for graph, packed in found}

    def carrying(self, key: str, graphs: Sequence[str]) -> list[str]:
        """Return those of `graphs` that have an indexed metadata key."""
        changed = self.tail().metadata.get(key, {})
        rows = self._among("SELECT graph, value FROM marks WHERE key = ? AND graph", key, graphs)
        return sorted(_overlaid(rows, {it: changed[it] for it in graphs if it in changed}))

    def metadata_of(self, graph: str, keys: Sequence[str] | None) -> dict[str, Any]:
        """Return a graph's indexed metadata under these keys. None asks for all, and scans the
        table.
        """
        changed = self.tail().metadata
        wanted = changed if keys is None else keys
        recent = {key: changed[key][graph] for key in wanted if graph in changed.get(key, ())}
        query = "SELECT key, value FROM marks WHERE graph = ?"
        if keys is None:
            rows = self.db.rows(query, graph.encode())
        else:
            rows = self._among(f"{query} AND key", graph, keys)
        return {key: decode_value(packed) for key, packed in _overlaid(rows, recent).items()}

    def state(self, graph: str) -> dict[str, bytes]:
        recent = self.tail().state.get(graph, {})
        query = "SELECT key, value FROM state WHERE graph = ?"
        return _overlaid(self.db.rows(query, graph.encode()), recent)

    def histories(self, after: str, limit: int) -> list[tuple[str, int, int]]:
        """Return the graphs that have flushed events after their bases.

        Each comes with the time of the first such event in microseconds, and the size of them all.
        """
        query = (
            "SELECT graph, min(time), sum(stored) FROM segments"
            " WHERE graph > ? AND time IS NOT NULL GROUP BY graph ORDER BY graph LIMIT ?"
        )
        rows = self.db.rows(query, after.encode(), limit)
        return [(graph.decode(), time, int(size)) for graph, time, size in rows]

    def sizes(self, graphs: Sequence[str]) -> dict[str, int]:
        """Return the bytes that each graph's log takes."""
        recent = self.tail().segments
        sizes = {graph: sum(len(it.body) for it in recent.get(graph, ())) for graph in graphs}
        query = "SELECT graph, sum(stored) FROM segments WHERE graph >= ? AND graph <= ?"
        ends = (min(graphs).encode(), max(graphs).encode()) if graphs else (b"", b"")
        for graph, size in self.db.rows(f"{query} GROUP BY graph", *ends):
            if graph.decode() in sizes:
                sizes[graph.decode()] += int(size)
        return sizes

    def unfinished_purges(self) -> list[str]:
        return [graph.decode() for (graph,) in self.db.rows("SELECT graph FROM unfinished_purges")]

    def _fetch(self, graph: str, after: int, count: int) -> list[Segment]:
        try:
            rows = self.db.rows(_SEGMENTS, graph.encode(), after, count)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
                raise
            # Read the rows one by one, so that a blob with broken pages does not hide the others.
            if count > 1:
                return self._fetch(graph, after, 1)
            query = f"SELECT {_FIELDS}, NULL, NULL FROM segments {_LATER}"
            rows = self.db.rows(query, graph.encode(), after, 1)
        return [Segment._make((graph, *row[:5], packing.unpack(*row[5:]))) for row in rows]

    def _among(self, query: str, first: str, names: Sequence[str]) -> list[Any]:
        rows = []
        for start in range(0, len(names), _ROWS):
            some = [name.encode() for name in names[start : start + _ROWS]]
            rows += self.db.rows(f"{query} IN ({','.join('?' * len(some))})", first.encode(), *some)
        return rows


def _overlaid(rows: list[Any], recent: Mapping[str, bytes | None]) -> dict[str, bytes]:
    found = {**{name.decode(): packed for name, packed in rows}, **recent}
    return {name: packed for name, packed in found.items() if packed is not None}
