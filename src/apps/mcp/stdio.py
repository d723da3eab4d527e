"""Serving one host over stdin and stdout, with a message on each line."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

import msgspec

from ...client.api.client import Options, connect
from ...shared.names import agent_name
from ..hosts.project import Project
from .agent import Agent, register
from .host_server import HostServer
from .protocol import ProtocolError, parse
from .server import Server, ToolServer
from .table import USER_GROUPS, select_tools

_LAST_ANSWERS_SECS = 5  # what calls under way get once the host has closed the input
_ACCESS_CHECK_SECS = 0.1  # a refusal comes at once, so only loading a large graph takes longer


async def serve(
    graph: str | None,
    team: str | None,
    groups: str | None,
    user: str | None = None,
    **options: Unpack[Options],
) -> None:
    """Serve one agent until the host closes the input. A bad config raises before any answer."""
    groups = USER_GROUPS if groups is None and user is not None else groups
    tools, agent = select_tools(groups), Agent(connect(**options), graph, team, Path.cwd())
    await register(team, **options)
    async with agent.client:
        if user is not None:
            await agent.serve_user(user)
        for name in {agent.memory_name, agent.board_name} - {agent_name(agent.name)}:
            with suppress(TimeoutError):
                await asyncio.wait_for(agent.memory(name).version(), _ACCESS_CHECK_SECS)
        await _answer_lines(Server(agent, tools, _send))


async def serve_host(host: str) -> None:
    """Serve a host that `epigraph setup` has configured, until it closes the input.

    Some hosts start the server in every folder. Where it is not set up, it offers nothing.
    """
    project = Project.find(Path.cwd(), host)
    await _answer_lines(HostServer(project, host) if project else ToolServer({}))


async def _answer_lines(server: ToolServer) -> None:
    async def answer(message: Any) -> None:
        if reply := await server.answer(message):
            _send(reply)

    calls: set[asyncio.Task[None]] = set()
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        try:
            message = parse(line)
        except ProtocolError as error:
            print(error.fields["message"], file=sys.stderr)  # a reply would have no id to go by
            continue
        call = asyncio.create_task(answer(message))
        call.add_done_callback(calls.discard)
        calls.add(call)
    server.close()
    if calls:
        await asyncio.wait(calls, timeout=_LAST_ANSWERS_SECS)


def _send(message: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()
