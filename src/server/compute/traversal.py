"""Searches that start from a node and run on the adjacency itself.

Each is a generator that yields whenever it has had its share of the event loop. Most end before
that, and are one step like any plain read.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Generator
from functools import partial
from itertools import chain, filterfalse
from typing import TypeVar

from ...shared.contracts import algorithms as ops
from ...shared.contracts.graphs import Direction
from ..call import Call, handler
from ..graph.model import Graph
from ..graph.reads import neighbours

T = TypeVar("T")

Steps = Generator[None, None, T]
Adjacent = Callable[[int], Collection[int]]

EDGES_PER_TURN = 16_384
_NODES_PER_STEP = 64
_OPPOSITE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}


@handler
def get_neighbourhood(
    call: Call, request: ops.GetNeighbourhood
) -> list[list[str]] | Awaitable[list[list[str]]]:
    return run_steps(call, lambda graph: _neighbourhood(graph, request))


@handler
def get_shortest_path(
    call: Call, request: ops.GetShortestPath
) -> list[str] | Awaitable[list[str] | None] | None:
    return run_steps(call, lambda graph: _shortest_path(graph, request))


def run_steps(call: Call, search: Callable[[Graph], Steps[T]]) -> T | Awaitable[T]:
    """At once if one turn is enough. If not, from the start again, on the frozen graph."""
    try:
        next(search(call.graph))
    except StopIteration as end:
        result: T = end.value
        return result
    return _run_frozen(call, search)


async def _run_frozen(call: Call, search: Callable[[Graph], Steps[T]]) -> T:
    async with call.frozen() as graph:
        steps = search(graph)
        while True:
            try:
                next(steps)
            except StopIteration as end:
                result: T = end.value
                return result
            await asyncio.sleep(0)


def adjacent_in(graph: Graph, direction: Direction, type: str | None) -> Adjacent:
    if type is not None or direction == "both":
        return partial(neighbours, graph, direction=direction, type=type)
    return (graph.edges.targets if direction == "out" else graph.edges.sources).__getitem__


def _neighbourhood(graph: Graph, request: ops.GetNeighbourhood) -> Steps[list[list[str]]]:
    adjacent = adjacent_in(graph, request.direction, request.type)
    frontier = [graph.slot_of(request.id)]
    seen = set(frontier)
    levels: list[list[str]] = []
    work = 0
    while len(levels) < request.hops:
        reached: list[int] = []
        level: list[str] = []
        for start in range(0, len(frontier), _NODES_PER_STEP):
            # Loops in C let the processor overlap the cache misses, which are most of the cost.
            others = dict.fromkeys(chain(*map(adjacent, frontier[start : start + _NODES_PER_STEP])))
            new = list(filterfalse(seen.__contains__, others))
            seen.update(new)
            reached += new
            level += map(graph.ids.__getitem__, new)
            work += 4 * (len(others) + _NODES_PER_STEP)
            if work > EDGES_PER_TURN:
                work = 0
                yield
        if not (frontier := reached):
            break
        levels.append(level)
    return levels


def _shortest_path(graph: Graph, request: ops.GetShortestPath) -> Steps[list[str] | None]:
    """Breadth first from both ends, each time from the one that has fewer nodes to go on from."""
    source, target = graph.slot_of(request.source), graph.slot_of(request.target)
    if source == target:
        return [request.source]
    adjacent = [
        adjacent_in(graph, direction, request.type)
        for direction in (request.direction, _OPPOSITE[request.direction])
    ]
    came_from: list[dict[int, int | None]] = [{source: None}, {target: None}]
    frontiers = [[source], [target]]
    work = 0
    while all(frontiers):
        side = len(frontiers[0]) > len(frontiers[1])
        ours, theirs, step = came_from[side], came_from[not side], adjacent[side]
        frontier, frontiers[side] = frontiers[side], []
        reach = frontiers[side].append
        for node in frontier:
            others = step(node)
            for other in others:
                if other not in ours:
                    ours[other] = node
                    if other in theirs:
                        path = trail(came_from[0], other)[::-1] + trail(came_from[1], other)[1:]
                        return [graph.ids[slot] for slot in path]
                    reach(other)
            work += len(others) + 4
            if work > EDGES_PER_TURN:
                work = 0
                yield
    return None


def trail(came_from: dict[int, int | None], start: int) -> list[int]:
    nodes = [start]
    while (previous := came_from[nodes[-1]]) is not None:
        nodes.append(previous)
    return nodes
