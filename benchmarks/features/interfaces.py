"""The ways in. Each acts as the same agent, and makes one call at a time."""

import json
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from inspect import isawaitable
from typing import Any

import epigraph

from ..daemons import EpigraphDaemon
from ..sides import Tools
from ..sides.mcp import epigraph_tools
from ..solo.http import Exchange, connection, gateway
from .table import Feature

COMMAND_TIMEOUT_SECONDS = 120

Ask = Callable[[Feature, Any], Awaitable[object]]
Options = dict[str, Any]


@asynccontextmanager
async def _async(daemon: EpigraphDaemon, agent: Options) -> AsyncIterator[Ask]:
    async with epigraph.connect(**agent) as client:
        yield lambda feature, subject: feature.client(client, subject)


@asynccontextmanager
async def _blocking(daemon: EpigraphDaemon, agent: Options) -> AsyncIterator[Ask]:
    async def ask(feature: Feature, subject: object) -> object:
        answer = feature.client(client, subject)
        return await answer if isawaitable(answer) else answer

    with epigraph.connect_sync(**agent) as client:
        yield ask


@asynccontextmanager
async def _cli(daemon: EpigraphDaemon, agent: Options) -> AsyncIterator[Ask]:
    environment = daemon.client_environment(agent["token"])

    async def ask(feature: Feature, subject: object) -> object:
        command = [sys.executable, "-m", "epigraph", "--json", *map(str, feature.cli(subject))]
        done = subprocess.run(
            command, env=environment, capture_output=True, timeout=COMMAND_TIMEOUT_SECONDS
        )
        if done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr.decode()}")
        return json.loads(done.stdout)

    yield ask


@asynccontextmanager
async def _http(daemon: EpigraphDaemon, agent: Options) -> AsyncIterator[Ask]:
    exchanges: dict[Feature, Exchange] = {}  # the gateway would close one that idled between two

    async def ask(feature: Feature, subject: object) -> object:
        if feature not in exchanges:
            exchanges[feature] = await stack.enter_async_context(connection(port, agent["token"]))
        operation, body = feature.http(subject)
        path = operation if operation.startswith("/") else f"/ops/{operation}"
        return await exchanges[feature](f"POST {path}", json.dumps(body))

    with gateway(daemon) as port:
        async with AsyncExitStack() as stack:
            yield ask


@asynccontextmanager
async def _mcp(daemon: EpigraphDaemon, agent: Options) -> AsyncIterator[Ask]:
    servers: dict[tuple[str, ...], Tools] = {}

    async def ask(feature: Feature, subject: object) -> object:
        if (flags := feature.mcp_flags) not in servers:
            server = epigraph_tools(daemon, agent["token"], *flags)
            servers[flags] = await stack.enter_async_context(server)
        tool, arguments = feature.mcp(subject)
        return await servers[flags](tool, **arguments)

    async with AsyncExitStack() as stack:
        yield ask


INTERFACES = {"async": _async, "blocking": _blocking, "CLI": _cli, "HTTP": _http, "MCP": _mcp}


def offers(interface: str, feature: Feature) -> bool:
    return interface != "MCP" or feature.mcp is not None
