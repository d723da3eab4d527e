"""Reads a graph's log while a purge, a compaction or a repair may be rewriting it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import Cache, TTLCache

from ....shared.errors import EpigraphError
from ....shared.limits import MIB
from ...concurrency.tasks import Tasks
from ...runtime.feature import Feature
from ...store import chain
from ...store.loading import open_segment
from ...store.store import Store
from .change_index import ChangeIndex

T = TypeVar("T")

_Key = tuple[str, int, int]
"""Identifies a segment: its graph, and the versions before it and at its end."""

_IDLE_SECS = 60
_CACHE_BYTES = 16 * MIB
_INDEXES_BYTES = 16 * MIB
_LEAST_BYTES = _CACHE_BYTES // 256  # counted for a segment, so that the cache stays quick to scan
_RUN_BYTES = 600  # what an opened run takes besides its bytes


class PastLog(Feature):
    """Keeps recently opened segments, and repeats a read that a rewrite of the log disturbed."""

    def __init__(self, store: Store, tasks: Tasks) -> None:
        self.on_rewrite: list[Callable[[str], None]] = []
        """Each is called with the name of a graph whose log has been rewritten."""
        self._store = store
        self._opened: TTLCache[_Key, list[chain.Run]] = TTLCache(
            _CACHE_BYTES, _IDLE_SECS, getsizeof=_size_of
        )
        self._indexes: TTLCache[_Key, ChangeIndex] = TTLCache(
            _INDEXES_BYTES, _IDLE_SECS, getsizeof=lambda index: index.estimated_bytes
        )
        self._rewritten = WeakValueDictionary[str, asyncio.Event]()
        """For each graph that is being read, an event that is set when its log is rewritten."""
        tasks.every(1, self._expire)

    async def runs(self, graph: str, version: int) -> list[chain.Run]:
        """Return the runs of the segment that holds a committed version."""
        # A `TTLCache`'s own iterator reads the clock for each key, and is twenty times as slow.
        for key in Cache.__iter__(self._opened):
            if key[0] == graph and key[1] < version <= key[2] and (runs := self._opened.get(key)):
                return runs
        rewritten = self._rewritten.setdefault(graph, asyncio.Event())
        try:
            for segment in await self._store.segments(graph, version - 1, 0):
                if segment.start < version <= segment.version:
                    runs = await open_segment(segment)
                    if _size_of(runs) <= _CACHE_BYTES and not rewritten.is_set():
                        self._opened[graph, segment.start, segment.version] = runs
                    return runs
            raise chain.Damaged(graph, version, "it is missing")
        except chain.Damaged as error:
            self._store.note_damage(error)
            raise

    async def index_of(self, runs: list[chain.Run]) -> ChangeIndex:
        """Return the index of a segment, given the runs that `runs` has just returned."""
        graph = runs[0].graph
        key = graph, runs[0].start, runs[-1].version
        if index := self._indexes.get(key):
            return index
        if _size_of(runs) <= _LEAST_BYTES:  # too small to be worth a thread
            index = ChangeIndex(runs)
        else:
            index = await asyncio.to_thread(ChangeIndex, runs)
        # Runs that are not in the cache may be from before a rewrite.
        if self._opened.get(key) is runs and index.estimated_bytes <= _INDEXES_BYTES:
            self._indexes[key] = index
        return index

    def known_index(self, graph: str, start: int, end: int) -> ChangeIndex | None:
        """Return the index of the segment between exactly these versions, if it is in memory."""
        return self._indexes.get((graph, start, end))

    async def consistent(self, graph: str, read: Callable[[], Awaitable[T]]) -> T:
        """Return what `read` returns. It runs again if the graph's log was rewritten meanwhile."""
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
        """Drop all that was read from a graph's log, which has just been rewritten."""
        if rewritten := self._rewritten.pop(graph, None):
            rewritten.set()
        for cache in self._opened, self._indexes:
            cache.expire()
            for key in [key for key in cache if key[0] == graph]:
                with suppress(KeyError):  # it has just expired
                    del cache[key]
        for observer in self.on_rewrite:
            observer(graph)

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.forget(graph)

    async def _expire(self) -> None:
        self._opened.expire()
        self._indexes.expire()


def _size_of(runs: list[chain.Run]) -> int:
    return max(sum([len(run.entry) + _RUN_BYTES for run in runs]), _LEAST_BYTES)
