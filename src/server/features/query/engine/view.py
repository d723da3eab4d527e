"""The graph as a query sees it.

- A node's labels are its `type`, then the strings in its `labels`. These two are not listed among
  its properties, and nor is an edge's `type`, though each can be read by name.
- A node with no property `id` gives its own id for it.
"""

from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, compress, islice
from operator import itemgetter
from time import time_ns
from typing import Any, Protocol, TypeVar, cast

from msgspec import Struct, json, msgpack

from .....shared.contracts.base import Request
from .....shared.properties import Properties, unpack
from ....concurrency.steps import Steps
from ....graph.adjacency import PairEdges, find_edge, keyed_edges
from ....graph.columns import Column, Read
from ....graph.indexes import Kept
from ....graph.model import Graph
from ....graph.node_indexes import Index, property_reader, term_of
from ....graph.payloads import PAYLOADS, edge_type
from ..errors import QueryError
from ..fibers import tick, ticking
from .syntax import Direction
from .temporal import EPOCH
from .values import Edge, Node, Value, from_stored

T = TypeVar("T")

Ask = Callable[[Request[Any]], Awaitable[Any]]
"""Runs another operation as the query's caller."""

_FEW_EDGES = 64
_RUN_EDGES = 512
_JOINED_EDGES = 16_384


class Candidates(Protocol):
    """Slots that include those of all the nodes that were asked for. The others may be empty."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[int]: ...


class _Labelling(Struct, gc=False):
    type: Any = None
    labels: Any = None


_read_labelling = msgpack.Decoder(_Labelling).decode


def is_label_list(value: object) -> bool:
    return type(value) is list and all(type(each) is str for each in value)


def labels_in(packed: bytes) -> Sequence[str]:
    found = _read_labelling(packed)
    first = (found.type,) if type(found.type) is str else ()
    if found.labels is None or not is_label_list(found.labels):
        return first
    return list(dict.fromkeys([*first, *found.labels]))


def without_labels(properties: Properties) -> Properties:
    """Takes a node's labels out of its properties."""
    if type(properties.get("type")) is str:
        del properties["type"]
    if is_label_list(properties.get("labels")):
        del properties["labels"]
    return properties


@lru_cache(1024)
def node_reader(key: str) -> Read:
    read = property_reader(key)
    if key == "id":
        return lambda id, packed: id if (own := read(packed).value) is None else own
    return lambda id, packed: read(packed).value


def complete(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
            tick()
    except StopIteration as end:
        result: T = end.value
        return result


def deleted(what: str) -> QueryError:
    return QueryError("EntityNotFound", "DeletedEntityAccess", f"the {what} has been deleted")


class View:
    """It only reads. The graph must not change while a query uses it."""

    def __init__(self, graph: Graph, name: str, ask: Ask) -> None:
        self.graph = graph
        self.name = name
        self.ask = ask
        self.ids: Any = graph.ids
        self.packed: Any = graph.packed
        """By slot. A deleted node has no bytes."""
        self._now = 0

    @property
    def now(self) -> int:
        """One instant for the whole query."""
        self._now = self._now or EPOCH + time_ns()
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
            stored = without_labels(unpack(self.packed_node(element)))
        else:
            stored = unpack(self.packed_edge(element))
            stored.pop("type", None)
        return {key: from_stored(each) for key, each in ticking(stored.items()) if each is not None}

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
        """Its properties, even if the query has deleted it, and a node's version."""
        if isinstance(element, Edge):
            return self.packed_edge(element), 0
        return self.packed[element.slot], self.graph.versions[element.slot]

    def slot_of(self, id: str) -> int | None:
        return self.graph.slots.get(id)

    def all_slots(self) -> Candidates:
        return range(len(self.ids))

    def labelled(self, label: str) -> Candidates:
        index = self.graph.indexes.get("labels", Index, self.graph, lambda _, it: labels_in(it))
        return _current(index).get(label)

    def holding(self, key: str, value: Value) -> Candidates | None:
        """None if indexes do not hold such a value."""
        if (term := term_of(value)) is None:
            return None
        found = _current(self.graph.indexes.of_property(self.graph, key)).get(term)
        named = self.graph.slots.get(value) if key == "id" else None
        return found if named is None else dict.fromkeys(ticking(chain(found, (named,))))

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
        """Each node's labels, as JSON. It is null only in the empty slots."""
        return self._column("label column", lambda _, it: json.encode(labels_in(it)).decode())

    def _column(self, name: Hashable, read: Read) -> Column:
        return _current(self.graph.indexes.get(name, Column, self.graph, read))

    def steps(
        self, slot: int, direction: Direction, types: Collection[str], to: int | None = None
    ) -> Iterator[tuple[Edge, int]]:
        """Each edge of a node, with its other end. No types means any. A loop comes once."""
        edges = self.graph.edges
        if direction == "out" and to is None and type(link := edges.links[slot]) is bytes and link:
            # Its edges are few and all alike, as those of most nodes are.
            kind = PAYLOADS[link][1]
            targets = edges.targets[slot] if kind in types or not types else ()
            return iter([(Edge(slot, other, kind, ""), other) for other in targets])
        return self._steps(slot, direction, types, to)

    def ends(self, slot: int, direction: Direction, types: Collection[str]) -> Iterable[int]:
        """The other ends of those steps."""
        edges = self.graph.edges
        if direction == "out" and type(link := edges.links[slot]) is bytes and link:
            return edges.targets[slot] if PAYLOADS[link][1] in types or not types else ()
        if direction == "in" and not edges.has_parallels:
            return self._sources(slot, types) if types else edges.sources[slot]
        return map(itemgetter(1), self._steps(slot, direction, types, None))

    def all_ends(
        self, slots: list[int], direction: Direction, types: Collection[str]
    ) -> Iterable[int]:
        """Those of each slot in turn."""
        edges = self.graph.edges
        if direction == "out" and self.is_unchanged and not edges.has_parallels:
            ends = edges.targets.joined(slots, _JOINED_EDGES)
            with_edges = filter(edges.targets.stored.__getitem__, slots)
            if ends is not None and (not types or self._have_only(with_edges, types)):
                return ends
        return chain.from_iterable(self.ends(slot, direction, types) for slot in ticking(slots))

    def _sources(self, slot: int, types: Collection[str]) -> Iterator[int]:
        """For a graph in which each link is one edge."""
        edges = self.graph.edges
        sources = iter(edges.sources[slot])
        while run := [*islice(sources, _RUN_EDGES)]:
            tick()
            if self._have_only(run, types):
                yield from run
            else:
                links = (edges.link(it, slot) for it in ticking(run))
                yield from compress(run, (edge_type(cast(bytes, it)) in types for it in links))

    def _have_only(self, sources: Iterable[int], types: Collection[str]) -> bool:
        """Whether each has few edges that are all alike, and of one of the types."""
        links = {*map(self.graph.edges.links.__getitem__, sources)}
        return all(it and type(it) is bytes and PAYLOADS[it][1] in types for it in ticking(links))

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
