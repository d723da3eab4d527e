"""Commands for nodes and edges."""

import shlex
import sys
from itertools import islice

import click

from ...shared.contracts import graphs as ops
from ...shared.errors import NotFound
from ...shared.properties import Properties
from .common import BlockingClient, command, graph_argument, properties_argument, require_graph
from .declared import operation_command

nodes = click.Group("nodes", help="Read and write nodes.")
edges = click.Group("edges", help="Read and write edges.")

_id_argument = click.argument("id")
_limit_option = click.option(
    "--limit", type=click.IntRange(0, sys.maxsize), help="The most to list. By default, all."
)

operation_command(
    nodes, ops.AddNode, "nodes add agent:coder api type=Service port:=8443", project_default=True
)
operation_command(
    nodes, ops.UpdateNode, "nodes update agent:coder api port:=9443", project_default=True
)
operation_command(nodes, ops.RemoveNode, "nodes remove agent:coder api", project_default=True)
operation_command(nodes, ops.ListNeighbours, "nodes neighbours agent:coder api --direction out")
operation_command(
    edges, ops.AddEdge, "edges add agent:coder api db type=depends_on", project_default=True
)
operation_command(
    edges, ops.UpdateEdge, "edges update agent:coder api db weight:=2", project_default=True
)
operation_command(edges, ops.RemoveEdge, "edges remove agent:coder api db", project_default=True)


@command(nodes, "nodes get agent:coder api", "get", project_default=True)
@graph_argument
@_id_argument
def get_node(client: BlockingClient, graph: str, id: str) -> object:
    """Show a node."""
    if node := client.graph(graph).read_node(id):
        return node
    require_graph(client, graph)
    raise NotFound(f"node {id!r} not found: see `epigraph nodes list {shlex.quote(graph)}`")


@command(nodes, "nodes list agent:coder type=Service", "list", project_default=True)
@graph_argument
@properties_argument
@_limit_option
def list_nodes(
    client: BlockingClient, graph: str, properties: Properties, limit: int | None
) -> object:
    """List the nodes that have the given properties, or pass a filter: 'n:={"$gt": 10}'"""
    require_graph(client, graph)
    return list(islice(client.graph(graph).iter_nodes(where=properties), limit))


@command(nodes, "nodes parts agent:coder api", project_default=True)
@graph_argument
@_id_argument
def parts(client: BlockingClient, graph: str, id: str) -> object:
    """List the nodes that are part of one."""
    require_graph(client, graph)
    return client.graph(graph).parts(id)


@command(edges, "edges list agent:coder --source api", "list", project_default=True)
@graph_argument
@properties_argument
@click.option("--source", help="Only edges from this node.")
@click.option("--target", help="Only edges to this node.")
@_limit_option
def list_edges(
    client: BlockingClient,
    graph: str,
    properties: Properties,
    limit: int | None,
    **ends: str | None,
) -> object:
    """List the edges that have the given ends and properties."""
    require_graph(client, graph)
    return list(islice(client.graph(graph).iter_edges(where=properties, **ends), limit))
