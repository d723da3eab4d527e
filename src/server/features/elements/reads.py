"""Operations that read nodes and edges."""

from collections.abc import Awaitable
from functools import partial
from itertools import islice

from ....shared.contracts import graphs as ops
from ....shared.contracts.events import PutVector
from ....shared.contracts.records import Edge, GraphInfo, Listing, Node
from ....shared.errors import NotFound
from ....shared.filters import exact_values
from ....shared.properties import Properties, check, unopened
from ...concurrency.steps import Steps, pause, take_turn
from ...graph.adjacency import select_edges
from ...graph.listing import page_of_edges, page_of_nodes, page_of_vectors
from ...graph.model import Graph
from ...graph.neighbours import degrees, neighbours, type_set
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps


@handler
def get_node(call: Call, request: ops.GetNode) -> Properties | None:
    packed = call.loaded.graph.get(request.id)
    return None if packed is None else unopened(packed)


@handler
def read_node(call: Call, request: ops.ReadNode) -> Node | None:
    return _node(call.graph, request.id)


@handler
def read_nodes(call: Call, request: ops.ReadNodes) -> list[Node | None]:
    graph, page = call.graph, Page[Node | None]()
    for id in request.ids:
        if page.is_full:
            break
        page.add(_node(graph, id), len(graph.get(id) or b""))
    return page.items


def _node(graph: Graph, id: str) -> Node | None:
    slot = graph.slots.get(id)
    return None if slot is None else Node(id, unopened(graph.packed[slot]), graph.versions[slot])


@handler
def has_node(call: Call, request: ops.HasNode) -> bool:
    return request.id in call.graph.slots


@handler
def count_nodes(call: Call, request: ops.CountNodes) -> int:
    return len(call.graph.slots)


@handler
def list_nodes(call: Call, request: ops.ListNodes) -> Listing[Node] | Awaitable[Listing[Node]]:
    page = partial(page_of_nodes, where=request.where, limit=request.limit, cursor=request.cursor)
    graph = call.graph
    if request.part_of is not None:
        return page(
            graph, slots=sorted(map(graph.slots.__getitem__, graph.parts.of(request.part_of)))
        )

    if not (exact := exact_values(check(request.where))):
        return page(graph)

    def attempt(graph: Graph) -> Listing[Node] | None:
        """Try to fill the page in one turn. The index keeps its progress, so no lock is needed."""
        ended = take_turn(graph.indexes.narrow(graph, exact))
        if call.core.graphs.peek(request.graph) is call.loaded:  # unlike a graph of the past
            call.core.graphs.recount(call.loaded)
        return ended and page(graph, slots=ended[0])

    async def once_indexed() -> Listing[Node]:
        while not (listing := attempt(await call.ready())):
            await pause()
        return listing

    return attempt(graph) or once_indexed()


@handler
def list_vectors(call: Call, request: ops.ListVectors) -> Listing[PutVector]:
    return page_of_vectors(call.graph, request.limit, request.cursor)


@handler
def list_neighbours(call: Call, request: ops.ListNeighbours) -> list[str] | Awaitable[list[str]]:
    def gather(graph: Graph) -> Steps[list[str]]:
        slot, direction = graph.slot_of(request.id), request.direction
        ids: list[str] = []
        seen: set[int] = set()
        for run in neighbours(graph.edges, slot, direction, type_set(request.type)):
            if direction == "both":
                run = [other for other in dict.fromkeys(run) if other not in seen]
                seen.update(run)
            ids += map(graph.ids.__getitem__, run)
            yield
        return ids

    return run_steps(call, gather)


@handler
def count_degree(call: Call, request: ops.CountDegree) -> int | Awaitable[int]:
    return run_steps(call, lambda graph: degree_of(graph, request))


def degree_of(graph: Graph, request: ops.CountDegree) -> Steps[int]:
    total, slot = 0, graph.slot_of(request.id)
    for part in degrees(graph.edges, slot, request.direction, type_set(request.type)):
        total += part
        yield
    return total


@handler
def get_edges(call: Call, request: ops.GetEdges) -> list[Properties]:
    edges = select_edges(call.graph.link(request.source, request.target), request.type, request.key)
    return [unopened(packed) for _, _, packed in islice(edges, request.limit)]


@handler
def count_edges(call: Call, request: ops.CountEdges) -> int:
    return call.graph.edges.count


@handler
def list_edges(call: Call, request: ops.ListEdges) -> Listing[Edge] | Awaitable[Listing[Edge]]:
    wanted = request.source, request.target, request.where, request.limit, request.cursor
    return run_steps(call, lambda graph: page_of_edges(graph, *wanted))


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
    """Return one edge's type, key and properties. Among parallel edges, that with no key wins."""
    if type is not None and key is None and graph.edge(source, target, type):
        key = ""
    edges = list(islice(select_edges(graph.link(source, target), type, key), 2))
    if not edges:
        raise NotFound(f"edge {source!r} -> {target!r} not found: add it first")
    if len(edges) > 1:
        raise ops.several_edges(source, target, type)
    return edges[0]
