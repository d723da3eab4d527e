"""The latest commits, each in one row, however many graphs it touches.

The table has no index and is only appended to, so a commit dirties about one page. Now and then
the writer *flushes* it: it moves every row into the other tables and leaves it empty. Until then
each reader keeps a decoded copy.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from . import chain
from .chain import Segment
from .database import CommitData, KeyValue, Sql

_Label = tuple[str, int, int, bytes, bytes, int | None, int]
"""A segment's fields, with its body's size in place of the body."""

_decode_header = msgspec.msgpack.Decoder(tuple[list[_Label], list[KeyValue], list[KeyValue]]).decode

# It is one statement, so that no flush can come between its two halves.
_NEWS = """
    SELECT * FROM tail WHERE position > ?
    UNION ALL SELECT min(position), -1, NULL, NULL, NULL FROM tail
"""


def row_of(data: CommitData) -> tuple[int, int, bytes, bytes]:
    labels = [
        (graph, start, version, previous, head, time, len(body))
        for graph, start, version, previous, head, time, body in data.segments
    ]
    header = chain.encode((labels, data.metadata, data.state))
    runs = b"".join([segment.body for segment in data.segments])
    return zlib.crc32(header), zlib.crc32(runs), header, runs


class Tail:
    def __init__(self) -> None:
        self.position = 0
        """The position of the last row that was read."""
        self._first: int | None = None
        self._empty()

    def _empty(self) -> None:
        self.segments: defaultdict[str, list[Segment]] = defaultdict(list)
        self.metadata: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
        """By key, then graph."""
        self.state: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
        """By graph, then key."""
        self.readable: list[int] = []
        """The positions of the rows whose header is sound."""

    def refresh(self, db: Sql) -> "Tail":
        rows = db.rows(_NEWS, self.position)
        (first,) = (row[0] for row in rows if row[1] == -1)
        if first != self._first:
            self._first = first
            self._empty()
        for position, *row in sorted(row for row in rows if row[1] != -1):
            self.position = position
            if data := _decode(*row):
                self.readable.append(position)
                self.add([data])
        return self

    def add(self, commits: Iterable[CommitData]) -> "Tail":
        for data in commits:
            for segment in data.segments:
                self.segments[segment.graph].append(segment)
            for graph, key, value in data.metadata:
                self.metadata[key][graph] = value
            for graph, key, value in data.state:
                self.state[graph][key] = value
        return self

    def as_commit(self) -> CommitData:
        return CommitData(
            [segment for segments in self.segments.values() for segment in segments],
            [
                (graph, key, it)
                for key, found in self.metadata.items()
                for graph, it in found.items()
            ],
            [(graph, key, it) for graph, found in self.state.items() for key, it in found.items()],
        )


def _decode(header_sum: int, runs_sum: int, header: bytes, runs: bytes) -> CommitData | None:
    if not isinstance(header, bytes) or zlib.crc32(header) != header_sum:
        return None
    labels, metadata, state = _decode_header(header)
    runs = runs if isinstance(runs, bytes) else b""
    segments, at = [], 0
    for graph, start, version, previous, head, time, size in labels:
        segments.append(Segment(graph, start, version, previous, head, time, runs[at : at + size]))
        at += size
    if zlib.crc32(runs) != runs_sum:
        segments = list(map(_emptied_if_damaged, segments))
    return CommitData(segments, metadata, state)


def _emptied_if_damaged(segment: Segment) -> Segment:
    """Return a damaged segment with no body, so that a flush does not join it to sound ones."""
    try:
        chain.open_segment(segment)
    except chain.Damaged:
        return segment._replace(body=b"")
    return segment
