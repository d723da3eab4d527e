"""The command that connects a coding agent's host."""

import os
from pathlib import Path

import click

from ...shared.errors import InvalidRequest
from ...shared.names import check_id
from ...shared.settings import variable_name
from ..hosts.known import HOSTS
from ..hosts.work_tree import Flags, root_of
from .common import common_options, given_options, wants_json
from .output import show

_PLACES = {"persist_dir": "persist-dir", "socket": "socket-path", "endpoints": "endpoints"}


@click.command(epilog="\b\nExample: epigraph setup claude-code --agent coder --team shop")
@common_options
@click.argument("host", type=click.Choice([*HOSTS, "git"]))
@click.option("--agent", "name", metavar="NAME", help="The agent to be. By default, HOST.")
@click.option("--team", metavar="NAME", help="Join this team, made if new, and use its board.")
@click.option("--graph", metavar="GRAPH", help="Keep the memory here, not in agent:NAME.")
@click.option("--tools", metavar="GROUPS", help="Offer only these, such as memory,tasks; or all.")
@click.option("--user", is_flag=True, help="Change the user's config, not this project's.")
@click.option("--no-guard", is_flag=True, help="Leave git's pre-commit hook alone.")
@click.option("--print", "only_print", is_flag=True, help="Show the files, and write nothing.")
@click.option("--remove", is_flag=True, help="Take out what this command put in.")
def setup(
    host: str,
    name: str | None,
    user: bool,
    no_guard: bool,
    only_print: bool,
    remove: bool,
    **server: str | None,
) -> None:
    """Add the MCP server and its hooks to a host's config, and a guard to git's pre-commit hook.

    With `git` as the host, it adds only the guard.
    """
    from ..hosts import config

    flags = None if remove else _flags(host if name is None else name, server)
    root = root_of(Path.cwd())
    files = {} if host == "git" else config.host_files(host, None if user else root, flags)
    if (root / ".git").exists() and not (user or no_guard):
        files |= config.guard_files(host, root, flags)
    elif host == "git":
        raise InvalidRequest("run this in a git repository, without --user or --no-guard")
    if only_print and wants_json():
        show({str(path): text for path, text in files.items()}, as_json=True)
    elif only_print:
        click.echo("\n".join(f"# {path}\n{text}" for path, text in files.items()), nl=False)
    else:
        outcomes = {
            str(path): ("written" if text else "removed")
            if config.write(path, text)
            else "unchanged"
            for path, text in files.items()
        }
        show(outcomes, wants_json())
        if host in HOSTS and not remove:
            click.echo(HOSTS[host].next_step, err=True)


def _flags(agent: str, server: dict[str, str | None]) -> Flags:
    """Hosts pass on only some of the environment, so the daemon's place is written out."""
    from ..mcp.table import select_tools

    options = given_options()
    flags = {"agent": check_id(options.get("agent", agent))}
    flags |= {option: value for option, value in sorted(server.items()) if value is not None}
    if "team" in flags:
        check_id(flags["team"], "team")
    select_tools(server["tools"])
    for setting, option in _PLACES.items():
        if place := options.get(setting) or os.getenv(variable_name(setting)):
            flags[option] = place if setting == "endpoints" else str(Path(place).absolute())
    return flags
