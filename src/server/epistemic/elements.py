"""epistemic-graph's methods on nodes and edges."""

from ...shared.contracts import graphs as ops
from ...shared.contracts.algorithms import GetSubgraph
from ...shared.contracts.base import NodeId
from ...shared.epistemic.snapshot import Blob
from ...shared.properties import pack
from .client import LocalClient
from .shapes import long_array, properties_of
from .table import composite, direct, ok


@direct("AddNode", ok)
def add_node(graph: str, node_id: NodeId, properties_msgpack: Blob = b"") -> ops.AddNode:
    return ops.AddNode(graph, node_id, properties_of(properties_msgpack))


@direct("RemoveNode", ok)
def remove_node(graph: str, node_id: NodeId) -> ops.RemoveNode:
    return ops.RemoveNode(graph, node_id)


@direct("HasNode")
def has_node(graph: str, node_id: str) -> ops.HasNode:
    return ops.HasNode(graph, node_id)


@direct("GetNodeProperties", lambda found: None if found is None else pack(found))
def get_node(graph: str, node_id: str) -> ops.GetNode:
    return ops.GetNode(graph, node_id)


@direct("NodeCount")
def count_nodes(graph: str) -> ops.CountNodes:
    return ops.CountNodes(graph)


@direct("InDegree")
def in_degree(graph: str, node_id: str) -> ops.CountDegree:
    return ops.CountDegree(graph, node_id, "in")


@direct("OutDegree")
def out_degree(graph: str, node_id: str) -> ops.CountDegree:
    return ops.CountDegree(graph, node_id, "out")


@direct("GetPredecessors")
def predecessors(graph: str, node_id: str) -> ops.ListNeighbours:
    return ops.ListNeighbours(graph, node_id, "in")


@direct("GetSuccessors")
def successors(graph: str, node_id: str) -> ops.ListNeighbours:
    return ops.ListNeighbours(graph, node_id, "out")


@direct("GetNeighbors")
def neighbours(graph: str, node_id: str) -> ops.ListNeighbours:
    return ops.ListNeighbours(graph, node_id, "both")


@direct("AddEdge", ok)
def add_edge(
    graph: str, source_id: NodeId, target_id: NodeId, properties_msgpack: Blob = b""
) -> ops.AddEdge:
    return ops.AddEdge(graph, source_id, target_id, properties_of(properties_msgpack))


@direct("RemoveEdge", ok)
def remove_edge(graph: str, source_id: NodeId, target_id: NodeId) -> ops.RemoveEdge:
    return ops.RemoveEdge(graph, source_id, target_id)


@direct("HasEdge", bool)
@direct("GetEdgeProperties")
def get_edges(graph: str, source_id: str, target_id: str) -> ops.GetEdges:
    return ops.GetEdges(graph, source_id, target_id)


@direct("EdgeCount")
def count_edges(graph: str) -> ops.CountEdges:
    return ops.CountEdges(graph)


@direct("ClearGraph", ok)
def clear(graph: str) -> ops.ClearGraph:
    return ops.ClearGraph(graph)


@composite("NodeIds")
async def list_ids(client: LocalClient) -> object:
    return await long_array(node.id async for node in client.items(ops.ListNodes(client.graph)))


@composite("GetNodes")
async def list_nodes(client: LocalClient) -> object:
    nodes = client.items(ops.ListNodes(client.graph))
    return await long_array((node.id, node.properties) async for node in nodes)


@composite("GetEdges")
async def list_edges(client: LocalClient) -> object:
    edges = client.items(ops.ListEdges(client.graph))
    return await long_array((e.source, e.target, list(pack(e.properties))) async for e in edges)


@composite("GetSubgraph")
async def subgraph(client: LocalClient, node_ids: list[str]) -> object:
    found = await client.call(GetSubgraph(client.graph, node_ids))
    nodes = [{"id": node.id, "properties": node.properties} for node in found.nodes]
    return {"nodes": nodes, "edges": found.edges}
