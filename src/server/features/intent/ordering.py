"""A relation that must stay free of cycles.

Every node has a rank, and every edge leads to a higher one. So an edge that already does needs no
search. For any other, either its end and what follows move up, or its start and what precedes move
down. Both are tried in step and the first to finish stands: the cost is that of the smaller move.
"""

import heapq
from collections.abc import Mapping

from ...concurrency.steps import Steps

Neighbours = dict[str, dict[str, int]]
"""The number of edges from each node to each other."""

_SLACK = 2**20  # left before a node at the rim, so that later moves end there


class Ordering:
    def __init__(self) -> None:
        self._after: Neighbours = {}
        self._before: Neighbours = {}
        self._ranks: dict[str, int] = {}

    def after(self, id: str) -> Mapping[str, int]:
        return self._after.get(id, {})

    def make_room(self, first: str, second: str) -> Steps[list[str] | None]:
        """Rank `first` below `second`, or return the path from `second` to `first` that forbids
        it. The ranks are sound whether or not the edge is then added, and if this is abandoned."""
        if first == second:
            return [first]
        if self._ranks.get(first, 0) < self._ranks.get(second, 0):
            return None
        moves = (
            self._move(second, first, self._after, 1),
            self._move(first, second, self._before, -1),
        )
        while True:
            for move in moves:
                try:
                    next(move)
                except StopIteration as end:
                    path: list[str] | None = end.value
                    return path
            yield

    def add(self, first: str, second: str) -> None:
        """After `make_room`."""
        _count(self._after, first, second, 1)
        _count(self._before, second, first, 1)

    def remove(self, first: str, second: str) -> None:
        _count(self._after, first, second, -1)
        _count(self._before, second, first, -1)

    def _move(
        self, start: str, fixed: str, onward: Neighbours, sign: int
    ) -> Steps[list[str] | None]:
        """Heights are ranks times `sign`, so that moving down is moving up too."""

        def height(id: str) -> int:
            return sign * self._ranks.get(id, 0)

        def above(floor: int, id: str) -> int:
            return floor + (1 if id in onward else _SLACK)

        moved = {start: above(height(fixed), start)}
        pushed_by = {start: fixed}
        # Taken by their old heights, nodes come after all that can push them.
        pending = [(height(start), start)]
        while pending:
            _, id = heapq.heappop(pending)
            for neighbour in onward.get(id, ()):
                if neighbour == fixed:
                    path = [fixed, id]
                    while path[-1] != start:
                        path.append(pushed_by[path[-1]])
                    return path[::-sign]
                if moved.get(neighbour, height(neighbour)) <= moved[id]:
                    if neighbour not in moved:
                        heapq.heappush(pending, (height(neighbour), neighbour))
                    moved[neighbour], pushed_by[neighbour] = above(moved[id], neighbour), id
                yield
        self._ranks.update((id, sign * reached) for id, reached in moved.items())
        return None


def _count(neighbours: Neighbours, id: str, other: str, change: int) -> None:
    counts = neighbours.setdefault(id, {})
    counts[other] = counts.get(other, 0) + change
    if not counts[other]:
        del counts[other]
        if not counts:
            del neighbours[id]
