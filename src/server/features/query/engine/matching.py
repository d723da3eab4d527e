"""The operators that find a node, and that follow one relationship from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ..greenlets import tick, ticking
from . import syntax as s
from .expressions import compile_expression
from .fans import FEW_NODES, Fan, Fans
from .operators import Operator, Rows
from .values import Edge, Node, Row, Value
from .view import Candidates, View, runs_of

REVERSED: dict[s.Direction, s.Direction] = {"out": "in", "in": "out", "both": "both"}

_FEW_CANDIDATES = 16  # checking so many takes no longer than asking another index


class Seek(NamedTuple):
    """A way to find a node without looking at the others."""

    by: str
    """`property`, `id`, `label`, or `edge` for the ends of a relationship."""
    key: str
    values: s.Expression
    """A list, of which one must match."""


class Scan(Operator):
    """Yields the candidates for a node, from the index with fewest. Later filters check them."""

    def __init__(self, slot: s.Slot, labels: Sequence[str], seeks: Sequence[Seek]) -> None:
        self.slot, self._labels, self._seeks = slot, labels, seeks
        self._lookups = [*map(_compile_seek, seeks)]

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            yield from self.fill(row, self.candidates(row))

    def fill(self, row: Row, slots: Candidates) -> Rows:
        if len(slots) < FEW_NODES:
            return self._one_by_one(row, slots)
        exists = row[0].packed.__getitem__
        return Fans(self.slot.index, ((row, [*filter(exists, run)]) for run in runs_of(slots)))

    def _one_by_one(self, row: Row, slots: Candidates) -> Rows:
        index, packed = self.slot.index, row[0].packed
        for slot in slots:
            tick()
            if packed[slot]:
                row[index] = Node(slot)
                yield row

    def candidates(self, row: Row) -> Candidates:
        view: View = row[0]
        best = view.all_slots()
        for look_up in self._lookups:
            if len(best) > _FEW_CANDIDATES:
                found = look_up(row)
                best = found if found is not None and len(found) < len(best) else best
        for label in self._labels:
            if len(best) > _FEW_CANDIDATES:
                best = min(best, view.labelled(label), key=len)
        return best

    def describe(self) -> str:
        ways = [f"index on {seek.key}" if seek.key else seek.by for seek in self._seeks]
        ways += [f"label {label}" for label in self._labels]
        return (
            f"{self.slot.text} by {' or '.join(ways)}" if ways else f"{self.slot.text} in all nodes"
        )


def _compile_seek(seek: Seek) -> Callable[[Row], Candidates | None]:
    match seek:
        case Seek("property", key, s.ListOf(operands=(only,))):
            value_of = compile_expression(only)
            return lambda row: () if (it := value_of(row)) is None else row[0].holding(key, it)
    values_of = compile_expression(seek.values)
    return lambda row: _sought(row[0], seek, values_of(row))


def _sought(view: View, seek: Seek, values: Value) -> Candidates | None:
    """Returns the nodes that a seek finds, or None if it cannot look these values up."""
    if type(values) is not list:
        return None
    found: list[Candidates | None] = []
    for value in values:
        tick()
        if value is None:
            continue
        if seek.by == "property":
            found.append(view.holding(seek.key, value))
        elif seek.by == "label":
            found.append(view.labelled(value) if type(value) is str and value else None)
        elif seek.by == "edge":
            found.append({value.source, value.target} if type(value) is Edge else None)
        elif type(value) is str and (slot := view.slot_of(value)) is not None:
            found.append((slot,))
    if len(found) == 1:
        return found[0]
    if None in found:
        return None
    return dict.fromkeys(ticking(chain.from_iterable(filter(None, found))))


def _without_one(slots: Iterable[int], unwanted: int) -> Iterable[int]:
    """Leaves out the first occurrence of a slot. A parallel edge may lead there again."""
    if type(slots) is tuple and unwanted in slots:
        at = slots.index(unwanted)
        return slots[:at] + slots[at + 1 :]
    rest = iter(slots)
    return chain(iter(rest.__next__, unwanted), rest)


@dataclass
class Expand(Operator):
    """Follows one relationship from a node that is known."""

    source: s.Slot
    edge: s.Slot
    target: s.Slot
    direction: s.Direction
    types: frozenset[str]
    into: bool
    """Whether the target is known too."""
    others: Sequence[s.Slot]
    """The clause's earlier relationships, which this one must differ from."""
    keeps_edges: bool
    """Whether anything later reads `edge`. If not, it is left empty, which is faster."""

    def __post_init__(self) -> None:
        self._others = [slot.index for slot in self.others]
        self._has_lists = any(list in slot.type for slot in self.others)

    def run(self, rows: Rows, start: Row) -> Rows:
        if self.keeps_edges or self.into or self._has_lists:
            return self._with_edges(rows, start[0])
        return Fans(self.target.index, self._without_edges(rows, start[0]))

    def _with_edges(self, rows: Rows, view: View) -> Rows:
        source, edge_slot, target = self.source.index, self.edge.index, self.target.index
        steps, direction, types = view.steps, self.direction, self.types
        others, has_lists = self._others, self._has_lists
        for row in rows:
            tick()
            used = self.used(row) if has_lists else [row[it] for it in others] if others else ()
            to = row[target].slot if self.into else None
            for edge, other in steps(row[source].slot, direction, types, to):
                if edge not in used:
                    row[edge_slot], row[target] = edge, Node(other)
                    yield row

    def _without_edges(self, rows: Rows, view: View) -> Iterator[Fan]:
        source, others = self.source.index, self._others
        direction, types = self.direction, self.types
        for row in rows:
            tick()
            slot = row[source].slot
            ends = view.ends(slot, direction, types)
            for index in others:
                edge = row[index]
                leaves = edge.source == slot and direction != "in"
                enters = edge.target == slot and direction != "out"
                if (leaves or enters) and (edge.type in types or not types):
                    ends = _without_one(ends, edge.target if leaves else edge.source)
            for run in runs_of(ends):
                yield row, run

    def used(self, row: Row) -> set[Edge]:
        used: set[Edge] = set()
        for slot in self.others:
            value = row[slot.index]
            used.update(value if type(value) is list else (value,))
        return used

    def describe(self, length: str = "") -> str:
        types = ":" * bool(self.types) + "|".join(sorted(self.types))
        left, right = "<" * (self.direction == "in"), ">" * (self.direction == "out")
        return f"({self.source.text}){left}-[{types}{length}]-{right}({self.target.text})"
