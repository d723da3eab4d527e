"""The cache of one graph's indexes. It makes each on first use, and tells it of every change."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from ..concurrency.steps import Steps
from .edge_indexes import EdgeCounts, EdgeTable
from .node_indexes import FEW_CHANGES, Index, Lazy, Slots, property_index, term_of

_MOST_KEPT = 64  # node indexes for one graph, as each one slows every write a little
_FEW_NODES = 64  # this many nodes are scanned faster than an index is consulted
_MOST_CONSULTED = 4  # indexes for one filter
_MOST_MERGED = 20_000  # the most slots that can be sorted in one step

Kept = TypeVar("Kept", bound=Lazy)


class Indexes:
    """The indexes of one graph. The least recently used is dropped when there are too many."""

    __slots__ = ("_edge_counts", "_edge_table", "_kept", "has_grown")

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}  # the one that was used longest ago comes first
        self._edge_table: EdgeTable | None = None
        self._edge_counts: EdgeCounts | None = None
        self.has_grown = False
        """Whether an index may have grown since the graph's memory was counted.

        The counter clears it.
        """

    @property
    def estimated_bytes(self) -> int:
        total = self._edge_table.estimated_bytes if self._edge_table else 0
        total += self._edge_counts.estimated_bytes if self._edge_counts else 0
        for kept in self._kept.values():
            total += kept.estimated_bytes
        return total

    def get(self, name: Hashable, make: Callable[..., Kept], *arguments: object) -> Kept:
        """Return the index with this name, calling `make(*arguments)` if there is none.

        Unless it `is_current`, the caller must run its `catch_up` before using it.
        """
        found: Kept | None = self._kept.pop(name, None)
        if found is None:
            found = make(*arguments)
            if len(self._kept) == _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        self._kept[name] = found
        self.has_grown |= not found.is_current
        return found

    def of_property(self, graph: Slots, key: str) -> Index:
        return self.get(("index", key), property_index, graph, key)

    def narrow(self, graph: Slots, wanted: dict[str, list[Any]]) -> Steps[Sequence[int] | None]:
        """Return the sorted slots of the candidates for a filter, or None if no index helps.

        `wanted` gives the values that each property may have. Every node that matches is among the
        candidates, but the caller must still test each.
        """
        best: Sequence[int] | None = None
        for key, values in islice(wanted.items(), _MOST_CONSULTED):
            if len(graph.ids if best is None else best) <= _FEW_NODES:
                break
            if len(values) > FEW_CHANGES or None in (terms := {*map(term_of, values)}):
                continue
            index = self.of_property(graph, key)
            yield from index.catch_up()
            found = [*map(index.get, terms)]
            size = sum(map(len, found))
            if (best is None or size < len(best)) and (len(found) == 1 or size <= _MOST_MERGED):
                best = found[0] if len(found) == 1 else sorted(chain.from_iterable(found))
        return best

    def edge_table(self, graph: Slots) -> EdgeTable:
        if self._edge_table is None or self._edge_table.is_wasteful:
            self._edge_table = EdgeTable(graph)
        self.has_grown = True
        return self._edge_table

    def edge_counts(self, graph: Slots) -> EdgeCounts:
        """Return the counts of edges by type.

        The caller must run `catch_up` unless they are current.
        """
        counts = self._edge_counts = self._edge_counts or EdgeCounts(graph)
        self.has_grown |= not counts.is_current
        return counts

    def node_changes(self, slot: int, id: str, packed: bytes) -> None:
        """Note that a node is about to change, given its old id and properties."""
        for name, kept in [*self._kept.items()] if self._kept else ():
            if slot < kept.seen:
                kept.changed.setdefault(slot, (id, packed))
                if kept.is_wasteful:
                    del self._kept[name]

    def node_loses_edges(self, slot: int, sources: Collection[int]) -> None:
        """Note that all of a node's edges are about to be dropped, given its sources."""
        if len(sources) > FEW_CHANGES:
            self._edge_table = self._edge_counts = None
        self.edges_change((slot,))
        self.edges_change(sources)

    def edges_change(self, sources: Collection[int]) -> None:
        """Note that these nodes' outgoing edges are about to change."""
        if self._edge_table:
            self._edge_table.note_changes(sources)
        if self._edge_counts:
            self._edge_counts.note_changes(sources)
