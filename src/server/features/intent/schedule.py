"""What must happen before what on a board, and so which nodes are blocked.

Each node has two points, its start and then its end. A constraint puts one point before another:

    end(dependency) -> start(dependent)
    start(parent)   -> start(part)         what blocks a parent blocks its parts
    end(part)       -> end(parent)         a task waits for its parts

A cycle of constraints would be a deadlock, so each new constraint is checked. To make that fast,
the points are kept in a topological order: each has a rank, and every constraint leads to a higher
rank. A new constraint that does so too cannot close a cycle. For any other, the ranks must be
repaired, either by moving its second point and that point's successors up, or by moving its first
point and that point's predecessors down. Both repairs run side by side, and the one that finishes
first is applied. A repair that reaches the constraint's other point has found a cycle.
"""

import heapq
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from ...concurrency.steps import Steps

Constraint = tuple[int, int]
_Neighbours = dict[int, list[int]]

# The ranks left free before a point that has no successor, so that later moves can stop there.
_GAP = 2**20
_COUNTED_AT_ONCE = 256


def start(node: int) -> int:
    return 2 * node


def end(node: int) -> int:
    return 2 * node + 1


def node_of(point: int) -> int:
    return point // 2


def is_end(point: int) -> int:
    return point & 1


class Schedule:
    """The constraints between nodes, which are identified by their slots.

    A method that changes it returns the nodes that may have become blocked or unblocked.
    """

    def __init__(self) -> None:
        self.open: set[int] = set()
        self.shelved: set[int] = set()
        """The nodes that are proposed or cancelled. They do not start, so their parts cannot."""
        self.ignored: list[Constraint] = []
        """The constraints that `load` left out in order to break cycles."""
        self._after: _Neighbours = {}
        self._before: _Neighbours = {}
        # For each point, how many of the points directly before it have not been reached.
        self._unmet: dict[int, int] = {}
        self._ranks: dict[int, int] | None = None  # worked out when first needed

    def __len__(self) -> int:
        return len(self._after) + len(self._before)

    def __contains__(self, constraint: Constraint) -> bool:
        first, second = constraint
        after, before = self._after.get(first, ()), self._before.get(second, ())
        return second in after if len(after) < len(before) else first in before

    def load(self, batches: Iterable[Iterable[Constraint]], *, check: bool = False) -> Steps[None]:
        """Fill an empty schedule with constraints. `open` and `shelved` must be complete.

        Unless `check` is set, it assumes that only a mix of parts and dependencies can form a
        cycle.
        """
        after, before = self._after, self._before
        for batch in batches:
            for first, second in batch:
                after.setdefault(first, []).append(second)
                before.setdefault(second, []).append(first)
            yield
        if check or (yield from self._mixes_parts_and_dependencies()):
            yield from self._rank_all()
        pending: list[int] = []
        for point, later in after.items():
            if node_of(point) in (self.open if is_end(point) else self.shelved):
                pending += later
            if len(pending) > _COUNTED_AT_ONCE:
                self._count(pending, 1)
                pending = []
                yield
        self._count(pending, 1)

    def is_blocked(self, node: int) -> bool:
        return start(node) in self._unmet or end(node) in self._unmet

    def has_dependents(self, node: int) -> bool:
        return end(node) in self._after

    def has_prerequisites(self, node: int) -> bool:
        """Whether the node waits, or once waited, for a dependency or a part to end."""
        points = (point for own in (start(node), end(node)) for point in self._before.get(own, ()))
        return any(map(is_end, points))

    def blockers(self, node: int, limit: int) -> Steps[list[int]]:
        found: dict[int, None] = {}
        points = [point for point in (end(node), start(node)) if point in self._unmet]
        seen = set(points)
        while points:
            for point in self._before[points.pop()]:
                yield
                if point in seen or not self._is_pending(point):
                    continue
                seen.add(point)
                if not is_end(point) and node_of(point) not in self.shelved:
                    points.append(point)
                    continue
                found[node_of(point)] = None
                if len(found) == limit:
                    return [*found]
        return [*found]

    def set_state(self, node: int, *, is_open: bool, is_shelved: bool) -> list[int]:
        was_pending = {point: self._is_pending(point) for point in (start(node), end(node))}
        (self.open.add if is_open else self.open.discard)(node)
        (self.shelved.add if is_shelved else self.shelved.discard)(node)
        changed = [point for point, was in was_pending.items() if self._is_pending(point) != was]
        return [
            affected
            for point in changed
            for affected in self._count(self._after.get(point, ()), -1 if was_pending[point] else 1)
        ]

    def add(self, first: int, second: int) -> list[int]:
        """Add a constraint. Call `find_cycle` first, which does nearly all of the reranking in
        steps.
        """
        self._make_room_now(first, second)
        _link(self._after, self._before, first, second)
        return self._count([second], 1) if self._is_pending(first) else []

    def remove(self, first: int, second: int) -> list[int]:
        self._unlink(first, second)
        return self._count([second], -1) if self._is_pending(first) else []

    def find_cycle(
        self, added: Collection[Constraint], removed: Collection[Constraint] = ()
    ) -> Steps[list[int] | None]:
        """Return the points of a cycle that a change would close, or None if there would be none.

        The path runs from an added constraint's second point to its first. Only ranks are changed,
        so it is safe to abandon these steps.
        """
        if added and self._ranks is None:
            yield from self._rank_all()
        trial = _Trial(removed)
        try:
            for first, second in added:
                if path := (yield from self._make_room(first, second, trial)):
                    return path
                _link(trial.after, trial.before, first, second)
                yield
        finally:
            for constraint in removed:
                self._make_room_now(*constraint)
        return None

    def _is_pending(self, point: int) -> bool:
        if is_end(point):
            return node_of(point) in self.open
        node = node_of(point)
        return node in self.shelved or (node in self.open and point in self._unmet)

    def _count(self, points: Iterable[int], change: int) -> list[int]:
        """Add `change` to each point's count of unmet constraints, and return the nodes affected.

        When a parent's start becomes blocked or free, so do the starts of its parts.
        """
        unmet, stack, affected = self._unmet, list(points), []
        while stack:
            point = stack.pop()
            count = unmet.pop(point, 0) + change
            if count:
                unmet[point] = count
            if count in (0, change):
                affected.append(node_of(point))
                if (
                    not is_end(point)
                    and affected[-1] in self.open
                    and affected[-1] not in self.shelved
                ):
                    stack += self._after.get(point, ())
        return affected

    def _unlink(self, first: int, second: int) -> None:
        for neighbours, point, other in (self._after, first, second), (self._before, second, first):
            neighbours[point].remove(other)
            if not neighbours[point]:
                del neighbours[point]

    def _mixes_parts_and_dependencies(self) -> Steps[bool]:
        """Whether any parent has a dependency or a dependent. Without one there can be no cycle."""
        for point in self._after.keys() & self._before.keys():
            others = self._after[point] if is_end(point) else self._before[point]
            if any(is_end(other) != is_end(point) for other in others):
                return True
            yield
        return False

    def _rank_all(self) -> Steps[None]:
        """Rank all points by a topological sort.

        To break a cycle, it ignores a constraint that comes from a part before one from a
        dependency.
        """
        trial, ranks = _Trial(()), dict[int, int]()
        waiting: dict[int, int] = {}
        for point in chain(self._after, self._before):
            for each in (point, point ^ 1):
                waiting[each] = len(self._before.get(each, ())) + is_end(each)
            yield
        free = [point for point, count in waiting.items() if not count]
        for point in free:
            ranks[point] = len(ranks)
            for later in self._neighbours(point, 1, trial):
                waiting[later] -= 1
                if not waiting[later]:
                    free.append(later)
                yield
        stuck = [point for point in waiting if point not in ranks]
        ranks.update((point, len(waiting) + is_end(point)) for point in stuck)
        self._ranks = ranks
        doubtful = [(point, later) for point in stuck for later in self._after.get(point, ())]
        for constraint in doubtful:
            self._unlink(*constraint)
            yield
        for first, second in sorted(doubtful, key=lambda it: (-is_end(it[0]), is_end(it[1]))):
            if (yield from self._make_room(first, second, trial)):
                self.ignored.append((first, second))
            else:
                _link(self._after, self._before, first, second)
            yield

    def _rank(self, point: int) -> int:
        assert self._ranks is not None
        return self._ranks.get(point, is_end(point))

    def _neighbours(self, point: int, sign: int, trial: "_Trial") -> Iterator[int]:
        """Yield the points directly after this one, or directly before it if `sign` is negative."""
        forward = sign > 0
        if bool(is_end(point)) != forward:
            yield point + sign
        for other in (self._after if forward else self._before).get(point, ()):
            if (point, other)[::sign] not in trial.removed:
                yield other
        yield from (trial.after if forward else trial.before).get(point, ())

    def _make_room_now(self, first: int, second: int) -> None:
        if self._ranks is not None:
            for _ in self._make_room(first, second, _Trial(())):
                pass

    def _make_room(self, first: int, second: int, trial: "_Trial") -> Steps[list[int] | None]:
        """Rerank so that `first` is below `second`. If a path leads from `second` to `first`,
        return it.
        """
        if first == second:
            return [first]
        if self._rank(first) < self._rank(second):
            return None
        moves = (self._move(second, first, 1, trial), self._move(first, second, -1, trial))
        while True:
            for move in moves:
                try:
                    next(move)
                except StopIteration as ended:
                    path: list[int] | None = ended.value
                    return path
            yield

    def _move(self, origin: int, fixed: int, sign: int, trial: "_Trial") -> Steps[list[int] | None]:
        """Move `origin` past `fixed`, pushing its successors along. Return the path if that meets
        `fixed`.

        It works on heights, which are ranks times `sign`, so the same code moves points up or down.
        """

        def height(point: int) -> int:
            return sign * self._rank(point)

        def above(floor: int, point: int) -> int:
            is_last = next(self._neighbours(point, sign, trial), None) is None
            return floor + (_GAP if is_last else 1)

        moved = {origin: above(height(fixed), origin)}
        pushed_by = {origin: fixed}
        # In order of their old heights, each point is visited after all those that can push it.
        pending = [(height(origin), origin)]
        while pending:
            _, point = heapq.heappop(pending)
            for other in self._neighbours(point, sign, trial):
                if other == fixed:
                    path = [fixed, point]
                    while path[-1] != origin:
                        path.append(pushed_by[path[-1]])
                    return path[::-sign]
                if moved.get(other, height(other)) <= moved[point]:
                    if other not in moved:
                        heapq.heappush(pending, (height(other), other))
                    moved[other], pushed_by[other] = above(moved[point], other), point
                yield
        assert self._ranks is not None
        self._ranks.update((point, sign * reached) for point, reached in moved.items())
        return None


class _Trial:
    """A change that is being checked. It is not applied to the schedule, which is still being
    read."""

    def __init__(self, removed: Collection[Constraint]) -> None:
        self.removed = removed
        self.after: _Neighbours = {}
        self.before: _Neighbours = {}


def _link(after: _Neighbours, before: _Neighbours, first: int, second: int) -> None:
    after.setdefault(first, []).append(second)
    before.setdefault(second, []).append(first)
