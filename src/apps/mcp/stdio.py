"""The SDK's transport over stdin and stdout, with two things that the reference server does too:
it takes halves of surrogate pairs, and it answers what was asked before the input ended."""

import sys
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from ...shared.entities.model import without_surrogates

_LAST_ANSWERS_SECS = 5  # what calls under way get once the host has closed the input


class _Input(anyio.AsyncFile[str]):
    async def readline(self) -> str:
        return without_surrogates(await super().readline())


async def run_on_stdio(server: Server[Any]) -> None:
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: dict[object, anyio.Event] = {}

    def settle(id: object) -> None:
        if isinstance(id, str | int) and id in unanswered:
            unanswered.pop(id).set()

    async def pass_requests() -> None:
        async with to_server:
            async for item in reading:
                match getattr(item, "message", None):
                    case types.JSONRPCRequest(id=id, method=name) if name != "subscriptions/listen":
                        unanswered[id] = anyio.Event()
                    case types.JSONRPCNotification(
                        method="notifications/cancelled", params={"requestId": id}
                    ):
                        settle(id)
                await to_server.send(item)
            with anyio.move_on_after(_LAST_ANSWERS_SECS):
                for answered in [*unanswered.values()]:
                    await answered.wait()

    async def pass_replies() -> None:
        async with writing:
            async for item in from_server:
                await writing.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    settle(item.message.id)

    with open(sys.stdin.fileno(), encoding="utf-8", errors="replace", closefd=False) as stdin:
        async with (
            stdio_server(_Input(stdin)) as (reading, writing),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(pass_requests)
            tasks.start_soon(pass_replies)
            await server.run(requests, replies, server.create_initialization_options())
