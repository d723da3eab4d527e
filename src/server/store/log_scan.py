"""Searches one graph's log for the events that concern some nodes, without replaying it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection, Iterable
from contextlib import aclosing
from itertools import islice
from typing import TypeVar

from ...shared.limits import MIB
from . import chain, packing
from .loading import open_segment
from .store import Store

T = TypeVar("T")

Range = tuple[int, int]
"""The versions after the first number, up to and including the second."""

EVERYTHING = (b"",)
"""The byte patterns that match every event."""

_MAX_PATTERNS = 32  # searching the bytes for more takes longer than decoding them
_CACHE_BYTES = 4 * MIB


def patterns_for(ids: Iterable[str]) -> Collection[bytes]:
    """Return byte strings of which every event that names one of the ids contains at least one."""
    some = [*islice(ids, _MAX_PATTERNS + 1)]
    return EVERYTHING if len(some) > _MAX_PATTERNS else [*map(chain.encode, some)]


class LogScan:
    """Reads a graph's flushed log. The log must not change while this object is in use.

    Two filters keep a search cheap. The segments' indexes rule out whole segments, and a search of
    the raw bytes rules out most of the remaining events before they are decoded.
    """

    def __init__(self, store: Store, graph: str) -> None:
        self._store, self._graph = store, graph
        self._cached: dict[int, chain.Segment] = {}  # by the version that they were read after
        self._cached_bytes = 0
        self._opened: dict[int, list[chain.Run]] = {}

    async def find(
        self,
        pick: Callable[[chain.Stored], Iterable[T]],
        patterns: Collection[bytes],
        names: Collection[str] = (),
        prefix: str | None = None,
    ) -> list[T]:
        """Return what `pick` takes from the candidate events, oldest first. It runs in a thread.

        The candidates include every event that contains one of the byte patterns, and mentions one
        of the names or a name with the prefix. They may include others too.
        """

        def pick_from(runs: list[chain.Run]) -> list[T]:
            matching = (run for run in runs if packing.has_any(run.entry, patterns))
            return [it for run in matching for stored in run.events() for it in pick(stored)]

        found: list[T] = []
        ranges = await self._store.mentioning(self._graph, names, prefix)
        async for _, runs in self.segments(ranges, patterns):
            found += await asyncio.to_thread(pick_from, runs)
        return found

    async def may_mention(self, prefix: str) -> bool:
        """Whether any event may name a node with this prefix. No event is decoded."""
        ranges = await self._store.mentioning(self._graph, (), prefix)
        async with aclosing(self._candidates(ranges, [prefix.encode()])) as candidates:
            return await anext(candidates, None) is not None

    async def segments(
        self, ranges: Iterable[Range], patterns: Collection[bytes] = EVERYTHING
    ) -> AsyncIterator[tuple[chain.Segment, list[chain.Run]]]:
        """Yield the segments in these ranges that contain one of the patterns, with their runs.

        Raises `Damaged` if events are missing from a range, since nobody can tell what they held.
        """
        async for segment, after in self._candidates(ranges, patterns):
            yield segment, await self._open(segment, after)

    async def segment_after(self, version: int) -> chain.Segment:
        """Return the segment that holds the event after this version."""
        if version in self._cached:
            return self._cached[version]
        segment = (await self._store.segments(self._graph, version, 0))[0]
        if self._cached_bytes < _CACHE_BYTES:
            self._cached[version] = segment
            self._cached_bytes += len(segment.body)
        return segment

    async def _candidates(
        self, ranges: Iterable[Range], patterns: Collection[bytes]
    ) -> AsyncGenerator[tuple[chain.Segment, int], None]:
        """Yield each segment that has a pattern or is damaged, and the version it should follow."""
        for after, end in ranges:
            while after < end:
                segment = await self.segment_after(after)
                is_sound = segment.body and segment.start <= after
                if not is_sound or packing.has_any(segment.body, patterns):
                    yield segment, after
                after = segment.version

    async def _open(self, segment: chain.Segment, after: int) -> list[chain.Run]:
        try:
            runs = self._opened.get(after) or await open_segment(segment)
            chain.following(runs, after, None)
        except chain.Damaged as error:
            self._store.note_damage(error)
            raise
        if after in self._cached:
            self._opened[after] = runs
        return runs
