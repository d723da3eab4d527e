"""Keeps the index process's copies of graphs in step with their logs.

- A copy starts from the graph's saved index, or else from a snapshot, and then reads the log. So
  it holds only what is committed, and a commit does no more here than to mark its graph as behind.
- A question is put after all that was committed to its graphs before it was asked, and never while
  one of their copies stands in the middle of a commit.
"""

import asyncio
from array import array
from collections import Counter
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from copy import copy
from itertools import islice, starmap

from msgspec import Raw

from ....shared.contracts.events import Announce, Mark, Purge, PutVector
from ....shared.errors import EpigraphError, StorageError
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...concurrency.steps import pause
from ...graph import snapshot
from ...runtime.core import Core
from ...store.loading import read_log
from .index_client import IndexClient, IndexLost
from .protocol import (
    Advance,
    CommittedEvent,
    Copy,
    Forgotten,
    IndexRequest,
    Load,
    LogPosition,
    Rescoped,
    SetTimes,
    Unscoped,
    saved_index,
)

_GRAPHS_AT_ONCE = 16
_LINGER_SECS = 0.1  # so that writes which follow each other closely share one exchange
_ALWAYS_REPLAYED = 20_000  # events are always replayed; beyond that, a smaller graph is copied


class _CopyAgain(Exception):
    """The log cannot bring a copy up to date, or only more slowly than a new copy would."""


class _NotCurrent(Exception):
    """A graph's copy began to change after the request was prepared."""


class Follower:
    def __init__(self, core: Core, index: IndexClient) -> None:
        self.failures: dict[str, StorageError] = {}
        """The graphs that could not be read. The index has nothing of them."""
        self._core = core
        self._index = index
        self._holders: Counter[str] = Counter()
        self._positions: dict[str, LogPosition] = {}
        self._behind: dict[str, int | None] = {}  # each with its latest commit's version, if known
        self._unsearchable: set[str] = set()
        self._undated: set[str] = set()
        self._erased: dict[str, int] = {}  # the version up to which purges have been carried out
        self._updates: dict[str, asyncio.Task[None]] = {}
        self._written: set[str] = set()
        self._background: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        return not (self._updates or self._background) and self._index.idle

    def holds(self, name: str) -> bool:
        return name in self._holders

    def rescope(self, scope: int, added: list[str], removed: list[str]) -> None:
        self._index.notices.append(Rescoped(scope, added, removed))
        for name in added:
            if name not in self._holders:
                self._behind[name] = None
                self._unsearchable.add(name)
        self._holders.update(added)
        for name in removed:
            self._holders[name] -= 1
            if not self._holders[name]:
                del self._holders[name]
                self.forget(name)

    def unscope(self, scope: int) -> None:
        """Ends a scope, whose graphs must all have been removed."""
        self._index.notices.append(Unscoped(scope))

    def forget(self, name: str) -> None:
        """Drop a graph's copy. If a scope still holds the graph, its next search makes another."""
        if update := self._updates.pop(name, None):
            update.cancel()
        self._drop(name)
        self.failures.pop(name, None)
        self._written.discard(name)
        if name not in self._holders:
            self._behind.pop(name, None)
            self._unsearchable.discard(name)

    def prepare_erasure(self, name: str, nodes: set[str] | None) -> None:
        """Readies a graph's copy for a purge.

        The caller must then send `Erase`, because the log no longer has the events that would drop
        the nodes.
        """
        loaded = self._core.graphs.peek(name)
        is_whole = name in self._positions and name not in self._unsearchable
        if nodes is None or loaded is None or not is_whole:
            self.forget(name)
            return
        if update := self._updates.pop(name, None):
            update.cancel()  # it may have read what is erased
        self._erased[name] = self._behind[name] = loaded.graph.version

    def note_horizon(self, name: str, horizon: int) -> None:
        if name in self._positions and self._positions[name].version < horizon:
            self.forget(name)

    def note_commit(self, name: str, version: int | None) -> None:
        """Schedules an update of the copy of a graph, which some scope must hold."""
        self._behind[name] = version
        self._written.add(name)
        if self._background is None:
            self._background = self._core.tasks.background(self._follow_writes())

    async def ask(
        self, question: IndexRequest, graphs: Set[str], confirm: Callable[[], None], dated: bool
    ) -> Raw:
        def check() -> None:
            confirm()
            if self._unsearchable & graphs or (dated and self._undated & graphs):
                raise _NotCurrent

        await self._update_all(self._behind.keys() & graphs | self._updates.keys() & graphs)
        while True:
            with suppress(_NotCurrent):
                return await self._index.ask(question, confirm=check)
            await self._update_all(self._unsearchable & graphs, searchable_will_do=True)
            for name in self._undated & graphs if dated else ():
                await self._date(name)

    async def _follow_writes(self) -> None:
        try:
            with suppress(IndexLost):
                while self._written:
                    await asyncio.sleep(_LINGER_SECS)
                    written, self._written = self._written, set()
                    await self._update_all(written)
        finally:
            self._background = None

    async def _update_all(self, graphs: Set[str], searchable_will_do: bool = False) -> None:
        names = [*graphs]
        for start in range(0, len(names), _GRAPHS_AT_ONCE):
            some = names[start : start + _GRAPHS_AT_ONCE]
            # An update that is under way may have begun before the latest commit.
            await _ended([self._updates[name] for name in some if name in self._updates])
            if searchable_will_do:
                some = [name for name in some if name in self._unsearchable]
            for name in some:
                if name in self._behind and name not in self._updates:
                    self._updates[name] = self._core.tasks.background(self._update(name))
            await _ended([self._updates[name] for name in some if name in self._updates])

    async def _update(self, name: str) -> None:
        try:
            try:
                await self._catch_up(name, self._behind.pop(name))
            except _CopyAgain:
                await self._copy(name)
            while not (position := self._positions[name]).indexed:
                await self._send(name, Advance(name, []))
            (self._undated.add if position.undated else self._undated.discard)(name)
            self.failures.pop(name, None)
            self._unsearchable.discard(name)
        except StorageError as error:
            self._drop(name)
            self.failures[name] = error
            self._unsearchable.discard(name)
        except Exception:
            self._drop(name)
            raise
        finally:
            if self._updates.get(name) is asyncio.current_task():
                del self._updates[name]

    async def _catch_up(self, name: str, latest: int | None) -> None:
        if name not in self._positions:
            await self._load(name)
        position = self._positions[name]
        if latest is not None and latest <= position.version:
            return
        events: list[CommittedEvent] = []
        size, version = 0, position.version
        try:
            async for stored in read_log(self._core.store, name, position.version, position.head):
                event = stored.event
                if event.version > self._erased.get(name, 0) and Purge in map(type, event.changes):
                    raise _CopyAgain  # the purge has erased the events that dropped its nodes
                version += 1
                if event.version != version or self._is_too_far(name, version - position.version):
                    raise _CopyAgain
                if size > SLICE_BYTES // 4 or len(events) == SLICE_ITEMS:
                    await self._send(name, Advance(name, events, whole=False))
                    events, size = [], 0
                changes = [it for it in event.changes if type(it) not in (Mark, Announce)]
                events.append(
                    CommittedEvent(changes, event.version, stored.hash, event.time.timestamp())
                )
                size += stored.size
                # Stop only at the end of a commit.
                if event.version in (latest, self._behind.get(name)):
                    break
        except IndexLost:
            raise
        except EpigraphError:  # such as for a log that has been compacted
            raise _CopyAgain from None
        if events:
            await self._send(name, Advance(name, events))

    def _is_too_far(self, name: str, events: int) -> bool:
        if events <= _ALWAYS_REPLAYED:
            return False
        loaded = self._core.graphs.peek(name)
        return loaded is not None and events > len(loaded.graph.slots)

    async def _load(self, name: str) -> None:
        self._unsearchable.add(name)
        if saved_index(self._core.settings.data_folder, name).exists():
            position = await self._index.ask_for(LogPosition | None, Load(name))
            if position and await self._core.store.ends_with(name, position.version, position.head):
                self._positions[name] = position
                return
        raise _CopyAgain

    async def _copy(self, name: str) -> None:
        self._unsearchable.add(name)
        parts = []
        async with self._core.graphs.frozen(name) as loaded:
            # Callers' vectors are sent in slices afterwards, because they are four times as large
            # as what the index keeps of them.
            graph, vectors = copy(loaded.graph), loaded.graph.vectors.copy()
            size, graph.vectors = graph.vector_bytes, {}
            graph.content_bytes -= size * len(vectors)
            for part in snapshot.dump(graph):
                parts.append(part)
                await pause()
        await self._send(name, Copy(name, whole=not vectors), parts)
        step = SLICE_BYTES // max(size, SLICE_BYTES // SLICE_ITEMS)
        rest = starmap(PutVector, vectors.items())
        for start in range(0, len(vectors), step):
            while not self._positions[name].indexed:
                await self._send(name, Advance(name, [], whole=False))
            event = CommittedEvent([*islice(rest, step)], graph.version, graph.head, 0)
            await self._send(name, Advance(name, [event], whole=start + step >= len(vectors)))

    async def _send(self, name: str, request: Copy | Advance, parts: Sequence[bytes] = ()) -> None:
        self._unsearchable.add(name)
        self._positions[name] = await self._index.ask_for(LogPosition, request, parts)

    async def _date(self, name: str) -> None:
        times = array("d")
        async for stored in read_log(self._core.store, name, 0):
            # A compacted log has one time for all the versions that it has merged.
            times.extend([stored.event.time.timestamp()] * (stored.event.version - len(times)))
        if not await self._index.ask_for(bool, SetTimes(name, times.tobytes())):
            self._undated.discard(name)

    def _drop(self, name: str) -> None:
        self._index.notices.append(Forgotten(name))
        self._positions.pop(name, None)
        self._erased.pop(name, None)
        self._undated.discard(name)
        self._behind[name] = None
        self._unsearchable.add(name)


async def _ended(tasks: list["asyncio.Task[None]"]) -> None:
    """Waits for tasks, and raises the first error. A cancelled one has left its graph marked as
    behind, so it needs no handling.
    """
    if tasks:
        await asyncio.wait(tasks)
    for error in [task.exception() for task in tasks if not task.cancelled()]:
        if error:
            raise error
