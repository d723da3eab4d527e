"""Commands for facts, in any graph or in the memory of one end user.

Each command on facts exists twice: as `epigraph NAME GRAPH`, and as `epigraph memory NAME USER`.
"""

import json
import re
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

import click

from ...shared.contracts import memory as ops
from ...shared.contracts.base import Request
from ...shared.errors import InvalidRequest
from .common import BlockingClient, cause_option, command, graph_argument, reporting, warn
from .declared import arguments_of
from .options import wants_json
from .output import safe

if TYPE_CHECKING:
    from ...client.api.graph import Graph
    from ...client.api.modes import Blocking

BlockingGraph: TypeAlias = "Graph[Blocking]"
Action = Callable[..., object]

memory = click.Group("memory", help="Keep a private memory for each end user of an assistant.")

_user_argument = click.argument("user")
_file_option = click.option(
    "--file",
    type=click.File(encoding="utf-8-sig"),
    help="A JSON list of messages, or JSON lines. A lone - is stdin.",
)
_at_option = click.option("--at", metavar="TIME", help="When it was said. By default, now.")


def _fact_command(
    operation: type[Request[Any]], example: str, omit: tuple[str, ...] = (), name: str = ""
) -> Callable[[Action], click.Command]:
    """Makes both commands of a function that takes a graph handle. Returns the one for graphs."""

    def decorate(action: Action) -> click.Command:
        def on_graph(client: BlockingClient, graph: str, **options: Any) -> object:
            return action(client.graph(graph), **options)

        def on_user(client: BlockingClient, user: str, **options: Any) -> object:
            return action(client.memory(user), **options)

        verb = action.__name__
        for_user = arguments_of(operation, omit=("graph", *omit))(wraps(action)(on_user))
        command(memory, f"memory {verb} jane@example.com {example}")(_user_argument(for_user))
        for_graph = arguments_of(operation, omit=omit)(wraps(action)(on_graph))
        return command(None, f"{name or verb} notes {example}", name or verb, project_default=True)(
            for_graph
        )

    return decorate


def _row(fact: ops.Fact, /, **first: object) -> dict[str, object]:
    columns = "id", "at", "until", "about", "key", "text"
    return first | {column: getattr(fact, column) for column in columns}


def _rows(result: ops.Remembered) -> list[dict[str, object]]:
    if result.fact is None:
        return [{"id": result.id}]
    return [
        _row(result.fact, fact="repeated" if result.repeat else "remembered"),
        *(_row(fact, fact="ended") for fact in result.ended),
        *(_row(fact, fact="similar") for fact in result.similar),
    ]


def _shown(result: ops.Remembered) -> object:
    if wants_json():
        return result
    if result.undo:
        click.echo(f"epigraph: {safe(result.undo)}", err=True)
    return _rows(result)


@_fact_command(ops.Remember, '"Lives in Denver" --about Dana --key home --at 2024-05')
def remember(graph: BlockingGraph, **options: Any) -> object:
    """Add a fact, and show those that it ends or resembles."""
    return _shown(graph.remember(**options))


@_fact_command(ops.ListFacts, "--about Dana --at 2023-01-01", omit=("ids", "limit", "cursor"))
def facts(graph: BlockingGraph, **options: Any) -> object:
    """List the facts that hold now, at a time or in a range."""
    found = graph.facts(**options)
    return found if wants_json() else [*map(_row, found)]


@_fact_command(ops.Correct, 'fact:3f9a1c07be52 "Lives in Denver, Colorado"')
def correct(graph: BlockingGraph, **options: Any) -> object:
    """Change a fact's text, and keep its dates."""
    return _shown(graph.correct(**options))


@_fact_command(ops.Retract, "fact:3f9a1c07be52")
def retract(graph: BlockingGraph, **options: Any) -> object:
    """Remove a fact that was never true, and show those that become current again."""
    retracted = graph.retract(**options)
    return retracted if wants_json() else [_row(it, fact="restored") for it in retracted.restored]


@_fact_command(ops.Restore, "fact:3f9a1c07be52", name="restore-fact")
def restore(graph: BlockingGraph, **options: Any) -> object:
    """Bring back a retracted fact, or make an ended one hold beside its successor."""
    return _shown(graph.restore(**options))


@command(None, 'learn notes "I moved from Boston to Denver" --speaker Dana', project_default=True)
@graph_argument
@click.argument("messages", nargs=-1)
@_file_option
@click.option("--speaker", default="user", show_default=True, help="Unless a message names one.")
@_at_option
@cause_option
def learn(
    client: BlockingClient, graph: str, messages: tuple[str], file: TextIO | None, **options: Any
) -> object:
    """Remember the facts that the chat model finds in a conversation."""
    learned = client.graph(graph).learn(_messages(messages, file), **options)
    return learned if wants_json() else [row for result in learned for row in _rows(result)]


@command(memory, 'memory add jane@example.com "I start at Initech on Monday"')
@_user_argument
@click.argument("messages", nargs=-1)
@_file_option
@_at_option
@click.option("--conversation", help="Your own name for the conversation.")
@click.option("--learn", is_flag=True, help="Also have the chat model find the facts in it.")
@cause_option
def add(
    client: BlockingClient, user: str, messages: tuple[str], file: TextIO | None, **options: Any
) -> object:
    """Store the turns of a chat, and show their ids. Plain MESSAGES are the user's own."""
    return client.memory(user).add(_messages(messages, file), **options)


@command(memory, 'memory context jane@example.com "Suggest a Thai dish"')
@_user_argument
@click.argument("query")
@click.option("--budget", default=2000, show_default=True, help="In tokens.")
@click.option("--since", metavar="TIME", help="Only what happened or held from this time on.")
@click.option("--until", metavar="TIME", help="Only what happened or held before this time.")
@click.option("--cursor", help="From the page before.")
def context(client: BlockingClient, user: str, **options: Any) -> object:
    """Print what is known of a user about a question, as text for a prompt."""
    from .search import shown_context  # the other commands start sooner without it

    return shown_context(client.memory(user).context(**options))


@command(memory, "memory import jane@example.com export.zip", "import")
@_user_argument
@click.argument("file")
def import_(client: BlockingClient, user: str, file: str) -> object:
    """Add the conversations in an export from ChatGPT or Claude to a user's memory."""
    with reporting("Importing") as callbacks:
        return client.memory(user).import_file(file, **callbacks)


@command(memory, "memory export jane@example.com > jane.json")
@_user_argument
def export(client: BlockingClient, user: str) -> None:
    """Print all that is stored about a user, as JSON."""
    click.echo(json.dumps(client.memory(user).export(), indent=2))


@command(memory, "memory erase jane@example.com")
@_user_argument
def erase(client: BlockingClient, user: str) -> object:
    """Erase a user's whole memory and its history. This cannot be undone."""
    handle = client.memory(user)
    if not handle.info():
        warn("this agent has no memory of that user: for another agent's, add --as AGENT")
    return {"erased": handle.erase().changed}


@command(memory, "memory graph jane@example.com")
@_user_argument
def graph(client: BlockingClient, user: str) -> object:
    """Print the name of a user's graph, which every other command takes."""
    return client.memory(user).name


def _messages(words: tuple[str], file: TextIO | None) -> list[Any]:
    if bool(words) == bool(file):
        raise click.UsageError("give either messages or --file.")
    return _read_messages(file) if file else [*words]


def _read_messages(file: TextIO) -> list[Any]:
    """Reads JSON values one after another: messages, lists of them, or requests that hold them."""
    values: list[Any] = []
    try:
        text, end = file.read(), 0
        while start := re.compile(r"\S").search(text, end):
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            value = (
                value.get("messages", value.get("contents", value))
                if isinstance(value, dict)
                else value
            )
            values += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{file.name} is not JSON in UTF-8: {error}") from None
    return values
