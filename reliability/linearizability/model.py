"""What one graph should do, if its calls came one at a time.

The whole graph is one object, with its version: calls on different nodes must agree on one order.
"""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from .checker import Call, find_fault

CONFLICT = "conflict"
FACT = -1
"""The last of the nodes stands for a fact, which each write of it replaces."""


class State(NamedTuple):
    version: int
    nodes: tuple[tuple[int, int], ...]
    """The value of each, and the version that wrote it."""
    fences: tuple[int, ...]
    """Of each task's lease, or 0 if it is ready. The first task has the highest priority."""


def check(history: Sequence[Call], state: State) -> str | None:
    """What is wrong with a history that began with `state`, if anything."""
    return find_fault(history, state, apply, _is_too_late)


def settle(history: Sequence[Call], logged: Mapping[int, int], now: float) -> list[Call]:
    """Holds each write in doubt to the log, which has the version of every value written by `now`.

    Any of them could otherwise fill any gap in the versions, which makes the search exponential.
    """
    settled = []
    for call in history:
        if call.end < inf or call.request[0] not in ("write", "swap"):
            settled.append(call)
        elif version := logged.get(call.request[2]):
            settled.append(call._replace(end=now, result=version))
    return settled


def apply(state: State, request: tuple[Any, ...]) -> tuple[State, object]:
    """The state after a call, and the call's result. No value is ever written twice."""
    version, nodes, fences = state
    following = version + 1
    match request:
        case ("version",):
            return state, version
        case ("read", node):
            return state, nodes[node]
        case ("query", node):
            return state, (nodes[node][0], version)
        case ("facts",):
            return state, [nodes[FACT][0]]
        case ("swap", node, _, expected) if nodes[node][1] > expected:
            return state, CONFLICT
        case ("write", node, value) | ("swap", node, value, _):
            return State(following, _with(nodes, node, (value, following)), fences), following
        case ("lease", task):
            return state, fences[task]
        case ("claim",) if all(fences):
            return state, None
        case ("claim",):
            task = fences.index(0)
            return State(following, nodes, _with(fences, task, following)), (task, following)
        case ("release", task, fence) if fences[task] != fence:
            return state, CONFLICT
        case ("release", task, _):
            return State(following, nodes, _with(fences, task, 0)), "released"
    raise ValueError(f"unknown request {request}")


def _is_too_late(state: State, call: Call) -> bool:
    """Whether the result names a version that has already been written, with other content."""
    named = call.result[1] if isinstance(call.result, tuple) else call.result
    return isinstance(named, int) and 0 < named <= state.version


def _with(items: tuple[Any, ...], index: int, item: object) -> tuple[Any, ...]:
    changed = list(items)
    changed[index] = item
    return tuple(changed)
