"""Commands for file reservations."""

from typing import Any

import click

from ...shared.contracts.reservations import DEFAULT_RESERVATION_SECS
from .common import BlockingClient, cause_option, command
from .graphs import graph_argument

reservations = click.Group("reservations", help="Leases on files, so that two never edit one.")


@command(reservations, "reservations add team:core 'src/pay/**' --reason 'Split checkout'")
@graph_argument
@click.argument("patterns", nargs=-1, required=True)
@click.option("--lease-secs", type=float, default=DEFAULT_RESERVATION_SECS)
@click.option("--shared", is_flag=True, help="Let other shared reservations overlap.")
@click.option("--reason", default="", help="What those who are refused are told.")
@click.option("--task", metavar="NODE_ID", help="End with your claim of this task.")
def add(client: BlockingClient, graph: str, **fields: Any) -> object:
    """Reserve glob patterns, all or none, or renew them."""
    return client.graph(graph).reserve(**fields)


@command(reservations, "reservations release team:core 'src/pay/**'")
@graph_argument
@click.argument("patterns", nargs=-1)
@click.option("--holder", metavar="AGENT", help="End another's, with authority.")
@cause_option
def release(client: BlockingClient, graph: str, patterns: tuple[str, ...], **fields: Any) -> object:
    """End your reservations of these patterns, or all of them."""
    return {"released": client.graph(graph).release(patterns or None, **fields)}


@command(reservations, "reservations list team:core src/pay/card.py", "list")
@graph_argument
@click.argument("paths", nargs=-1)
@click.option("--holder", metavar="AGENT")
def list_(client: BlockingClient, graph: str, paths: tuple[str, ...], holder: str | None) -> object:
    """List the reservations in force, or those that cover these paths."""
    return client.graph(graph).reservations(paths or None, holder=holder)
