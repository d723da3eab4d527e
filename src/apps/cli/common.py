"""What every command shares: its options, its client and how its result is shown."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import click

from ...shared.errors import EpigraphError, InvalidRequest
from ...shared.names import BUS
from ...shared.properties import Properties
from .output import show, show_error, show_line

if TYPE_CHECKING:
    from ...client.api.client import Client
    from ...client.api.modes import Blocking

Command = TypeVar("Command", bound=Callable[..., Any])

BlockingClient: TypeAlias = "Client[Blocking]"

_OPTIONS = "epigraph.options"


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None and value is not False:
        context.meta.setdefault(_OPTIONS, {})[option.name] = value


def shared_option(*names: str, **details: Any) -> Callable[[Command], Command]:
    return click.option(*names, expose_value=False, callback=_remember, **details)


def place_options(command: Command) -> Command:
    command = shared_option("--json", is_flag=True, help="Print JSON.")(command)
    command = shared_option("--persist-dir", metavar="FOLDER", help="The daemon's data folder.")(
        command
    )
    return shared_option("--socket-path", "socket", metavar="PATH", help="Its Unix socket.")(
        command
    )


def common_options(command: Command) -> Command:
    """They work before the command's name and after it."""
    command = place_options(command)
    command = shared_option("--endpoints", metavar="URL,...", help="The shards.")(command)
    return shared_option(
        "--as", "agent", metavar="AGENT", help="Act as an agent, with the secret."
    )(command)


def given_options() -> dict[str, Any]:
    options = dict(click.get_current_context().meta.get(_OPTIONS, {}))
    options.pop("json", None)
    return options


def wants_json() -> bool:
    return "json" in click.get_current_context().meta.get(_OPTIONS, {})


def warn(text: str) -> None:
    show_error("warning", text if wants_json() else f"warning: {text}", wants_json())


def warn_if_missing(client: BlockingClient, graph: str) -> None:
    """A mistyped name reads as an empty graph. It is no error, as a script may look too early."""
    with suppress(EpigraphError):  # some commands need no right to read the graph
        if graph != BUS and not client.graph(graph).info():
            warn(f"there is no graph {graph!r}: see `epigraph graphs list`")


def command(
    group: click.Group | None, example: str, name: str | None = None, **connecting: Any
) -> Callable[[Callable[..., object]], click.Command]:
    """Make a command of a function that takes a client and returns what to show.

    An iterator's items are shown as they come, a line each.
    """

    def decorate(function: Callable[..., object]) -> click.Command:
        @wraps(function)
        def run(**arguments: Any) -> None:
            from ...client.api.client import connect_sync  # `workspace check` must start without it

            with connect_sync(**given_options(), **connecting) as client:
                result = function(client, **arguments)
                if isinstance(result, Iterator):
                    for item in result:
                        show_line(item, wants_json())
                elif result is not None:
                    show(result, wants_json())
                    if result in ([], {}) and isinstance(graph := arguments.get("graph"), str):
                        warn_if_missing(client, graph)

        make = click.command if group is None else group.command
        made: click.Command = make(name, epilog=f"\b\nExample: epigraph {example}")(run)
        return common_options(made)

    return decorate


def parse_properties(words: tuple[str, ...]) -> Properties:
    """Each word is KEY=TEXT, KEY:=JSON or a JSON object. A lone - reads the object from stdin."""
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
            properties[key[:-1]] = _parse_json(value)
        else:
            properties[key] = value
    return properties


def _parse_object(text: str | bytes) -> Properties:
    parsed = _parse_json(text)
    if not isinstance(parsed, dict):
        raise InvalidRequest('properties must be a JSON object: write {"KEY": VALUE}')
    return parsed


def _parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(
            f"{text[:60]!r} is not JSON ({error}): for text, write KEY=TEXT"
        ) from None


properties_argument = click.argument(
    "properties",
    nargs=-1,
    metavar="[KEY=TEXT | KEY:=JSON | OBJECT | -]...",
    callback=lambda context, parameter, words: parse_properties(words),
)
cause_option = click.option("--cause", help="Why, for the graph's history.")
