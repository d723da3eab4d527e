"""Commands that run graph algorithms."""

from typing import Any

import click

from ...client.api.graph import Graph
from ...client.api.modes import Blocking
from ...shared.contracts.algorithms import DEFAULT_DEADLINE_SECS
from ...shared.errors import NotFound
from ...shared.limits import DEFAULT_PAGE_ITEMS
from .common import BlockingClient, command
from .graphs import graph_argument, require_graph

compute = click.Group("compute", help="Run graph algorithms.")

_deadline_option = click.option(
    "--deadline", type=float, default=DEFAULT_DEADLINE_SECS, show_default=True, help="In seconds."
)
_top_option = click.option("--top", type=int, help="Only so many, best first.")
_direction_option = click.option(
    "--direction", type=click.Choice(["out", "in", "both"]), default="out", show_default=True
)
_type_option = click.option(
    "--type",
    multiple=True,
    callback=lambda context, parameter, types: types or None,
    help="Follow only edges of this type. Repeat it for several.",
)
_weight_option = click.option(
    "--weight",
    default="weight",
    show_default=True,
    callback=lambda context, parameter, name: name or None,
    help="The property that edges weigh. With '', each weighs 1.",
)


def _handle(client: BlockingClient, graph: str) -> Graph[Blocking]:
    require_graph(client, graph)
    return client.graph(graph)


@command(compute, "compute neighbourhood agent:coder api --hops 2")
@graph_argument
@click.argument("id")
@click.option("--hops", default=1, show_default=True)
@_direction_option
@_type_option
def neighbourhood(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the nodes near one, with their distances."""
    return _handle(client, graph).neighbourhood(**arguments)


@command(compute, "compute path agent:coder api db --weight latency")
@graph_argument
@click.argument("source")
@click.argument("target")
@_direction_option
@_type_option
@click.option("--weight", help="The property to add up. By default, edges are counted.")
def path(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Show a shortest path."""
    if found := _handle(client, graph).shortest_path(**arguments):
        return found
    raise NotFound(f"no path leads from {arguments['source']!r} to {arguments['target']!r}")


@command(compute, "compute subgraph agent:coder api db --json")
@graph_argument
@click.argument("ids", nargs=-1, required=True)
@_type_option
def subgraph(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Show some nodes and the edges among them."""
    return _handle(client, graph).subgraph(**arguments)


@command(compute, "compute order agent:coder")
@graph_argument
@_type_option
@_deadline_option
def order(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Sort the nodes topologically."""
    return _handle(client, graph).topological_sort(**arguments)


@command(compute, "compute cycle agent:coder")
@graph_argument
@_type_option
@_deadline_option
def cycle(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the nodes along one cycle, if there is any."""
    return _handle(client, graph).find_cycle(**arguments) or []


@command(compute, "compute components agent:coder --strong")
@graph_argument
@click.option("--strong", is_flag=True, help="Follow edges only in their direction.")
@_type_option
@_deadline_option
def components(client: BlockingClient, graph: str, strong: bool, **arguments: Any) -> object:
    """List the connected components, one a line."""
    handle = _handle(client, graph)
    find = handle.strongly_connected_components if strong else handle.connected_components
    return find(**arguments)


@command(compute, "compute spanning-tree agent:coder --weight latency", "spanning-tree")
@graph_argument
@_weight_option
@_type_option
@_deadline_option
def spanning_tree(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List the edges of a minimum spanning forest."""
    edges = _handle(client, graph).minimum_spanning_tree(**arguments)
    return [dict(zip(("source", "target", "weight"), edge, strict=True)) for edge in edges]


@command(compute, "compute communities agent:coder --resolution 2")
@graph_argument
@click.option("--resolution", default=1.0, show_default=True, help="Higher gives smaller ones.")
@_weight_option
@_type_option
@_deadline_option
def communities(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """List densely linked groups, one a line."""
    return _handle(client, graph).communities(**arguments)


@command(compute, "compute colouring agent:coder")
@graph_argument
@_type_option
@_deadline_option
def colouring(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Number the nodes so that neighbours differ."""
    return _handle(client, graph).colouring(**arguments)


@command(compute, "compute matches agent:coder global:pattern")
@graph_argument
@click.argument("pattern")
@click.option("--limit", default=DEFAULT_PAGE_ITEMS, show_default=True)
@_type_option
@_deadline_option
def matches(client: BlockingClient, graph: str, pattern: str, **arguments: Any) -> object:
    """List the places where the graph PATTERN occurs."""
    wanted = _handle(client, pattern)
    nodes = {node.id: node.properties for node in wanted.iter_nodes()}
    edges = [(edge.source, edge.target, edge.properties) for edge in wanted.iter_edges()]
    return _handle(client, graph).subgraph_matches(nodes, edges, **arguments)


@command(compute, "compute degree agent:coder --top 10")
@graph_argument
@click.argument("id", required=False)
@_top_option
@_type_option
@_deadline_option
def degree(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Score one node, or all, by degree centrality."""
    return _handle(client, graph).degree_centrality(**arguments)


@command(compute, "compute betweenness agent:coder --top 10 --sample 100")
@graph_argument
@_top_option
@click.option("--sample", type=int, help="Estimate from the paths of so many nodes.")
@_type_option
@_deadline_option
def betweenness(client: BlockingClient, graph: str, **arguments: Any) -> object:
    """Score the nodes by the shortest paths through them."""
    return _handle(client, graph).betweenness_centrality(**arguments)


@command(compute, "compute pagerank agent:coder --top 10 --seed api")
@graph_argument
@_top_option
@click.option("--damping", default=0.85, show_default=True)
@click.option("--iterations", type=int, help="By default, until the scores settle.")
@click.option("--seed", "seeds", metavar="ID", multiple=True, help="Restart only at these nodes.")
@_weight_option
@_type_option
@_deadline_option
def pagerank(
    client: BlockingClient, graph: str, seeds: tuple[str, ...], **arguments: Any
) -> object:
    """Score the nodes by PageRank."""
    return _handle(client, graph).pagerank(seeds=seeds or None, **arguments)
