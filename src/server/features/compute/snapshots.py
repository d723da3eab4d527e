"""Caches a graph's packed pieces between computations, and repacks only those that have changed.

- Pieces are packed only from a committed graph, so `on_commit` sees every later change.
- The cache is emptied if the hash chain shows that it missed an event, or if the graph is cleared.
- A dropped node's slot cannot be found from its id, so after a drop each piece's vacant slots are
  counted again. Edges to that node stay in other pieces, and the worker leaves them out.
"""

from ....shared.contracts.events import DropEdge, DropNode, Event, PutEdge
from ....shared.limits import KIB, SLICE_ITEMS
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...graph.neighbours import Types
from ...store.loaded_graph import Derived, LoadedGraph
from .job import PIECE_SLOTS
from .packing import PackedPiece, count_pieces, pack_piece, slot_counts, slots_in

_EMPTY_BYTES = 2 * KIB  # what one costs besides its pieces, rounded up


class Snapshot(Derived):
    _head: bytes

    def __init__(self, graph: Graph) -> None:
        self._start_afresh(graph)

    @property
    def estimated_bytes(self) -> int:
        return self._bytes

    def pieces(self, graph: Graph, weight: str | None, types: Types = None) -> Steps[list[bytes]]:
        """Return all pieces of a committed graph.

        If it is interrupted, the packed ones stay cached.
        """
        if self._serials is not graph.serials or self._head != graph.head:
            self._start_afresh(graph)
        pieces = []
        for index in range(count_pieces(graph)):
            if not self._is_current(graph, index, weight, types):
                piece = yield from pack_piece(graph, index, weight, types)
                before = self._pieces.get(index)
                self._pieces[index] = piece
                self._stale.discard(index)
                self._bytes += len(piece.packed) - len(before.packed if before else "")
            self._counted.add(index)
            pieces.append(self._pieces[index].packed)
            yield
        return pieces

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        graph = loaded.graph
        # So many changes would outdate most pieces, and examining each change would stall the loop.
        is_bulk = sum(len(event.changes) for event in events) > SLICE_ITEMS
        if is_bulk or self._serials is not graph.serials or self._head != events[0].previous:
            self._start_afresh(graph)
            return
        self._head = loaded.uncommitted[0].previous if loaded.uncommitted else graph.head
        for event in events:
            for change in event.changes:
                if isinstance(change, PutEdge | DropEdge) and change.source in graph.slots:
                    self._stale.add(graph.slots[change.source] // PIECE_SLOTS)
                elif isinstance(change, DropNode):
                    self._counted.clear()

    def _start_afresh(self, graph: Graph) -> None:
        self._serials, self._head = graph.serials, graph.head
        self._pieces: dict[int, PackedPiece] = {}
        self._stale: set[int] = set()  # the pieces whose edges have changed
        self._counted: set[int] = set()  # the pieces checked since a node was last dropped
        self._bytes = _EMPTY_BYTES

    def _is_current(self, graph: Graph, index: int, weight: str | None, types: Types) -> bool:
        piece, slots = self._pieces.get(index), slots_in(graph, index)
        if piece is None or index in self._stale or weight not in (None, piece.weight):
            return False
        if piece.types != types:
            return False
        if index in self._counted:
            return piece.slot_counts[0] == len(slots)
        return piece.slot_counts == slot_counts(graph, slots)


def snapshot_of(loaded: LoadedGraph) -> Snapshot:
    if not isinstance(snapshot := loaded.derived.get(Snapshot), Snapshot):
        snapshot = loaded.derived[Snapshot] = Snapshot(loaded.graph)
    return snapshot
