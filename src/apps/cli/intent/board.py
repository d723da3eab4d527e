"""What the commands for a board share."""

from collections.abc import Callable
from typing import Any, get_args

import click

from ....client.api.intent import Intent
from ....client.api.modes import Blocking
from ....shared.contracts.base import Request
from ....shared.contracts.intent_records import (
    IntentNode,
    SourceRef,
)
from ....shared.errors import InvalidRequest
from ..common import BlockingClient, command, graph_argument
from ..declared import arguments_of
from ..options import Command, wants_json

Board = Intent[Blocking]


def on_board(group: click.Group, example: str) -> Callable[[Callable[..., object]], click.Command]:
    """Make a command whose first argument is a graph, which inside a project may be left out.

    The function is given that graph's board.
    """

    def decorate(function: Callable[..., object]) -> click.Command:
        def run(client: BlockingClient, graph: str, **arguments: Any) -> object:
            return function(client.graph(graph).intent, **arguments)

        run.__doc__ = function.__doc__
        vars(run).update(vars(function))  # click keeps the parameters there
        name = example.split()[0]
        return command(group, f"intent {example}", name, project_default=True)(graph_argument(run))

    return decorate


def fields_of(
    operation: type[Request[Any]], *omit: str, positional: tuple[str, ...] = (), **flags: str
) -> Callable[[Command], Command]:
    """Give a command its operation's fields, except for those that only programs use."""
    omitted = {"graph", "cursor", "policy_decision", *omit}
    return arguments_of(operation, positional=positional, omit=omitted, flags=flags)


def choice_of(literal: object) -> "click.Choice[str]":
    return click.Choice(get_args(literal))


def _sources(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> list[SourceRef]:
    sources = [SourceRef(*word.partition(":")[::2]) for word in words]
    if not all(source.kind and source.locator for source in sources):
        raise InvalidRequest("a source is KIND:LOCATOR, such as file:src/pay.py:42")
    return sources


node_argument = click.argument("node_id")
source_option = click.option(
    "--source",
    "source_refs",
    multiple=True,
    metavar="KIND:LOCATOR",
    callback=_sources,
    help="Where this comes from, such as commit:4f2a.",
)
limit_option = click.option("--limit", type=int, help="The most to list. By default, all.")


def node_rows(nodes: list[IntentNode]) -> object:
    fields = ("node_id", "node_type", "status", "priority", "owner", "attributes")
    return nodes if wants_json() else [{key: getattr(n, key) for key in fields} for n in nodes]
