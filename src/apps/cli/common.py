"""What every command shares: its client, its arguments and how its result is shown."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeAlias

import click

from ...shared.contracts.base import Access
from ...shared.contracts.records import GraphInfo
from ...shared.errors import AccessDenied, EpigraphError, InvalidRequest, NotFound
from ...shared.names import BUS, OPERATOR
from ...shared.properties import Properties
from ...shared.settings import variable_name
from ..hosts.known import hosts_of_shell
from .default_graph import current_project, default_graph, starts_with_graph
from .options import common_options, given_options, store_option, wants_json
from .output import safe, show, show_error, show_line

if TYPE_CHECKING:
    from ...client.api.client import Client
    from ...client.api.modes import Blocking

BlockingClient: TypeAlias = "Client[Blocking]"

ACTS_AS_SESSION = (
    "In a coding agent's shell, commands act as its session, in its own project."
    f" If the user has asked you to act for them, add --as {OPERATOR}"
)

_BAR_STEPS = 1000
_DAEMON_SETTINGS = ("endpoints", "gateway", "persist_dir", "socket")


def warn(text: str) -> None:
    show_error("warning", text if wants_json() else f"warning: {text}", wants_json())


def warn_if_missing(client: BlockingClient, graph: str) -> None:
    """Warns if a graph does not exist, because a mistyped name reads as an empty graph.

    It is not an error, since a script may read a graph before its first write.
    """
    with suppress(EpigraphError):  # some commands need no right to read the graph
        if graph != BUS and not client.graph(graph).info():
            warn(f"there is no graph {graph!r}: see `epigraph graphs list`")


def require_graph(client: BlockingClient, graph: str) -> GraphInfo:
    """Returns a graph's version and size, or raises `NotFound`.

    The API reads a missing graph as empty, but at a prompt its name is most likely mistyped.
    """
    if info := client.graph(graph).info():
        return info
    if graph == BUS:  # every daemon lists it, even before its first write
        return GraphInfo(graph, 0, 0, 0, datetime.fromtimestamp(0, UTC))
    raise NotFound(f"graph {graph!r} not found: see `epigraph graphs list`")


@contextmanager
def reporting(label: str) -> Iterator[dict[str, Any]]:
    """Yield a transfer's callbacks, which show a progress bar on a terminal and the warnings at the
    end.
    """
    warnings: list[str] = []
    hidden = wants_json() or not sys.stderr.isatty()
    try:
        with click.progressbar(
            length=_BAR_STEPS, label=safe(label), file=sys.stderr, hidden=hidden
        ) as bar:
            yield {
                "on_warning": warnings.append,
                "on_progress": lambda share: bar.update(round(share * _BAR_STEPS) - bar.pos),
            }
    finally:
        for warning in warnings:
            warn(warning)


@contextmanager
def connect(*, as_operator: bool = False, **defaults: Any) -> Iterator[BlockingClient]:
    """Connects as the options or the environment say, or else to the current project's daemon.

    In a coding agent's shell, a command acts as the agent's session unless it is given `--as`.
    `as_operator` exempts a command that administers the daemon, which no session could run.
    """
    from ...client.api.client import connect_sync  # `workspace check` must start without it

    options = given_options()
    chosen = {
        name: value
        for name in _DAEMON_SETTINGS
        if (value := options.get(name, os.getenv(variable_name(name)) or None)) is not None
    }
    as_session = None
    if not (as_operator or "agent" in options) and hosts_of_shell():
        from ..hosts.shell import session_options

        as_session = session_options(options | defaults, chosen)
    if not (as_session or chosen) and (project := current_project()):
        options |= project.connection
    with connect_sync(**as_session or options | defaults) as client:
        if options.get("agent", "") is None and client.agent != OPERATOR:
            raise AccessDenied(
                f"the token is {client.agent}'s: only the secret lets one act as {OPERATOR}"
            )
        try:
            yield client
        except AccessDenied as error:
            if as_session:
                raise AccessDenied(f"{error}. {ACTS_AS_SESSION}") from None
            raise


class ClientCommand(click.Command):
    """A command that calls the daemon.

    If it was made from an operation, its help has the descriptions of the operation's fields.
    """

    def __init__(self, *arguments: Any, project_default: bool = False, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._project_default = project_default

    @property
    def takes_default_graph(self) -> bool:
        """Whether GRAPH may be left out inside a project.

        A slip could then destroy the project's graph. So the command must ask for it, unless it
        was made from an operation that only reads.
        """
        operation = getattr(self.callback, "operation", None)
        only_reads = bool(operation and operation.access <= Access.READ and not operation.writes)
        return (self._project_default or only_reads) and starts_with_graph(self)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def exists(graph: str) -> bool:
            for option in self.params:  # the shared options say which daemon to ask
                if option.callback is store_option:
                    store_option(ctx, option, given.get(str(option.name)))
            with connect(as_operator=True) as client, suppress(InvalidRequest):
                return graph in client.graphs(graph)
            return False

        if self.takes_default_graph and "--help" not in args:
            parsed = self.make_parser(ctx).parse_args([*args])[0]
            given = {name: value for name, value in parsed.items() if isinstance(value, str)}
            if graph := default_graph(self, parsed, exists):
                args = [graph, *args]
        if "--help" not in args and any("--graph" in it.opts for it in self.params):
            self._refuse_graph_argument(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_graph_argument(self, ctx: click.Context, args: list[str]) -> None:
        """Most commands take a graph first, so people also put it there when it is an option."""
        if extra := self.make_parser(ctx).parse_args([*args])[1]:
            ctx.fail(
                f"Got unexpected extra argument ({extra[0]}). Name a graph with --graph NAME,"
                " and put a text of several words in quotes."
            )

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.takes_default_graph:
            formatter.write_paragraph()
            formatter.write_text("  Inside a project, GRAPH may be left out.")
        super().format_epilog(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if operation := getattr(self.callback, "operation", None):
            from ...shared.contracts.descriptions import field_descriptions

            described = field_descriptions(operation)
            rows = []
            for parameter in self.params:
                description = described.get(parameter.name or "")
                if isinstance(parameter, click.Option):
                    parameter.help = parameter.help or description
                elif description:
                    rows.append((str(parameter.name).upper(), description))
            if rows:
                with formatter.section("Arguments"):
                    formatter.write_dl(rows)
        super().format_options(ctx, formatter)


def command(
    group: click.Group | None,
    example: str,
    name: str | None = None,
    *,
    project_default: bool = False,
    **connecting: Any,
) -> Callable[[Callable[..., object]], click.Command]:
    """Makes a command of a function that takes a client and returns what to show.

    If the function returns an iterator, its items are shown as they come, one on each line.
    `project_default` lets GRAPH be left out inside a project: never give it to a command that
    removes much at once.
    """

    def decorate(function: Callable[..., object]) -> click.Command:
        operation = getattr(function, "operation", None)
        if operation and operation.access is Access.OPERATOR:
            connecting["as_operator"] = True

        @wraps(function)
        def run(**arguments: Any) -> None:
            with connect(**connecting) as client:
                result = function(client, **arguments)
                if isinstance(result, Iterator):
                    for item in result:
                        show_line(item, wants_json())
                elif result is not None:
                    show(result, wants_json())
                    if result in ([], {}) and isinstance(graph := arguments.get("graph"), str):
                        warn_if_missing(client, graph)

        epilog = f"\b\nExample: epigraph {example}" if example else None
        make = click.command if group is None else group.command
        made: click.Command = make(
            name, cls=ClientCommand, epilog=epilog, project_default=project_default
        )(run)
        return common_options(made)

    return decorate


def parse_properties(words: tuple[str, ...]) -> Properties:
    """Reads properties from words, each of which is KEY=TEXT, KEY:=JSON or a JSON object.

    A lone - reads an object from standard input.
    """
    properties: Properties = {}
    for word in words:
        key, separator, value = word.partition("=")
        if word == "-":
            properties |= _parse_object(sys.stdin.buffer.read())
        elif word.lstrip().startswith("{"):
            properties |= _parse_object(word)
        elif not (separator and key.removesuffix(":")):
            raise InvalidRequest(f"{word!r} is not a property: write KEY=TEXT or KEY:=JSON")
        elif key.endswith(":"):
            properties[key[:-1]] = parse_json(value)
        else:
            properties[key] = value
    return properties


def _parse_object(text: str | bytes) -> Properties:
    parsed = parse_json(text)
    if not isinstance(parsed, dict):
        raise InvalidRequest('properties must be a JSON object: write {"KEY": VALUE}')
    return parsed


def parse_json(text: str | bytes, advice: str = "for text, write KEY=TEXT") -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{text[:60]!r} is not JSON ({error}): {advice}") from None


graph_argument = click.argument("graph")
properties_argument = click.argument(
    "properties",
    nargs=-1,
    metavar="[KEY=TEXT | KEY:=JSON | OBJECT | -]...",
    callback=lambda context, parameter, words: parse_properties(words),
)
cause_option = click.option("--cause", help="Why the change is made. The graph's history keeps it.")
