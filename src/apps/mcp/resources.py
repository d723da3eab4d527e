"""The memory and the inbox as resources, and telling subscribers when they change."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...shared.contracts.events import Change, Clear, DropEdge, DropNode, Purge, PutEdge, PutNode
from ...shared.contracts.intent_records import PREFIX as INTENT_PREFIX
from ...shared.entities.model import is_relation
from ...shared.errors import EpigraphError
from .agent import Agent

GRAPH_URI = "memory://knowledge-graph"
INBOX_URI = "epigraph://inbox"

_RETRY_SECS = 1  # after the daemon has refused a wait, or has been away for long


class Resource(NamedTuple):
    name: str
    title: str
    tool: str
    """The tool whose result it holds."""


RESOURCES = {
    GRAPH_URI: Resource("knowledge-graph", "Knowledge Graph", "read_graph"),
    INBOX_URI: Resource("inbox", "Inbox", "read_inbox"),
}


class Watcher:
    """Tells subscribers when a resource changes.

    It follows a resource only from its first subscription on. Until then the server makes no calls
    of its own, and so does not restart a daemon that someone has stopped.
    """

    def __init__(self, agent: Agent, changed: Callable[[str], None]) -> None:
        self._agent, self._changed = agent, changed
        self._announced = 0  # the version of the memory up to which subscribers have been told
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def watch(self, uri: str) -> None:
        async with self._agent.in_order:
            if uri == GRAPH_URI and uri not in self._tasks:
                self._announced = await self._agent.memory().version()
                self._agent.on_write = self._announce
                self._tasks[uri] = asyncio.create_task(self._follow_memory())
            elif uri == INBOX_URI and uri not in self._tasks:
                self._tasks[uri] = asyncio.create_task(self._follow_inbox())

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _follow_inbox(self) -> None:
        # A separate `Inbox`, so that the tools' waits still return these messages.
        inbox = Inbox[Async](self._agent.client.router)
        while True:
            try:
                await inbox.wait()
                self._changed(INBOX_URI)
            except EpigraphError:
                await asyncio.sleep(_RETRY_SECS)

    async def _follow_memory(self) -> None:
        memory, in_order = self._agent.memory(), self._agent.in_order
        while True:
            with suppress(EpigraphError):
                async with in_order:
                    version = await memory.version()
                    if version != self._announced:
                        self._announce(version)
                async for event in await memory.follow(version):
                    if any(map(_concerns_memory, event.changes)):
                        # If the event is this server's own write, it has been announced once the
                        # lock is free.
                        async with in_order:
                            if event.version > self._announced:
                                self._announce(event.version)
            await asyncio.sleep(_RETRY_SECS)

    def _announce(self, version: int) -> None:
        self._announced = version
        self._changed(GRAPH_URI)


def _concerns_memory(change: Change) -> bool:
    match change:
        case PutNode(id) | DropNode(id):
            return not id.startswith(INTENT_PREFIX)
        case PutEdge(source, target) | DropEdge(source, target):
            return is_relation(source, target)
    return isinstance(change, Clear | Purge)
