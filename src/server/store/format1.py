"""A store of format 1, read as if it had the present one. Every event keeps its hash."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from typing import Any

import msgspec
from msgspec import Raw

from ...shared.contracts.events import Purge
from ...shared.names import TOPICS
from . import chain
from .chain import Notes, Run, Segment, Write, encode
from .database import KeyValue, Sql, value
from .log_info import INFO_KEY, LogInfo
from .whole_store import StoreReader

_HASH_BYTES = 32
_ROWS = 256


class _Event(msgspec.Struct, array_like=True, gc=False):
    graph: str
    version: int
    time: datetime
    actor: str
    cause: str | None
    session: bytes
    call: int
    result: Raw
    previous: bytes
    salt: int
    changes: Raw


# A redacted event is bytes: its original hash, its proof, and what is left of it.
_decode_body = msgspec.msgpack.Decoder(list[_Event | bytes]).decode
_decode_event = msgspec.msgpack.Decoder(_Event).decode


class Format1Schema(StoreReader):
    """Reads format 1 from PostgreSQL. During an upgrade, the tables' names start with `prefix`."""

    def __init__(self, db: Sql, snapshots: Sql | None, prefix: str = "") -> None:
        super().__init__(db, snapshots)
        self._prefix = prefix

    def counter(self, name: str) -> int:
        return 0

    def position(self) -> int:
        return value(self._db, f"SELECT max(position) FROM {self._prefix}log") or 0

    def lost_commits(self) -> list[int]:
        return []

    def graphs(self) -> list[str]:
        rows = self._db.rows(f"SELECT DISTINCT graph FROM {self._prefix}log")
        return sorted(graph.decode() for (graph,) in rows)

    def segments(self, graph: str) -> Iterable[Segment]:
        return chain.merged(self._converted(graph))

    def metadata(self) -> Iterable[KeyValue]:
        rows = self._db.rows(f"SELECT graph, key, value FROM {self._prefix}marks")
        return [(graph.decode(), key.decode(), packed) for graph, key, packed in rows]

    def state(self) -> Iterable[KeyValue]:
        return [(TOPICS, *entry) for entry in self.state_of(TOPICS).items()]

    def metadata_of(self, graph: str, keys: list[str]) -> dict[str, object]:
        query = f"SELECT value FROM {self._prefix}marks WHERE key = ? AND graph = ?"
        found = {key: value(self._db, query, self._name(key), self._name(graph)) for key in keys}
        return {key: self._mark(it) for key, it in found.items() if it is not None}

    def state_of(self, graph: str) -> dict[str, bytes]:
        """Return the bus's horizon. Format 1 dropped its oldest messages and stored no horizon."""
        for segment in self._converted(graph) if graph == TOPICS else ():
            return {} if segment.time is not None else {INFO_KEY: encode(LogInfo(segment.version))}
        return {}

    def checkpoint(self, graph: str) -> list[bytes]:
        query = f"SELECT checksum, body FROM {self._prefix}snapshots WHERE graph = ? ORDER BY part"
        try:
            rows = self._snapshots.rows(query, self._name(graph)) if self._snapshots else []
            if all(check == zlib.crc32(body, part) for part, (check, body) in enumerate(rows)):
                return [body for _, body in rows]
        except (sqlite3.DatabaseError, TypeError) as error:
            raise ValueError(str(error)) from error
        raise ValueError("a part does not match its checksum")

    def unfinished_purges(self) -> list[str]:
        rows = self._db.rows(f"SELECT graph FROM {self._prefix}unfinished_purges")
        return [graph if isinstance(graph, str) else graph.decode() for (graph,) in rows]

    def _name(self, name: str) -> str | bytes:
        return name.encode()

    def _mark(self, stored: Any) -> object:
        return msgspec.msgpack.decode(stored)

    def _rows(self, graph: str) -> Iterator[tuple[int, bytes, bytes]]:
        """Yield each row's last version, last hash and events."""
        table = f"{self._prefix}log"
        yield from self._pages(f"SELECT version, head, body FROM {table} WHERE", "", graph)

    def _pages(self, select: str, table: str, graph: str) -> Iterator[tuple[int, bytes, bytes]]:
        query = f"{select} {table}graph = ? AND {table}version > ? ORDER BY 1 LIMIT ?"
        after, count = 0, 1
        while rows := self._db.rows(query, self._name(graph), after, count):
            yield from rows
            largest = max(len(body or b"") for _, _, body in rows)
            after, count = rows[-1][0], min(chain.SEGMENT_BYTES // (largest + 1) + 1, _ROWS)

    def _converted(self, graph: str) -> Iterator[Segment]:
        last_purge = cache(partial(self._last_purge, graph))
        version, previous = 0, b""
        for last, head, body in self._rows(graph):
            try:
                runs = [
                    _run(graph, event, hash, [(last_purge(), proof)] if proof else [])
                    for event, hash, proof in _entries(body)
                ]
                segment = chain.segment_of(runs)._replace(version=last, head=head)
                chain.open_segment(segment)
            except (*chain.MALFORMED, chain.Damaged):
                segment = Segment(graph, version, last, previous, head, 0, b"")
            else:
                if graph == TOPICS and not version and segment.start:
                    yield _empty_base(runs[0])
            if last > version:
                yield segment
                version, previous = last, head

    def _last_purge(self, graph: str) -> int:
        """Return the version of the latest purge. In format 1 it covers every redaction."""
        found = 0
        for _, _, body in self._rows(graph):
            with suppress(*chain.MALFORMED):
                for event, _, _ in _entries(body) if b"purge" in body else ():
                    if Purge in map(type, chain.decode_changes(event.changes)[-1:]):
                        found = event.version
        return found


class Format1File(Format1Schema):
    """Reads format 1 from SQLite, where names are text and the newest rows are not yet indexed."""

    _UNINDEXED = "FROM log WHERE position > (SELECT indexed_position FROM state)"

    def graphs(self) -> list[str]:
        query = f"SELECT graph FROM tips UNION SELECT graph {self._UNINDEXED} ORDER BY 1"
        return [graph for (graph,) in self._db.rows(query)]

    def lost_commits(self) -> list[int]:
        with self.one_moment():
            indexed = value(self._db, "SELECT indexed_position FROM state")
            found = {
                position for (position,) in self._db.rows(f"SELECT position {self._UNINDEXED}")
            }
            return sorted({*range(indexed + 1, self.position() + 1)} - found)

    def metadata(self) -> Iterable[KeyValue]:
        rows = self._db.rows("SELECT graph, key, value FROM marks")
        return [(graph, key, encode(stored)) for graph, key, stored in rows]

    def _name(self, name: str) -> str:
        return name

    def _mark(self, stored: Any) -> object:
        return stored

    def _rows(self, graph: str) -> Iterator[tuple[int, bytes, bytes]]:
        select = (
            "SELECT it.version, head, body FROM log_index AS it JOIN log USING (position) WHERE"
        )
        last = 0
        for row in self._pages(select, "it.", graph):
            last = row[0]
            yield row
        if (tip := value(self._db, "SELECT version FROM tips WHERE graph = ?", graph) or 0) > last:
            yield tip, b"", b""
        query = f"SELECT version, head, body {self._UNINDEXED} AND graph = ? ORDER BY position"
        yield from self._db.rows(query, graph)


def _entries(body: bytes) -> Iterator[tuple[_Event, bytes, bytes]]:
    """Yield each event, with its original hash and its proof if it is redacted."""
    for entry in _decode_body(body):
        if isinstance(entry, _Event):
            yield entry, b"", b""
        else:
            hash, proof = entry[:_HASH_BYTES], entry[_HASH_BYTES : 2 * _HASH_BYTES]
            yield _decode_event(entry[2 * _HASH_BYTES :]), hash, proof


def _run(graph: str, it: _Event, hash: bytes, proofs: list[tuple[int, bytes]]) -> Run:
    writes = [Raw(encode(Write(it.call, it.changes, it.cause, it.result, it.actor, it.session)))]
    notes = Notes(format1=True, hash=hash, proofs=proofs)
    return chain.noted_run(graph, it.version - 1, it.previous, it.time, it.salt, writes, notes)


def _empty_base(first: Run) -> Segment:
    notes = Notes(hash=first.previous, span=first.start)
    writes = [chain.daemons_write([], None)]
    return chain.segment_of([chain.noted_run(first.graph, 0, b"", first.time, 0, writes, notes)])
