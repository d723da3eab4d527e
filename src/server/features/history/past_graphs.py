"""Graphs as they were, rebuilt by the same replay as a load and kept for a little while."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from cachetools import TTLCache

from ....shared.errors import EpigraphError
from ....shared.limits import MIB
from ...concurrency.tasks import Tasks
from ...graph.model import Graph
from ...runtime.feature import Feature
from ...store import chain
from ...store.loaded_graph import LoadedGraph
from ...store.loading import load_past, open_segment
from ...store.store import Store

T = TypeVar("T")

# Each may be as large as its graph.
_KEPT = 4
_BUILT_AT_ONCE = 2
_IDLE_SECS = 60
_OPEN_BYTES = 16 * MIB
_RUN_BYTES = 600  # what an opened run takes besides its entry


class PastGraphs(Feature):
    def __init__(self, store: Store, tasks: Tasks) -> None:
        self._store = store
        self._kept: TTLCache[Hashable, Any] = TTLCache(_KEPT, _IDLE_SECS)
        self._open: TTLCache[chain.Segment, list[chain.Run]] = TTLCache(
            _OPEN_BYTES, _IDLE_SECS, getsizeof=_size_of
        )
        self._building = asyncio.Semaphore(_BUILT_AT_ONCE)
        tasks.every(1, self._expire)

    async def graph(self, loaded: LoadedGraph, version: int) -> Graph:
        """It is shared, and must not be changed."""
        if loaded.info.purged and version < loaded.horizon:
            return Graph()
        key = loaded.name, version

        async def build() -> Graph:
            async with self._building:
                kept: Graph | None = self._kept.get(key)
                return kept or await load_past(self._store, *key, loaded.info)

        return await self.remember(key, build)

    async def runs(self, graph: str, version: int) -> list[chain.Run]:
        """Those of the segment that holds a committed version."""
        try:
            for segment in await self._store.segments(graph, version - 1, 0):
                if segment.start < version <= segment.version:
                    runs = self._open.get(segment) or await open_segment(segment)
                    if _size_of(runs) <= _OPEN_BYTES:
                        self._open[segment] = runs
                    return runs
            raise chain.Damaged(graph, version, "it is missing")
        except chain.Damaged as error:
            self._store.note_damage(error)
            raise

    async def remember(self, key: Hashable, build: Callable[[], Awaitable[T]]) -> T:
        value: T = self._kept[key] if key in self._kept else await self.unpurged(build)
        self._kept[key] = value
        return value

    async def unpurged(self, read: Callable[[], Awaitable[T]]) -> T:
        """A result during whose reading no log was purged, compacted or repaired."""
        while True:
            rewrites = self._store.rewrites
            try:
                result = await read()
            except EpigraphError:
                if rewrites == self._store.rewrites:
                    raise
            else:
                if rewrites == self._store.rewrites:
                    return result

    def forget(self) -> None:
        """A log has been rewritten."""
        self._store.rewrites += 1
        self._kept.clear()
        self._open.clear()

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.forget()

    async def _expire(self) -> None:
        self._kept.expire()
        self._open.expire()


def _size_of(runs: list[chain.Run]) -> int:
    return sum([2 * len(run.entry) + _RUN_BYTES for run in runs])
