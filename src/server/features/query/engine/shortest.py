"""The operators that find shortest paths."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice

from ..greenlets import buffer, tick, ticking
from . import syntax as s
from .expressions import compile_expression, truth
from .operators import Operator, Pipeline, Rows
from .paths import BidirectionalSearch, Depth, ExpandTrails
from .values import Edge, Node, Row


@dataclass
class ShortestPaths(ExpandTrails):
    """Finds the shortest trails between two known nodes that meet the conditions."""

    selector: s.Selector
    outputs: Sequence[tuple[s.Slot, s.Expression]]
    """The variables that are worked out from the trail, such as the path."""
    conditions: Sequence[s.Expression]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._conditions = [(compile_expression(each), each.at) for each in self.conditions]
        self._outputs = [(slot.index, compile_expression(it)) for slot, it in self.outputs]

    def run(self, rows: Rows, start: Row) -> Rows:
        for row in rows:
            tick()
            yield from self._selected(row)

    def _selected(self, row: Row) -> Rows:
        wanted, counts_lengths, _ = self.selector
        for trails in self._by_length(row):
            found = False
            for edges in trails:
                if self._accepts(row, edges):
                    found = True
                    yield row
                    if not counts_lengths and (wanted := wanted - 1) == 0:
                        return
            if found and counts_lengths and (wanted := wanted - 1) == 0:
                return

    def _accepts(self, row: Row, edges: list[Edge]) -> bool:
        self.filled(row, edges, row[self.target.index].slot)
        for index, evaluate in self._outputs:
            row[index] = evaluate(row)
        return all(truth(test(row), at) for test, at in self._conditions)

    def _by_length(self, row: Row) -> Iterator[Iterable[list[Edge]]]:
        """Yields the trails of each length in turn, shortest first."""
        source, target = row[self.source.index].slot, row[self.target.index].slot
        least, most = self.rules.least, self.longest(row)
        searches: list[tuple[list[Edge], BidirectionalSearch]]
        if source != target or least == 0:
            searches = [([], BidirectionalSearch(self, row, self.used(row), source, target))]
        else:
            searches = [([first], search) for first, search in self.cycles(row)]
        lengths = [len(first) + it.length for first, it in searches if it.length is not None]
        if not lengths or (most is not None and min(lengths) > most):
            return
        if (shortest := min(lengths)) >= least:
            yield (
                first + rest
                for first, search in searches
                if search.length == shortest - len(first)
                for rest in search.paths()
            )
        for length in count(max(shortest + 1, least)):
            too_long = most is not None and length > most
            if too_long or not any(self.trails(row, length, length)):
                return
            yield self._trails_to_target(row, length)

    def _distances_to_target(self, row: Row, most: int) -> dict[int, int]:
        """Returns each node that is within `most` steps of the target, with its distance."""
        frontier = [row[self.target.index].slot]
        distances: dict[int, int] = buffer(dict.fromkeys(frontier, 0))
        steps = self.neighbours(row, self.used(row), from_target=True)
        for slot in frontier:  # it grows meanwhile
            for _, other in steps(slot) if distances[slot] < most else ():
                if other not in distances:
                    distances[other] = distances[slot] + 1
                    frontier.append(other)
        return distances

    def _trails_to_target(self, row: Row, length: int) -> Iterator[list[Edge]]:
        """Yields the trails of one length, and takes no step that leaves the target too far."""
        distances, used = self._distances_to_target(row, length - 1), self.used(row)
        steps, trail = self.neighbours(row, used), list[Edge]()
        pending = [steps(row[self.source.index].slot)]
        while pending:
            for edge, other in pending[-1]:
                if distances.get(other, length) >= length - len(trail):
                    continue
                if len(trail) + 1 == length:
                    yield [*trail, edge]
                    continue
                trail.append(edge)
                used.add(edge)
                pending.append(steps(other))
                break
            else:
                pending.pop()
                if trail:
                    used.discard(trail.pop())


class SelectShortest(Operator):
    """Keeps the shortest matches between each pair of nodes, for a pattern of any shape.

    With `depth`, both ends are known, and it tries ever longer chains until it has enough.
    """

    def __init__(
        self, matches: Pipeline, path: s.Slot, selector: s.Selector, depth: s.Slot | None
    ) -> None:
        self.inner, self._path, self._selector, self._depth = (
            (matches,),
            path.index,
            selector,
            depth,
        )

    def _matches(self, row: Row) -> Rows:
        if self._depth is None:
            yield from self.inner[0].run(row)
            return
        wanted, counts_lengths, _ = self._selector
        for length in count():
            row[self._depth.index] = depth = Depth(length)
            found, longer = 0, buffer(list[Row]())
            for match in self.inner[0].run(row):
                if (size := len(match[self._path].edges)) == length:
                    found += 1
                    yield match
                elif size > length and not depth.was_reached:
                    longer.append(match.copy())
            wanted -= min(found, 1) if counts_lengths else found
            if not depth.was_reached:  # no chain can grow, so this round has seen every match
                yield from longer
            if wanted <= 0 or not depth.was_reached:
                return

    def run(self, rows: Rows, start: Row) -> Rows:
        limit, counts_lengths, _ = self._selector
        for row in rows:
            by_ends: dict[tuple[Node, Node], dict[int, list[Row]]] = buffer({})
            for match in self._matches(row):
                path = match[self._path]
                by_length = by_ends.setdefault((path.nodes[0], path.nodes[-1]), {})
                kept = by_length.setdefault(len(path.edges), [])
                if counts_lengths or len(kept) < limit:
                    kept.append(match.copy())
                if len(by_length) > limit:
                    del by_length[max(by_length)]
            for by_length in ticking(by_ends.values()):
                found = chain.from_iterable(by_length[it] for it in sorted(by_length))
                yield from ticking(islice(found, None if counts_lengths else limit))
