"""The agent that a server acts as, and its memory."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from ...client.api.client import Client
from ...client.api.entities import Memory
from ...client.api.modes import Async
from ...shared.contracts.events import Change, Clear, DropEdge, DropNode, Purge, PutEdge, PutNode
from ...shared.contracts.intent_records import PREFIX as INTENT_PREFIX
from ...shared.entities.draft import Draft
from ...shared.entities.model import is_relation
from ...shared.entities.view import MemoryView
from ...shared.errors import EpigraphError

R = TypeVar("R")
Listener = Callable[[], Awaitable[None]]

_REFOLLOW_SECS = 1  # after the daemon has refused a feed, or has been away for long


class Agent:
    def __init__(self, client: Client[Async], graph: str) -> None:
        self.client = client
        self.graph = client.graph(graph)
        self._memory = Memory(self.graph)
        self._turn = asyncio.Lock()  # it is fair, so calls take effect in the order they came
        self._listener: Listener | None = None
        self._announced = 0  # the version up to which the listener has been told
        self._tasks = [asyncio.create_task(self._warm_up())]

    async def read(self, look: Callable[[MemoryView], R]) -> R:
        async with self._turn:
            return look(await self._memory.view())

    async def change(self, plan: Callable[[Draft], R]) -> R:
        async with self._turn:
            result, written = await self._memory.change(plan)
            await self._announce(written.version)
        return result

    async def watch(self, listener: Listener) -> None:
        """From now on, `listener` hears of each call to `change`, and of what others change."""
        async with self._turn:
            if self._listener is None:
                self._announced = await self.graph.version()
                self._tasks.append(asyncio.create_task(self._follow()))
            self._listener = listener

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _warm_up(self) -> None:
        """Copy the graph before it is asked for. If that fails, the first call will say why."""
        with suppress(EpigraphError):
            await self.read(lambda view: None)

    async def _follow(self) -> None:
        while True:
            with suppress(EpigraphError):
                async with self._turn:
                    version = await self.graph.version()
                    if version != self._announced:
                        await self._announce(version)
                async for event in await self.graph.follow(version):
                    if any(map(_concerns_memory, event.changes)):
                        async with self._turn:  # by then, this server has announced its own write
                            if event.version > self._announced:
                                await self._announce(event.version)
            await asyncio.sleep(_REFOLLOW_SECS)

    async def _announce(self, version: int) -> None:
        self._announced = version
        if self._listener:
            await self._listener()


def _concerns_memory(change: Change) -> bool:
    match change:
        case PutNode(id) | DropNode(id):
            return not id.startswith(INTENT_PREFIX)
        case PutEdge(source, target) | DropEdge(source, target):
            return is_relation(source, target)
    return isinstance(change, Clear | Purge)
