"""The `epigraph` command."""

import atexit
import gc
import sys
from importlib import import_module

import click

from ...shared.errors import EpigraphError, InvalidRequest
from ...shared.install import is_thin_client, needs_full_package
from ...shared.version import VERSION
from .index import COMMANDS, SECTIONS
from .options import common_options

_OBJECTS_PER_COLLECTION = 50_000


class _Commands(click.Group):
    """Imports a command's module only when the command is used, which keeps each start quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{COMMANDS[cmd_name].module}")
        commands = (item for item in vars(module).values() if isinstance(item, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), listed.summary) for name, listed in commands.items()]
                )


@click.group(
    cls=_Commands,
    epilog="Start here: `epigraph setup HOST` for coding agents, or `epigraph remember --help`.",
)
@click.version_option(VERSION, prog_name="epigraph")
@common_options
def cli() -> None:
    """Shared memory and meeting place for a fleet of AI agents.

    Commands run as the operator, or as the agent whose token is in GRAPH_SERVICE_TOKEN. In a coding
    agent's shell they run as its session, except for those that administer the daemon.
    """


def main() -> None:
    # The garbage collector would spend a fifth of a command's time on the imported modules, during
    # the start and at the exit.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        cli.main(prog_name="epigraph", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(_usage_status())
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "epigraph"
        _show_error("usage", f"{error.format_message()} See `{command} --help`.")
        sys.exit(_usage_status())
    except click.Abort:
        sys.exit(130)
    except ModuleNotFoundError:
        if not is_thin_client():
            raise
        _show_error(InvalidRequest.code, needs_full_package("this command"))
        sys.exit(1)
    except (EpigraphError, OSError) as error:
        _show_error(getattr(error, "code", "system"), str(error))
        sys.exit(1)


def _usage_status() -> int:
    """Returns the exit status for wrong usage, which is 2 except under `workspace`.

    From `workspace check`, a 2 means that the tool may be used once it is approved.
    """
    return 1 if next((word for word in sys.argv[1:] if word in COMMANDS), "") == "workspace" else 2


def _show_error(code: str, message: str) -> None:
    from .output import show_error  # it imports msgspec, which `--help` does not need

    show_error(code, message, as_json="--json" in sys.argv)
