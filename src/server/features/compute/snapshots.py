"""The packed pieces of the graphs that were computed on lately, kept in step with their commits.

- A piece is packed only from a committed graph, so each later change reaches `observe`.
- A snapshot follows the hash chain. If it misses an event, it is of no more use.
- Slots mean nothing across a load or a clear. Both replace the graph's `serials`, so a snapshot
  is tied to that object and goes with it: a discarded graph leaves none behind.
- A dropped node's id no longer tells its slot, so after a drop each piece's vacant slots are
  counted again. Edges to it stay in other pieces, for the worker to leave out.
"""

import asyncio
import weakref
from collections import OrderedDict
from collections.abc import Callable

from ....shared.contracts.events import DropEdge, DropNode, Event, PutEdge
from ....shared.limits import KIB, SLICE_ITEMS
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...graph.neighbours import Types
from ...store.loaded_graph import LoadedGraph
from .job import PIECE_SLOTS
from .packing import PackedPiece, census, count_pieces, pack_piece, slots_in

_SNAPSHOT_BYTES = 2 * KIB  # what one costs besides its pieces, rounded up


class _Snapshot:
    def __init__(self, graph: Graph, when_gone: Callable[[object], object]) -> None:
        self.serials = weakref.ref(graph.serials, when_gone)
        self.head = graph.head
        self.pieces: dict[int, PackedPiece] = {}
        self.stale: set[int] = set()  # their edges changed
        self.counted: set[int] = set()  # no node was dropped since their census
        self.size = 0

    def is_current(self, graph: Graph, index: int, weight: str | None, types: Types) -> bool:
        piece, slots = self.pieces.get(index), slots_in(graph, index)
        if piece is None or index in self.stale or weight not in (None, piece.weight):
            return False
        if piece.types != types:
            return False
        if index in self.counted:
            return piece.census[0] == len(slots)
        return piece.census == census(graph, slots)


class Snapshots:
    def __init__(self, budget_bytes: float) -> None:
        self.bytes = 0
        self._budget_bytes = budget_bytes
        self._snapshots: OrderedDict[str, _Snapshot] = OrderedDict()
        self._loop = asyncio.get_running_loop()

    def pieces(
        self, name: str, graph: Graph, weight: str | None, types: Types = None
    ) -> Steps[list[bytes]]:
        """All of a committed graph's. Those packed before an interruption are kept."""
        snapshot = self._find(name, graph)
        pieces = []
        for index in range(count_pieces(graph)):
            if not snapshot.is_current(graph, index, weight, types):
                piece = yield from pack_piece(graph, index, weight, types)
                before = snapshot.pieces.get(index)
                snapshot.pieces[index] = piece
                snapshot.stale.discard(index)
                self._grow(name, snapshot, len(piece.packed) - len(before.packed if before else ""))
            snapshot.counted.add(index)
            pieces.append(snapshot.pieces[index].packed)
            yield
        return pieces

    def observe(self, loaded: LoadedGraph, events: list[Event]) -> None:
        snapshot = self._snapshots.get(loaded.name)
        if snapshot is None:
            return
        # So many changes would leave few pieces standing, and looking at each would stall the loop.
        is_bulk = sum(len(event.changes) for event in events) > SLICE_ITEMS
        if is_bulk or snapshot.head != events[0].previous:
            self._drop(loaded.name)
            return
        graph = loaded.graph
        snapshot.head = loaded.uncommitted[0].previous if loaded.uncommitted else graph.head
        for event in events:
            for change in event.changes:
                if isinstance(change, PutEdge | DropEdge) and change.source in graph.slots:
                    snapshot.stale.add(graph.slots[change.source] // PIECE_SLOTS)
                elif isinstance(change, DropNode):
                    snapshot.counted.clear()

    def clear(self) -> None:
        self._snapshots.clear()
        self.bytes = 0

    def _find(self, name: str, graph: Graph) -> _Snapshot:
        snapshot = self._snapshots.get(name)
        if snapshot and snapshot.serials() is graph.serials and snapshot.head == graph.head:
            self._snapshots.move_to_end(name)
            return snapshot
        self._drop(name)
        # Any thread may be the last to let go of a graph.
        snapshot = self._snapshots[name] = _Snapshot(
            graph, lambda _: self._loop.call_soon_threadsafe(self._drop_orphan, name)
        )
        self._grow(name, snapshot, _SNAPSHOT_BYTES)
        return snapshot

    def _grow(self, name: str, snapshot: _Snapshot, size: int) -> None:
        if self._snapshots.get(name) is snapshot:
            snapshot.size += size
            self.bytes += size
            while self.bytes > self._budget_bytes:
                self._drop(next(iter(self._snapshots)))

    def _drop_orphan(self, name: str) -> None:
        if name in self._snapshots and self._snapshots[name].serials() is None:
            self._drop(name)

    def _drop(self, name: str) -> None:
        if snapshot := self._snapshots.pop(name, None):
            self.bytes -= snapshot.size
