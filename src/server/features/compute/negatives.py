"""Finds out whether any edge may have a negative weight.

A search for the lightest path stops early, which is right only if no edge beyond that point is
negative. The answer is cached, so that not every search scans all edges.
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
    """Remembers a few property names that are known not to be negative on any edge."""

    def __init__(self) -> None:
        self._head = b""
        self._clean: list[str] = []

    def may_exist(self, graph: Graph, name: str) -> Steps[bool]:
        """Return whether an edge of a committed graph may have a negative value for a property.

        It searches the packed bytes, so it can give a false yes, but never a false no.
        """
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
    """Whether the name is followed by a negative number in some edge's packed properties."""
    return any(map(re.compile(re.escape(name.encode()) + _NEGATIVE).search, edges))


def _edges_in_runs(graph: Graph) -> Iterator[list[bytes]]:
    """Yield the edges' packed properties in lists that suit one step. A list may be empty."""
    edges, slots = graph.edges, range(len(graph.ids))
    length = max(1, min(SLICE_ITEMS, SLICE_BYTES * edges.count // (edges.content_bytes or 1)))
    for start in slots[::_NODES_PER_STEP]:
        links = chain.from_iterable(map(edges.links_from, slots[start : start + _NODES_PER_STEP]))
        packed = chain.from_iterable(map(edges_of, links))
        while run := [*islice(packed, length)]:
            yield run
        yield []
