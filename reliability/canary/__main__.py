"""python -m reliability.canary"""

import os
import shlex
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

import click

from epigraph.shared.settings import Settings
from tests.support.daemons import daemon_maker
from tests.support.gateways import running_gateway

from ..campaign import Figures, campaign, progress
from . import commands, frameworks, gateway, protocols
from .arguments import makers
from .private_data import GRAPH, KINDS, OUTSIDER, OWNER, PrivateData
from .routes import Interface, counts, leaks, try_routes, uncovered

_ALL = set(KINDS) - {"workspace"}
_NOT_IN_MCP = {"cause", "deleted", "edge key", "history", "query answer", "session", "thread"}
_IN_THE_CONSOLE = {"property", "history", "task", "proposal", "taxonomy", "message", "record"}
_IN_THE_CONSOLE |= {"user fact", "user message", "question", "answer"}
_CHAT_MODEL = """cat >> "$0"; echo '{"facts": []}'"""


@campaign
@click.option("--variants", default=10, help="Random calls of each route, besides the likeliest.")
@click.option("--only", multiple=True, help="An interface to try. By default, all.")
@click.option("--model", default=Settings().embedding_model, help="The embedding model, or none.")
@click.option("--grant", is_flag=True, help="Let the outsider read, to see the check fail.")
def main(seed: int, variants: int, only: tuple[str, ...], model: str, grant: bool) -> Figures:
    """Ask for another agent's private data in every way, and for one's own as a control."""
    random, results = Random(seed), {}
    violations = [f"no interface calls {path}" for path in gateway.uncovered_routes()]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # A chat model can be made to repeat its prompt, so all that it is asked counts as output.
        chat_model = shlex.join(["sh", "-c", _CHAT_MODEL, str(folder / "prompts")])
        stack.enter_context(patch.dict(os.environ, GRAPH_SERVICE_CHAT_MODEL_COMMAND=chat_model))
        make_daemon = stack.enter_context(daemon_maker())
        daemon = make_daemon(embedding_model=model, chat_model_command=chat_model)
        private = PrivateData(daemon, folder / "workspace", random)
        if grant:
            with daemon.connect_sync() as admin:
                admin.graph(GRAPH).grant("read", agent=OUTSIDER)
        for name, (interface, expected) in _interfaces(private, folder, stack).items():
            if name in only or not only:
                chosen = list(makers(private, random, variants))
                # The owner goes first, so that the outsider meets caches that hold its results.
                owner = try_routes(interface, private, OWNER, chosen)
                outsider = try_routes(interface, private, OUTSIDER, chosen)
                found = leaks(outsider, owner, expected) + uncovered(outsider, owner)
                violations += [f"{name}: {it}" for it in found]
                results[name] = counts(outsider, owner)
                progress(f"{name}: {results[name]}")
        violations += [f"the outsider wrote to {name}" for name in private.changed_by_outsider()]
    return {"violations": violations, "kinds": len(KINDS), "interfaces": results}


def _interfaces(
    private: PrivateData, folder: Path, stack: ExitStack
) -> dict[str, tuple[Interface, set[str]]]:
    """Each with the kinds of canary that it must show to their owner."""
    flags = "--workspace", f"{OWNER}={folder / 'workspace'}"
    running = stack.enter_context(running_gateway([private.daemon], *flags))
    http = gateway.Http(running, folder / "prompts")
    return {
        "blocking": (protocols.blocking, _ALL),
        "async": (protocols.asynchronous, _ALL),
        "cli": (commands.command_line, _ALL - {"query answer"}),
        "http": (http.with_token, set(KINDS)),
        "gateway-client": (http.client, _ALL),
        "console": (http.console, _IN_THE_CONSOLE),
        "feeds": (http.feeds, {"history", "message", "after leaving", "after removal"}),
        "epistemic": (
            protocols.epistemic,
            _ALL - {"cause", "constraint", "query answer", "reservation", "session", "status"},
        ),
        "mcp": (frameworks.mcp, _ALL - _NOT_IN_MCP),
        "remote-mcp": (partial(frameworks.remote_mcp, running.url), _ALL - _NOT_IN_MCP),
        "langgraph": (frameworks.langgraph, {"item", "thread"}),
    }


if __name__ == "__main__":
    main()
