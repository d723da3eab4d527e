"""Commands for search and context."""

from collections.abc import Callable
from typing import Any

import click

from ...client.search.context import Context
from ...client.search.hits import Hits
from ...client.search.layout import dates
from ...shared.errors import InvalidRequest
from ...shared.limits import DEFAULT_BUDGET, DEFAULT_HITS
from ...shared.names import account_of, conversations_name, is_session, team_channel_name
from .common import ACTS_AS_SESSION, BlockingClient, command, parse_properties
from .default_graph import current_project
from .options import wants_json
from .output import safe


def _or_none(_context: object, _parameter: object, given: tuple[str, ...]) -> object:
    return given or None


def _within_project(client: BlockingClient, arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns a search's arguments, limited to the current project unless they name graphs."""
    if (everywhere := arguments.pop("everywhere")) and is_session(client.agent):
        show_notes([f"other projects are left out. {ACTS_AS_SESSION}"])
    names_graphs = everywhere or arguments["graphs"] or arguments.get("roots")
    if names_graphs or not (project := current_project()):
        return arguments
    accounts = sorted(project.accounts()) if project.agent else [account_of(client.agent)]
    conversations = (conversations_name(account, project.team) for account in accounts)
    own = project.board, team_channel_name(project.team), *conversations
    readable = [name for name in own if name in client.graphs(name)]
    return arguments | {"graphs": readable or [project.board]}


_graphs_option = click.option(
    "--graph",
    "graphs",
    metavar="NAME",
    multiple=True,
    callback=_or_none,
    help="By default, those of the current project, or else all that you may read.",
)
_wait_option = click.option("--wait", is_flag=True, help="Wait until every node is embedded.")


def _query_options(function: Callable[..., object]) -> Callable[..., object]:
    time: dict[str, Any] = {"metavar": "TIME"}
    for option in (
        _wait_option,
        click.option("--now", help='The present, for words such as "last month".', **time),
        click.option("--until", help="Only what happened or held before this.", **time),
        click.option("--since", help="Only what happened or held from this on.", **time),
        click.option(
            "--where",
            metavar="KEY=TEXT",
            multiple=True,
            callback=lambda context, parameter, words: parse_properties(words),
            help="Only nodes with this property. KEY:=JSON works too, also for filters' operators.",
        ),
        click.option("--type", help="Only nodes of this type."),
        click.option(
            "--mode",
            type=click.Choice(["hybrid", "keywords"]),
            default="hybrid",
            help="Match by keywords and meaning, or by keywords alone.",
        ),
        click.option("--everywhere", is_flag=True, help="Search beyond the current project."),
        _graphs_option,
    ):
        function = option(function)
    return function


def show_notes(notes: list[str]) -> None:
    for note in notes:
        click.echo(f"epigraph: {safe(note)}", err=True)


@command(None, 'search "which port did we pick" --as coder')
@click.argument("query")
@click.option("-k", "--limit", "k", default=DEFAULT_HITS, show_default=True, help="How many hits.")
@_query_options
def search(client: BlockingClient, **arguments: Any) -> object:
    """Find nodes and messages by keywords and meaning."""
    return shown_hits(client.search(**_within_project(client, arguments)))


def shown_hits(hits: Hits) -> object:
    if wants_json():
        return {
            "hits": hits,
            "used": hits.used,
            "pending": hits.pending,
            "notes": hits.notes,
            "missing": hits.missing,
        }
    show_notes(hits.notes)
    return [
        {"score": round(hit.score, 3), "graph": hit.graph, "id": hit.id}
        | {"dates": dates(hit.at, hit.until), "passage": hit.passage}
        for hit in hits
    ]


@command(None, 'context "the API\'s port" --budget 1000')
@click.argument("query", default="")
@click.option("--budget", default=DEFAULT_BUDGET, show_default=True, help="In tokens.")
@click.option("--root", "roots", nargs=2, multiple=True, metavar="GRAPH ID", help="Start here.")
@click.option("--depth", default=1, show_default=True, help="Edges to follow.")
@click.option("--tokenizer", help="A model's name or a tokenizer.json. By default, GPT-2's.")
@click.option(
    "--field",
    "fields",
    metavar="KEY",
    multiple=True,
    callback=_or_none,
    help="Show only these properties.",
)
@click.option("--cursor", help="From the page before.")
@_query_options
def context(client: BlockingClient, **arguments: Any) -> object:
    """Print the most useful nodes and edges as text for a prompt."""
    if not (arguments["query"] or arguments["roots"]):
        raise InvalidRequest("give a query, or a node to start from with --root GRAPH ID")
    return shown_context(client.context(**_within_project(client, arguments)))


def shown_context(found: Context) -> object:
    if wants_json():
        return found
    click.echo(found.text, nl=False)
    show_notes(found.notes + ([f"for more, add --cursor {found.cursor}"] if found.cursor else []))
    return None


@command(None, "reembed --wait", as_operator=True)
@click.option(
    "--graph", "graphs", metavar="NAME", multiple=True, callback=_or_none, help="By default, all."
)
@_wait_option
def reembed(client: BlockingClient, **arguments: Any) -> object:
    """Embed nodes again, after a change of model."""
    return {"graphs": client.reembed(**arguments)}
