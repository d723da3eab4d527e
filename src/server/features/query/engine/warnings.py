"""Warns of the labels, types, property keys and directions that a query names and the graph lacks.

Such a query is valid, and just finds nothing, so a typing mistake would otherwise go unnoticed.
The check must cost little when all is well. So it reads only until it finds one example of each
thing, and remembers what it found for the next query.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from .....shared.contracts.query import identifier
from ....graph.model import Graph
from ....graph.node_indexes import Lazy
from ..errors import quoted
from ..greenlets import tick, ticking
from ..mapping import API_KEYS, edge_property, labels_in, node_reader, properties_in
from .syntax import Direction
from .transaction import Transaction
from .values import Edge, Node
from .view import View

_QUICK_SEARCH_STEPS = 2000
_MOST_REMEMBERED = 1000
_MOST_MET_STATES = 16
_MOST_COMPARED = 500
_MOST_LISTED = 10
_LONGEST_NAME_CHARS = 60
_ENTRY_BYTES = 200


class Expectation(NamedTuple):
    """Something that a query expects at least one node or edge to have. Empty labels mean any."""

    on_edge: bool
    label: str
    key: str | None = None
    ends: tuple[str, str] = ("", "")
    """For an edge, the labels of its source and its target."""
    either_way: bool = False
    end_keys: tuple[str, str] = ("", "")
    """For each of an edge's ends that has no label, a property key that it must have, if any."""

    def reversed(self) -> "Expectation":
        return self._replace(ends=self.ends[::-1], end_keys=self.end_keys[::-1], either_way=False)


class Expectations:
    """All that one query expects."""

    def __init__(self, each: Sequence[Expectation]) -> None:
        self.each = each
        self.met_at: set[bytes] = set()
        """The head hashes of graphs that met all of it, and so need no check until they change."""
        self.met_in: set[str] = set()
        """The names of graphs that once met all of it. They need no check while it finds values."""


def _node_terms(id: str, packed: bytes) -> list[tuple[str, str | None]]:
    """Returns each pair of a label and a key that a node has, and each of the two alone."""
    if not packed:
        return []
    keys = {None, *properties_in(packed)}
    keys.update(key for key in API_KEYS if node_reader(key)(id, packed) is not None)
    return [(label, key) for label in ticking({"", *labels_in(packed)}) for key in ticking(keys)]


class _Vocabulary(Lazy):
    """What is known to occur in a graph. It is kept with the graph's indexes."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.node_terms: Counter[tuple[str, str | None]] = Counter()
        """The terms of the nodes that have been read so far."""
        self.edge_examples: dict[Expectation, Edge] = {}
        self.version = graph.version
        self.verdicts: dict[Expectation, str] = {}
        """At that version of the graph, the warning for each expectation. Empty if it is met."""

    @property
    def is_current(self) -> bool:
        return not self.changed  # it never has to cover all the slots

    @property
    def estimated_bytes(self) -> int:
        remembered = len(self.edge_examples) + len(self.verdicts)
        return _ENTRY_BYTES * (len(self.node_terms) + remembered)

    def has_node(self, label: str, key: str | None) -> bool:
        while self.changed or not self.node_terms[label, key]:
            tick()
            if self.changed:
                slot, before = next(iter(self.changed.items()))
                old = _node_terms(*before)
            elif self.seen < len(self._ids):
                slot, old = self.seen, []
            else:
                return False
            new = _node_terms(self._ids[slot], self._packed[slot])
            # Another query may have run during that, and counted the same node.
            if self.changed.pop(slot, None) or slot == self.seen:
                self.seen = max(self.seen, slot + 1)
                self.node_terms.update(new)
                self.node_terms.subtract(old)
                for term in old:
                    if not self.node_terms[term]:
                        del self.node_terms[term]
        return True


def warnings(view: View, expectations: Expectations, is_thorough: bool) -> list[str]:
    """Returns a sentence for each expectation that the graph does not meet.

    Unless `is_thorough`, the search for an edge is cut short on a large graph, with no warning.
    """
    graph, found, is_met = view.graph, [], True
    known = graph.indexes.get("vocabulary", _Vocabulary, graph)
    if max(len(known.verdicts), len(known.edge_examples)) > _MOST_REMEMBERED:
        known.verdicts, known.edge_examples = {}, {}
    if known.version != graph.version:
        known.version, known.verdicts = graph.version, {}
    for wanted in expectations.each:
        if (warning := known.verdicts.get(wanted)) is None:
            stored = View(graph, view.name, view.run_operation)  # without the query's own writes
            check = _Check(stored, known, is_thorough)
            warning = check.warning(wanted)
            if check.is_certain:
                known.verdicts[wanted] = warning
            is_met &= check.is_certain
            graph.indexes.has_grown = True
        is_met &= not warning
        if warning and not (isinstance(view, Transaction) and _is_written(view, known, wanted)):
            found.append(warning)
    if is_met and graph.head:
        if len(expectations.met_at) == _MOST_MET_STATES:
            expectations.met_at.clear()
        if len(expectations.met_in) == _MOST_MET_STATES:
            expectations.met_in.clear()
        expectations.met_at.add(graph.head)
        expectations.met_in.add(view.name)
    return [*dict.fromkeys(found)]


def _is_written(view: Transaction, known: _Vocabulary, wanted: Expectation) -> bool:
    """Whether the query's own writes may have supplied what the warning says is missing."""
    if wanted.on_edge:
        return any(wanted.label in ("", edge[2]) for edge in view.written_edges())
    missing = wanted.label, wanted.key if known.has_node(wanted.label, None) else None
    written = (_node_terms(view.ids[slot], packed) for slot, packed in view.packed.items())
    return any(missing in terms for terms in ticking(written))


def _nearest(name: str, known: Iterable[str], listing: str) -> str:
    """Returns the end of a warning: the nearest known name, or else some of the known ones."""
    short = (each for each in ticking(known) if 0 < len(each) <= _LONGEST_NAME_CHARS)
    names = {each.lower(): each for each in islice(short, _MOST_COMPARED)}
    close: list[str] = []
    for each in ticking(names):
        close = get_close_matches(name[:_LONGEST_NAME_CHARS].lower(), [*close, each], 1)
    if close:
        return f"; did you mean {identifier(names[close[0]])}?"
    listed = ", ".join(map(identifier, sorted(names.values())[:_MOST_LISTED]))
    return f"; {listing} {listed}{', ...' * (len(names) > _MOST_LISTED)}" if names else ""


def _pattern(edge: Expectation) -> str:
    """Returns an expected edge as a Cypher pattern."""
    source, target = (
        f":{identifier(label)}" if label else key and f"{{{identifier(key)}: ...}}"
        for label, key in zip(edge.ends, edge.end_keys, strict=True)
    )
    type = edge.label and f":{identifier(edge.label)}"
    return f"({source})-[{type}]-{'' if edge.either_way else '>'}({target})"


class _Check:
    """Checks one expectation against the graph as it was before the query."""

    def __init__(self, view: View, known: _Vocabulary, is_thorough: bool) -> None:
        self._view, self._known = view, known
        self._most_steps = None if is_thorough else _QUICK_SEARCH_STEPS
        self.is_certain = True

    def warning(self, wanted: Expectation) -> str:
        return (
            self._for_edge(wanted) if wanted.on_edge else self._for_node(wanted.label, wanted.key)
        )

    def _for_node(self, label: str, key: str | None) -> str:
        known = self._known
        if known.has_node(label, key):
            return ""
        if key is None or not known.has_node(label, None):
            labels = [name for name, key in known.node_terms if key is None]
            ending = _nearest(label, labels, "the labels are")
            return f"no node has the label {quoted(label)}{ending}" if label else ""
        keys = [it for name, it in known.node_terms if name == label and it is not None]
        nodes = f"{identifier(label)} node" if label else "node"
        return f"no {nodes} has the property {quoted(key)}{_nearest(key, keys, 'they have')}"

    def _for_edge(self, wanted: Expectation) -> str:
        view, (_, type, key, ends, either_way, end_keys) = self._view, wanted
        for label, end_key in zip(ends, end_keys, strict=True):
            if not self._known.has_node(label, end_key or None) and (label or end_key):
                return ""  # the label or the key has a warning of its own
        reverse = wanted.reversed()
        if self._has_edge(wanted):
            return ""
        if either_way and self._has_edge(reverse):
            self._known.edge_examples[wanted] = self._known.edge_examples[reverse]
            return ""
        if type and not view.count_edges([type]):
            self.is_certain = True
            counts = view.graph.indexes.edge_counts(view.graph).by_type
            ending = _nearest(type, [*+counts], "the types are")
            return f"no relationship has the type {quoted(type)}{ending}"
        if not self.is_certain:
            return ""
        examples = islice(filter(None, self._edges(view.all_slots(), type)), _MOST_COMPARED)
        if key is not None:
            packed = map(view.packed_edge, examples)
            keys = {it: None for each in packed for it in properties_in(each, is_node=False)}
            edges = f"{identifier(type)} relationship" if type else "relationship"
            return f"no {edges} has the property {quoted(key)}{_nearest(key, keys, 'they have')}"
        warning = f"nothing matches {_pattern(wanted)}"
        if not either_way and self._has_edge(reverse):
            return f"{warning}; did you mean the other direction, {_pattern(reverse)}?"
        for edge in examples:
            source, target = ([*view.labels(Node(it)), ""][0] for it in (edge.source, edge.target))
            example = Expectation(True, edge.type, ends=(source, target))
            return f"{warning}; the graph has {_pattern(example)}"
        return warning

    def _has_edge(self, wanted: Expectation) -> bool:
        view, examples = self._view, self._known.edge_examples
        last = examples.pop(wanted, None)
        if last and view.packed_edge(last) and self._fits(last, wanted):
            examples[wanted] = last
            return True
        source, target = wanted.ends
        slots = view.labelled(source or target) if source or target else view.all_slots()
        edges = self._edges(slots, wanted.label, "in" if target and not source else "out")
        for step, edge in enumerate(edges):
            if edge and self._fits(edge, wanted):
                examples[wanted] = edge
                return True
            if step == self._most_steps:
                self.is_certain = False
                break
        return False

    def _edges(
        self, slots: Iterable[int], type: str, way: Direction = "out"
    ) -> Iterator[Edge | None]:
        """Yields the nodes' edges of a type, and a None for each node, to count the work by."""
        for slot in ticking(slots):
            yield from (edge for edge, _ in self._view.steps(slot, way, (type,) if type else ()))
            yield None

    def _fits(self, edge: Edge, wanted: Expectation) -> bool:
        view, ends = self._view, (edge.source, edge.target)
        if wanted.key is not None:
            source, target = (view.ids[slot] for slot in ends)
            return edge_property(wanted.key, source, target, view.packed_edge(edge)) is not None
        for slot, label, key in zip(ends, wanted.ends, wanted.end_keys, strict=True):
            if label and label not in labels_in(view.packed[slot]):
                return False
            if key and node_reader(key)(view.ids[slot], view.packed[slot]) is None:
                return False
        return True
