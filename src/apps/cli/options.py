"""The options that all commands share.

`epigraph --help` imports this module, so it depends on nothing but click.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = "epigraph.options"
_OPERATOR = "@operator"


def store_option(context: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None and value is not False:
        context.meta.setdefault(_OPTIONS, {})[option.name] = value


def shared_option(*names: str, **details: Any) -> Callable[[Command], Command]:
    """Returns an option whose value goes to `given_options`, and not to the command's function."""
    return click.option(*names, expose_value=False, callback=store_option, **details)


def daemon_options(command: Command) -> Command:
    """Adds `--json`, and the options that say which local daemon or store to use."""
    command = shared_option("--json", is_flag=True, help="Print JSON.")(command)
    command = shared_option("--persist-dir", metavar="FOLDER", help="The daemon's data folder.")(
        command
    )
    return shared_option("--socket-path", "socket", metavar="PATH", help="Its Unix socket.")(
        command
    )


def common_options(command: Command) -> Command:
    """Adds the options of every client command. They work before its name and after it."""
    command = daemon_options(command)
    command = shared_option("--endpoints", metavar="URL,...", help="The shards.")(command)
    return shared_option(
        "--as", "as_agent", metavar="AGENT", help="Act as an agent or @operator, with the secret."
    )(command)


def given_options() -> dict[str, Any]:
    """Returns the shared options that were given, as arguments for `connect_sync`.

    `--as @operator` gives an `agent` of None.
    """
    options = dict(click.get_current_context().meta.get(_OPTIONS, {}))
    options.pop("json", None)
    if "as_agent" in options:  # not called `agent`, which some commands have as an argument
        agent = options.pop("as_agent")
        options["agent"] = None if agent == _OPERATOR else agent
    return options


def wants_json() -> bool:
    return "json" in click.get_current_context().meta.get(_OPTIONS, {})
