"""A query's access to its graph: nodes and edges by slot, and the indexes over them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from time import time_ns
from typing import Any, Protocol, TypeVar, cast

from msgspec import json

from .....shared.contracts.base import Request
from .....shared.contracts.query import Constraint
from ....concurrency.steps import Steps
from ....graph.adjacency import PairEdges, find_edge, keyed_edges
from ....graph.columns import Column, Read
from ....graph.indexes import Kept
from ....graph.model import Graph
from ....graph.node_indexes import Index
from ....graph.payloads import PAYLOADS, edge_type
from ..constraints import constraints_of
from ..errors import QueryError
from ..greenlets import tick, ticking
from ..mapping import edge_property, labels_in, node_reader, properties_in
from .long_lists import Members
from .lookups import label_terms, lookup_terms, property_terms
from .profile import Profile
from .syntax import Direction
from .temporal import EPOCH
from .values import Edge, Node, Value, from_stored

T = TypeVar("T")

RunOperation = Callable[[Request[Any]], Awaitable[Any]]
"""Runs another operation as the query's caller."""

_FEW_EDGES = 64
_RUN_SLOTS = 256
_JOINED_EDGES = 16_384


class Candidates(Protocol):
    """The slots that a lookup found. They may include empty slots, and nodes that do not match."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[int]: ...


def complete(steps: Steps[T]) -> T:
    """Runs steps to their end within a query, and returns their result."""
    try:
        while True:
            next(steps)
            tick()
    except StopIteration as end:
        result: T = end.value
        return result


def runs_of(slots: Iterable[int]) -> Iterable[Sequence[int]]:
    """Cuts slots into runs that are short enough for one step."""
    if type(slots) is tuple and len(slots) <= _RUN_SLOTS:
        return (slots,) if slots else ()
    return _runs(iter(slots))


def _runs(slots: Iterator[int]) -> Iterator[Sequence[int]]:
    while run := tuple(islice(slots, _RUN_SLOTS)):
        tick()
        yield run


def deleted(what: str) -> QueryError:
    return QueryError("EntityNotFound", "DeletedEntityAccess", f"the {what} has been deleted")


class View:
    """Reads a graph for one query. The graph must not change while the query runs."""

    profile: Profile | None = None
    """Counts the work of a query that starts with PROFILE."""

    def __init__(self, graph: Graph, name: str, run_operation: RunOperation) -> None:
        self.graph = graph
        self.name = name
        self.run_operation = run_operation
        self.ids: Any = graph.ids
        self.packed: Any = graph.packed
        """Each node's packed properties, by slot. They are empty for a deleted node."""
        self.members: defaultdict[object, Members] = defaultdict(Members)
        """For each IN of the plan. The plan cannot hold them, as queries share it."""
        self._now = 0

    @property
    def now(self) -> int:
        """The current time, which is the same throughout a query."""
        self._now = self._now or EPOCH + time_ns() // 1000 * 1000  # Python keeps microseconds
        return self._now

    @property
    def is_unchanged(self) -> bool:
        return True

    def labels(self, node: Node) -> list[str]:
        return list(labels_in(self.packed_node(node)))

    def properties(self, element: Node | Edge | dict[str, Value]) -> dict[str, Value]:
        if isinstance(element, dict):
            return element
        if isinstance(element, Node):
            stored = properties_in(self.packed_node(element))
        else:
            stored = properties_in(self.packed_edge(element), is_node=False)
        return {key: from_stored(each) for key, each in ticking(stored.items())}

    def read_property(self, element: Node | Edge, key: str) -> Value:
        if isinstance(element, Node):
            return from_stored(node_reader(key)(self.ids[element.slot], self.packed_node(element)))
        source, target = self.ids[element.source], self.ids[element.target]
        return from_stored(edge_property(key, source, target, self.packed_edge(element)))

    def constraints(self) -> list[Constraint]:
        return constraints_of(self.graph)

    def all_edges(self) -> Iterator[tuple[int, int, str, str, bytes]]:
        """Yields each edge's source, target, type, key and packed properties."""
        edges = self.graph.edges
        for source in ticking(range(len(edges.targets))):
            for target, link in zip(edges.targets[source], edges.links_from(source), strict=True):
                for type, key, packed in keyed_edges(link):
                    tick()
                    yield source, target, type, key, packed

    def packed_node(self, node: Node) -> bytes:
        packed: bytes = self.packed[node.slot]
        if not packed:
            raise deleted("node")
        return packed

    def packed_edge(self, edge: Edge) -> bytes:
        link = self.graph.edges.link(edge.source, edge.target)
        if type(link) is bytes:
            return link
        return find_edge(link, edge.type, edge.key) or b""

    def last_state(self, element: Node | Edge) -> tuple[bytes, int]:
        """Returns an element's packed properties, even if it is deleted, and a node's version."""
        if isinstance(element, Edge):
            return self.packed_edge(element), 0
        return self.packed[element.slot], self.graph.versions[element.slot]

    def slot_of(self, id: str) -> int | None:
        return self.graph.slots.get(id)

    def all_slots(self) -> Candidates:
        return range(len(self.ids))

    def labelled(self, label: str) -> Candidates:
        index = self.graph.indexes.get("labels", Index, self.graph, label_terms)
        return _current(index).get(label)

    def holding(self, key: str, value: Value) -> Candidates | None:
        """Returns the nodes whose property may equal the value, or None if no index can tell."""
        plain, time = lookup_terms(value)
        if time is None and key != "id":
            return None if plain is None else self.indexed(key, False, plain)
        if plain is None and time is None:
            return None
        found: Candidates = () if plain is None else self.indexed(key, False, plain)
        if time is not None and (times := self.indexed(key, True, time)):
            found = dict.fromkeys(ticking(chain(found, times)))
        named = self.slot_of(value) if key == "id" and type(value) is str else None
        return found if named is None else dict.fromkeys(ticking(chain(found, (named,))))

    def indexed(self, key: str, of_times: bool, term: int) -> Candidates:
        """Looks a term up in the index of a property's plain values, or in that of its times."""
        graph = self.graph
        if of_times or key == "type":
            name = "cypher index", key, of_times
            index = graph.indexes.get(name, Index, graph, property_terms(key, of_times))
        else:  # `find` uses the same one
            index = graph.indexes.of_property(graph, key)
        return _current(index).get(term)

    def count_edges(self, types: Collection[str]) -> int:
        if not types:
            return self.graph.edges.count
        counts = self.graph.indexes.edge_counts(self.graph)
        if not counts.is_current:
            complete(counts.catch_up())
        return sum(map(counts.by_type.__getitem__, types))

    def column(self, key: str) -> Column:
        return self._column(("column", key), node_reader(key))

    def id_column(self) -> Column:
        return self._column("id column", lambda id, packed: id)

    def label_column(self) -> Column:
        """Returns each node's labels as JSON. Only empty slots are null."""
        return self._column("label column", lambda _, it: json.encode(labels_in(it)).decode())

    def _column(self, name: Hashable, read: Read) -> Column:
        return _current(self.graph.indexes.get(name, Column, self.graph, read))

    def steps(
        self, slot: int, direction: Direction, types: Collection[str], to: int | None = None
    ) -> Iterator[tuple[Edge, int]]:
        """Yields each edge of a node, with its other end. A loop is yielded once.

        With no `types`, any type matches. With `to`, only the edges to that node match.
        """
        edges = self.graph.edges
        if direction == "out" and to is None and type(link := edges.links[slot]) is bytes and link:
            # Most nodes have a few edges with equal properties, which are then stored once.
            kind = PAYLOADS[link][1]
            targets = edges.targets[slot] if kind in types or not types else ()
            return iter([(Edge(slot, other, kind, ""), other) for other in targets])
        return self._steps(slot, direction, types, to)

    def ends(self, slot: int, direction: Direction, types: Collection[str]) -> Iterable[int]:
        """Returns the other ends that `steps` would yield, without making the edges."""
        edges = self.graph.edges
        if direction == "out" and type(link := edges.links[slot]) is bytes and link:
            return edges.targets[slot] if PAYLOADS[link][1] in types or not types else ()
        if direction == "out" and type(link) is tuple and not edges.has_parallels:
            pairs = zip(edges.targets[slot], cast("tuple[bytes, ...]", link))  # noqa: B905
            return tuple([end for end, it in pairs if not types or PAYLOADS[it][1] in types])
        if direction == "in" and not edges.has_parallels:
            sources = edges.sources[slot]
            if len(sources) <= _RUN_SLOTS:
                return self._linked_by(types, sources, slot)
            runs = (self._linked_by(types, run, slot) for run in runs_of(sources))
            return chain.from_iterable(runs)
        if direction == "both" and not edges.has_parallels and edges.link(slot, slot) is None:
            return chain(self.ends(slot, "out", types), self.ends(slot, "in", types))
        return map(itemgetter(1), self._steps(slot, direction, types, None))

    def all_ends(
        self, slots: Sequence[int], direction: Direction, types: Collection[str]
    ) -> Iterable[int]:
        """Returns the `ends` of each of the slots, one after another."""
        edges = self.graph.edges
        if direction != "both" and self.is_unchanged and not edges.has_parallels:
            leaves = direction == "out"
            ends = (edges.targets if leaves else edges.sources).joined(slots, _JOINED_EDGES)
            sources = filter(edges.targets.stored.__getitem__, slots) if leaves else ends
            if ends is not None and self._have_only(sources or (), types):
                return ends
        return chain.from_iterable(self.ends(slot, direction, types) for slot in ticking(slots))

    def _linked_by(
        self, types: Collection[str], sources: Collection[int], target: int
    ) -> Collection[int]:
        """Returns the sources whose edge to the target has one of the types.

        The graph must have no parallel edges.
        """
        if self._have_only(sources, types):
            return sources
        link = self.graph.edges.link
        return tuple([it for it in sources if edge_type(cast(bytes, link(it, target))) in types])

    def _have_only(self, sources: Iterable[int], types: Collection[str]) -> bool:
        """Whether it is known, without reading each, that all their edges have these types."""
        if not types:
            return True
        links, checked = self.graph.edges.links, None
        for source in sources:
            if (link := links[source]) is not checked:
                if not (link and type(link) is bytes and PAYLOADS[link][1] in types):
                    return False
                checked = link
        return True

    def _steps(
        self, slot: int, direction: Direction, types: Collection[str], to: int | None
    ) -> Iterator[tuple[Edge, int]]:
        edges = self.graph.edges
        if direction != "in":
            targets = edges.targets[slot] if to is None else (to,)
            links = edges.links_from(slot) if to is None else (edges.link(slot, to),)
            pairs = zip(targets, links)  # noqa: B905 (a keyword makes this call twice as slow)
            for other, link in pairs if len(targets) < _FEW_EDGES else ticking(pairs):
                if type(link) is not bytes:
                    yield from _parallel(slot, other, other, link, types)
                elif (kind := PAYLOADS[link][1]) in types or not types:
                    yield Edge(slot, other, kind, ""), other
        if direction != "out":
            sources = edges.sources[slot] if to is None else (to,)
            for other in sources if len(sources) < _FEW_EDGES else ticking(sources):
                if other == slot and direction == "both":
                    continue
                if type(link := edges.link(other, slot)) is not bytes:
                    yield from _parallel(other, slot, other, link, types)
                elif (kind := PAYLOADS[link][1]) in types or not types:
                    yield Edge(other, slot, kind, ""), other


def _parallel(
    source: int, target: int, other: int, link: PairEdges | None, types: Collection[str]
) -> Iterator[tuple[Edge, int]]:
    for kind, key, _ in ticking(keyed_edges(link)):
        if kind in types or not types:
            yield Edge(source, target, kind, key), other


def _current(index: Kept) -> Kept:
    if not index.is_current:
        complete(index.catch_up())
    return index
