"""`epigraph intent`, the commands for the task board."""

import click

from .plans import commands as _plans
from .work import commands as _work

intent = click.Group(
    "intent", {**_plans.commands, **_work.commands}, help="Plan goals and tasks, and work on them."
)
