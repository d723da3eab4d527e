"""Reads all of a graph as of one version, while others write to it.

The listings give each unchanged item exactly once, and each changed one in some state that it had.
Replaying the events that were written meanwhile then corrects those, because a change does not
depend on the value that it overwrites. Nothing is locked, and nothing is read twice.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from ...shared.contracts import graphs as ops
from ...shared.contracts.base import Request
from ...shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Purge,
    PutEdge,
    PutNode,
    PutVector,
)
from ...shared.contracts.feeds import ReadEvents
from ...shared.contracts.records import Edge, Listing, Node
from ...shared.errors import Conflict
from ...shared.limits import MAX_PAGE_ITEMS
from ...shared.vectors import unpack_vector
from ..formats.items import EdgeIdentity, identity_of
from ..net.router import Link, Router
from .off_loop import off_loop
from .streams import listing_stream

T = TypeVar("T")


@dataclass
class Contents:
    version: int = 0
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    packed_vectors: list[PutVector] = field(default_factory=list)

    def vectors(self) -> dict[str, list[float]]:
        return {put.id: unpack_vector(put.vector) for put in self.packed_vectors}


async def read_contents(
    router: Router,
    graph: str,
    *,
    with_vectors: bool,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Contents:
    link = router.link_for(graph)
    info = await link.call(ops.DescribeGraph(graph))
    if info is None:
        return Contents()
    done = 0

    async def read(request: Request[Listing[T]]) -> list[T]:
        nonlocal done
        items = []
        async for item in listing_stream(link, request):
            items.append(item)
            done += 1
            if done % MAX_PAGE_ITEMS == 0:
                on_progress(done / max(done, info.nodes + info.edges))
        return items

    contents = Contents(
        nodes=await read(ops.ListNodes(graph, limit=MAX_PAGE_ITEMS)),
        edges=await read(ops.ListEdges(graph, limit=MAX_PAGE_ITEMS)),
        packed_vectors=await read(ops.ListVectors(graph, MAX_PAGE_ITEMS)) if with_vectors else [],
    )
    contents.version = await link.call(ops.GetVersion(graph))
    if changes := await _changes(link, graph, info.version, contents.version):
        await off_loop(router, _replay, contents, changes)
    return contents


async def _changes(link: Link, graph: str, after: int, until: int) -> list[Change]:
    changes: list[Change] = []
    while after < until:
        limit = min(until - after, MAX_PAGE_ITEMS)
        events = (await link.call(ReadEvents(graph, after, limit=limit))).items
        page = [change for event in events for change in event.changes]
        has_gap = not events or events[-1].version != after + len(events)
        if has_gap or Purge in map(type, page):  # a purge erases from earlier events
            raise Conflict(
                f"graph {graph!r} changed while it was read, and its history does not say how: "
                "try again"
            )
        changes += page
        after += len(events)
    return changes


def _replay(contents: Contents, changes: Iterable[Change]) -> None:
    nodes = {node.id: node for node in contents.nodes}
    edges = {identity_of(edge): edge for edge in contents.edges}
    vectors = {put.id: put for put in contents.packed_vectors}
    # Finding a node's edges takes a pass over them all, so one pass at the end serves every drop.
    put_at: dict[EdgeIdentity, int] = {}
    cut_at: dict[str | tuple[str, str, str | None, str | None], int] = {}
    for step, change in enumerate(changes, 1):
        match change:
            case PutNode(id):
                nodes[id] = Node(id, change.properties)
            case PutEdge(source, target):
                edge = Edge(source, target, change.properties, change.key)
                edges[identity_of(edge)], put_at[identity_of(edge)] = edge, step
            case PutVector(id):
                vectors[id] = change
            case DropNode(id):
                nodes.pop(id, None)
                vectors.pop(id, None)
                cut_at[id] = step
            case DropEdge(source, target, label, key):
                cut_at[source, target, label, key] = step
            case Clear():
                nodes, edges, vectors = {}, {}, {}

    def last_cut(source: str, target: str, label: str, key: str) -> int:
        drops = [cut_at.get((source, target, a, b), 0) for a in (None, label) for b in (None, key)]
        return max(cut_at.get(source, 0), cut_at.get(target, 0), *drops)

    contents.nodes = list(nodes.values())
    contents.packed_vectors = [put for put in vectors.values() if put.vector]
    contents.edges = [edge for key, edge in edges.items() if last_cut(*key) <= put_at.get(key, 0)]
