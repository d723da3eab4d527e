"""Commands for nodes and edges."""

import shlex
import sys
from itertools import islice
from typing import Any

import click

from ...shared.contracts.graphs import Direction
from ...shared.errors import NotFound
from ...shared.properties import Properties
from .common import BlockingClient, cause_option, command, properties_argument
from .graphs import graph_argument, require_graph

nodes = click.Group("nodes", help="Read and write nodes.")
edges = click.Group("edges", help="Read and write edges.")

_id_argument = click.argument("id")
_source_argument = click.argument("source")
_target_argument = click.argument("target")
_type_option = click.option("--type", help="Only edges of this type.")
_key_option = click.option("--key", help="Only edges with this key.")
_unset_option = click.option("--unset", metavar="KEY", multiple=True, help="Remove a property.")
_limit_option = click.option(
    "--limit", type=click.IntRange(0, sys.maxsize), help="By default, all."
)
_version_option = click.option("--if-version", type=int, help="Fail if the node has changed since.")


@command(nodes, "nodes add agent:coder api type=Service port:=8443", "add")
@graph_argument
@_id_argument
@properties_argument
@_version_option
@cause_option
def add_node(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Add a node, or replace its properties."""
    return client.graph(graph).add_node(**arguments)


@command(nodes, "nodes update agent:coder api port:=9443", "update")
@graph_argument
@_id_argument
@properties_argument
@_unset_option
@_version_option
@cause_option
def update_node(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Merge properties into a node."""
    return client.graph(graph).update_node(**arguments)


@command(nodes, "nodes get agent:coder api", "get")
@graph_argument
@_id_argument
def get_node(client: BlockingClient, graph: str, id: str) -> object:
    """Show a node."""
    if node := client.graph(graph).read_node(id):
        return node
    require_graph(client, graph)
    raise NotFound(f"node {id!r} not found: see `epigraph nodes list {shlex.quote(graph)}`")


@command(nodes, "nodes list agent:coder type=Service", "list")
@graph_argument
@properties_argument
@_limit_option
def list_nodes(
    client: BlockingClient, graph: str, properties: Properties, limit: int | None
) -> object:
    """List the nodes that have the given properties, or pass a filter: 'n:={"$gt": 10}'"""
    require_graph(client, graph)
    return list(islice(client.graph(graph).iter_nodes(where=properties), limit))


@command(nodes, "nodes parts agent:coder api")
@graph_argument
@_id_argument
def parts(client: BlockingClient, graph: str, id: str) -> object:
    """List the nodes that are part of one."""
    require_graph(client, graph)
    return client.graph(graph).parts(id)


@command(nodes, "nodes neighbours agent:coder api --direction out")
@graph_argument
@_id_argument
@click.option("--direction", type=click.Choice(["out", "in", "both"]), default="both")
@_type_option
def neighbours(
    client: BlockingClient, graph: str, id: str, direction: Direction, type: str | None
) -> object:
    """List the nodes one edge away."""
    handle = client.graph(graph)
    return {"out": handle.successors, "in": handle.predecessors, "both": handle.neighbours}[
        direction
    ](id, type)


@command(nodes, "nodes remove agent:coder api", "remove")
@graph_argument
@_id_argument
@_version_option
@cause_option
def remove_node(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Remove a node, with its edges and its parts."""
    return client.graph(graph).remove_node(**arguments)


@command(edges, "edges add agent:coder api db type=depends_on", "add")
@graph_argument
@_source_argument
@_target_argument
@properties_argument
@click.option("--key", default="", help="Tells it from others with the same ends and type.")
@cause_option
def add_edge(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Add an edge, or replace the one with the same type and key."""
    return client.graph(graph).add_edge(**arguments)


@command(edges, "edges update agent:coder api db weight:=2", "update")
@graph_argument
@_source_argument
@_target_argument
@properties_argument
@_type_option
@_key_option
@_unset_option
@cause_option
def update_edge(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Merge properties into an edge."""
    return client.graph(graph).update_edge(**arguments)


@command(edges, "edges list agent:coder --source api", "list")
@graph_argument
@properties_argument
@click.option("--source")
@click.option("--target")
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


@command(edges, "edges remove agent:coder api db", "remove")
@graph_argument
@_source_argument
@_target_argument
@_type_option
@_key_option
@cause_option
def remove_edge(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Remove the edges from one node to another."""
    return client.graph(graph).remove_edge(**arguments)
