"""Rebuilds graphs as they were, and keeps them within a share of the memory budget.

A past graph can be as large as the present one, and a query holds it for as long as it runs. So a
call borrows what it reads, and waits while there is no room. One agent may fill only half of the
room, and two agents can always read, so that no agent keeps all others from the past.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from ....shared.limits import MIB
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph
from ...store.loading import load_past
from .past_log import PastLog

T = TypeVar("T")

Build = Callable[[], Awaitable[tuple[T, int]]]
"""Returns a value that is built from a graph's past, and how many bytes it takes."""

_Key = tuple[str, tuple[int, ...]]
"""A graph's name, and the versions that a value is built from."""

_SHARE_OF_MEMORY = 0.25
_AGENTS_WITHOUT_ROOM = 2
_BUILT_AT_ONCE = 2
_MAX_IDLE = 8
_IDLE_SECS = 60


@dataclass(eq=False)
class _Cached:
    size: int
    """In bytes. Until the value is built, this is a guess from the present graph."""
    readers: Counter[str] = field(default_factory=Counter)
    """How many calls of each agent are using it."""
    used_at: float = 0
    building: "asyncio.Task[Any]" = field(init=False)


class PastGraphs(Feature):
    def __init__(self, core: Core, log: PastLog) -> None:
        self._core, self._log = core, log
        self._room = core.settings.memory_mb * MIB * _SHARE_OF_MEMORY
        self._cached: dict[_Key, _Cached] = {}
        self._in_use: set[_Cached] = set()  # with those that a rewrite has taken out of the cache
        self._room_changed = asyncio.Event()
        self._builds = asyncio.Semaphore(_BUILT_AT_ONCE)
        log.on_rewrite.append(self._forget)
        core.tasks.every(1, self._expire)

    def graph(self, call: Call, version: int) -> AbstractAsyncContextManager[Graph]:
        """Borrow the call's graph as it was at a version. It is shared, so it must not change."""

        async def build() -> tuple[Graph, int]:
            graph = await self.rebuild(call.loaded, version)
            return graph, graph.estimated_bytes

        return self.borrow(call, (version,), build)

    async def rebuild(self, loaded: LoadedGraph, version: int) -> Graph:
        """Replay the log up to a version. Only a `Build` may call this, so that it is counted."""
        if loaded.info.purged and version < loaded.horizon:
            return Graph()
        return await load_past(self._core.store, loaded.name, version, loaded.info)

    @asynccontextmanager
    async def borrow(
        self, call: Call, versions: tuple[int, ...], build: Build[T]
    ) -> AsyncIterator[T]:
        """Borrow what `build` makes from these versions of the call's graph.

        A write does not wait for room, because its graph is frozen and others would wait with it.
        """
        agent, key = call.agent, (call.loaded.name, versions)
        guess = len(versions) * call.graph.live_bytes
        while not (call.request.writes or self._has_room(agent, self._cached.get(key), guess)):
            await self._room_changed.wait()
        if (cached := self._cached.get(key)) is None:
            cached = self._cached[key] = _Cached(guess)
            cached.building = asyncio.create_task(self._build(key[0], cached, build))
        cached.readers[agent] += 1
        self._in_use.add(cached)
        self._trim(cached)
        try:
            yield await asyncio.shield(cached.building)
        finally:
            self._give_back(agent, key, cached)

    def _has_room(self, agent: str, wanted: _Cached | None, guess: int) -> bool:
        if wanted and agent in wanted.readers:
            return True
        size, others = wanted.size if wanted else guess, self._in_use - {wanted}
        fits = sum(it.size for it in others) + size <= self._room
        if own := [it for it in others if agent in it.readers]:
            # The past may be much larger than the guess, so an agent builds one value at a time.
            are_built = all(it.building.done() for it in own)
            return fits and are_built and sum(it.size for it in own) + size <= self._room / 2
        return fits or len({name for it in others for name in it.readers}) < _AGENTS_WITHOUT_ROOM

    async def _build(self, graph: str, cached: _Cached, build: Build[T]) -> T:
        async with self._builds:
            value, cached.size = await self._log.consistent(graph, build)
        self._trim(cached)
        return value

    def _give_back(self, agent: str, key: _Key, cached: _Cached) -> None:
        cached.readers -= Counter([agent])
        cached.used_at = monotonic()
        if not cached.readers:
            self._in_use.remove(cached)
            task = cached.building
            is_useless = task.cancel() or task.cancelled() or task.exception()
            if is_useless and self._cached.get(key) is cached:
                del self._cached[key]
        self._trim(cached)

    def _trim(self, spared: _Cached) -> None:
        """Drop idle values until all fit, and wake the calls that wait for room.

        `spared` stays even if it is too large, or each page of a listing would build it again.
        """
        idle = {key: it for key, it in self._cached.items() if not it.readers}
        total = sum(it.size for it in (*self._in_use, *idle.values()))
        for key in sorted(idle, key=lambda key: idle[key].used_at):
            if idle[key] is not spared and (total > self._room or len(idle) > _MAX_IDLE):
                total -= idle.pop(key).size
                del self._cached[key]
        self._count()

    def _count(self) -> None:
        self._core.graphs.past_bytes = sum(
            it.size for it in {*self._in_use, *self._cached.values()}
        )
        self._room_changed.set()
        self._room_changed = asyncio.Event()

    def _forget(self, graph: str) -> None:
        self._cached = {key: it for key, it in self._cached.items() if key[0] != graph}
        self._count()

    async def _expire(self) -> None:
        oldest = monotonic() - _IDLE_SECS
        self._cached = {
            key: it for key, it in self._cached.items() if it.readers or it.used_at > oldest
        }
        self._count()
