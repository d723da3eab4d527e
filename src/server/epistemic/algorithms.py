"""epistemic-graph's methods for graph algorithms. Scores are sent as lists of pairs."""

from itertools import chain
from typing import Annotated

from msgspec import Meta

from ...shared.contracts import algorithms as ops
from ...shared.contracts.algorithms import MAX_DEADLINE_SECS, MAX_MATCHES, MAX_SEEDS
from ...shared.contracts.graphs import HasNode, ListEdges, ListNodes
from ...shared.errors import Conflict, LimitExceeded
from ...shared.properties import pack
from ..concurrency.steps import pause
from .client import LocalClient
from .shapes import pairs_of
from .table import composite, direct


@direct(
    "GetShortestPath", lambda path: path if path and len(path) > 1 else None, none_if_missing=True
)
def shortest_path(graph: str, source_id: str, target_id: str) -> ops.GetShortestPath:
    return ops.GetShortestPath(graph, source_id, target_id)


@direct("GetBlastRadius", lambda rings: list(chain(*rings or ())), none_if_missing=True)
def blast_radius(graph: str, node_id: str, max_depth: int) -> ops.GetNeighbourhood:
    return ops.GetNeighbourhood(graph, node_id, max_depth)


@direct("ConnectedComponents")
def components(graph: str) -> ops.GetConnectedComponents:
    return ops.GetConnectedComponents(graph)


@direct("StronglyConnectedComponents")
def strong_components(graph: str) -> ops.GetStronglyConnectedComponents:
    return ops.GetStronglyConnectedComponents(graph)


@direct("MinimumSpanningTree")
def spanning_tree(graph: str) -> ops.GetMinimumSpanningTree:
    return ops.GetMinimumSpanningTree(graph)


@direct("CommunityDetection")
def communities(graph: str, resolution: ops.Amount = 1.0) -> ops.GetCommunities:
    return ops.GetCommunities(graph, resolution)


@composite("TopologicalSort")
async def topological_sort(client: LocalClient) -> object:
    try:
        return await client.call(ops.SortTopologically(client.graph))
    except Conflict as error:
        raise Conflict(f"Graph contains cycles: {error}") from None


@composite("FindCycle")
async def find_cycle(client: LocalClient) -> object:
    cycle = await client.call(ops.FindCycle(client.graph))
    return cycle and cycle + cycle[:1]


@composite("GraphColoring")
async def colouring(client: LocalClient) -> object:
    return await pairs_of(await client.call_packed(ops.GetColouring(client.graph)))


@composite("Vf2SubgraphMatch")
async def match(client: LocalClient, pattern_graph_name: str) -> object:
    async with client.frozen(pattern_graph_name):
        nodes, edges = {}, []
        async for node in client.items(ListNodes(pattern_graph_name)):
            nodes[node.id] = pack(node.properties)
        async for edge in client.items(ListEdges(pattern_graph_name)):
            edges.append((edge.source, edge.target, pack(edge.properties)))
    if not nodes:
        return []
    matches = await client.call(ops.MatchSubgraph(client.graph, nodes, edges, MAX_MATCHES))
    if len(matches) == MAX_MATCHES:  # the reply has no way to say that it is cut short
        raise LimitExceeded(f"the pattern reaches the limit of {MAX_MATCHES} matches")
    return matches


@composite("DegreeCentrality")
async def degree_centrality(client: LocalClient, node_id: str) -> object:
    return (await client.call(ops.GetDegreeCentrality(client.graph, node_id)))[node_id]


@composite("DegreeCentralityAll")
async def degree_centralities(client: LocalClient) -> object:
    return await pairs_of(await client.call_packed(ops.GetDegreeCentrality(client.graph)))


@composite("BetweennessCentrality")
async def betweenness(client: LocalClient) -> object:
    request = ops.GetBetweennessCentrality(client.graph, deadline=MAX_DEADLINE_SECS)
    return await pairs_of(await client.call_packed(request))


@composite("PageRank")
async def pagerank(client: LocalClient, damping: float = 0.85, iterations: int = 100) -> object:
    return await personalised_pagerank(client, [], damping, iterations)


@composite("PersonalizedPageRank")
async def personalised_pagerank(
    client: LocalClient,
    seed_nodes: Annotated[list[tuple[str, float]], Meta(max_length=MAX_SEEDS)],
    damping: float = 0.85,
    iterations: int = 100,
) -> object:
    """Run PageRank from seeds. Unknown seeds are ignored, but it is an error if all are unknown."""
    seeds = {}
    for id, weight in seed_nodes:
        if await client.call(HasNode(client.graph, id)):
            seeds[id] = weight
        await pause()
    request = ops.GetPageRank(client.graph, damping, iterations, seeds or dict(seed_nodes) or None)
    return await pairs_of(await client.call_packed(request))
