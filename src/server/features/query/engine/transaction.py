"""A view that shows a query its own writes, while the graph itself stays unchanged.

When the query has ended, `edits` returns their net effect, to be applied like any other write.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import chain
from typing import Any

from .....shared import properties
from .....shared.contracts.events import DropEdge, DropNode, Edit, Mark, PutEdge, PutNode
from .....shared.contracts.query import Constraint
from .....shared.labels import (
    FURTHER_LABELS,
    ORDINARY_TYPE,
    is_label_list,
    with_labels,
    without_labels,
)
from .....shared.limits import MAX_ID_CHARS, MAX_NAME_CHARS, MAX_PROPERTIES_BYTES
from .....shared.properties import Properties, pack, unpack
from ....graph.model import Graph
from ..constraints import Element, check_elements, store_constraints
from ..errors import QueryError, argument_error, quoted
from ..greenlets import buffer, ticking
from ..mapping import (
    API_KEYS,
    edge_property,
    generate_id,
    is_generated,
    labels_in,
    node_reader,
)
from .lookups import Terms, label_terms, property_terms
from .syntax import Direction
from .values import Edge, Node, Value, to_stored
from .view import Candidates, RunOperation, View, complete, deleted

_HIDING_KEYS = ("property.id", "property.labels")
_NODE_CHANGES = ("nodes_updated", "nodes_removed", "nodes_added")


class _Overlay(dict[int, Any]):
    def __init__(self, base: list[Any]) -> None:
        self._base = base

    def __missing__(self, slot: int) -> Any:
        return self._base[slot]


def _violation(detail: str, cause: str) -> QueryError:
    return QueryError("ConstraintVerificationFailed", detail, cause)


def _stored(values: dict[str, Value]) -> Properties:
    for key in values.keys() & (ORDINARY_TYPE, FURTHER_LABELS):
        raise argument_error(f"the key {key!r} is reserved: give the property another name")
    room = [MAX_PROPERTIES_BYTES]
    return {key: to_stored(value, room) for key, value in ticking(values.items())}


def _packed(stored: Properties) -> bytes:
    packed = pack(stored)
    properties.check(packed)
    return packed


def _updated(stored: Properties, values: Properties, is_node: bool) -> Properties:
    """Returns stored properties with these values set, and every other key as it was."""
    for key, value in values.items():
        if key == "type" and (type(stored.get(key)) is str or type(value) is str or not is_node):
            key = ORDINARY_TYPE
            if type(stored.get("type")) is not str:
                stored.pop("type", None)
        elif key == "type":
            stored.pop(ORDINARY_TYPE, None)
        elif key == "labels" and is_node and FURTHER_LABELS not in stored:
            if is_label_list(stored.get(key)):
                stored[FURTHER_LABELS] = stored[key]
            elif is_label_list(value):
                stored[FURTHER_LABELS] = []
        if value is None:
            stored.pop(key, None)
        else:
            stored[key] = value
    for key in ("id", "labels"):
        if values.get(key) is not None and stored.get(f"property.{key}", True) is None:
            del stored[f"property.{key}"]
    return stored


class Transaction(View):
    def __init__(self, graph: Graph, name: str, run_operation: RunOperation) -> None:
        super().__init__(graph, name, run_operation)
        self.ids = buffer(_Overlay(graph.ids))
        self.packed = buffer(_Overlay(graph.packed))
        self._first_new = self._size = len(graph.ids)
        self._new_slots: dict[str, int] = buffer({})
        self._edges: dict[Edge, bytes] = buffer({})  # a deleted one has no bytes
        self._new_edges: dict[int, dict[int, list[Edge]]] = buffer({})  # by each of their ends
        self._last_keys: dict[tuple[int, int, str], str] = buffer({})
        self._written: dict[Terms, defaultdict[Hashable, dict[int, None]]] = {}
        """Indexes of the written nodes, by the function that gives their terms."""
        self.new_constraints: list[Constraint] | None = None
        """All the graph's constraints, once the query has created or dropped one."""
        self._deleted: dict[Node | Edge, bytes] = buffer({})
        self._detached: set[Node] = buffer(set())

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

    def constraints(self) -> list[Constraint]:
        return super().constraints() if self.new_constraints is None else self.new_constraints

    def all_edges(self) -> Iterator[tuple[int, int, str, str, bytes]]:
        stored = (it for it in super().all_edges() if Edge(*it[:4]) not in self._edges)
        return chain(stored, self.written_edges())

    def written_edges(self) -> Iterator[tuple[int, int, str, str, bytes]]:
        for edge, packed in ticking(self._edges.items()):
            if packed:
                yield edge.source, edge.target, edge.type, edge.key, packed

    def labelled(self, label: str) -> Candidates:
        return _joined(super().labelled(label), self._written_with(label_terms, label))

    def indexed(self, key: str, of_times: bool, term: int) -> Candidates:
        written = self._written_with(property_terms(key, of_times), term)
        return _joined(super().indexed(key, of_times, term), written)

    def _written_with(self, terms: Terms, term: Hashable) -> Collection[int]:
        if terms not in self._written:
            self._written[terms] = buffer(defaultdict(dict))
            for slot in ticking(self.packed):
                self._index(terms, slot)
        return self._written[terms].get(term, ())

    def _index(self, terms: Terms, slot: int) -> None:
        if packed := self.packed[slot]:
            for term in terms(self.ids[slot], packed):
                self._written[terms][term][slot] = None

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
        """Creates a node. A text `id` also becomes its id, unless another node has that."""
        id = values.get("id")
        is_usable = type(id) is str and 0 < len(id) <= MAX_ID_CHARS and not is_generated(id)
        if id is None or not is_usable or self.slot_of(id) is not None:
            id = generate_id()
        node = Node(self._size)
        self._size += 1
        self.ids[node.slot], self._new_slots[id] = id, node.slot
        self._write_node(node, with_labels(_stored(values), [*dict.fromkeys(labels)]))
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
        self._edges[edge] = _packed(_updated({"type": type}, _stored(values), is_node=False))
        return edge

    def update(self, element: Node | Edge, values: dict[str, Value], replace: bool = False) -> None:
        """Sets properties, and removes those set to null. With `replace`, removes all others."""
        is_node = isinstance(element, Node)
        packed = (
            self.packed_node(element) if isinstance(element, Node) else self.packed_edge(element)
        )
        if replace:
            ordinary = without_labels(unpack(packed), is_node)
            values = {key: None for key in ordinary if key not in _HIDING_KEYS} | values
        stored = _updated(unpack(packed), _stored(values), is_node)
        for key in API_KEYS:
            if key in values and values[key] is None and self._reads(element, key, pack(stored)):
                stored[f"property.{key}"] = None
        if isinstance(element, Node):
            self._write_node(element, stored)
        else:
            self._edges[element] = _packed(stored)

    def _reads(self, element: Node | Edge, key: str, packed: bytes) -> bool:
        """Whether the element would have a value for the key, if these were its properties."""
        if isinstance(element, Node):
            return node_reader(key)(self.ids[element.slot], packed) is not None
        ends = self.ids[element.source], self.ids[element.target]
        return edge_property(key, *ends, packed) is not None

    def relabel(self, node: Node, added: Sequence[str], removed: Sequence[str]) -> None:
        packed = self.packed_node(node)
        before, stored = [*labels_in(packed)], unpack(packed)
        labels = [label for label in dict.fromkeys([*before, *added]) if label not in removed]
        if labels == before:
            return
        if FURTHER_LABELS in stored and "labels" not in stored:
            stored["property.labels"] = None  # the property was removed, and must stay so
        if FURTHER_LABELS not in stored and stored.get("labels") == before != []:
            stored["labels"] = labels  # the API wrote a list and no `type`, so it stays that way
        else:
            stored = with_labels(without_labels(stored), labels)
        self._write_node(node, stored)

    def _write_node(self, node: Node, stored: Properties) -> None:
        if node.slot < self._first_new:  # the same properties in another order are no change
            before = unpack(self.graph.packed[node.slot])
            stored = {key: stored[key] for key in before if key in stored} | stored
        self.packed[node.slot] = _packed(stored)
        for terms in self._written:
            self._index(terms, node.slot)

    def delete(self, element: Node | Edge, detach: bool = False) -> None:
        if isinstance(element, Edge):
            if self._edges.get(element, True):
                self._deleted[element] = self.packed_edge(element)
                self._edges[element] = b""
        else:
            if detach and element not in self._detached:  # it may be in a row for each edge
                self._detached.add(element)
                for edge, _ in self.steps(element.slot, "both", ()):
                    self.delete(edge)
            if self.packed[element.slot]:
                self._deleted[element] = self.packed[element.slot]
                self.packed[element.slot] = b""

    def edits(self) -> tuple[list[Edit], list[Mark], dict[str, int]]:
        """Returns the edits in the order to apply them, the new metadata, and counts of changes."""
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
        # Updates come before removals, so that a changed part is still removed with its owner.
        # Additions come last, so that a new node can take the id of a deleted one.
        edits, metadata = updated + removed + added, list[Mark]()
        counts = +Counter(dict(zip(_NODE_CHANGES, map(len, kinds), strict=True)))
        for edge, packed in ticking(self._edges.items()):
            source, target = ids[edge.source], ids[edge.target]
            is_new = max(edge.source, edge.target) >= self._first_new
            old = b"" if is_new else graph.edge(source, target, edge.type, edge.key) or b""
            if packed == old:
                continue
            if packed:
                edits.append(PutEdge(source, target, packed, edge.key))
            elif self.packed[edge.source] and self.packed[edge.target]:  # or it goes with its node
                edits.append(DropEdge(source, target, edge.type, edge.key))
            counts[f"edges_{'removed' if not packed else 'updated' if old else 'added'}"] += 1
        if self.new_constraints is not None and self.new_constraints != super().constraints():
            before, after = super().constraints(), self.new_constraints
            created = [each for each in after if each not in before]
            complete(check_elements(created, self._elements(created), buffer({})))
            metadata.append(store_constraints(graph, after))
            dropped = len(before) + len(created) - len(after)
            counts += Counter(constraints_added=len(created), constraints_removed=dropped)
        return edits, metadata, dict(counts)

    def _elements(self, constraints: list[Constraint]) -> Iterator[tuple[Element, bytes]]:
        """Yields the nodes and the edges to which the constraints may apply."""
        ids = self.ids
        if not all(each.on_edges for each in constraints):
            slots = ticking(self.all_slots())
            yield from ((ids[slot], self.packed[slot]) for slot in slots if self.packed[slot])
        if any(each.on_edges for each in constraints):
            for source, target, type, key, packed in self.all_edges():
                yield (ids[source], ids[target], type, key), packed


def _joined(indexed: Candidates, written: Collection[int]) -> Candidates:
    return _Joined(indexed, written) if written else indexed


class _Joined:
    """The slots from an index followed by the written ones, joined lazily and without repeats."""

    def __init__(self, indexed: Candidates, written: Collection[int]) -> None:
        self._indexed, self._written = indexed, written

    def __len__(self) -> int:
        return len(self._indexed) + len(self._written)

    def __iter__(self) -> Iterator[int]:
        yield from (slot for slot in self._indexed if slot not in self._written)
        yield from self._written
