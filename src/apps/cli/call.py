"""`epigraph call`, which offers each operation under its own name."""

import click

from ...shared.contracts.table import OPERATIONS
from ..operations import COMPOSED, why_not_offered
from .declared import operation_command


class _Operations(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in OPERATIONS if name not in COMPOSED and not why_not_offered(name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return operation_command(None, OPERATIONS[cmd_name], name=cmd_name)


call = _Operations(
    "call",
    help="Call an operation by its name. Those that take several steps have commands of their own.",
    epilog="Example: epigraph call node.degree agent:coder api --direction out",
)
