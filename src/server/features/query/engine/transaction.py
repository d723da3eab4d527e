"""A view with a query's own writes laid over the graph, which is left as it is.

When the query has ended, `edits` gives their net effect, for the planner that every write passes.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any
from uuid import uuid4

from .....shared import properties
from .....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode
from .....shared.limits import MAX_ID_CHARS, MAX_NAME_CHARS, MAX_PROPERTIES_BYTES
from .....shared.properties import Properties, pack, unpack
from ....graph.model import Graph
from ....graph.node_indexes import term_of, value_terms
from ..errors import QueryError, argument_error, quoted
from ..fibers import buffer, ticking
from .syntax import Direction
from .values import Edge, Node, Value, to_stored
from .view import (
    Ask,
    Candidates,
    View,
    deleted,
    is_label_list,
    labels_in,
    node_reader,
    without_labels,
)

_NODE_CHANGES = ("nodes_updated", "nodes_removed", "nodes_added")


class _Overlay(dict[int, Any]):
    def __init__(self, base: list[Any]) -> None:
        self._base = base

    def __missing__(self, slot: int) -> Any:
        return self._base[slot]


def _violation(detail: str, cause: str) -> QueryError:
    return QueryError("ConstraintVerificationFailed", detail, cause)


def _stored(values: dict[str, Value]) -> Properties:
    room = [MAX_PROPERTIES_BYTES]
    return {key: to_stored(value, room) for key, value in ticking(values.items())}


def _packed(stored: Properties) -> bytes:
    packed = pack(stored)
    properties.check(packed)
    return packed


def _merged(stored: Properties, values: dict[str, Value]) -> Properties:
    stored |= _stored(values)
    for key, value in values.items():
        if value is None:
            del stored[key]
    return stored


def _with_labels(stored: Properties, labels: Sequence[str]) -> Properties:
    """`stored` holds no labels, so a `type` or `labels` in it is an ordinary property."""
    for key, taken in (("type", labels[:1]), ("labels", labels[1:])):
        if taken and stored.get(key) is not None:
            raise argument_error(
                f"the property {key!r} holds labels, so this one needs another name"
            )
    first = {"type": labels[0]} if labels else {}
    return first | stored | first | ({"labels": list(labels[1:])} if labels[1:] else {})


class Transaction(View):
    def __init__(self, graph: Graph, name: str, ask: Ask) -> None:
        super().__init__(graph, name, ask)
        self.ids = buffer(_Overlay(graph.ids))
        self.packed = buffer(_Overlay(graph.packed))
        self._first_new = self._size = len(graph.ids)
        self._new_slots: dict[str, int] = buffer({})
        self._edges: dict[Edge, bytes] = buffer({})  # a deleted one has no bytes
        self._new_edges: dict[int, dict[int, list[Edge]]] = buffer({})  # by each of their ends
        self._last_keys: dict[tuple[int, int, str], str] = buffer({})
        self._written: dict[str | None, defaultdict[Hashable, dict[int, None]]] = {}
        """Indexes of the written nodes, by key. That of their labels is under None."""
        self._deleted: dict[Node | Edge, bytes] = buffer({})

    @property
    def is_unchanged(self) -> bool:
        return not (self.packed or self._edges)

    def packed_edge(self, edge: Edge) -> bytes:
        packed = self._edges[edge] if edge in self._edges else super().packed_edge(edge)
        if not packed:
            raise deleted("relationship")
        return packed

    def last_state(self, element: Node | Edge) -> tuple[bytes, int]:
        if element in self._deleted:
            return self._deleted[element], 0
        if isinstance(element, Node) and self._is_changed(element.slot):
            return self.packed[element.slot], self.graph.version + 1
        return super().last_state(element)

    def _is_changed(self, slot: int) -> bool:
        return slot >= self._first_new or self.packed[slot] != self.graph.packed[slot]

    def slot_of(self, id: str) -> int | None:
        slot = self._new_slots.get(id, self.graph.slots.get(id))
        return slot if slot is not None and self.packed[slot] else None

    def all_slots(self) -> Candidates:
        return range(self._size)

    def labelled(self, label: str) -> Candidates:
        return _joined(super().labelled(label), self._written_with(None, label))

    def holding(self, key: str, value: Value) -> Candidates | None:
        found = super().holding(key, value)
        return None if found is None else _joined(found, self._written_with(key, term_of(value)))

    def _written_with(self, key: str | None, term: Hashable) -> Collection[int]:
        if key not in self._written:
            self._written[key] = buffer(defaultdict(dict))
            for slot in ticking(self.packed):
                self._note(key, slot)
        return self._written[key].get(term, ())

    def _note(self, key: str | None, slot: int) -> None:
        if packed := self.packed[slot]:
            id = self.ids[slot]
            terms = labels_in(packed) if key is None else value_terms(node_reader(key)(id, packed))
            for term in terms:
                self._written[key][term][slot] = None

    def steps(
        self, slot: int, direction: Direction, types: Collection[str], to: int | None = None
    ) -> Iterator[tuple[Edge, int]]:
        if max(slot, to or 0) < self._first_new:
            for step in super().steps(slot, direction, types, to):
                if self._edges.get(step[0], True):
                    yield step
        by_end = self._new_edges.get(slot, {})
        for other in by_end if to is None else (to,):
            for edge in ticking(by_end.get(other, ())):
                fits = direction == "both" or slot == (
                    edge.source if direction == "out" else edge.target
                )
                if fits and self._edges[edge] and (not types or edge.type in types):
                    yield edge, other

    def ends(self, slot: int, direction: Direction, types: Collection[str]) -> Iterator[int]:
        return (other for _, other in self.steps(slot, direction, types))

    def create_node(self, labels: Sequence[str], values: dict[str, Value]) -> Node:
        id = values["id"] if type(values.get("id")) is str else str(uuid4())
        if not 0 < len(id) <= MAX_ID_CHARS:
            raise argument_error(f"a node's id has from 1 to {MAX_ID_CHARS} characters")
        if self.slot_of(id) is not None:
            cause = f"a node with the id {quoted(id)} exists: MATCH or MERGE it by its id alone"
            raise _violation("DuplicateId", cause)
        node = Node(self._size)
        self._size += 1
        self.ids[node.slot], self._new_slots[id] = id, node.slot
        self._write_node(node, {}, labels, values)
        return node

    def create_edge(self, source: Node, target: Node, type: str, values: dict[str, Value]) -> Edge:
        if len(type) > MAX_NAME_CHARS:
            raise argument_error(f"a relationship's type has at most {MAX_NAME_CHARS} characters")
        self.packed_node(source)
        self.packed_node(target)
        ends = start, end = source.slot, target.slot
        key = self.graph.unused_key(
            self.ids[start], self.ids[end], type, self._last_keys.get((*ends, type))
        )
        self._last_keys[*ends, type] = key
        edge = Edge(start, end, type, key)
        for near, far in {ends, (end, start)}:
            self._new_edges.setdefault(near, {}).setdefault(far, []).append(edge)
        self._write_edge(edge, {}, values)
        return edge

    def update(self, element: Node | Edge, values: dict[str, Value], replace: bool = False) -> None:
        """A null value removes its property."""
        if isinstance(element, Edge):
            stored = unpack(self.packed_edge(element))
            self._write_edge(element, {} if replace else stored, values)
        else:
            packed = self.packed_node(element)
            stored = {} if replace else without_labels(unpack(packed))
            self._write_node(element, stored, labels_in(packed), values)

    def relabel(self, node: Node, added: Sequence[str], removed: Sequence[str]) -> None:
        packed = self.packed_node(node)
        labels = [label for label in [*labels_in(packed), *added] if label not in removed]
        self._write_node(node, without_labels(unpack(packed)), labels, {})

    def _write_node(
        self, node: Node, stored: Properties, labels: Sequence[str], values: dict[str, Value]
    ) -> None:
        first, further = values.get("type"), values.get("labels")
        if "type" in values and labels and first != labels[0]:
            raise argument_error(
                f"a node's `type` is its first label, here {quoted(labels[0])}: use SET n:Label and"
                " REMOVE n:Label, or give the property another name"
            )
        given = [first] if type(first) is str else []
        given += further or [] if is_label_list(further) else []
        stored = without_labels(_merged(stored, values))
        stored = _with_labels(stored, list(dict.fromkeys([*labels, *given])))
        if node.slot < self._first_new:  # the same properties in another order are no change
            before = unpack(self.graph.packed[node.slot])
            stored = {key: stored[key] for key in before if key in stored} | stored
        self.packed[node.slot] = _packed(stored)
        for key in self._written:
            self._note(key, node.slot)

    def _write_edge(self, edge: Edge, stored: Properties, values: dict[str, Value]) -> None:
        if values.get("type", edge.type) != edge.type:
            raise argument_error(
                "a relationship's `type` is its type, which cannot change: give the property"
                " another name"
            )
        typed = {"type": edge.type} if edge.type else {}
        self._edges[edge] = _packed(_merged(stored or typed, values))

    def delete(self, element: Node | Edge, detach: bool = False) -> None:
        if isinstance(element, Edge):
            if self._edges.get(element, True):
                self._deleted[element] = self.packed_edge(element)
                self._edges[element] = b""
        else:
            for edge, _ in self.steps(element.slot, "both", ()) if detach else ():
                self.delete(edge)
            if self.packed[element.slot]:
                self._deleted[element] = self.packed[element.slot]
                self.packed[element.slot] = b""

    def edits(self) -> tuple[list[Edit], dict[str, int]]:
        """The edits, in an order in which they can be applied, and how many there are of each."""
        ids, graph = self.ids, self.graph
        updated, removed, added = kinds = list[Edit](), list[Edit](), list[Edit]()
        for slot, packed in ticking(self.packed.items()):
            if not packed and any(self.steps(slot, "both", ())):
                cause = f"node {quoted(ids[slot])} still has relationships: use DETACH DELETE"
                raise _violation("DeleteConnectedNode", cause)
            if packed and self._is_changed(slot):
                (updated if slot < self._first_new else added).append(PutNode(ids[slot], packed))
            elif not packed and slot < self._first_new:
                removed.append(DropNode(ids[slot]))
        # In this order, a changed part still goes with its owner, and a deleted id can be reused.
        edits = updated + removed + added
        counts = +Counter(dict(zip(_NODE_CHANGES, map(len, kinds), strict=True)))
        for edge, packed in ticking(self._edges.items()):
            source, target = ids[edge.source], ids[edge.target]
            is_new = max(edge.source, edge.target) >= self._first_new
            before = b"" if is_new else graph.edge(source, target, edge.type, edge.key) or b""
            if packed == before:
                continue
            if packed:
                edits.append(PutEdge(source, target, packed, edge.key))
            elif self.packed[edge.source] and self.packed[edge.target]:  # or it goes with its node
                edits.append(DropEdge(source, target, edge.type, edge.key))
            counts[f"edges_{'removed' if not packed else 'updated' if before else 'added'}"] += 1
        return edits, dict(counts)


def _joined(indexed: Candidates, written: Collection[int]) -> Candidates:
    return _Joined(indexed, written) if written else indexed


class _Joined:
    """An index's slots, then the written ones. Only those that are read are looked at."""

    def __init__(self, indexed: Candidates, written: Collection[int]) -> None:
        self._indexed, self._written = indexed, written

    def __len__(self) -> int:
        return len(self._indexed) + len(self._written)

    def __iter__(self) -> Iterator[int]:
        yield from (slot for slot in self._indexed if slot not in self._written)
        yield from self._written
