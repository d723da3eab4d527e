"""An MCP server's start and memory beside a large graph."""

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
from . import GRAPH, Figure, as_agent, load

RUNS = 9
PAGES = 50
TARGET_START_SECONDS = 0.6
TARGET_BYTES = 80e6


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


async def mcp(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes, edges = inputs.chain("n", inputs.scaled(100_000, least=100))
    with EpigraphDaemon(folder) as daemon:
        agent = as_agent(daemon)
        environment = daemon.client_environment(agent["token"])
        async with epigraph.connect(**agent) as client:
            await load(client.graph(GRAPH), nodes, edges)
        start = median(_serve(environment, 0)[0] for _ in range(RUNS))
        _, held = _serve(environment, PAGES)
    return [
        Figure(
            f"MCP: `initialize`, {len(nodes):,} entities", start, "seconds", TARGET_START_SECONDS
        ),
        Figure(f"... its memory after {PAGES} pages of them", held, "bytes", TARGET_BYTES),
    ]
