"""Graphs as they were, rebuilt by the same replay as a load and kept for a little while."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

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
_Key = tuple[str, int] | tuple[str, int, int]
"""A graph, and one or two of its versions."""

# Each may be as large as its graph.
_KEPT = 4
_BUILT_AT_ONCE = 2
_IDLE_SECS = 60
_OPEN_BYTES = 16 * MIB
_RUN_BYTES = 600  # what an opened run takes besides its entry


class PastGraphs(Feature):
    def __init__(self, store: Store, tasks: Tasks) -> None:
        self._store = store
        self._kept: TTLCache[_Key, Any] = TTLCache(_KEPT, _IDLE_SECS)
        self._open: TTLCache[chain.Segment, list[chain.Run]] = TTLCache(
            _OPEN_BYTES, _IDLE_SECS, getsizeof=_size_of
        )
        self._rewritten = WeakValueDictionary[str, asyncio.Event]()
        """For each graph that is being read."""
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

    async def remember(self, key: _Key, build: Callable[[], Awaitable[T]]) -> T:
        value: T = self._kept[key] if key in self._kept else await self.consistent(key[0], build)
        self._kept[key] = value
        return value

    async def consistent(self, graph: str, read: Callable[[], Awaitable[T]]) -> T:
        """A result during whose reading the graph's log was not purged, compacted or repaired."""
        while True:
            rewritten = self._rewritten.setdefault(graph, asyncio.Event())
            try:
                result = await read()
            except EpigraphError:
                if not rewritten.is_set():
                    raise
            else:
                if not rewritten.is_set():
                    return result

    def forget(self, graph: str) -> None:
        """Its log has been rewritten."""
        if rewritten := self._rewritten.pop(graph, None):
            rewritten.set()
        # `clear` would leave the keys, each with a segment's bytes, to a full garbage collection.
        caches: list[TTLCache[Any, Any]] = [self._kept, self._open]
        for cache in caches:
            cache.expire()
            for key in [key for key in cache if key[0] == graph]:
                with suppress(KeyError):  # it has just expired
                    del cache[key]

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.forget(graph)

    async def _expire(self) -> None:
        self._kept.expire()
        self._open.expire()


def _size_of(runs: list[chain.Run]) -> int:
    return sum([2 * len(run.entry) + _RUN_BYTES for run in runs])
