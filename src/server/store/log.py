"""Writing the event log of every graph. Each method blocks, and belongs to one thread.

A small commit is one row of the tail. A flush turns the tail into compressed segments, a few for
each graph. Later work replaces segments in two steps, so that no transaction holds commits up for
long: it *stages* the new ones, which nothing refers to yet, and then swaps them in. A large write
is staged likewise, and its commit only links the segments.
"""

from collections.abc import Iterable, Sequence

from ...shared.limits import KIB
from . import chain
from .blobs import Blobs
from .database import CommitData, KeyValue, Rewrite, Sql, Staged, counter, set_counter, value
from .packing import Packed, pack_quickly
from .tail import Tail, row_of

_ROW_BYTES = 128 * KIB  # a larger commit goes straight into segments
_ROW_ENTRIES = 256

# A flush delays commits, so it must take only a few milliseconds. It also writes the whole tail to
# SQLite's write-ahead log, whose file then stays that long.
_TAIL_BYTES = 480 * KIB  # two flushes fill a segment
_TAIL_ENTRIES = 4096
_TAIL_GRAPHS = 256
_ENTRY_BYTES = 64

_LAST_VERSION = 2**63 - 1


def is_small(data: CommitData) -> bool:
    size = sum([len(segment.body) for segment in data.segments])
    entries = len(data.metadata) + len(data.state)
    is_plain = not (data.rewrites or data.staged_graphs)
    return is_plain and size <= _ROW_BYTES and entries <= _ROW_ENTRIES


class LogWriter:
    def __init__(self, db: Sql) -> None:
        self.db = db
        self._blobs = Blobs(db, "log")
        flushed, tail = counter(db, "flushed"), Tail().refresh(db)
        self.position = max(flushed, tail.position)
        self.lost = sorted({*range(flushed + 1, self.position + 1)} - {*tail.readable})
        """The commits that should be in the tail, and cannot be read."""
        self.flushed_graphs: set[str] = set()
        """The graphs that have new segments with no index, until `Maintenance` packs them."""
        self.has_staged = True
        """Whether work that failed may have left staged segments behind."""
        self._staged_writes: dict[str, list[Staged]] = {}
        self._reset_tail()
        if tail.position:
            self._note(tail.as_commit(), 0)

    @property
    def has_tail(self) -> bool:
        return bool(self._commits)

    @property
    def tail_is_long(self) -> bool:
        long = self._bytes > _TAIL_BYTES or self._entries > _TAIL_ENTRIES
        return long or len(self._graphs) > _TAIL_GRAPHS

    def append(self, data: CommitData, small: bool) -> int:
        """Commit, with fsync. Returns about how many bytes that wrote."""
        if small:
            row = row_of(data)
            self.db.commit("INSERT INTO tail VALUES (?, ?, ?, ?, ?)", self.position + 1, *row)
            size = len(row[2]) + len(row[3])
            self._note(data, size)
        else:
            staged = [it for graph in data.staged_graphs for it in self._staged_writes.pop(graph)]
            size = self._flush([*self._commits, data], self.position + 1, data.rewrites, staged)
            self.flushed_graphs.update(data.staged_graphs)
        self.position += 1
        return size

    def flush(self) -> int:
        return self._flush(self._commits, self.position) if self._commits else 0

    def stage(self, packed: Sequence[Packed]) -> list[Staged]:
        self.has_staged = True
        self.db.reuse_write_ahead_log()
        with self.db.transaction():
            return self._store(packed, staged=True)

    def stage_write(self, packed: Packed) -> None:
        """Stage part of a large write, and keep it until that is committed or abandoned."""
        self._staged_writes.setdefault(packed.segment.graph, []).extend(self.stage([packed]))

    def abandon_writes(self, graphs: Iterable[str]) -> None:
        self.has_staged = True
        for graph in graphs:
            self._staged_writes.pop(graph, None)

    def swap(self, rewrite: Rewrite) -> None:
        """Replace segments with others that hold the same events, outside any commit."""
        with self.db.transaction():
            self._swap(rewrite)

    def add_index(self, graph: str, version: int, index: bytes) -> None:
        """Give its index to the segment that ends at a version, and leave its body as it is."""
        self.db.reuse_write_ahead_log()
        which, key = "WHERE graph = ? AND version = ? AND names IS NULL", (graph.encode(), version)
        with self.db.transaction():
            if value(self.db, f"SELECT 1 FROM segments {which}", *key):
                update = f"UPDATE segments SET names = ?, stored = stored + ? {which}"
                self.db.rows(update, *self._blobs.add([index]), len(index), *key)

    def insert(self, packed: Sequence[Packed], position: int) -> None:
        """Add segments at the ends of their graphs' logs, inside a transaction."""
        self._extend(self._store(packed, staged=False), position)

    def set_entries(self, table: str, entries: Iterable[KeyValue]) -> None:
        """Set or remove rows of the table `marks` or `state`, inside a transaction.

        `marks` holds the indexed metadata. No key may be given twice.
        """
        rows = [(graph.encode(), key.encode(), packed) for graph, key, packed in entries]
        self.db.many(
            f"INSERT INTO {table} (graph, key, value) VALUES (?, ?, ?)"
            " ON CONFLICT (graph, key) DO UPDATE SET value = excluded.value",
            [row for row in rows if row[2] is not None],
        )
        self.db.many(
            f"DELETE FROM {table} WHERE graph = ? AND key = ?",
            [row[:2] for row in rows if row[2] is None],
        )

    def forget(self, graph: str, metadata_keys: Sequence[str]) -> None:
        self.flush()
        with self.db.transaction():
            self._swap(Rewrite(graph, [(0, _LAST_VERSION)], [], is_purge=True))
            for table in ("tips", "state"):
                self.db.rows(f"DELETE FROM {table} WHERE graph = ?", graph.encode())
            self.set_entries("marks", [(graph, key, None) for key in metadata_keys])

    def erase_staged(self) -> None:
        """Erase the segments that failed work has staged. No rewrite may be under way."""
        in_use = {it.body for staged in self._staged_writes.values() for it in staged}
        if ids := {*self._blobs.staged()} - in_use:
            with self.db.transaction():
                self._blobs.erase(ids)
        self.has_staged = False

    def finish_purge(self, graph: str) -> None:
        with self.db.transaction():
            self.db.rows("DELETE FROM unfinished_purges WHERE graph = ?", graph.encode())

    def give_back_space(self, spare_bytes: int) -> bool:
        """Free a little unused space. Returns whether there is more to do."""
        # SQLite scans its list of free pages for each that it frees, so keep the list short.
        if self.db.give_back_space(spare_bytes):
            return True
        if found := self._blobs.has_erased():
            with self.db.without_zeroing(), self.db.transaction():
                self._blobs.delete_erased()
        return found

    def _reset_tail(self) -> None:
        self._commits: list[CommitData] = []
        self._graphs: set[str] = set()
        self._bytes = self._entries = 0

    def _note(self, data: CommitData, size: int) -> None:
        self._commits.append(data)
        self._graphs.update([segment.graph for segment in data.segments])
        self._bytes += size
        self._entries += len(data.segments) + len(data.metadata) + len(data.state)

    def _flush(
        self,
        commits: list[CommitData],
        position: int,
        rewrites: Sequence[Rewrite] = (),
        staged: Sequence[Staged] = (),
    ) -> int:
        tail = Tail().add(commits)
        whole = tail.as_commit()
        packed = [pack_quickly(it) for each in tail.segments.values() for it in chain.merged(each)]
        with self.db.transaction():
            self.db.rows("DELETE FROM tail")  # all at once, so that no row moves and leaves a copy
            for rewrite in rewrites:
                self._swap(rewrite)
            self._blobs.keep(it.body for it in staged)
            self._extend([*staged, *self._store(packed, staged=False)], position)
            self.set_entries("marks", whole.metadata)
            self.set_entries("state", whole.state)
            set_counter(self.db, "flushed", position)
        written = self._bytes + sum(len(it.body) for it in packed) + self._entries * _ENTRY_BYTES
        self.flushed_graphs.update(tail.segments)
        self._reset_tail()
        return written

    def _store(self, packed: Sequence[Packed], *, staged: bool) -> list[Staged]:
        blobs = [blob for it in packed for blob in (it.body, it.names) if blob is not None]
        ids = iter(self._blobs.add(blobs, staged=staged))
        return [
            Staged(
                segment.graph.encode(),
                *segment[1:6],
                len(segment.body),
                len(body) + len(names or b""),
                next(ids),
                None if names is None else next(ids),
            )
            for segment, body, names in packed
        ]

    def _extend(self, staged: Sequence[Staged], position: int) -> None:
        self._link(staged, position)
        # A hash chain cannot show that its end is missing, so `tips` records where each log ends.
        tips = dict(sorted((it.graph, it.version) for it in staged))
        self.db.many(
            "INSERT INTO tips VALUES (?, ?)"
            " ON CONFLICT (graph) DO UPDATE SET version = excluded.version",
            tips.items(),
        )

    def _link(self, staged: Iterable[Staged], position: int) -> None:
        self.db.many(
            "INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(*row, position) for row in staged],
        )

    def _swap(self, rewrite: Rewrite) -> None:
        graph, position = rewrite.graph.encode(), 0
        for start, end in rewrite.ranges:
            old = "FROM segments WHERE graph = ? AND version > ? AND version <= ?"
            rows = self.db.rows(f"SELECT body, names, position {old}", graph, start, end)
            self._blobs.erase(id for row in rows for id in row[:2] if id is not None)
            self.db.rows(f"DELETE {old}", graph, start, end)
            position = max([position, *(row[2] for row in rows)])
        self._blobs.keep(id for it in rewrite.staged for id in (it.body, it.names) if id)
        self._link(rewrite.staged, position)
        owed = value(self.db, "SELECT 1 FROM unfinished_purges WHERE graph = ?", graph)
        if rewrite.is_purge and not owed:
            self.db.rows("INSERT INTO unfinished_purges VALUES (?)", graph)
