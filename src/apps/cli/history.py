"""Commands for a graph's past, and for erasing it."""

import click

from ...client.api.history import Moment
from ...shared.contracts import history as ops
from ...shared.errors import InvalidRequest
from ...shared.properties import Properties
from ...shared.times import parse_time
from .common import BlockingClient, cause_option, command, graph_argument, properties_argument
from .declared import arguments_of
from .options import wants_json

history = click.Group("history", help="See and restore the past. A MOMENT is a version or a time.")


def _moment(text: str) -> Moment:
    try:
        return int(text) if text.isdecimal() else parse_time(text)
    except InvalidRequest:
        raise InvalidRequest(
            f"{text!r} is neither a version nor a time like 2030-01-31T09:30"
        ) from None


@command(history, "history show agent:coder api")
@arguments_of(
    ops.ReadHistory, positional=["target"], omit=["type", "limit", "cursor", "newest_first"]
)
def show(client: BlockingClient, graph: str, id: str, target: str | None) -> object:
    """Show who changed a node, or its edges to TARGET, when and why."""
    handle = client.graph(graph)
    revisions = handle.history(id) if target is None else handle.edge_history(id, target)
    fields = ("version", "time", "actor", "cause", "before", "after")
    return (
        revisions if wants_json() else [{key: getattr(r, key) for key in fields} for r in revisions]
    )


@command(history, "history at agent:coder 2030-01-31T09:30", project_default=True)
@graph_argument
@click.argument("moment")
@click.option("--edges", is_flag=True, help="List the edges instead.")
def at(client: BlockingClient, graph: str, moment: str, edges: bool) -> object:
    """List the nodes as they were."""
    past = client.graph(graph).as_of(_moment(moment))
    return list(past.iter_edges()) if edges else past.find()


@command(history, "history diff agent:coder 3", project_default=True)
@graph_argument
@click.argument("old", metavar="MOMENT")
@click.argument("new", metavar="[MOMENT]", required=False)
def diff(client: BlockingClient, graph: str, old: str, new: str | None) -> object:
    """List what differs between two moments, or between one and now."""
    return client.graph(graph).diff(_moment(old), None if new is None else _moment(new))


@command(history, "history revert agent:coder 3 --node api", project_default=True)
@graph_argument
@click.argument("moment")
@click.option("--node", help="Only this node's properties.")
@cause_option
def revert(
    client: BlockingClient, graph: str, moment: str, node: str | None, cause: str | None
) -> object:
    """Put a graph, or one node, back as it was. The history keeps both states."""
    return client.graph(graph).revert(_moment(moment), node=node, cause=cause)


@command(history, "history supersede agent:coder h1 h2 --source api", project_default=True)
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
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
@click.option("--prefix", help="Every node whose id starts with this.")
@click.option("--all", "everything", is_flag=True, help="The whole graph.")
@cause_option
def purge(
    client: BlockingClient,
    graph: str,
    nodes: tuple[str, ...],
    prefix: str | None,
    everything: bool,
    cause: str | None,
) -> object:
    """Erase nodes, or a whole graph, from the present and the past. This cannot be undone."""
    if everything == bool(nodes or prefix is not None):
        raise click.UsageError("Give either nodes, --prefix or --all.")
    handle = client.graph(graph)
    if everything:
        return handle.purge_all(cause=cause)
    if len(nodes) == 1 and prefix is None:
        return handle.purge(nodes[0], cause=cause)
    return handle.purge_many(nodes, prefix=prefix, cause=cause)


@command(None, "compact agent:coder --before 2030-01-31")
@graph_argument
@click.option("--before", metavar="MOMENT", required=True, help="A version, a time, or now.")
def compact(client: BlockingClient, graph: str, before: str) -> object:
    """Drop a graph's history before a moment, and give its space back. This cannot be undone."""
    handle = client.graph(graph)
    return handle.compact(before=handle.version() if before == "now" else _moment(before))


@command(history, "history retention agent:coder --days 30")
@graph_argument
@click.option("--days", type=float, help="Compact what is older, from now on.")
@click.option("--default", is_flag=True, help="Follow the daemon's setting again.")
@cause_option
def retention(
    client: BlockingClient, graph: str, days: float | None, default: bool, cause: str | None
) -> object:
    """Show where a graph's history begins and how long it is kept, or set that."""
    if default and days is not None:
        raise click.UsageError("Give either --days or --default.")
    if default or days is not None:
        client.graph(graph).set_retention(days=days, cause=cause)
    return client.graph(graph).horizon()


@command(None, "du")
def du(client: BlockingClient) -> object:
    """Show the bytes that each graph takes in memory and on disk, largest first."""
    return sorted(client.storage.usage(), key=lambda it: -(it.history + it.checkpoint + it.index))


@command(None, "repair agent:coder", as_operator=True)
@click.argument("graph", required=False)
def repair(client: BlockingClient, graph: str | None) -> object:
    """Check a graph's log, or all, and keep what can be kept of each that is damaged."""
    repaired = client.storage.repair(graph)
    return repaired if wants_json() else [*map(_in_words, repaired)] or "nothing is damaged"


def _in_words(it: ops.Repaired) -> str:
    lost = ", ".join(f"events {a} to {b}" if a < b else f"event {a}" for a, b in it.lost)
    if not lost:
        return f"{it.graph}: no event is lost, but its leases and read cursors are"
    if it.present_is_whole:
        return f"{it.graph}: the history of {lost} is lost; the present is whole"
    emptied = f"; these nodes lost their properties: {', '.join(it.emptied_nodes)}"
    return (
        f"{it.graph}: lost {lost}, and the present lacks what was written there"
        f"{emptied if it.emptied_nodes else ''}"
    )
