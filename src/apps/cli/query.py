"""Commands for openCypher."""

import csv
import re
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable
from contextlib import suppress
from io import StringIO
from typing import Any

import click
from platformdirs import user_state_path

from ...client.api.graph import Graph
from ...client.api.history import PastGraph
from ...client.api.modes import Blocking
from ...client.api.query import Rows, as_json, split_script
from ...shared.contracts.query import DEFAULT_QUERY_SECS, MAX_CYPHER_CHARS, MAX_QUERY_TOKENS
from ...shared.errors import EpigraphError, InvalidRequest
from .common import BlockingClient, cause_option, command, parse_properties, warn_if_missing
from .options import wants_json
from .output import aligned, safe, show_error, to_json

_HISTORY_LINES = 1000
_TOKEN = re.compile(r"\w+|\S")  # it counts the words in strings too, so never too few
_ONLY_COMMENTS = re.compile(r"(?:[\s;]|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)

_as_of_option = click.option(
    "--as-of", type=int, metavar="VERSION", help="Read the graph as it was."
)


def _graph(
    client: BlockingClient, name: str, version: int | None
) -> Graph[Blocking] | PastGraph[Blocking]:
    return client.graph(name) if version is None else client.graph(name).as_of(version)


@command(
    None,
    "query team:core 'MATCH (n:Service {name: $name}) RETURN n.port' -p name=api",
    project_default=True,
)
@click.argument("graph")
@click.argument("text", metavar="[QUERY]", required=False)
@click.option(
    "-p",
    "--parameter",
    "parameters",
    metavar="KEY=TEXT",
    multiple=True,
    callback=lambda context, parameter, words: parse_properties(words),
    help="The value of $KEY. KEY:=JSON works too.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--read-only", is_flag=True, help="Refuse a query that writes.")
@click.option(
    "--deadline", type=float, default=DEFAULT_QUERY_SECS, show_default=True, help="Seconds."
)
@_as_of_option
@cause_option
def query(
    client: BlockingClient,
    graph: str,
    text: str | None,
    as_csv: bool,
    as_of: int | None,
    **options: Any,
) -> None:
    """Run an openCypher query. With none, read a script from stdin, or prompt at a terminal."""
    if as_csv and wants_json():
        raise InvalidRequest("give --csv or --json, not both")
    handle = _graph(client, graph, as_of)

    def run(text: str) -> None:
        first, *others = pieces = _pieces(text)
        _show(rows := handle.query(first, **options), as_csv)
        for done, piece in enumerate(others, 1):
            line = 1 + sum(each.count("\n") for each in pieces[:done])
            try:
                _show(rows := handle.query(piece, **options), as_csv)
            except EpigraphError as error:
                cause = f"the script was applied up to line {line}; counting from there, {error}"
                raise type(error)(cause) from None
        if not rows.version:
            warn_if_missing(client, graph)

    if text is None and sys.stdin.isatty():
        _prompt(graph, run)
    else:
        run(_standard_input() if text in (None, "-") else text or "")


@command(None, "schema team:core", project_default=True)
@click.argument("graph")
@_as_of_option
def schema(client: BlockingClient, graph: str, as_of: int | None) -> object:
    """Show a graph's labels and edge types, with their counts and property keys."""
    found = _graph(client, graph, as_of).schema()
    warn_if_missing(client, graph)
    return found if wants_json() else str(found).split("\n")


def _pieces(script: str) -> list[str]:
    """Cut a script that may be past the limits of one query into runs of whole statements."""
    pieces, size, script = [""], 0, script.rstrip()
    for statement in split_script(script):
        tokens = len(_TOKEN.findall(statement))
        is_full = size + tokens > MAX_QUERY_TOKENS or len(pieces[-1] + statement) > MAX_CYPHER_CHARS
        if is_full and pieces[-1] and not _ONLY_COMMENTS.fullmatch(statement):
            pieces.append("")
            size = 0
        pieces[-1] += statement
        size += tokens
    return pieces


def _standard_input() -> str:
    try:
        saved = sys.stdin.buffer.read()
        return saved.decode(
            "utf-16" if saved.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
        )
    except UnicodeError as error:
        raise InvalidRequest(f"the query is not UTF-8 ({error}): save it as that") from None


def _print_csv_row(cells: Iterable[str]) -> None:
    # Older Pythons quote a cell with a lone CR only if the writer's line ending has a CR too.
    csv.writer(line := StringIO(), lineterminator="\r\n").writerow(cells)
    sys.stdout.write(line.getvalue().removesuffix("\r\n") + "\n")


def _show(rows: Rows, as_csv: bool) -> None:
    values = [[*row.values()] for row in as_json(rows)]
    if wants_json():
        click.echo(to_json(as_json(rows)))
    elif rows.columns and as_csv:
        from ...client.formats.cells import write_text, write_value

        shown = safe if sys.stdout.isatty() else str
        _print_csv_row(shown(write_text(name)) for name in rows.columns)
        for row in values:
            _print_csv_row("" if it is None else shown(write_value(it)) for it in row)
    elif rows.columns:
        cells = [[safe(it) if isinstance(it, str) else to_json(it) for it in row] for row in values]
        click.echo("\n".join(aligned([[*map(safe, rows.columns)], *cells])))
    for warning in rows.warnings:
        click.echo(f"epigraph: warning: {safe(warning)}", err=True)
    if rows.profile:
        steps = [
            [
                it.operator,
                safe(it.details),
                str(it.rows),
                str(it.reads),
                "columns" if it.columnar else "rows",
            ]
            for it in rows.profile
        ]
        header = ["operator", "details", "rows", "reads", "engine"]
        click.echo("\n".join(aligned([header, *steps])), err=True)
    if rows.changes:
        changes = ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in rows.changes.items())
        click.echo(f"epigraph: {changes}; now at version {rows.version}", err=True)


def _prompt(graph: str, run: Callable[[str], None]) -> None:
    """Prompt for queries and run them. Only the user may read the history, as it holds data."""
    import readline

    history = user_state_path("epigraph", ensure_exists=True) / "query-history"
    history.touch(0o600)
    readline.set_history_length(_HISTORY_LINES)
    readline.read_history_file(history)
    click.echo("End a query with ; or an empty line. Ctrl-C stops one, and Ctrl-D leaves.")
    with suppress(EOFError):
        while True:
            try:
                lines = [input(f"{safe(graph)}> ")]
                while lines[-1].strip() and not lines[-1].rstrip().endswith(";"):
                    lines.append(input("... "))
                readline.write_history_file(history)
                if lines[0].strip():
                    run("\n".join(lines))
            except KeyboardInterrupt:
                click.echo()
            except EpigraphError as error:
                show_error(error.code, str(error), wants_json())
    click.echo()
