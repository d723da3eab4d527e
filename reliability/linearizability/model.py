"""What one graph should do, if its calls came one at a time.

The whole graph is one object, with its version: calls on different nodes must agree on one order.
"""

from collections.abc import Sequence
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
    reads_by_value = {
        call.result[0]: call
        for call in sorted(history, key=lambda call: -call.end)
        if call.request[0] == "read" and call.end < inf and isinstance(call.result, tuple)
    }
    seen = {
        call.result[0] for call in history if isinstance(call.result, tuple | list) and call.result
    }
    resolved = [_resolve_by_reads(call, reads_by_value, seen) for call in history]
    return find_fault(resolved, state, apply, _is_too_late)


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


def _resolve_by_reads(call: Call, reads_by_value: dict[int, Call], seen: set[int]) -> Call:
    """Shortens the search. A write in doubt whose value was read is as good as answered, and the
    values that no call saw make no difference."""
    if call.end < inf or call.request[0] not in ("write", "swap"):
        return call
    kind, node, value, *expected = call.request
    if (read := reads_by_value.get(value)) and read.end >= call.start:
        return call._replace(end=read.end, result=read.result[1])
    return call if value in seen else call._replace(request=(kind, node, None, *expected))


def _is_too_late(state: State, call: Call) -> bool:
    """Whether the result names a version that has already been written, with other content."""
    named = call.result[1] if isinstance(call.result, tuple) else call.result
    return isinstance(named, int) and 0 < named <= state.version


def _with(items: tuple[Any, ...], index: int, item: object) -> tuple[Any, ...]:
    changed = list(items)
    changed[index] = item
    return tuple(changed)
