"""The command that checks an installation, and says how to fix what is wrong."""

from contextlib import suppress
from pathlib import Path

import click

from ...shared.errors import Conflict, InvalidRequest
from ...shared.settings import load_settings
from ..diagnosis.daemons import check_daemons
from ..diagnosis.hooks import check_hooks
from ..diagnosis.machine import check_machine
from .default_graph import current_project
from .options import common_options, given_options, wants_json
from .output import safe, show


@click.command(epilog="\b\nExample: epigraph doctor")
@common_options
def doctor() -> None:
    """Check the secret, sockets, permissions, disk, shards, model and hooks. Changes nothing."""
    options = given_options()
    agent = options.pop("agent", None)
    with suppress(InvalidRequest):  # `check_hooks` reports a damaged record
        if not options and (project := current_project()):
            options = project.connection
    settings = load_settings(**options)
    findings = [*check_machine(settings), *check_daemons(settings, agent), *check_hooks(Path())]
    if wants_json():
        show(findings, True)
    else:
        lines = (f"{each.check}: {safe(each.problem)}\n  {safe(each.remedy)}" for each in findings)
        click.echo("\n".join(lines) or "Found nothing wrong.")
    if findings:
        raise Conflict(f"problems found: {len(findings)}")
