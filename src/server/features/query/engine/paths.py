"""The operators that follow chains of relationships.

A *trail* is a chain that uses no relationship twice, which is what a pattern matches.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from math import ceil, isfinite
from typing import Any

from ....graph.neighbours import add_unseen
from ..errors import past_limit
from ..greenlets import buffer, tick, ticking
from . import syntax as s
from .expressions import compile_expression, truth
from .fans import Fans
from .matching import REVERSED, Expand
from .operators import Rows
from .values import NUMBER, Edge, Node, Row
from .view import View, runs_of

Neighbours = Callable[[int], Iterator[tuple[Edge, int]]]
"""Yields each edge that a search may follow from a node, with its other end."""

_MAX_PATH_EDGES = 20_000  # freeing the stack of a longer one would stall the event loop
_LARGE_SEARCH_NODES = 20_000  # a larger search is freed in steps


@dataclass
class Depth:
    """The most relationships that a chain may have in one round of a deepening search."""

    limit: int
    was_reached: bool = False


@dataclass
class PathRules:
    """What a trail must meet. Each test comes with the slot in which it expects its subject."""

    least: int
    most: int | None
    edge_tests: list[tuple[s.Slot, s.Expression]] = field(default_factory=list)
    node_tests: list[tuple[s.Slot, s.Expression]] = field(default_factory=list)
    length_limits: list[s.Slot] = field(default_factory=list)
    """Variables or parameters that the trail's length cannot exceed."""
    depth: s.Slot | None = None
    """Holds a `Depth`, if the trail is part of a search that deepens step by step."""
    nodes: Sequence[s.Slot] = ()
    """For a quantified path, the slots in which the tests expect the nodes of one repetition."""
    hops: Sequence[tuple[s.Slot, s.Direction]] = ()
    """Likewise its relationships, from left to right, each with its direction."""

    @property
    def repetition_length(self) -> int:
        return len(self.hops) or 1

    @property
    def has_tests(self) -> bool:
        return bool(self.edge_tests or self.node_tests)


def _too_long(pending: list[Any]) -> Exception:
    buffer(pending)
    cause = f"a path has at most {_MAX_PATH_EDGES} relationships: bound it, as in *1..5"
    return past_limit("PathLength", cause)


@dataclass
class ExpandTrails(Expand):
    """Yields a row for every trail from a node that is known."""

    backwards: bool
    """Whether it goes from the pattern's right to its left."""
    rules: PathRules

    def __post_init__(self) -> None:
        super().__post_init__()
        self._edge_tests, self._node_tests = (
            [(slot.index, compile_expression(test), test.at) for slot, test in tests]
            for tests in (self.rules.edge_tests, self.rules.node_tests)
        )

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            to = row[self.target.index].slot if self.into else None
            least, most, size = self.rules.least, self.longest(row), self.rules.repetition_length
            depth = row[self.rules.depth.index] if self.rules.depth else None
            if depth and (most is None or depth.limit // size < most):
                most = depth.limit // size
            else:
                depth = None
            for edges, end in self.trails(row, 0 if depth else least, most):
                if depth:
                    depth.was_reached |= len(edges) // size == most
                if (to is None or to == end) and len(edges) >= least * size:
                    yield self.filled(row, edges, end)

    def longest(self, row: Row) -> int | None:
        most = self.rules.most
        for slot in self.rules.length_limits:
            if type(limit := row[slot.index]) in NUMBER and isfinite(limit):
                most = max(ceil(limit if most is None else min(limit, most)), 0)
        return most

    def filled(self, row: Row, edges: list[Edge], end: int) -> Row:
        if self.keeps_edges:
            row[self.edge.index] = edges[::-1] if self.backwards else edges.copy()
        row[self.target.index] = Node(end)
        return row

    def neighbours(self, row: Row, used: set[Edge], from_target: bool = False) -> Neighbours:
        """Returns the steps that the rules allow. With `from_target`, they lead backwards."""
        view: View = row[0]
        direction = REVERSED[self.direction] if from_target else self.direction
        has_tests, leftwards = self.rules.has_tests, self.backwards != from_target

        def neighbours(slot: int) -> Iterator[tuple[Edge, int]]:
            tick()
            if view.profile:
                view.profile.reads[id(self)] += 1
            found = view.steps(slot, direction, self.types)
            if has_tests:
                return (
                    (edge, other)
                    for edge, other in found
                    if edge not in used
                    and self.allows(row, [edge], (other, slot) if leftwards else (slot, other))
                )
            return (it for it in found if it[0] not in used) if used else found

        return neighbours

    def allows(self, row: Row, edges: Sequence[Edge], nodes: Sequence[int]) -> bool:
        """Whether one repetition passes the tests. Its parts are given from left to right."""
        for slot, node in zip(self.rules.nodes, nodes, strict=False):
            row[slot.index] = Node(node)
        for (slot, _), edge in zip(self.rules.hops, edges, strict=False):
            row[slot.index] = edge
        for tests, subjects in ((self._edge_tests, edges), (self._node_tests, [*map(Node, nodes)])):
            for index, test, at in tests:
                for row[index] in subjects:
                    if not truth(test(row), at):
                        return False
        return True

    def cycles(self, row: Row) -> Iterator[tuple[Edge, "BidirectionalSearch"]]:
        """Yields each edge from the source, with the search for a way back that avoids it."""
        source, used = row[self.source.index].slot, self.used(row)
        for edge, other in self.neighbours(row, used)(source):
            yield edge, BidirectionalSearch(self, row, used | {edge}, other, source)

    def trails(self, row: Row, least: int, most: int | None) -> Iterator[tuple[list[Edge], int]]:
        """Yields each trail and its end, depth first. The list is reused for the next trail."""
        source, used = row[self.source.index].slot, self.used(row)
        steps = self.neighbours(row, used)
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
                        raise _too_long(pending)
                    break
                trail.pop()
            else:
                pending.pop()
                if trail:
                    used.discard(trail.pop())

    def describe(self, length: str = "") -> str:
        least, most = self.rules.least, self.rules.most
        return super().describe(f"*{least}..{'' if most is None else most}")


class RepeatPattern(ExpandTrails):
    """Yields the trails of a quantified path that has several relationships in its brackets."""

    def trails(self, row: Row, least: int, most: int | None) -> Iterator[tuple[list[Edge], int]]:
        source, used = row[self.source.index].slot, self.used(row)
        size, trail = self.rules.repetition_length, list[Edge]()
        if least == 0:
            yield trail, source
        pending = [self._repetitions(row, used, [], [source])] if most != 0 else []
        while pending:
            if (found := next(pending[-1], None)) is None:
                pending.pop()
                continue
            trail[(len(pending) - 1) * size :], end = found
            if len(pending) >= least:
                yield trail, end
            if len(pending) != most:
                pending.append(self._repetitions(row, used, [], [end]))
                if len(trail) > _MAX_PATH_EDGES:
                    raise _too_long(pending)

    def _repetitions(
        self, row: Row, used: set[Edge], edges: list[Edge], nodes: list[int]
    ) -> Iterator[tuple[list[Edge], int]]:
        """Yields each way to complete a repetition. Its edges are in `used` until it is resumed."""
        tick()
        order = -1 if self.backwards else 1
        hops = self.rules.hops[::order]
        if len(edges) == len(hops):
            if self.allows(row, edges[::order], nodes[::order]):
                yield edges, nodes[-1]
            return
        _, direction = hops[len(edges)]
        direction = REVERSED[direction] if self.backwards else direction
        for edge, other in row[0].steps(nodes[-1], direction, ()):
            if edge not in used:
                used.add(edge)
                yield from self._repetitions(row, used, [*edges, edge], [*nodes, other])
                used.discard(edge)


class Reach(ExpandTrails):
    """Yields each node that a trail leads to once, for a query that ignores repeated rows.

    It searches breadth first, so its time is linear where the number of trails is exponential.
    """

    def run(self, rows: Rows, start: Row) -> Rows:
        target = self.target.index
        if not self.into:
            return Fans(target, ((row, slots) for row in rows for slots in self._levels(row)))
        return (row for row in rows if row[target].slot in chain.from_iterable(self._levels(row)))

    def _levels(self, row: Row) -> Iterator[list[int]]:
        view: View = row[0]
        source, most = row[self.source.index].slot, self.longest(row)
        neighbours = self.neighbours(row, set()) if self.rules.has_tests else None
        # With no direction, the search could return to the source along the edge it left by.
        may_turn_back = self.direction == "both" and self.rules.least > 0
        frontier = [source]
        seen = {source} if self.rules.least == 0 or may_turn_back else set()
        if self.rules.least == 0:
            yield [source]
        for _ in count() if most is None else range(most):
            if not frontier:
                break
            if view.profile and not neighbours:
                view.profile.reads[id(self)] += len(frontier)
            reached, frontier = frontier, []
            if neighbours:
                batches = runs_of(other for it in reached for _, other in neighbours(it))
            else:
                each = (view.all_ends(it, self.direction, self.types) for it in runs_of(reached))
                batches = chain.from_iterable(map(runs_of, each))
            for batch in batches:
                if new := add_unseen(seen, batch):
                    frontier += new
                    yield new
        if may_turn_back:
            lengths = (search.length for _, search in self.cycles(row))
            if any(it is not None and (most is None or it < most) for it in lengths):
                yield [source]


_Parents = dict[int, list[tuple[Edge, int]]]


class BidirectionalSearch:
    """A breadth-first search from both ends, which always extends the smaller frontier."""

    def __init__(self, of: ExpandTrails, row: Row, used: set[Edge], start: int, end: int) -> None:
        self._parents: tuple[_Parents, _Parents] = {start: []}, {end: []}
        self._meetings = [start] if start == end else []
        steps = [of.neighbours(row, used, from_target) for from_target in (False, True)]
        frontiers: list[Iterable[int]] = [[start], [end]]
        sizes, length, most = [1, 1], 0, of.longest(row)
        while not self._meetings and all(sizes) and length != most:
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
