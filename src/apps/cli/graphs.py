"""Commands for whole graphs."""

from datetime import UTC, datetime

import click

from ...shared.contracts.graphs import Level
from ...shared.contracts.records import GraphInfo
from ...shared.errors import NotFound
from ...shared.names import BUS
from .common import BlockingClient, cause_option, command

graphs = click.Group("graphs", help="Create, list, share and follow graphs.")

graph_argument = click.argument("graph")


def require_graph(client: BlockingClient, graph: str) -> GraphInfo:
    """At a prompt, a graph that does not exist is more likely a slip than an empty one."""
    if info := client.graph(graph).info():
        return info
    if graph == BUS:  # every daemon lists it, even before its first write
        return GraphInfo(graph, 0, 0, 0, datetime.fromtimestamp(0, UTC))
    raise NotFound(f"graph {graph!r} not found: see `epigraph graphs list`")


@command(graphs, "graphs list team:", "list")
@click.argument("prefix", default="")
def list_graphs(client: BlockingClient, prefix: str) -> object:
    """List the graphs that you may read."""
    return client.graphs(prefix)


@command(graphs, "graphs info agent:coder")
@graph_argument
def info(client: BlockingClient, graph: str) -> object:
    """Show a graph's version and size."""
    return require_graph(client, graph)


@command(graphs, "graphs create global:tools")
@graph_argument
@cause_option
def create(client: BlockingClient, graph: str, cause: str | None) -> object:
    """Create an empty graph."""
    return client.graph(graph).create(cause=cause)


@command(graphs, "graphs clear global:tools")
@graph_argument
@cause_option
def clear(client: BlockingClient, graph: str, cause: str | None) -> object:
    """Remove every node and edge."""
    return client.graph(graph).clear(cause=cause)


@command(graphs, "graphs delete global:tools")
@graph_argument
@cause_option
def delete(client: BlockingClient, graph: str, cause: str | None) -> object:
    """Remove a graph and its grants."""
    return client.graph(graph).delete(cause=cause)


@command(graphs, "graphs grant agent:coder read --team core")
@graph_argument
@click.argument("level", type=click.Choice(["read", "write"], case_sensitive=False))
@click.option("--agent", "grantee")
@click.option("--team")
def grant(
    client: BlockingClient, graph: str, level: Level, grantee: str | None, team: str | None
) -> object:
    """Let an agent or a team read or write a graph."""
    return client.graph(graph).grant(level, agent=grantee, team=team)


@command(graphs, "graphs revoke agent:coder --team core")
@graph_argument
@click.option("--agent", "grantee")
@click.option("--team")
def revoke(client: BlockingClient, graph: str, grantee: str | None, team: str | None) -> object:
    """Take a grant back."""
    return client.graph(graph).revoke(agent=grantee, team=team)


@command(graphs, "graphs grants agent:coder")
@graph_argument
def grants(client: BlockingClient, graph: str) -> object:
    """List a graph's grants."""
    return client.graph(graph).grants()


@command(graphs, "graphs rights agent:coder")
@graph_argument
def rights(client: BlockingClient, graph: str) -> object:
    """Say what you may do with a graph."""
    return client.graph(graph).rights()


@command(graphs, "graphs follow agent:coder --after 0")
@graph_argument
@click.option("--after", type=int, metavar="VERSION", help="By default, from now on.")
def follow(client: BlockingClient, graph: str, after: int | None) -> object:
    """Print a graph's events as they come."""
    fields = ("version", "time", "actor", "cause", "changes")
    return (
        {field: getattr(event, field) for field in fields}
        for event in client.graph(graph).follow(after)
    )
