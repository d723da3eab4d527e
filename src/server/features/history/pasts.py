"""Graphs as they were, rebuilt by the same replay as a load and kept for a little while."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

from ...concurrency.tasks import Tasks
from ...graph.model import Graph
from ...runtime.feature import Feature
from ...store.loading import load_past
from ...store.store import Store

T = TypeVar("T")

# Each may be as large as its graph.
_KEPT = 4
_BUILT_AT_ONCE = 2
_IDLE_SECS = 60


@dataclass
class _Kept:
    value: Any
    used_at: float


class PastGraphs(Feature):
    def __init__(self, store: Store, tasks: Tasks) -> None:
        self.purges = 0
        """Whoever reads the log over many turns starts again if this has changed meanwhile."""
        self._store = store
        self._kept: dict[Hashable, _Kept] = {}
        self._building = asyncio.Semaphore(_BUILT_AT_ONCE)
        tasks.every(1, self._expire)

    async def graph(self, name: str, version: int) -> Graph:
        """It is shared, and must not be changed."""

        async def build() -> Graph:
            async with self._building:
                kept = self._kept.get((name, version))
                return kept.value if kept else await load_past(self._store, name, version)

        return await self.remember((name, version), build)

    async def remember(self, key: Hashable, build: Callable[[], Awaitable[T]]) -> T:
        kept = self._kept.pop(key, None)
        value: T = kept.value if kept else await self.unpurged(build)
        self._kept[key] = _Kept(value, monotonic())
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return value

    async def unpurged(self, read: Callable[[], Awaitable[T]]) -> T:
        """A result that holds nothing that was purged while it was being read."""
        while True:
            purges = self.purges
            result = await read()
            if purges == self.purges:
                return result

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.purges += 1
        self._kept.clear()

    async def _expire(self) -> None:
        idle_since = monotonic() - _IDLE_SECS
        self._kept = {key: kept for key, kept in self._kept.items() if kept.used_at > idle_since}
