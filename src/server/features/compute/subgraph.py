"""Returns some nodes of a graph with the edges among them."""

from collections.abc import Awaitable, Iterator

from ....shared.contracts import algorithms as ops
from ....shared.contracts.algorithms import MAX_SUBGRAPH_BYTES, MAX_SUBGRAPH_ITEMS
from ....shared.contracts.records import Edge, Node
from ....shared.errors import LimitExceeded
from ....shared.properties import unopened
from ...concurrency.steps import Steps
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph
from ...graph.neighbours import Types, type_set
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps


@handler
def get_subgraph(call: Call, request: ops.GetSubgraph) -> ops.Subgraph | Awaitable[ops.Subgraph]:
    return run_steps(call, lambda graph: _subgraph(graph, request.ids, type_set(request.type)))


def _subgraph(graph: Graph, ids: list[str], types: Types) -> Steps[ops.Subgraph]:
    nodes: dict[int, Node] = {}
    edges: list[Edge] = []
    size = 0
    for id in ids:
        slot = graph.slots.get(id)
        if slot is not None and slot not in nodes:
            nodes[slot] = Node(id, unopened(graph.packed[slot]), graph.versions[slot])
            size += len(id) + len(graph.packed[slot])
            _check_size(len(nodes), size)
        yield
    for source, target in _pairs(graph, nodes):
        if target in nodes:
            ends = nodes[source].id, nodes[target].id
            for type, key, packed in keyed_edges(graph.edges.link(source, target)):
                if types is not None and type not in types:
                    continue
                edges.append(Edge(*ends, unopened(packed), key))
                size += sum(map(len, ends)) + len(key) + len(packed)
            _check_size(len(nodes) + len(edges), size)
        yield
    return ops.Subgraph(list(nodes.values()), edges)


def _pairs(graph: Graph, nodes: dict[int, Node]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of slots that may be linked. For a hub, it tries only the wanted nodes."""
    for source in nodes:
        targets = graph.edges.targets[source]
        for target in targets if len(targets) <= len(nodes) else nodes:
            yield source, target


def _check_size(items: int, size: int) -> None:
    if items > MAX_SUBGRAPH_ITEMS or size > MAX_SUBGRAPH_BYTES:
        raise LimitExceeded(
            f"the subgraph is past the limit of {MAX_SUBGRAPH_ITEMS} nodes and edges"
            f" or {MAX_SUBGRAPH_BYTES} bytes: ask for fewer nodes, or list them page by page"
        )
