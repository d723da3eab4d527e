"""The command that an MCP host runs."""

import gc
import signal
from importlib.util import find_spec

import click

from ...shared.errors import InvalidRequest
from ..mcp.joining import join, memory_graph
from .common import common_options, given_options


@click.command(epilog="\b\nExample: epigraph mcp --agent coder")
@common_options
@click.option(
    "--agent",
    "name",
    metavar="NAME",
    help="The agent to be; a new name is registered. Else that of GRAPH_SERVICE_TOKEN.",
)
@click.option("--graph", metavar="GRAPH", help="Keep the memory here, not in agent:NAME.")
def mcp(name: str | None, graph: str | None) -> None:
    """Serve memory, recall, channels and tasks to an MCP host, over stdin and stdout."""
    if not find_spec("mcp"):
        raise InvalidRequest("the MCP server needs an extra: in the checkout, pip install '.[mcp]'")
    from concurrent.futures import ThreadPoolExecutor

    options = given_options()
    if name is not None:
        options["agent"] = name
    graph = memory_graph(graph, **options)
    # The thread that waits for input cannot be interrupted, and there is nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Importing the SDK is most of the start. The daemon starts meanwhile, and the collector rests.
    gc.disable()
    with ThreadPoolExecutor() as thread:
        joining = thread.submit(join, graph, **options)
        import uvloop

        from ..mcp.server import serve

        joining.result()
    gc.freeze()
    gc.enable()
    uvloop.run(serve(graph, **options))
