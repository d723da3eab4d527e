"""Commands for facts and documents."""

import json
import re
from typing import Any, TextIO

import click

from ...shared.contracts.memory import Fact, Remembered
from ...shared.errors import InvalidRequest
from .common import BlockingClient, cause_option, command, wants_json
from .graphs import graph_argument


def _row(fact: Fact, /, **first: object) -> dict[str, object]:
    columns = "id", "at", "until", "about", "key", "text"
    return first | {column: getattr(fact, column) for column in columns}


def _rows(told: Remembered) -> list[dict[str, object]]:
    if told.fact is None:
        return [{"id": told.id}]
    return [
        _row(told.fact, fact="repeated" if told.repeat else "remembered"),
        *(_row(fact, fact="ended") for fact in told.ended),
        *(_row(fact, fact="similar") for fact in told.similar),
    ]


@command(None, 'remember notes "Lives in Denver" --about Dana --key home --at 2024-05-01')
@graph_argument
@click.argument("text")
@click.option("--about", multiple=True, metavar="ID", help="Its subject. May be repeated.")
@click.option("--key", help="What it says of the subject. A later fact with this key ends it.")
@click.option("--at", metavar="TIME", help="When it began to hold. By default, now.")
@click.option("--source", help="Where it comes from: a node's id, or any text.")
@click.option("--replaces", multiple=True, metavar="FACT", help="A fact that it contradicts.")
@click.option("--mentions", multiple=True, metavar="ID", help="Another node to link it to.")
@cause_option
def remember(client: BlockingClient, graph: str, **options: Any) -> object:
    """Add a fact, and show those that it ends or resembles."""
    told = client.graph(graph).remember(**options)
    return told if wants_json() else _rows(told)


@command(None, "facts notes --about Dana --at 2023-01-01")
@graph_argument
@click.option("--about", metavar="ID", help="Only facts about this node, or that mention it.")
@click.option("--key", help="Only facts with this key.")
@click.option("--at", metavar="TIME", help="By default, now.")
@click.option("--history", is_flag=True, help="All facts, whenever they held.")
def facts(client: BlockingClient, graph: str, **options: Any) -> object:
    """List the facts that hold at a time."""
    found = client.graph(graph).facts(**options)
    return found if wants_json() else [*map(_row, found)]


@command(None, 'correct notes fact:3f9a1c07be52 "Lives in Denver, Colorado"')
@graph_argument
@click.argument("id")
@click.argument("text")
@cause_option
def correct(client: BlockingClient, graph: str, **options: Any) -> object:
    """Put a fact's text right, and keep its dates."""
    told = client.graph(graph).correct(**options)
    return told if wants_json() else _rows(told)


@command(None, "retract notes fact:3f9a1c07be52")
@graph_argument
@click.argument("id")
@cause_option
def retract(client: BlockingClient, graph: str, **options: Any) -> object:
    """Remove a fact that was never true, and show those that hold on."""
    retracted = client.graph(graph).retract(**options)
    return retracted if wants_json() else [_row(it, fact="restored") for it in retracted.restored]


@command(None, 'learn notes "I moved from Boston to Denver" --speaker Dana')
@graph_argument
@click.argument("messages", nargs=-1)
@click.option(
    "--file",
    type=click.File(encoding="utf-8-sig"),
    help="A JSON list of messages, or JSON lines. A lone - is stdin.",
)
@click.option("--speaker", default="user", show_default=True, help="Unless a message names one.")
@click.option("--at", metavar="TIME", help="When it was said. By default, now.")
@cause_option
def learn(
    client: BlockingClient, graph: str, messages: tuple[str], file: TextIO | None, **options: Any
) -> object:
    """Remember the facts that the chat model finds in a conversation."""
    if bool(messages) == bool(file):
        raise click.UsageError("give either messages or --file.")
    learned = client.graph(graph).learn(_read_messages(file) if file else messages, **options)
    return learned if wants_json() else [row for told in learned for row in _rows(told)]


def _read_messages(file: TextIO) -> list[Any]:
    try:
        text, values, end = file.read(), [], 0
        while start := re.compile(r"\S").search(text, end):
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            value = value.get("messages", value) if isinstance(value, dict) else value
            values += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{file.name} is not JSON in UTF-8: {error}") from None
    return values
