"""The store's background work: packing cold segments, giving space back and looking for damage.

None of it changes what a caller sees, and any of it may be cut short.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic

from ...shared.errors import EpigraphError, NotFound, StorageError
from ...shared.limits import MIB
from ..concurrency.steps import pause, watch_load
from . import chain, packing
from .database import Rewrite
from .loading import read_runs, read_state
from .reader import Extent
from .store import Store

logger = logging.getLogger(__name__)

_TAIL_SECS = 10  # flushing after each commit of a slow writer would make many small segments
_SMALL_SEGMENTS = 8  # this many small segments in a row are joined, even if the result is small
_SPARE_BYTES = 2 * MIB  # left free while writes go on, since the tail would need it again at once
_PACKING_SECS = 0.05  # the limit for one round while calls go on, which compete for the GIL
_PACKING_PAUSE_SECS = 10  # between rounds while calls only read, since no new work arrives then
_FIRST_CHECK_SECS = 2
_CHECK_SECS = 6 * 3600
_REST_FACTOR = 9
_MOST_RESTS = 11


class Maintenance:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._position = -1
        self._flushed_at = self._packed_at = monotonic()
        self._is_tidy = False
        self._is_busy = watch_load()

    async def tidy(self) -> None:
        store = self._store
        is_idle, self._position = (
            self._position == store.committer.position,
            store.committer.position,
        )
        self._is_tidy &= is_idle and not store.flushed_graphs
        if store.fault():
            return
        if not store.has_tail:
            self._flushed_at = monotonic()
        elif is_idle and monotonic() > self._flushed_at + _TAIL_SECS:
            await store.flush()
            self._is_tidy = False
        await self._pack_flushed(is_idle)
        if store.has_staged and not store.rewriting.locked():  # left by failed work or a crash
            async with store.rewriting:
                await store.erase_staged()
            self._is_tidy = False
        if not self._is_tidy:
            await store.give_back_space(0 if is_idle else _SPARE_BYTES, wholly=False)
            self._is_tidy = is_idle

    async def index_searched(self) -> None:
        """Wait for a search of a log, and then index its new segments, however busy the daemon is.

        Each search opens every segment that has no index, which costs more than making one.
        """
        store = self._store
        await store.was_searched.wait()
        store.was_searched.clear()
        searched = store.searched_graphs & store.flushed_graphs
        store.searched_graphs.clear()
        for graph in () if store.fault() else searched:
            await self._pack(graph, lambda: False)
            store.flushed_graphs.add(graph)  # so that `tidy` gives the old segments' space back

    async def check_for_ever(self) -> None:
        await asyncio.sleep(_FIRST_CHECK_SECS)
        while True:
            try:
                async for names in self._store.all_logged():
                    for name in names:
                        await check_log(self._store, name, in_background=True)
                        if _groups_in(await self._store.unindexed(name)):
                            # The daemon stopped before it was packed.
                            self._store.flushed_graphs.add(name)
            except EpigraphError as error:
                logger.error("the log could not be checked: %s", error)
            await asyncio.sleep(_CHECK_SECS)

    async def _pack_flushed(self, is_idle: bool) -> None:
        store = self._store
        if self._is_busy() and is_idle and monotonic() < self._packed_at + _PACKING_PAUSE_SECS:
            return
        self._packed_at = monotonic()

        def must_stop() -> bool:
            has_calls = self._is_busy() or store.committer.position != self._position
            return has_calls and monotonic() > self._packed_at + _PACKING_SECS

        while store.flushed_graphs and not must_stop():
            await self._pack(store.flushed_graphs.pop(), must_stop)

    async def _pack(self, graph: str, must_stop: Callable[[], bool]) -> None:
        async with self._store.rewriting:
            with suppress(chain.Damaged):  # the check reports it
                await self._pack_groups(graph, must_stop)

    async def _pack_groups(self, graph: str, must_stop: Callable[[], bool]) -> None:
        store = self._store
        for group, is_full in _groups_in(await store.unindexed(graph)):
            start, end = group[0].start, group[-1].version
            found = await store.segments(graph, start, sum(extent.size for extent in group))
            segments = list(chain.merged(it for it in found if it.version <= end))
            if not segments or (segments[0].start, segments[-1].version) != (start, end):
                continue
            if len(group) == 1 and not packing.could_shrink(group[0].size, group[0].stored):
                index = await asyncio.to_thread(packing.index_of, segments[0])
                await store.add_index(graph, end, index)
            else:
                pack = packing.pack if is_full else packing.pack_quickly
                staged = [await store.stage(await asyncio.to_thread(pack, it)) for it in segments]
                await store.swap(Rewrite(graph, [(start, end)], staged))
            if must_stop():
                store.flushed_graphs.add(graph)
                return


async def check_log(store: Store, name: str, in_background: bool = False) -> None:
    """Bring `store.damage` up to date for one graph."""
    if await _damage_in(store, name, in_background) or name in store.damage:
        # A purge during the first reading would look like damage, so read again under the lock.
        async with store.rewriting:
            if error := await _damage_in(store, name, False):
                store.note_damage(error)
            else:
                store.damage.pop(name, None)


async def _damage_in(store: Store, name: str, rests: bool) -> chain.Damaged | None:
    audit, version, started = chain.RedactionAudit(), 0, monotonic()
    try:
        await read_state(store, name)
        async for runs in read_runs(store, name, 0, b""):
            for run in runs:
                audit.add(run)
                version = run.version
            await (_rest(monotonic() - started) if rests else pause())
            started = monotonic()
        audit.finish(name)
    except chain.Damaged as error:
        return error
    except StorageError as error:  # the database itself cannot find the rows
        return chain.Damaged(name, version + 1, str(error))
    except NotFound:
        pass  # it has just been compacted, which checked it
    return None


async def _rest(worked_secs: float) -> None:
    """Sleep so that the check takes a tenth of the time, or a hundredth on a busy daemon."""
    is_busy = watch_load()
    for _ in range(_MOST_RESTS):
        await asyncio.sleep(worked_secs * _REST_FACTOR)
        if not is_busy():
            return


def _groups_in(extents: list[Extent]) -> list[tuple[list[Extent], bool]]:
    """Return the groups of segments that are worth joining, each with whether it is full."""
    groups = []
    for group, is_closed in _consecutive(extents):
        events, size = group[-1].version - group[0].start, sum(it.size for it in group)
        is_full = is_closed or not chain.fits(events * 4 // 3, size * 4 // 3)
        if is_full or len(group) >= _SMALL_SEGMENTS:
            groups.append((group, is_full))
    return groups


def _consecutive(extents: list[Extent]) -> Iterator[tuple[list[Extent], bool]]:
    group: list[Extent] = []
    size = 0
    for extent in extents:
        size += extent.size
        if group and not (
            extent.start == group[-1].version and chain.fits(extent.version - group[0].start, size)
        ):
            yield group, True
            group, size = [], extent.size
        group.append(extent)
    if group:
        yield group, False
