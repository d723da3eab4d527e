"""Views of the nodes around a root. They follow only edges between intent nodes."""

import heapq
from collections import deque
from collections.abc import Awaitable, Iterator
from time import time

from ....shared.contracts import intent as ops
from ....shared.contracts.graphs import Direction
from ....shared.contracts.intent_records import (
    MAX_PROJECTION_BYTES,
    PREFIX,
    Bucket,
    IntentEdge,
    Projection,
    Subgraph,
)
from ...concurrency.steps import Steps
from ...graph.adjacency import PairEdges, edges_of
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from . import stored
from .board import OPEN, Board, SortKey, board_of
from .listings import first_records

RECENT_SECS = 3600


@handler
def project(call: Call, request: ops.Project) -> Projection | Awaitable[Projection]:
    return run_steps(call, lambda _: _project(call.graph, board_of(call), request), Board)


@handler
def read_subgraph(call: Call, request: ops.ReadSubgraph) -> Subgraph | Awaitable[Subgraph]:
    return run_steps(call, lambda _: _subgraph(call.graph, request), Board)


def _project(graph: Graph, board: Board, request: ops.Project) -> Steps[Projection]:
    root = graph.slots[stored.id_for(stored.read_node(graph, request.root_node_id))]
    clock = request.now.timestamp() if request.now else time()
    now: list[SortKey] = []
    next: list[SortKey] = []
    later: list[SortKey] = []
    seen, pending = {root}, [root]
    while pending:
        yield
        slot = pending.pop()
        entry = board.entries.get(graph.ids[slot])
        if entry is None:
            continue
        unseen = {*graph.edges.targets[slot], *graph.edges.sources[slot]} - seen
        seen |= unseen
        pending += unseen
        if slot == root:
            now.append(entry.sort_key)
        elif entry.status in OPEN:
            is_held = board.holder_of(entry) and entry.held_until > clock
            is_task = (entry.node_type, entry.status) == ("task", "active")
            if is_held or entry.updated_at.timestamp() > clock - RECENT_SECS:
                now.append(entry.sort_key)
            elif is_task and not board.schedule.is_blocked(slot):
                next.append(entry.sort_key)
            else:
                later.append(entry.sort_key)

    def bucket(sort_keys: list[SortKey]) -> Bucket:
        ids = (key[2] for key in heapq.nsmallest(request.limit, sort_keys))
        return Bucket(len(sort_keys), first_records(graph, ids, request.limit))

    return Projection(bucket(now), bucket(next), bucket(later))


def _subgraph(graph: Graph, request: ops.ReadSubgraph) -> Steps[Subgraph]:
    root = stored.id_for(stored.read_node(graph, request.root_node_id))
    nodes = {root: stored.unopened(graph, root)}
    edges: dict[str, IntentEdge] = {}
    pending, size = deque([(root, 0)]), 0
    while pending and pending[0][1] < request.depth:
        id, depth = pending.popleft()
        for source, target, link in _links(graph, id, request.direction):
            yield
            other = target if source == id else source
            for packed in edges_of(link) if other.startswith(PREFIX) else ():
                edge = stored.edge_from(source, target, packed)
                wanted = request.edge_types is None or edge.edge_type in request.edge_types
                if not wanted or edge.edge_id in edges:
                    continue
                if size > MAX_PROJECTION_BYTES or len(nodes) + (other not in nodes) > request.limit:
                    return Subgraph([*nodes.values()], [*edges.values()], complete=False)
                if other not in nodes:
                    nodes[other] = stored.unopened(graph, other)
                    size += len(nodes[other])
                    pending.append((other, depth + 1))
                edges[edge.edge_id] = edge
                size += len(source) + len(target) + len(packed)
    return Subgraph([*nodes.values()], [*edges.values()], complete=True)


def _links(
    graph: Graph, id: str, direction: Direction
) -> Iterator[tuple[str, str, PairEdges | None]]:
    slot, edges = graph.slots[id], graph.edges
    for target in edges.targets[slot] if direction != "in" else ():
        yield id, graph.ids[target], edges.link(slot, target)
    for source in edges.sources[slot] if direction != "out" else ():
        yield graph.ids[source], id, edges.link(source, slot)
