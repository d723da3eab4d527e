"""Whether any edge has a negative weight.

A search for the lightest path stops early, which is right only if no edge beyond it is negative.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ....shared.contracts.events import Event, PutEdge
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...concurrency.steps import Steps
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...store.loaded_graph import Derived, LoadedGraph

# How MessagePack starts a negative number: a fixint, a signed integer or a float with its sign bit.
_NEGATIVE = rb"(?:[\xe0-\xff]|[\xd0-\xd3\xca\xcb][\x80-\xff])"
_MAX_NAMES = 8
_NODES_PER_STEP = 256


class Negatives(Derived):
    """The latest names that no edge was found to have a negative number for."""

    def __init__(self) -> None:
        self._head = b""
        self._clean: list[str] = []

    def may_exist(self, graph: Graph, name: str) -> Steps[bool]:
        """The graph must be committed. Text that happens to spell such a property counts too."""
        if self._head != graph.head:
            self._head, self._clean = graph.head, []
        if name not in self._clean:
            for edges in _edges_in_runs(graph):
                if _spells_negative(name, edges):
                    return True
                yield
            self._clean = [name, *self._clean][:_MAX_NAMES]
        return False

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        # Looking at each of so many changes would stall the loop.
        is_bulk = sum(len(event.changes) for event in events) > SLICE_ITEMS
        if is_bulk or self._head != events[0].previous:
            self._clean = []
        elif self._clean:
            edges = [it.packed for event in events for it in event.changes if type(it) is PutEdge]
            self._clean = [name for name in self._clean if not _spells_negative(name, edges)]
        self._head = loaded.uncommitted[0].previous if loaded.uncommitted else loaded.graph.head


def negatives_of(loaded: LoadedGraph) -> Negatives:
    if not isinstance(negatives := loaded.derived.get(Negatives), Negatives):
        negatives = loaded.derived[Negatives] = Negatives()
    return negatives


def _spells_negative(name: str, edges: Iterable[bytes]) -> bool:
    """A key's bytes come just before its value's, and this is far quicker than unpacking."""
    return any(map(re.compile(re.escape(name.encode()) + _NEGATIVE).search, edges))


def _edges_in_runs(graph: Graph) -> Iterator[list[bytes]]:
    """Each run is short enough for one step, and may be empty."""
    edges, slots = graph.edges, range(len(graph.ids))
    length = max(1, min(SLICE_ITEMS, SLICE_BYTES * edges.count // (edges.content_bytes or 1)))
    for start in slots[::_NODES_PER_STEP]:
        links = chain.from_iterable(map(edges.links_from, slots[start : start + _NODES_PER_STEP]))
        packed = chain.from_iterable(map(edges_of, links))
        while run := [*islice(packed, length)]:
            yield run
        yield []
