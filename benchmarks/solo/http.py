"""Node reads through the HTTP gateway, with the load made on the same machine."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import epigraph

from ..daemons import EpigraphDaemon, default_environment
from ..inputs import Inputs
from . import GRAPH, Figure, as_agent, in_tasks, load, typical

NODES = 1000
CALLS = 20_000
CONNECTIONS = 32
TARGET_READS = 3000

Exchange = Callable[..., Awaitable[Any]]


@contextmanager
def gateway(daemon: EpigraphDaemon) -> Iterator[int]:
    """Gives its port."""
    flags = ["--endpoints", daemon.endpoint, "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(
        [sys.executable, "-m", "epigraph", "http", *flags],
        env=default_environment(daemon.folder),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            line = process.stderr.readline()
            if not (listening := re.search(r"listening on \S+:(\d+)", line)):
                raise RuntimeError(f"The gateway did not start: {line}")
            yield int(listening[1])
        finally:
            process.terminate()


@asynccontextmanager
async def connection(port: int, token: str) -> AsyncIterator[Exchange]:
    """Bare HTTP/1.1, because an HTTP library would take more of the machine than the gateway."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def exchange(request: str, body: str = "") -> Any:
        writer.write(
            f"{request} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(re.search(rb"length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{request} failed: {reply!r}")
        return json.loads(reply)

    try:
        yield exchange
    finally:
        writer.close()


async def http(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes = inputs.nodes("n", NODES)
    with EpigraphDaemon(folder) as daemon, gateway(daemon) as port:
        agent = as_agent(daemon)
        async with epigraph.connect(**agent) as client, AsyncExitStack() as stack:
            graph = client.graph(GRAPH)
            await load(graph, nodes, [])
            tasks = [(await graph.intent.create("task", node[1])).id for node in nodes]
            idle = [
                await stack.enter_async_context(connection(port, agent["token"]))
                for _ in range(CONNECTIONS)
            ]

            async def send(request: str, body: str = "") -> Any:
                exchange = idle.pop()
                reply = await exchange(request, body)
                idle.append(exchange)
                return reply

            def check(found: object, number: int) -> None:
                if found != nodes[number % NODES][1]:
                    raise RuntimeError(f"a node came back as {found}")

            async def read_node(number: int) -> None:
                body = json.dumps({"graph": GRAPH, "id": nodes[number % NODES][0]})
                check(await send("POST /ops/node.get", body), number)

            async def read_task(number: int) -> None:
                reply = await send(f"GET /nodes/{tasks[number % NODES]}")
                check(reply.get("attributes", reply), number)

            lone = await typical(read_node, NODES)
            plain = await in_tasks(read_node, CALLS, CONNECTIONS)
            intents = await in_tasks(read_task, CALLS, CONNECTIONS)
    return [
        Figure("HTTP: a node read", lone, "seconds"),
        Figure(f"... {CONNECTIONS} connections reading nodes", plain, "per second", TARGET_READS),
        Figure("... reading intent nodes", intents, "per second", TARGET_READS),
    ]
