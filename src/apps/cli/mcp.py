"""The command that an MCP host runs."""

import signal
import sys

import click

from ...shared.errors import InvalidRequest
from ..hosts.outdated import advice, is_outdated_server
from .options import common_options, given_options


@click.command(epilog="\b\nExample: epigraph mcp --agent coder --team shop")
@common_options
@click.option(
    "--agent",
    "name",
    metavar="NAME",
    help="The agent to be; a new name is registered. Else that of GRAPH_SERVICE_TOKEN.",
)
@click.option("--team", metavar="NAME", help="Join this team, made if new, and use its board.")
@click.option("--graph", metavar="GRAPH", help="Keep the memory here, not in agent:NAME.")
@click.option("--user", metavar="ID", help="Keep the memory of this end user, and no other.")
@click.option("--tools", metavar="GROUPS", help="Offer only these, such as memory,tasks; or all.")
@click.option(
    "--host",
    metavar="HOST",
    help="Serve this host's sessions, with the options that `epigraph setup` was given.",
)
def mcp(
    name: str | None,
    team: str | None,
    graph: str | None,
    user: str | None,
    tools: str | None,
    host: str | None,
) -> None:
    """Serve memory, messages, tasks and files to an MCP host, over stdin and stdout."""
    import asyncio

    from ..mcp.stdio import serve, serve_host

    if name and is_outdated_server(sys.orig_argv):
        raise InvalidRequest(advice(name, sys.orig_argv[5:]))
    options = given_options()
    if name is not None:
        options["agent"] = name
    if host and (options or team or graph or user or tools):
        raise click.UsageError("--host takes no other option: give them to `epigraph setup`")
    # The thread that waits for input cannot be interrupted, and there is nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve_host(host) if host else serve(graph, team, tools, user, **options))
