"""Commands for whole graphs."""

import click

from ...shared.contracts import graphs as ops
from ...shared.contracts.graphs import Level
from .common import BlockingClient, command, graph_argument, require_graph
from .declared import operation_command

graphs = click.Group("graphs", help="Create, list, share and follow graphs.")


@command(graphs, "graphs list team:", "list")
@click.argument("prefix", default="")
def list_graphs(client: BlockingClient, prefix: str) -> object:
    """List the graphs that you may read."""
    return client.graphs(prefix)


@command(graphs, "graphs info agent:coder", project_default=True)
@graph_argument
def info(client: BlockingClient, graph: str) -> object:
    """Show a graph's version and size."""
    return require_graph(client, graph)


operation_command(graphs, ops.CreateGraph, "graphs create global:tools")
operation_command(graphs, ops.ClearGraph, "graphs clear global:tools")
operation_command(graphs, ops.DeleteGraph, "graphs delete global:tools")
operation_command(
    graphs, ops.ListGrants, "graphs grants agent:coder", name="grants", project_default=True
)
operation_command(graphs, ops.GetRights, "graphs rights agent:coder")


@command(graphs, "graphs grant agent:coder read --team core", project_default=True)
@graph_argument
@click.argument("level", type=click.Choice(["read", "write"], case_sensitive=False))
@click.option("--agent", "grantee", help="The agent's id.")
@click.option("--team", help="The team's name.")
def grant(
    client: BlockingClient, graph: str, level: Level, grantee: str | None, team: str | None
) -> object:
    """Let an agent or a team read or write a graph."""
    return client.graph(graph).grant(level, agent=grantee, team=team)


@command(graphs, "graphs revoke agent:coder --team core", project_default=True)
@graph_argument
@click.option("--agent", "grantee", help="The agent's id.")
@click.option("--team", help="The team's name.")
def revoke(client: BlockingClient, graph: str, grantee: str | None, team: str | None) -> object:
    """Take a grant back."""
    return client.graph(graph).revoke(agent=grantee, team=team)


@command(graphs, "graphs follow agent:coder --after 0", project_default=True)
@graph_argument
@click.option("--after", type=int, metavar="VERSION", help="By default, from now on.")
def follow(client: BlockingClient, graph: str, after: int | None) -> object:
    """Print a graph's events as they come."""
    fields = ("version", "time", "actor", "cause", "changes")
    return (
        {field: getattr(event, field) for field in fields}
        for event in client.graph(graph).follow(after)
    )
