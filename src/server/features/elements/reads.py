"""Operations that read nodes and edges."""

from collections.abc import Iterator
from itertools import islice

from ....shared.contracts import graphs as ops
from ....shared.contracts.events import PutVector
from ....shared.contracts.records import Edge, GraphInfo, Listing, Node
from ....shared.errors import NotFound
from ....shared.properties import Properties, unopened
from ...graph.adjacency import PairEdges, edges_of, select_edges
from ...graph.listing import page_of_edges, page_of_nodes, page_of_vectors
from ...graph.model import Graph
from ...graph.payloads import edge_type
from ...runtime.call import Call, handler


@handler
def get_node(call: Call, request: ops.GetNode) -> Properties | None:
    packed = call.loaded.graph.get(request.id)
    return None if packed is None else unopened(packed)


@handler
def read_node(call: Call, request: ops.ReadNode) -> Node | None:
    graph = call.graph
    slot = graph.slots.get(request.id)
    if slot is None:
        return None
    return Node(request.id, unopened(graph.packed[slot]), graph.versions[slot])


@handler
def has_node(call: Call, request: ops.HasNode) -> bool:
    return request.id in call.graph.slots


@handler
def count_nodes(call: Call, request: ops.CountNodes) -> int:
    return len(call.graph.slots)


@handler
def list_nodes(call: Call, request: ops.ListNodes) -> Listing[Node]:
    graph, slots = call.graph, None
    if request.part_of is not None:
        slots = sorted(map(graph.slots.__getitem__, graph.parts.of(request.part_of)))
    return page_of_nodes(graph, request.where, request.limit, request.cursor, slots)


@handler
def list_vectors(call: Call, request: ops.ListVectors) -> Listing[PutVector]:
    return page_of_vectors(call.graph, request.limit, request.cursor)


@handler
def list_neighbours(call: Call, request: ops.ListNeighbours) -> list[str]:
    graph = call.graph
    slots = neighbours(graph, graph.slot_of(request.id), request.direction, request.type)
    return list(map(graph.ids.__getitem__, slots))


@handler
def count_degree(call: Call, request: ops.CountDegree) -> int:
    graph, direction = call.graph, request.direction
    slot, edges = graph.slot_of(request.id), graph.edges
    if edges.has_parallels:
        return sum(len(edges_of(link)) for _, link in _links_at(graph, slot, direction))
    outgoing = 0 if direction == "in" else len(edges.targets[slot])
    return outgoing + (0 if direction == "out" else len(edges.sources[slot]))


@handler
def get_edges(call: Call, request: ops.GetEdges) -> list[Properties]:
    edges = select_edges(call.graph.link(request.source, request.target), request.type, request.key)
    return [unopened(packed) for _, _, packed in islice(edges, request.limit)]


@handler
def count_edges(call: Call, request: ops.CountEdges) -> int:
    return call.graph.edges.count


@handler
def list_edges(call: Call, request: ops.ListEdges) -> Listing[Edge]:
    return page_of_edges(
        call.graph, request.source, request.target, request.where, request.limit, request.cursor
    )


@handler
def get_version(call: Call, request: ops.GetVersion) -> int:
    return call.graph.version


@handler
def describe_graph(call: Call, request: ops.DescribeGraph) -> GraphInfo | None:
    graph = call.graph
    if not graph.exists:
        return None
    return GraphInfo(request.graph, graph.version, len(graph.slots), graph.edges.count, graph.time)


def only_edge(
    graph: Graph, source: str, target: str, type: str | None, key: str | None
) -> tuple[str, str, bytes]:
    """One edge's type, key and properties. Of several of a type, it is the one with no key."""
    if type is not None and key is None and graph.edge(source, target, type):
        key = ""
    edges = list(islice(select_edges(graph.link(source, target), type, key), 2))
    if not edges:
        raise NotFound(f"edge {source!r} -> {target!r} not found: add it first")
    if len(edges) > 1:
        raise ops.several_edges(source, target, type)
    return edges[0]


def neighbours(graph: Graph, slot: int, direction: ops.Direction, type: str | None) -> list[int]:
    """Each once, those that `slot` points at first."""
    if type is not None:
        found = [
            other
            for other, link in _links_at(graph, slot, direction)
            if type in map(edge_type, edges_of(link))
        ]
    else:
        found = [] if direction == "in" else [*graph.edges.targets[slot]]
        found += () if direction == "out" else graph.edges.sources[slot]
    return list(dict.fromkeys(found)) if direction == "both" else found


def _links_at(
    graph: Graph, slot: int, direction: ops.Direction
) -> Iterator[tuple[int, PairEdges | None]]:
    edges = graph.edges
    if direction != "in":
        yield from zip(edges.targets[slot], edges.links_from(slot), strict=True)
    if direction != "out":
        yield from ((source, edges.link(source, slot)) for source in edges.sources[slot])
