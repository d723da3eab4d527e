"""Commands that forget."""

from typing import Any

import click

from ...shared.contracts import forgetting as ops
from .common import BlockingClient, command
from .declared import arguments_of, operation_command

forget = click.Group("forget", help="Let nodes fade, or remove them. The history keeps them.")

operation_command(forget, ops.Decay, "forget decay agent:coder --half-life-secs 86400 --floor 0.1")
operation_command(forget, ops.Touch, "forget touch agent:coder api db", project_default=True)
operation_command(forget, ops.Evict, "forget evict agent:coder 10000")


@command(forget, "forget prune agent:coder --min-score 0.2 --dry-run")
@arguments_of(ops.Prune)
def prune(client: BlockingClient, graph: str, **options: Any) -> object:
    """Remove old nodes, and those with a low score."""
    if options["max_age_secs"] is None and options["min_score"] is None:
        raise click.UsageError("give --max-age-secs, --min-score or both")
    return client.graph(graph).prune(**options)
