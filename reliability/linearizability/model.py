"""What one graph should do, if its calls came one at a time.

The whole graph is one object, with its version: calls on different nodes must agree on one order.
"""

from typing import Any, NamedTuple

CONFLICT = "conflict"


class Board(NamedTuple):
    version: int
    nodes: tuple[tuple[int, int], ...]
    """The value of each, and the version that wrote it."""
    fences: tuple[int, ...]
    """Of each task's lease, or 0 if it is ready. The first task has the highest priority."""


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


def _with(items: tuple[Any, ...], index: int, item: object) -> tuple[Any, ...]:
    return (*items[:index], item, *items[index + 1 :])
