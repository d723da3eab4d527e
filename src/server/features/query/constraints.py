"""Enforces a graph's constraints on every write, whichever operation makes it.

The constraints are one entry of the graph's metadata, so they are logged, backed up and mirrored
with it. A write is checked against the state in which it would leave the graph, so one batch may
swap two unique values.
"""

import asyncio
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from ....shared.contracts.events import Change, Clear, DropEdge, DropNode, Mark, PutEdge, PutNode
from ....shared.contracts.query import Constraint
from ....shared.errors import Conflict
from ....shared.times import stored_time
from ...concurrency.steps import Steps, finish, take_turn
from ...concurrency.waiting import NotYet
from ...graph.adjacency import keyed_edges, select_edges
from ...graph.model import Graph
from ...graph.node_indexes import Lazy
from ...graph.payloads import edge_type
from ...runtime.call import Call, WriteCheck
from .mapping import edge_property, labels_in, node_reader

METADATA_KEY = "constraints"

Element = str | tuple[str, str, str, str]
"""A node's id, or an edge's source, target, type and key."""

_ENTRY_BYTES = 200
_SPARE_ENTRIES = 1024


class _Stored(msgspec.Struct):
    constraints: list[Constraint]
    version: int
    """The graph's version when they last changed. An index is valid for one such version."""


def constraints_of(graph: Graph) -> list[Constraint]:
    stored = graph.metadata.get(METADATA_KEY)
    return msgspec.convert(stored, _Stored).constraints if stored else []


def store_constraints(graph: Graph, constraints: list[Constraint]) -> Mark:
    """Returns the change that gives the graph exactly these constraints."""
    stored = msgspec.json.decode(msgspec.json.encode(_Stored(constraints, graph.version)))
    return Mark(METADATA_KEY, stored if constraints else None)


def _comparable(value: Any) -> Hashable:
    """Returns a key that is equal for the stored values that Cypher takes to be equal."""
    if type(value) is list:
        return tuple(map(_comparable, value))
    if type(value) is dict:
        instant = stored_time(value) if "$datetime" in value else None
        return instant or frozenset((key, _comparable(item)) for key, item in value.items())
    return (bool, value) if type(value) is bool else value  # Python takes True for 1


def _values(constraint: Constraint, element: Element, packed: bytes) -> list[Any] | None:
    """Returns an element's values for a constraint's keys, or None if that does not apply to it."""
    if isinstance(element, str):
        if constraint.on_edges or constraint.label not in labels_in(packed):
            return None
        return [node_reader(key)(element, packed) for key in constraint.keys]
    if not constraint.on_edges or element[2] != constraint.label:
        return None
    return [edge_property(key, element[0], element[1], packed) for key in constraint.keys]


def _unique_key(constraint: Constraint, values: list[Any] | None) -> Hashable:
    """Returns what no two elements may share, or None if the element is free of the constraint."""
    if values is None or None in values or constraint.kind == "not null":
        return None
    return constraint.name, _comparable(values)


def _describe(element: Element) -> str:
    if isinstance(element, str):
        return f"node {element!r}"
    return f"edge {element[0]!r} -> {element[1]!r}"


def _duplicate(constraint: Constraint, values: Any, one: Element, other: Element) -> Conflict:
    shared = ", ".join(f"{k} = {v!r:.80}" for k, v in zip(constraint.keys, values, strict=True))
    return Conflict(
        f"the constraint {constraint.name!r} allows one {constraint.label} with {shared}, and both"
        f" {_describe(one)} and {_describe(other)} would have it: update the first, or use MERGE"
    )


def check_elements(
    constraints: Sequence[Constraint],
    elements: Iterable[tuple[Element, bytes]],
    found: dict[Hashable, tuple[Constraint, list[Any], Element]],
) -> Steps[None]:
    """Raises `Conflict` if the elements break a constraint. Adds their unique values to `found`."""
    for element, packed in elements:
        for constraint in constraints:
            if (values := _values(constraint, element, packed)) is None:
                continue
            if constraint.kind != "unique" and None in values:
                raise Conflict(
                    f"the constraint {constraint.name!r} needs every {constraint.label} to have"
                    f" {constraint.keys[values.index(None)]!r}, and {_describe(element)} would not"
                )
            if key := _unique_key(constraint, values):
                if key in found:
                    raise _duplicate(constraint, values, found[key][2], element)
                found[key] = constraint, values, element
        yield


class _UniqueIndex(Lazy):
    """Finds the elements that may hold a unique value.

    Entries are added as writes are checked, and never removed, so each hit must be verified.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.constraints = constraints_of(graph)
        self.holders: dict[int, tuple[Element, ...]] = {}
        self._edges = graph.edges
        self._has_edges = any(each.on_edges for each in self.constraints)

    @property
    def is_wasteful(self) -> bool:
        elements = len(self._ids) + self._edges.count * self._has_edges
        return len(self.holders) > _SPARE_ENTRIES + 2 * elements * len(self.constraints)

    @property
    def estimated_bytes(self) -> int:
        return _ENTRY_BYTES * (len(self.holders) + len(self.changed))

    def add(self, key: Hashable, element: Element) -> None:
        if element not in (holders := self.holders.get(hash(key), ())):
            self.holders[hash(key)] = (*holders, element)

    def _add_element(self, element: Element, packed: bytes) -> None:
        for constraint in self.constraints:
            if key := _unique_key(constraint, _values(constraint, element, packed)):
                self.add(key, element)

    def _append(self, slot: int) -> None:
        self._replace(slot, ("", b""))
        if self._has_edges:
            ids, edges = self._ids, self._edges
            for target, link in zip(edges.targets[slot], edges.links_from(slot), strict=True):
                for type, key, packed in keyed_edges(link):
                    self._add_element((ids[slot], ids[target], type, key), packed)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        if id := self._ids[slot]:
            self._add_element(id, self._packed[slot])


class _Outcome:
    """The elements of a graph as some changes would leave them."""

    def __init__(self, graph: Graph) -> None:
        self._graph: Graph | None = graph
        self._written: dict[Element, bytes | None] = {}
        self._dropped_nodes: set[str] = set()
        self._edges_at: dict[str, list[Element]] = {}  # the written edges, by each of their ends

    def apply(self, change: Change) -> None:
        match change:
            case PutNode(id, packed):
                self._written[id] = packed
            case DropNode(id):
                self._dropped_nodes.add(id)
                self._written.update(dict.fromkeys([id, *self._edges_at.pop(id, ())]))
            case PutEdge(source, target, packed, key):
                self._written[edge := (source, target, edge_type(packed), key)] = packed
                for end in (source, target):
                    self._edges_at.setdefault(end, []).append(edge)
            case DropEdge(source, target, type, key):
                link = self._graph.link(source, target) if self._graph else None
                stored = [(source, target, *it[:2]) for it in select_edges(link, type, key)]
                for each in (*stored, *self._edges_at.get(source, ())):
                    if each[:2] == (source, target) and type in (None, each[2]):
                        self._written.update({each: None} if key in (None, each[3]) else {})
            case Clear():
                self._graph, self._written = None, {}

    def written(self) -> Iterator[tuple[Element, bytes]]:
        return ((element, packed) for element, packed in self._written.items() if packed)

    def untouched(self, element: Element) -> bytes | None:
        """Returns a stored element's properties, unless the changes replace or drop it."""
        if self._graph is None or element in self._written:
            return None
        if isinstance(element, str):
            return self._graph.get(element)
        return self._graph.edge(*element) if self._dropped_nodes.isdisjoint(element[:2]) else None


class Constraints(WriteCheck):
    metadata_key = METADATA_KEY

    def check_outcome(self, call: Call, changes: Sequence[Change]) -> Steps[None]:
        """Raises `Conflict` if the changes would leave the graph with a broken constraint."""
        graph = call.graph
        name = "unique", graph.metadata[METADATA_KEY]["version"]
        index = graph.indexes.get(name, _UniqueIndex, graph)
        if (
            not index.is_current
            and asyncio.current_task() is None
            and not take_turn(index.catch_up())
        ):
            # A handler outside a task cannot pause, so it is run again when the index is built.
            raise NotYet(call.core.tasks.spawn(finish(index.catch_up())))
        yield from index.catch_up()
        constraints, outcome = index.constraints, _Outcome(graph)
        has_edges = any(each.on_edges for each in constraints)
        for change in changes:
            if type(change) is Mark and change.key == METADATA_KEY:  # it may drop some of them
                kept = msgspec.convert(change.value, _Stored).constraints if change.value else []
                constraints = [each for each in constraints if each in kept]
            elif has_edges or type(change) not in (PutEdge, DropEdge):
                outcome.apply(change)
            yield
        found: dict[Hashable, tuple[Constraint, list[Any], Element]] = {}
        yield from check_elements(constraints, outcome.written(), found)
        for key, (constraint, values, element) in found.items():
            for other in index.holders.get(hash(key), ()):
                packed = outcome.untouched(other)
                if packed and _unique_key(constraint, _values(constraint, other, packed)) == key:
                    raise _duplicate(constraint, values, other, element)
            index.add(key, element)
            yield
