"""Reads a graph's log while a purge, a compaction or a repair may be rewriting it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from ....shared.errors import EpigraphError
from ....shared.limits import MIB
from ...concurrency.tasks import Tasks
from ...runtime.feature import Feature
from ...store import chain
from ...store.loading import open_segment
from ...store.store import Store
from .opened_segment import OpenedSegment

T = TypeVar("T")

_IDLE_SECS = 60
_CACHE_BYTES = 16 * MIB
_LEAST_BYTES = _CACHE_BYTES // 256  # counted for a segment, so that the cache stays quick to scan


class PastLog(Feature):
    """Keeps recently opened segments, and repeats a read that a rewrite of the log disturbed."""

    def __init__(self, store: Store, tasks: Tasks) -> None:
        self.on_rewrite: list[Callable[[str], None]] = []
        """Each is called with the name of a graph whose log has been rewritten."""
        self._store = store
        self._opened: TTLCache[tuple[str, int, int], OpenedSegment] = TTLCache(
            _CACHE_BYTES, _IDLE_SECS, getsizeof=_size_of
        )
        """By graph, and the versions before and at the end of the segment."""
        self._rewritten = WeakValueDictionary[str, asyncio.Event]()
        """For each graph that is being read, an event that is set when its log is rewritten."""
        tasks.every(1, self._expire)

    async def runs(self, graph: str, version: int) -> list[chain.Run]:
        """Return the runs of the segment that holds a committed version."""
        return (await self._segment(graph, version)).runs

    async def indexed_segment(self, graph: str, version: int) -> OpenedSegment:
        """Return the segment that holds a committed version, ready to be searched."""
        opened = await self._segment(graph, version)
        if not opened.is_indexed:
            if opened.estimated_bytes <= _LEAST_BYTES:
                opened.index()
            else:
                await asyncio.to_thread(opened.index)
        return opened

    async def _segment(self, graph: str, version: int) -> OpenedSegment:
        for key in self._opened:
            if key[0] == graph and key[1] < version <= key[2] and (kept := self._opened.get(key)):
                return kept
        rewritten = self._rewritten.setdefault(graph, asyncio.Event())
        try:
            for segment in await self._store.segments(graph, version - 1, 0):
                if segment.start < version <= segment.version:
                    opened = OpenedSegment(await open_segment(segment))
                    if _size_of(opened) <= _CACHE_BYTES and not rewritten.is_set():
                        self._opened[graph, segment.start, segment.version] = opened
                    return opened
            raise chain.Damaged(graph, version, "it is missing")
        except chain.Damaged as error:
            self._store.note_damage(error)
            raise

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
        self._opened.expire()
        for key in [key for key in self._opened if key[0] == graph]:
            with suppress(KeyError):  # it has just expired
                del self._opened[key]
        for observer in self.on_rewrite:
            observer(graph)

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self.forget(graph)

    async def _expire(self) -> None:
        self._opened.expire()


def _size_of(segment: OpenedSegment) -> int:
    return max(segment.estimated_bytes, _LEAST_BYTES)
