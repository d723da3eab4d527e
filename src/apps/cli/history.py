"""Commands for a graph's past, and for erasing it."""

from datetime import datetime

import click

from ...client.api.history import Moment
from ...shared.errors import InvalidRequest
from ...shared.properties import Properties
from .common import BlockingClient, cause_option, command, properties_argument, wants_json
from .graphs import graph_argument

history = click.Group("history", help="See and restore the past. A MOMENT is a version or a time.")


def _moment(text: str) -> Moment:
    try:
        return int(text) if text.isdecimal() else datetime.fromisoformat(text)
    except ValueError:
        raise InvalidRequest(
            f"{text!r} is neither a version nor a time like 2030-01-31T09:30"
        ) from None


@command(history, "history show agent:coder api")
@graph_argument
@click.argument("id")
@click.argument("target", required=False)
def show(client: BlockingClient, graph: str, id: str, target: str | None) -> object:
    """Show who changed a node, or its edges to TARGET, when and why."""
    handle = client.graph(graph)
    revisions = handle.history(id) if target is None else handle.edge_history(id, target)
    fields = ("version", "time", "actor", "cause", "before", "after")
    return (
        revisions if wants_json() else [{key: getattr(r, key) for key in fields} for r in revisions]
    )


@command(history, "history at agent:coder 2030-01-31T09:30")
@graph_argument
@click.argument("moment")
@click.option("--edges", is_flag=True, help="List the edges instead.")
def at(client: BlockingClient, graph: str, moment: str, edges: bool) -> object:
    """List the nodes as they were."""
    past = client.graph(graph).as_of(_moment(moment))
    return list(past.iter_edges()) if edges else past.find()


@command(history, "history diff agent:coder 3")
@graph_argument
@click.argument("old", metavar="MOMENT")
@click.argument("new", metavar="[MOMENT]", required=False)
def diff(client: BlockingClient, graph: str, old: str, new: str | None) -> object:
    """List what differs between two moments, or between one and now."""
    return client.graph(graph).diff(_moment(old), None if new is None else _moment(new))


@command(history, "history revert agent:coder 3 --node api")
@graph_argument
@click.argument("moment")
@click.option("--node", help="Only this node's properties.")
@cause_option
def revert(
    client: BlockingClient, graph: str, moment: str, node: str | None, cause: str | None
) -> object:
    """Make a graph as it was, by a new event."""
    return client.graph(graph).revert(_moment(moment), node=node, cause=cause)


@command(history, "history supersede agent:coder h1 h2 --source api")
@graph_argument
@click.argument("old")
@click.argument("new")
@properties_argument
@click.option("--source", help="Replace only this node's edge to OLD with one to NEW.")
@click.option("--type", help="That edge's type, if there are several.")
@click.option("--key", help="That edge's key, if there are several of its type.")
@cause_option
def supersede(
    client: BlockingClient,
    graph: str,
    old: str,
    new: str,
    properties: Properties,
    source: str | None,
    type: str | None,
    key: str | None,
    cause: str | None,
) -> object:
    """Replace the node OLD with NEW, which takes over its edges."""
    if source is not None:
        return client.graph(graph).supersede_edge(
            source, old, new, properties, type=type, key=key, cause=cause
        )
    if type is not None or key is not None:
        raise click.UsageError("--type and --key go with --source.")
    return client.graph(graph).supersede_node(old, new, properties, cause=cause)


@command(None, "purge agent:coder api --cause 'held a password'")
@graph_argument
@click.argument("node", required=False)
@click.option("--all", "everything", is_flag=True, help="The whole graph.")
@cause_option
def purge(
    client: BlockingClient, graph: str, node: str | None, everything: bool, cause: str | None
) -> object:
    """Erase a node, or a whole graph, from the present and the past. This cannot be undone."""
    if everything == (node is not None):
        raise click.UsageError("Give either a node or --all.")
    handle = client.graph(graph)
    return handle.purge_all(cause=cause) if node is None else handle.purge(node, cause=cause)
