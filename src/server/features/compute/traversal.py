"""Neighbourhoods and shortest paths. They visit few nodes, so they run on the event loop."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from heapq import heappop, heappush
from itertools import chain
from math import inf
from operator import itemgetter

from ....shared.contracts import algorithms as ops
from ....shared.contracts.graphs import Direction, EdgeTypes
from ...concurrency.steps import Steps
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.neighbours import Types, add_unseen, neighbours, neighbours_of_all, type_set
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from .negatives import Negatives, negatives_of
from .weights import bad_weight, weight_of

Adjacent = Callable[[int], Iterable[Collection[int]]]
"""Returns a node's neighbours, in groups that are short enough for one step."""

_EDGES_PER_STEP = 2048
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
    if request.weight is None:
        return run_steps(call, lambda graph: _shortest_path(graph, request))
    return run_steps(call, lambda graph: _lightest_path(graph, request, negatives_of(call.loaded)))


def _adjacent_in(graph: Graph, direction: Direction, types: EdgeTypes) -> Adjacent:
    if types is not None or direction == "both":
        return partial(neighbours, graph.edges, direction=direction, types=type_set(types))
    table = graph.edges.targets if direction == "out" else graph.edges.sources
    return lambda node: (
        (row,)
        if len(row := table[node]) <= _EDGES_PER_STEP
        else neighbours(graph.edges, node, direction, None)
    )


def _neighbourhood(graph: Graph, request: ops.GetNeighbourhood) -> Steps[list[list[str]]]:
    """Search breadth first, taking many nodes at a time so that the loops over edges run in C."""
    edges, direction, types = graph.edges, request.direction, type_set(request.type)
    frontier = [graph.slot_of(request.id)]
    seen = set(frontier)
    levels: list[list[str]] = []
    while frontier and len(levels) < request.hops:
        reached: list[int] = []
        level: list[str] = []
        for start in range(0, len(frontier), _NODES_PER_STEP):
            nodes = frontier[start : start + _NODES_PER_STEP]
            at_once = neighbours_of_all(edges, nodes, direction, types, _EDGES_PER_STEP)
            runs: Iterable[Collection[int]] = (at_once or (),)
            if at_once is None:  # one of them is a hub
                runs = chain.from_iterable(map(_adjacent_in(graph, direction, request.type), nodes))
            for others in runs:
                if new := add_unseen(seen, others):
                    reached += new
                    level += itemgetter(*new)(graph.ids) if len(new) > 1 else [graph.ids[new[0]]]
                yield
        if frontier := reached:
            levels.append(level)
    return levels


def _shortest_path(graph: Graph, request: ops.GetShortestPath) -> Steps[list[str] | None]:
    """Search breadth first from both ends, always extending the smaller frontier."""
    source, target = graph.slot_of(request.source), graph.slot_of(request.target)
    if source == target:
        return [request.source]
    adjacent = [
        _adjacent_in(graph, direction, request.type)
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
            for others in step(node):
                for other in others:
                    if other not in ours:
                        ours[other] = node
                        if other in theirs:
                            return _path_through(graph, came_from, other)
                        reach(other)
                work += len(others) + 4
                if work > _EDGES_PER_STEP or not others:
                    work = 0
                    yield
    return None


def _lightest_path(
    graph: Graph, request: ops.GetShortestPath, negatives: Negatives
) -> Steps[list[str] | None]:
    """Run Dijkstra's algorithm from both ends, until no lighter path can join the two searches.

    If an edge may be negative, it goes on until one search is exhausted. That way it meets any such
    edge that a path could use, and refuses it.
    """
    assert request.weight is not None
    types = type_set(request.type)
    ends = graph.slot_of(request.source), graph.slot_of(request.target)
    directions = request.direction, _OPPOSITE[request.direction]
    adjacent = [_adjacent_in(graph, direction, request.type) for direction in directions]
    came_from: list[dict[int, int | None]] = [{end: None} for end in ends]
    distances = [{end: 0.0} for end in ends]
    queues = [[(0.0, end)] for end in ends]
    least, meeting = (0.0, ends[0]) if ends[0] == ends[1] else (inf, None)
    is_thorough = yield from negatives.may_exist(graph, request.weight)
    while all(queues) and (is_thorough or queues[0][0][0] + queues[1][0][0] < least):
        side = len(queues[0]) > len(queues[1])
        ours, theirs = distances[side], distances[not side]
        distance, node = heappop(queues[side])
        for other in chain.from_iterable(adjacent[side](node)) if distance == ours[node] else ():
            further = distance + _least_weight(
                graph, node, other, directions[side], types, request.weight
            )
            if further < ours.get(other, inf):
                ours[other], came_from[side][other] = further, node
                heappush(queues[side], (further, other))
                if (whole := further + theirs.get(other, inf)) < least:
                    least, meeting = whole, other
            yield
        yield
    return None if meeting is None else _path_through(graph, came_from, meeting)


def _least_weight(
    graph: Graph, node: int, other: int, direction: Direction, types: Types, name: str
) -> float:
    pairs = [] if direction == "in" else [(node, other)]
    pairs += [] if direction == "out" else [(other, node)]
    least = inf
    for source, target in pairs:
        for type, _, packed in keyed_edges(graph.edges.link(source, target)):
            if types is None or type in types:
                weight = weight_of(packed, name)
                if not weight >= 0:
                    raise bad_weight(graph.ids[source], graph.ids[target], name, weight)
                least = min(least, weight)
    return least


def _path_through(graph: Graph, came_from: list[dict[int, int | None]], meeting: int) -> list[str]:
    path = _trail(came_from[0], meeting)[::-1] + _trail(came_from[1], meeting)[1:]
    return [graph.ids[slot] for slot in path]


def _trail(came_from: dict[int, int | None], start: int) -> list[int]:
    nodes = [start]
    while (previous := came_from[nodes[-1]]) is not None:
        nodes.append(previous)
    return nodes
