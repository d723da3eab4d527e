"""Commands that forget."""

from typing import Any

import click

from ...shared.contracts.forgetting import DEFAULT_HALF_LIFE_SECS
from .common import BlockingClient, Command, cause_option, command
from .graphs import graph_argument

forget = click.Group("forget", help="Let nodes fade, or remove them. The history keeps them.")


def _forgetting_options(function: Command) -> Command:
    dry_run = click.option("--dry-run", is_flag=True, help="Only report what would be done.")
    return graph_argument(dry_run(cause_option(function)))


@command(forget, "forget decay agent:coder --half-life-secs 86400 --floor 0.1")
@_forgetting_options
@click.option("--half-life-secs", type=float, default=DEFAULT_HALF_LIFE_SECS, show_default=True)
@click.option("--floor", type=float, default=0, help="Remove what has less confidence.")
def decay(client: BlockingClient, graph: str, **options: Any) -> object:
    """Lower the confidence of nodes and edges by the time since their last access."""
    return client.graph(graph).decay(**options)


@command(forget, "forget touch agent:coder api db")
@_forgetting_options
@click.argument("ids", nargs=-1, required=True)
def touch(client: BlockingClient, graph: str, **options: Any) -> object:
    """Give nodes full confidence, and a last access of now."""
    return client.graph(graph).touch(**options)


@command(forget, "forget prune agent:coder --min-score 0.2 --dry-run")
@_forgetting_options
@click.option("--max-age-secs", type=float, help="Remove nodes whose created_at is older.")
@click.option("--min-score", type=float, help="Remove nodes whose score is lower.")
def prune(client: BlockingClient, graph: str, **options: Any) -> object:
    """Remove old nodes, and those with a low score."""
    if options["max_age_secs"] is None and options["min_score"] is None:
        raise click.UsageError("give --max-age-secs, --min-score or both")
    return client.graph(graph).prune(**options)


@command(forget, "forget evict agent:coder 10000")
@_forgetting_options
@click.argument("max_nodes", type=int)
def evict(client: BlockingClient, graph: str, **options: Any) -> object:
    """Keep MAX_NODES nodes. Faded ones go first, then the least recently written."""
    return client.graph(graph).evict(**options)
