"""Reads a whole store, and fills a new one. Verify, backup, restore and upgrade are built on this.

A copy keeps the commit position, so a client that lost a reply can still ask the copy for it.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from time import monotonic

from ...shared.limits import MIB
from . import chain, packing
from .chain import Segment
from .database import KeyValue, Sql, counter, set_counter
from .log import LogWriter
from .reader import LogReader
from .snapshots import Snapshots

logger = logging.getLogger(__name__)

_BATCH_BYTES = 4 * MIB
_BATCH_ITEMS = 1000
_PROGRESS_SECS = 2


class StoreReader:
    """Reads a store of format 2 or later. A daemon may be writing to it."""

    def __init__(self, db: Sql, snapshots: Sql | None) -> None:
        self.problems: list[str] = []
        """Damage that belongs to no graph's chain."""
        self.checkpoint_remedy = ""
        self._db = db
        self._snapshots = snapshots
        self._reader = LogReader(db)

    def one_moment(self) -> AbstractContextManager[object]:
        """Run a block in which every read sees the store as of the same moment."""
        return self._db.transaction()

    def counter(self, name: str) -> int:
        return counter(self._db, name)

    def position(self) -> int:
        return max(self.counter("flushed"), self._reader.tail().position)

    def lost_commits(self) -> list[int]:
        with self.one_moment():
            expected = range(self.counter("flushed") + 1, self.position() + 1)
            return sorted({*expected} - {*self._reader.tail().readable})

    def graphs(self) -> list[str]:
        return self._reader.logged("", 2**62)

    def segments(self, graph: str) -> Iterable[Segment]:
        return self._reader.all_segments(graph)

    def metadata(self) -> Iterable[KeyValue]:
        return self._entries("marks", self._reader.tail().as_commit().metadata)

    def state(self) -> Iterable[KeyValue]:
        return self._entries("state", self._reader.tail().as_commit().state)

    def metadata_of(self, graph: str, keys: list[str]) -> dict[str, object]:
        return self._reader.metadata_of(graph, keys)

    def state_of(self, graph: str) -> dict[str, bytes]:
        return self._reader.state(graph)

    def checkpoint(self, graph: str) -> list[bytes]:
        return Snapshots(self._snapshots).read(graph) if self._snapshots else []

    def unfinished_purges(self) -> list[str]:
        return self._reader.unfinished_purges()

    def _entries(self, table: str, recent: list[KeyValue]) -> Iterator[KeyValue]:
        changed = {entry[:2] for entry in recent}
        for graph, key, packed in self._db.rows(f"SELECT graph, key, value FROM {table}"):
            if (graph.decode(), key.decode()) not in changed:
                yield graph.decode(), key.decode(), packed
        yield from recent


def fill(db: Sql, source: StoreReader, *, epoch: int, known: int = 0) -> None:
    """Copy a store into empty tables, inside a transaction.

    Damaged segments are copied as they are. `known` is the number of problems found in `source`.
    """
    writer, position = LogWriter(db), source.position()
    batch: list[packing.Packed] = []
    size = 0
    for segment in _all_segments(source):
        batch.append(_packed(segment))
        size += len(segment.body)
        if size > _BATCH_BYTES or len(batch) == _BATCH_ITEMS:
            writer.insert(batch, position)
            batch, size = [], 0
    writer.insert(batch, position)
    for table, entries in (("marks", iter(source.metadata())), ("state", iter(source.state()))):
        while some := list(islice(entries, _BATCH_ITEMS)):
            writer.set_entries(table, some)
    owed = [(graph.encode(),) for graph in source.unfinished_purges()]
    db.many("INSERT INTO unfinished_purges VALUES (?)", owed)
    for name, number in {"flushed": position, "epoch": epoch, "known_problems": known}.items():
        set_counter(db, name, number)


def copy_checkpoints(db: Sql, source: StoreReader) -> None:
    """Copy the checkpoints too. Where a log is damaged, only its checkpoint has the graph."""
    snapshots = Snapshots(db)
    for graph in source.graphs():
        try:
            if parts := source.checkpoint(graph):
                snapshots.write({graph: parts})
        except ValueError as error:
            logger.warning("the checkpoint of %r is left behind: %s", graph, error)


def _all_segments(source: StoreReader) -> Iterator[Segment]:
    graphs, events, reported = source.graphs(), 0, monotonic()
    for done, graph in enumerate(graphs):
        for segment in source.segments(graph):
            yield segment
            events += segment.version - segment.start
            if monotonic() > reported + _PROGRESS_SECS:
                logger.info("copied %d events, and %d of %d graphs", events, done, len(graphs))
                reported = monotonic()


def _packed(segment: Segment) -> packing.Packed:
    """Compress a segment. A small one gets no index, so that later ones can be joined to it."""
    if chain.fits(4 * (segment.version - segment.start), 4 * len(segment.body)):
        return packing.pack_quickly(segment)
    try:
        return packing.pack(segment)
    except chain.Damaged:
        return packing.pack_quickly(segment)
