"""The `epigraph` command."""

import atexit
import gc
import sys
from importlib import import_module

import click

from ...shared.errors import EpigraphError
from ...shared.version import VERSION
from .common import common_options
from .output import show_error

_OBJECTS_PER_COLLECTION = 50_000

# Each command's module is imported only when it is needed, to keep every command quick.
_MODULES = {
    "serve": "daemon",
    "status": "daemon",
    "stop": "daemon",
    "checkpoint": "daemon",
    "agents": "directory",
    "teams": "directory",
    "graphs": "graphs",
    "nodes": "elements",
    "edges": "elements",
    "channels": "channels",
    "inbox": "channels",
    "bus": "bus",
    "remember": "memory",
    "facts": "memory",
    "correct": "memory",
    "retract": "memory",
    "learn": "memory",
    "ingest": "memory",
    "query": "query",
    "schema": "query",
    "search": "search",
    "context": "search",
    "reembed": "search",
    "history": "history",
    "purge": "history",
    "compact": "history",
    "du": "history",
    "repair": "history",
    "verify": "verify",
    "compute": "compute",
    "intent": "intent",
    "reservations": "reservations",
    "taxonomy": "taxonomy",
    "workspace": "workspace",
    "http": "http",
    "console": "console",
    "mcp": "mcp",
    "setup": "setup",
    "contracts": "contracts",
    "import": "transfer",
    "export": "transfer",
    "forget": "forgetting",
    "shards": "shards",
    "pull": "shards",
    "backup": "store",
    "restore": "store",
    "migrate": "store",
    "service": "service",
    "doctor": "doctor",
    "secret": "secret",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"{__name__}.{_MODULES[cmd_name]}")
        commands = (item for item in vars(module).values() if isinstance(item, click.Command))
        return next(command for command in commands if command.name == cmd_name)


@click.group(cls=_Commands, epilog="Example: epigraph agents add coder")
@click.version_option(VERSION, prog_name="epigraph")
@common_options
def cli() -> None:
    """Shared memory and meeting place for a fleet of AI agents.

    Commands run as the operator, or as the agent whose token is in GRAPH_SERVICE_TOKEN.
    """


def main() -> None:
    # Searching the imported modules for garbage, at the start and at the exit, would take a
    # fifth of a command's time.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    try:
        cli.main(prog_name="epigraph", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(_usage_status())
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "epigraph"
        show_error("usage", f"{error.format_message()} See `{command} --help`.", _wants_json())
        sys.exit(_usage_status())
    except click.Abort:
        sys.exit(130)
    except (EpigraphError, OSError) as error:
        show_error(getattr(error, "code", "system"), str(error), _wants_json())
        sys.exit(1)


def _usage_status() -> int:
    """From `workspace check`, a 2 would mean that the tool may be used once approved."""
    return 1 if next((word for word in sys.argv[1:] if word in _MODULES), "") == "workspace" else 2


def _wants_json() -> bool:
    return "--json" in sys.argv
