"""An MCP server's start and memory beside a large graph, and the time that a host's hooks take."""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import psutil

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from . import AGENT, GRAPH, Figure, as_agent, as_operator, load, typical_blocking

RUNS = 9
PAGES = 50
TARGET_START_SECONDS = 0.6
TARGET_BYTES = 80e6
TARGET_HOOK_SECONDS = 0.1


def _serve(environment: dict[str, str], pages: int) -> tuple[float, int]:
    """The time until `initialize` is answered, and the memory held after reading some pages."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "epigraph", "mcp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:

        def ask(method: str, **params: object) -> Any:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        ask("initialize", protocolVersion="2025-11-25")
        seconds, cursor = time.perf_counter() - started, None
        for _ in range(pages):
            page = ask("tools/call", name="read_graph", arguments={"cursor": cursor})
            cursor = page["structuredContent"].get("cursor")
        return seconds, psutil.Process(server.pid).memory_info().rss


def _hook(environment: dict[str, str], event: str, given: dict[str, Any], answer: str) -> float:
    def run(_: int) -> None:
        command = [sys.executable, "-P", "-m", "epigraph.apps.hosts", "claude-code", event]
        done = subprocess.run(
            [*command, f"--agent={AGENT}", "--team=crew"],
            env=environment | {"EPIGRAPH_HOOK_SECS": "60"},
            input=json.dumps(given),
            capture_output=True,
            text=True,
        )
        if answer not in done.stdout + done.stderr:
            raise RuntimeError(f"the hook gave {done.stdout}{done.stderr}")

    return typical_blocking(run, RUNS)


async def mcp(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes, edges = inputs.chain("n", inputs.scaled(100_000, least=100))
    edit = {"tool_input": {"file_path": "src/a.py"}, "cwd": str(folder)}
    with EpigraphDaemon(folder) as daemon:
        agent = as_agent(daemon)
        environment = daemon.client_environment(agent["token"])
        async with epigraph.connect(**agent) as client:
            await load(client.graph(GRAPH), nodes, edges)
        with epigraph.connect_sync(**as_operator(daemon)) as admin:
            for name in AGENT, "peer":
                admin.agents.join(name, "crew")
        with epigraph.connect_sync(**as_operator(daemon), agent="peer") as peer:
            peer.graph("team:crew").reserve("src/**")
            peer.graph("team:crew").remember("Prices are kept in cents")
        start = median(_serve(environment, 0)[0] for _ in range(RUNS))
        _, held = _serve(environment, PAGES)
        hooks = {
            "A hook refuses an edit": _hook(environment, "edit", edit, "reserved by peer"),
            "... adds memory": _hook(environment, "prompt", {"prompt": "Prices in cents"}, "kept"),
        }
    hooks["... finds no daemon"] = _hook(environment, "edit", edit, "no daemon")
    return [
        Figure(
            f"MCP: `initialize`, {len(nodes):,} entities", start, "seconds", TARGET_START_SECONDS
        ),
        Figure(f"... its memory after {PAGES} pages of them", held, "bytes", TARGET_BYTES),
        *(Figure(title, it, "seconds", TARGET_HOOK_SECONDS) for title, it in hooks.items()),
    ]
