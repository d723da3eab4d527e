"""Commands that run graph algorithms."""

from typing import Any

import click

from ...client.api.graph import Graph
from ...client.api.modes import Blocking
from ...shared.contracts import algorithms as ops
from ...shared.errors import NotFound
from .common import BlockingClient, command, require_graph
from .declared import arguments_of

compute = click.Group("compute", help="Run graph algorithms.")

_weight_option = click.option(
    "--weight",
    default="weight",
    show_default=True,
    callback=lambda context, parameter, name: name or None,
    help="The edge property that holds the weight. With '', each edge weighs 1.",
)


def _handle(client: BlockingClient, graph: str) -> Graph[Blocking]:
    require_graph(client, graph)
    return client.graph(graph)


@command(compute, "compute neighbourhood agent:coder api --hops 2")
@arguments_of(ops.GetNeighbourhood)
def neighbourhood(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the nodes near one, with their distances."""
    return _handle(client, graph).neighbourhood(**arguments)


@command(compute, "compute path agent:coder api db --weight latency")
@arguments_of(ops.GetShortestPath)
def path(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Show a shortest path."""
    if found := _handle(client, graph).shortest_path(**arguments):
        return found
    raise NotFound(f"no path leads from {arguments['source']!r} to {arguments['target']!r}")


@command(compute, "compute subgraph agent:coder api db --json")
@arguments_of(ops.GetSubgraph)
def subgraph(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Show some nodes and the edges among them."""
    return _handle(client, graph).subgraph(**arguments)


@command(compute, "compute order agent:coder")
@arguments_of(ops.SortTopologically)
def order(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Sort the nodes topologically."""
    return _handle(client, graph).topological_sort(**arguments)


@command(compute, "compute cycle agent:coder")
@arguments_of(ops.FindCycle)
def cycle(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the nodes along one cycle, if there is any."""
    return _handle(client, graph).find_cycle(**arguments) or []


@command(compute, "compute components agent:coder --strong")
@arguments_of(ops.GetConnectedComponents)
@click.option("--strong", is_flag=True, help="Follow edges only in their direction.")
def components(client: BlockingClient, graph: str, strong: bool, **arguments: Any) -> object:
    """List the connected components, one a line."""
    handle = _handle(client, graph)
    find = handle.strongly_connected_components if strong else handle.connected_components
    return find(**arguments)


@command(compute, "compute spanning-tree agent:coder --weight latency", "spanning-tree")
@arguments_of(ops.GetMinimumSpanningTree, omit=["weight"])
@_weight_option
def spanning_tree(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the edges of a minimum spanning forest."""
    edges = _handle(client, graph).minimum_spanning_tree(**arguments)
    return [dict(zip(("source", "target", "weight"), edge, strict=True)) for edge in edges]


@command(compute, "compute communities agent:coder --resolution 2")
@arguments_of(ops.GetCommunities, omit=["weight"])
@_weight_option
def communities(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List densely linked groups, one a line."""
    return _handle(client, graph).communities(**arguments)


@command(compute, "compute colouring agent:coder")
@arguments_of(ops.GetColouring)
def colouring(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Number the nodes so that neighbours differ."""
    return _handle(client, graph).colouring(**arguments)


@command(compute, "compute matches agent:coder global:pattern")
@arguments_of(ops.MatchSubgraph, omit=["nodes", "edges"])
@click.argument("pattern")
def matches(client: BlockingClient, graph: str, pattern: str, **arguments: Any) -> object:
    """List each occurrence of the graph PATTERN."""
    wanted = _handle(client, pattern)
    nodes = {node.id: node.properties for node in wanted.iter_nodes()}
    edges = [(edge.source, edge.target, edge.properties) for edge in wanted.iter_edges()]
    return _handle(client, graph).subgraph_matches(nodes, edges, **arguments)


@command(compute, "compute degree agent:coder --top 10")
@arguments_of(ops.GetDegreeCentrality, positional=["id"])
def degree(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Score one node, or all, by degree centrality."""
    return _handle(client, graph).degree_centrality(**arguments)


@command(compute, "compute betweenness agent:coder --top 10 --sample 100")
@arguments_of(ops.GetBetweennessCentrality)
def betweenness(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Score the nodes by the shortest paths through them."""
    return _handle(client, graph).betweenness_centrality(**arguments)


@command(compute, "compute pagerank agent:coder --top 10 --seed api")
@arguments_of(ops.GetPageRank, omit=["seeds", "weight"])
@click.option("--seed", "seeds", metavar="ID", multiple=True, help="Restart only at these nodes.")
@_weight_option
def pagerank(
    client: BlockingClient, graph: str, seeds: tuple[str, ...], **arguments: Any
) -> object:
    """Score the nodes by PageRank."""
    return _handle(client, graph).pagerank(seeds=seeds or None, **arguments)
