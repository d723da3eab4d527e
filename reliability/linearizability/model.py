"""What one graph should do, if its calls came one at a time.

The whole graph is one object, with its version: calls on different nodes must agree on one order.
"""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from .checker import Call, find_fault

CONFLICT = "conflict"


class Board(NamedTuple):
    version: int
    nodes: tuple[tuple[int, int], ...]
    """The value of each, and the version that wrote it."""
    fences: tuple[int, ...]
    """Of each task's lease, or 0 if it is ready. The first task has the highest priority."""


def check(history: Sequence[Call], board: Board) -> str | None:
    """What is wrong with a history that began with `board`, if anything."""
    sightings = {
        call.result[0]: call
        for call in sorted(history, key=lambda call: -call.end)
        if call.request[0] == "read" and call.end < inf and isinstance(call.result, tuple)
    }
    return find_fault([_sharpen(call, sightings) for call in history], board, apply, _is_too_late)


def apply(board: Board, request: tuple[Any, ...]) -> tuple[Board, object]:
    """The board after a call, and the call's result. No value is ever written twice."""
    version, nodes, fences = board
    following = version + 1
    match request:
        case ("version",):
            return board, version
        case ("read", node):
            return board, nodes[node]
        case ("swap", node, _, expected) if nodes[node][1] > expected:
            return board, CONFLICT
        case ("write", node, value) | ("swap", node, value, _):
            return Board(following, _with(nodes, node, (value, following)), fences), following
        case ("lease", task):
            return board, fences[task]
        case ("claim",) if all(fences):
            return board, None
        case ("claim",):
            task = fences.index(0)
            return Board(following, nodes, _with(fences, task, following)), (task, following)
        case ("release", task, fence) if fences[task] != fence:
            return board, CONFLICT
        case ("release", task, _):
            return Board(following, nodes, _with(fences, task, 0)), "released"
    raise ValueError(f"unknown request {request}")


def _sharpen(call: Call, sightings: dict[int, Call]) -> Call:
    """Shortens the search. A write in doubt whose value was read is as good as answered, and the
    values of the others make no difference."""
    if call.end < inf or call.request[0] not in ("write", "swap"):
        return call
    kind, node, value, *expected = call.request
    if (read := sightings.get(value)) and read.end >= call.start:
        return call._replace(end=read.end, result=read.result[1])
    return call._replace(request=(kind, node, None, *expected))


def _is_too_late(board: Board, call: Call) -> bool:
    """Whatever names a version can come true only by the write that makes that version."""
    named = call.result[1] if isinstance(call.result, tuple) else call.result
    return isinstance(named, int) and 0 < named <= board.version


def _with(items: tuple[Any, ...], index: int, item: object) -> tuple[Any, ...]:
    return (*items[:index], item, *items[index + 1 :])
