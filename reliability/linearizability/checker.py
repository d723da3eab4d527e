"""Whether a history is linearizable: Wing and Gong's search, remembering where it has been.

- A call that was answered takes effect once, between its start and its end.
- One that was not takes effect once or never, at any time after its start: even after its caller
  has given up, since its request may still be on its way.
- A call that certainly did nothing is not in the history.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf
from typing import Any, NamedTuple, TypeVar

State = TypeVar("State", bound=Hashable)

_MAX_STEPS = 2_000_000  # the search is exponential at worst


class Call(NamedTuple):
    request: tuple[Any, ...]
    start: float
    end: float = inf
    """Infinite if there was no answer."""
    result: Any = None


def find_fault(
    history: Sequence[Call],
    initial: State,
    apply: Callable[[State, tuple[Any, ...]], tuple[State, object]],
    is_too_late: Callable[[State, Call], bool] = lambda state, call: False,
    is_idempotent: Callable[[Call], bool] = lambda call: False,
    fewest_first: bool = False,
) -> str | None:
    """None if some order explains every result. A history that is too hard counts as a fault.

    Whether a call changed the state must follow from its result, unless it `is_idempotent`.
    `is_too_late` is asked of a call whose result does not fit a state, and says that it fits no
    later state either.

    `fewest_first` tries the orders with the fewest unanswered calls first. A model needs it if
    its results do not count the writes, as a version does: such calls could then cover up for a
    wrong order in countless ways.
    """
    calls = sorted(history, key=lambda call: call.start)
    everything = (1 << len(calls)) - 1  # a set of calls is a number, with a bit for each
    answered = sum(1 << index for index, call in enumerate(calls) if call.end < inf)

    def moves(left: int, state: State) -> list[tuple[int, State]]:
        found, unanswered = [], {}
        for index in _may_come_next(calls, left):
            call = calls[index]
            after, result = apply(state, call.request)
            move = left ^ (1 << index), after
            if call.end == inf:
                if after != state:
                    unanswered.setdefault(call.request, move)  # of equal ones, any will do
            elif result == call.result and after == state and not is_idempotent(call):
                return [move]  # nothing is gained by ordering a read later
            elif result == call.result:
                found.append(move)
            elif is_too_late(state, call):
                return []
        return [*unanswered.values(), *found]

    furthest = everything, initial  # the calls that are left, and the state
    waiting, steps = [(0, 0, *furthest)], 0
    seen: dict[tuple[int, State], list[int]] = {}
    while waiting and steps <= _MAX_STEPS:
        _, _, left, state = heappop(waiting)
        if not left & answered:
            return None
        spent = everything & ~(left | answered)
        ways_here = seen.setdefault((left & answered, state), [])
        if any(earlier & spent == earlier for earlier in ways_here):
            continue  # the same point was reached with only some of these unanswered calls
        ways_here.append(spent)
        furthest = min(furthest, (left, state), key=lambda it: (it[0] & answered).bit_count())
        for move in moves(left, state):
            steps += 1
            used = (everything & ~(move[0] | answered)).bit_count()
            heappush(waiting, (used if fewest_first else 0, -steps, *move))
    left, state = furthest
    stuck = min((calls[index] for index in _may_come_next(calls, left)), key=lambda call: call.end)
    verdict = f"undecided: in {_MAX_STEPS} steps, no order" if waiting else "no order"
    return f"{verdict} explains {stuck}; the longest one leads to {state}"


def _may_come_next(calls: Sequence[Call], left: int) -> Iterator[int]:
    """Those that began before any of the rest had ended."""
    first_end = inf
    while left:
        index = (left & -left).bit_length() - 1
        if calls[index].start > first_end:
            return
        yield index
        first_end = min(first_end, calls[index].end)
        left &= left - 1
