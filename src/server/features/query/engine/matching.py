"""The operators that match patterns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import NamedTuple

from ..errors import past_limit
from ..fibers import buffer, tick, ticking
from . import syntax as s
from .expressions import Evaluate, compile_expression, truth
from .operators import Operator, Rows
from .values import Edge, Node, Row, Value
from .view import Candidates, View

Steps = Callable[[int], Iterator[tuple[Edge, int]]]

REVERSED: dict[s.Direction, s.Direction] = {"out": "in", "in": "out", "both": "both"}

_MAX_PATH_EDGES = 20_000  # freeing the stack that follows one takes a few milliseconds
_FEW_NODES = 16  # checking so many takes no longer than asking another index
_RUN_NODES = 512
_LARGE_SEARCH_NODES = 20_000  # freeing so many takes a few milliseconds


class Seek(NamedTuple):
    """A way to find a node without looking at the others."""

    by: str
    """`property`, `id`, or `edge` for the ends of a relationship."""
    key: str
    values: s.Expression
    """A list, of which one must match."""


class Scan(Operator):
    """Gives candidates for a node, by the narrowest way. Filters that follow check them."""

    def __init__(self, slot: s.Slot, labels: Sequence[str], seeks: Sequence[Seek]) -> None:
        self.slot, self._labels, self._seeks = slot, labels, seeks
        self._lookups = [(seek, compile_expression(seek.values)) for seek in seeks]

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            yield from self.fill(row, self.candidates(row))

    def fill(self, row: Row, slots: Candidates) -> Rows:
        index, packed = self.slot.index, row[0].packed
        for slot in slots:
            tick()
            if packed[slot]:
                row[index] = Node(slot)
                yield row

    def candidates(self, row: Row) -> Candidates:
        view: View = row[0]
        best = view.all_slots()
        for seek, values in self._lookups:
            if len(best) > _FEW_NODES:
                found = _sought(view, seek, values(row))
                best = found if found is not None and len(found) < len(best) else best
        for label in self._labels:
            if len(best) > _FEW_NODES:
                best = min(best, view.labelled(label), key=len)
        return best

    def describe(self) -> str:
        ways = [f"index on {seek.key}" if seek.key else seek.by for seek in self._seeks]
        ways += [f"label {label}" for label in self._labels]
        return (
            f"{self.slot.text} by {' or '.join(ways)}" if ways else f"{self.slot.text} in all nodes"
        )


def _sought(view: View, seek: Seek, values: Value) -> Candidates | None:
    """None leaves it to the filter, which may have an error to report."""
    if type(values) is not list:
        return None
    found: list[Candidates | None] = []
    for value in values:
        tick()
        if value is None:
            continue
        if seek.by == "property":
            found.append(view.holding(seek.key, value))
        elif seek.by == "edge":
            found.append({value.source, value.target} if type(value) is Edge else None)
        elif type(value) is str and (slot := view.slot_of(value)) is not None:
            found.append((slot,))
    if len(found) == 1:
        return found[0]
    if None in found:
        return None
    return dict.fromkeys(ticking(chain.from_iterable(filter(None, found))))


def _runs(slots: Iterator[int]) -> Iterator[list[int]]:
    while run := [*islice(slots, _RUN_NODES)]:
        tick()
        yield run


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

    def __post_init__(self) -> None:
        self._others = [slot.index for slot in self.others]
        self._has_lists = any(list in slot.type for slot in self.others)

    def run(self, rows: Rows, start: Row) -> Rows:
        source, edge_slot, target = self.source.index, self.edge.index, self.target.index
        steps, direction, types = start[0].steps, self.direction, self.types
        others, has_lists = self._others, self._has_lists
        for row in rows:
            tick()
            used = self.used(row) if has_lists else [row[it] for it in others] if others else ()
            to = row[target].slot if self.into else None
            for edge, other in steps(row[source].slot, direction, types, to):
                if edge not in used:
                    row[edge_slot], row[target] = edge, Node(other)
                    yield row

    def target_runs(self, row: Row) -> Iterator[list[int]]:
        """The slot of the target in each row that `run` makes of this one, unless `into`."""
        view: View = row[0]
        slot, direction, types = row[self.source.index].slot, self.direction, self.types
        taken = [
            edge.target if edge.source == slot else edge.source
            for edge in self.used(row)
            if (edge.type in types or not types)
            and (
                (edge.source == slot and direction != "in")
                or (edge.target == slot and direction != "out")
            )
        ]
        for run in _runs(iter(view.ends(slot, direction, types))):
            for other in [*taken]:
                if other in run:
                    run.remove(other)
                    taken.remove(other)
            yield run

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


@dataclass
class ExpandTrails(Expand):
    """Follows every chain of relationships that uses none of them twice."""

    least: int
    most: int | None
    backwards: bool
    """Whether it goes from the pattern's right to its left."""
    tests: Sequence[tuple[s.Slot, s.Expression]]
    """What each relationship must meet, with the slot in which the test expects it."""
    lists_edges: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self._tests = [(at.index, compile_expression(test), test.at) for at, test in self.tests]

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            to = row[self.target.index].slot if self.into else None
            for edges, end in self.trails(row, self.least, self.most):
                if to is None or to == end:
                    yield self.filled(row, edges, end)

    def filled(self, row: Row, edges: list[Edge], end: int) -> Row:
        if self.lists_edges:
            row[self.edge.index] = edges[::-1] if self.backwards else edges.copy()
        row[self.target.index] = Node(end)
        return row

    def stepper(self, row: Row, direction: s.Direction, used: set[Edge]) -> Steps:
        view: View = row[0]

        def steps(slot: int) -> Iterator[tuple[Edge, int]]:
            tick()
            found = view.steps(slot, direction, self.types)
            if not (used or self._tests):
                return found
            return (it for it in found if it[0] not in used and self._allows(row, it[0]))

        return steps

    def _allows(self, row: Row, edge: Edge) -> bool:
        for index, test, at in self._tests:
            row[index] = edge
            if not truth(test(row), at):
                return False
        return True

    def trails(self, row: Row, least: int, most: int | None) -> Iterator[tuple[list[Edge], int]]:
        """Depth first. The list that it gives is its own, and changes."""
        source, used = row[self.source.index].slot, self.used(row)
        steps = self.stepper(row, self.direction, used)
        trail: list[Edge] = []
        if least == 0:
            yield trail, source
        pending = [steps(source)] if most != 0 else []
        while pending:
            for edge, other in pending[-1]:
                trail.append(edge)
                if len(trail) >= least:
                    yield trail, other
                if len(trail) != most:
                    used.add(edge)
                    pending.append(steps(other))
                    if len(pending) > _MAX_PATH_EDGES:
                        buffer(pending)
                        cause = f"a path has at most {_MAX_PATH_EDGES} relationships"
                        raise past_limit("PathLength", f"{cause}: bound it, as in *1..5")
                    break
                trail.pop()
            else:
                pending.pop()
                if trail:
                    used.discard(trail.pop())

    def describe(self, length: str = "") -> str:
        return super().describe(f"*{self.least}..{'' if self.most is None else self.most}")


class Reach(ExpandTrails):
    """Gives each node once, for a query that cannot tell how many trails lead to it."""

    def run(self, rows: Rows, start: Row) -> Rows:
        target = self.target.index
        for row in rows:
            reached = chain.from_iterable(self.target_runs(row))
            if not self.into:
                for slot in ticking(reached):
                    row[target] = Node(slot)
                    yield row
            elif row[target].slot in reached:
                yield row

    def target_runs(self, row: Row) -> Iterator[list[int]]:
        steps, ends = self.stepper(row, self.direction, set()), row[0].all_ends
        frontier = [row[self.source.index].slot]
        seen = set(frontier if self.least == 0 else ())
        yield [*seen]
        for _ in count() if self.most is None else range(self.most):
            if not frontier:
                break
            reached, frontier = iter(frontier), []
            if self._tests:
                others: Iterator[int] = (other for slot in reached for _, other in steps(slot))
            else:
                each = (ends(slots, self.direction, self.types) for slots in _runs(reached))
                others = chain.from_iterable(each)
            for run in _runs(others):
                new = [slot for slot in dict.fromkeys(run) if slot not in seen]
                seen.update(new)
                frontier += new
                yield new


@dataclass
class ShortestPaths(ExpandTrails):
    """Between two known nodes. If the shortest fail its conditions, it tries ever longer ones."""

    gives_all: bool
    path: tuple[s.Slot, s.Expression] | None
    conditions: Sequence[s.Expression]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._conditions = [(compile_expression(each), each.at) for each in self.conditions]
        self._path: Evaluate | None = self.path and compile_expression(self.path[1])

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            tick()
            for trails in self._by_length(row):
                found = False
                for edges in trails:
                    if self._accepts(row, edges):
                        found = True
                        yield row
                        if not self.gives_all:
                            break
                if found:
                    break

    def _accepts(self, row: Row, edges: list[Edge]) -> bool:
        self.filled(row, edges, row[self.target.index].slot)
        if self.path and self._path:
            row[self.path[0].index] = self._path(row)
        return all(truth(test(row), at) for test, at in self._conditions)

    def _by_length(self, row: Row) -> Iterator[Iterable[list[Edge]]]:
        source, target, used = (
            row[self.source.index].slot,
            row[self.target.index].slot,
            self.used(row),
        )
        searches: list[tuple[list[Edge], _Search]]
        if source != target or self.least == 0:
            searches = [([], _Search(self, row, used, source, target))]
        else:  # a cycle is one relationship, and then a way back without it
            firsts = self.stepper(row, self.direction, used)(source)
            searches = [([it], _Search(self, row, used | {it}, to, target)) for it, to in firsts]
        lengths = [len(first) + it.length for first, it in searches if it.length is not None]
        if not lengths or (self.most is not None and min(lengths) > self.most):
            return
        if (shortest := min(lengths)) >= self.least:
            yield (
                first + rest
                for first, search in searches
                if search.length == shortest - len(first)
                for rest in search.paths()
            )
        for length in count(max(shortest + 1, self.least)):
            too_long = self.most is not None and length > self.most
            if too_long or not any(self.trails(row, length, length)):
                return
            yield (edges for edges, end in self.trails(row, length, length) if end == target)


_Parents = dict[int, list[tuple[Edge, int]]]


class _Search:
    """Breadth first from both ends, always on the side with fewer nodes to visit."""

    def __init__(self, of: ShortestPaths, row: Row, used: set[Edge], start: int, end: int) -> None:
        self._parents: tuple[_Parents, _Parents] = {start: []}, {end: []}
        self._meetings = [start] if start == end else []
        steps = [of.stepper(row, way, used) for way in (of.direction, REVERSED[of.direction])]
        frontiers: list[Iterable[int]] = [[start], [end]]
        sizes, length = [1, 1], 0
        while not self._meetings and all(sizes) and length != of.most:
            side = int(sizes[1] < sizes[0])
            parents, level = self._parents[side], _Parents()
            for slot in ticking(frontiers[side]):
                for edge, other in steps[side](slot):
                    if other not in parents:
                        level.setdefault(other, []).append((edge, slot))
            if len(parents) < _LARGE_SEARCH_NODES <= len(parents) + len(level):
                buffer(parents)
            parents.update(ticking(level.items()))
            self._meetings = [slot for slot in ticking(level) if slot in self._parents[1 - side]]
            frontiers[side], sizes[side] = level, len(level)
            length += 1
        self.length = length if self._meetings else None

    def paths(self) -> Iterator[list[Edge]]:
        for meeting in self._meetings:
            for before in _ways_back(self._parents[0], meeting):
                for after in _ways_back(self._parents[1], meeting):
                    yield before[::-1] + after


def _ways_back(parents: _Parents, slot: int) -> Iterator[list[Edge]]:
    way: list[Edge] = []
    pending: list[tuple[int, list[Edge], int]] = [(0, [], slot)]
    while pending:
        tick()
        depth, way[depth:], slot = pending.pop()
        if not parents[slot]:
            yield way
        pending += [(len(way), [edge], parent) for edge, parent in parents[slot]]
