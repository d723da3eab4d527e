"""Whether a history is linearizable: Wing and Gong's search, remembering where it has been.

- A call that was answered takes effect once, between its start and its end.
- One that was not takes effect once or never, at any time after its start: even after its caller
  has given up, since its request may still be on its way.
- A call that certainly did nothing is not in the history.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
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
) -> str | None:
    """None if some order explains every result. A history that is too hard counts as a fault.

    Whether a call changed the state must follow from its result, unless it `is_idempotent`.
    `is_too_late` is asked of a call whose result does not fit a state, and says that it fits no
    later state either.
    """
    calls = sorted(history, key=lambda call: call.start)
    answered = sum(1 << index for index, call in enumerate(calls) if call.end < inf)
    furthest = (1 << len(calls)) - 1, initial  # the calls that are left, as bits, and the state
    stack, seen = [furthest], {furthest}
    while stack:
        left, state = step = stack.pop()
        if not left & answered:
            return None
        if len(seen) > _MAX_STEPS:
            return f"undecided after {_MAX_STEPS} steps of the search"
        furthest = min(furthest, step, key=lambda step: (step[0] & answered).bit_count())
        moves, unanswered = [], {}
        for index in _may_come_next(calls, left):
            call = calls[index]
            after, result = apply(state, call.request)
            move = left ^ (1 << index), after
            if call.end == inf:
                if after != state:
                    unanswered.setdefault(call.request, move)  # of equal ones, any will do
            elif result == call.result and after == state and not is_idempotent(call):
                # Nothing is gained by ordering a read later.
                moves, unanswered = [move], {}
                break
            elif result == call.result:
                moves.append(move)
            elif is_too_late(state, call):
                moves, unanswered = [], {}
                break
        moves = [*unanswered.values(), *moves]  # the last is tried first
        stack += [move for move in moves if move not in seen]
        seen.update(moves)
    left, state = furthest
    stuck = min((calls[index] for index in _may_come_next(calls, left)), key=lambda call: call.end)
    return f"no order explains {stuck}; the longest one leads to {state}"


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
