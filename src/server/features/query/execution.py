"""Runs a query to its end, on one committed version of its graph.

A read that takes many turns starts without a lock, because most graphs do not change meanwhile. If
its graph does change, it starts again, and makes writers wait for a moment. If that is not enough,
it starts a third time, on a copy of the graph. So no reader delays writers for much longer than it
takes to make that copy. A copy has no search index, so writers wait a little longer for a query
that searches.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from functools import partial
from inspect import isawaitable
from itertools import islice
from math import inf
from time import monotonic
from typing import Any, Generic, TypeVar

import msgspec

from ....shared.contracts.base import Request, result_type
from ....shared.contracts.query import MAX_QUERY_SECS
from ....shared.contracts.search import Search
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded
from ....shared.names import account_of
from ....shared.properties import pack
from ...concurrency.steps import finish, pause
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...graph.rows import Rows
from ...runtime.call import HANDLERS, Call
from ...runtime.snapshot_call import on_snapshot
from .feature import Queries
from .greenlets import Pausable, buffer, ticking

T = TypeVar("T")

Work = Callable[[Graph, str, Callable[[Request[Any]], Awaitable[Any]]], T]
"""Takes the graph, its name, and a way to run other operations."""

_FROZEN_SECS = 0.02
_SEARCH_SECS = 0.25
_COPIED_AT_ONCE = 512


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise LimitExceeded(
            f"the query was stopped at its deadline of {seconds:g} seconds: narrow it, or give it a"
            f" longer one, of up to {MAX_QUERY_SECS}"
        ) from None


async def advance(
    call: Call, pausable: Pausable[Any], is_stale: Callable[[], bool] = bool, until: float = inf
) -> None:
    """Gives the work turns until it ends, `is_stale()` is true, or the time is `until`."""
    memory = call.feature(Queries).memory
    while not pausable.ended and monotonic() < until:
        await pause()
        is_ready = await pausable.wait(None if until == inf else until - monotonic())
        if not is_ready or is_stale():
            return
        with memory.charging(pausable):
            pausable.take_turn()


def dispose(call: Call, pausable: Pausable[Any]) -> None:
    call.feature(Queries).memory.release(pausable)
    if pausable.was_paused:  # what it made in a single turn is small enough to free at once
        call.core.tasks.spawn(finish(pausable.dispose()))


class Execution(Generic[T]):
    """One query's work, which starts again if its graph changes. The caller must `close` it."""

    __slots__ = ("_call", "_is_past", "_loaded", "_procedures", "_version", "_work", "pausable")

    def __init__(self, call: Call, work: Work[T]) -> None:
        self._call, self._work = call, work
        self._is_past = call.core.graphs.peek(call.loaded.name) is not call.loaded
        self._procedures = _Procedures(call, self._is_past)
        self._start(call.loaded.graph)

    def _start(self, graph: Graph) -> None:
        self._loaded, self._version = self._call.loaded, graph.version
        # The work must not refer to `self`: a cycle through a paused greenlet is never freed.
        run_operation = partial(self._procedures.run, graph, graph.version)
        self.pausable = Pausable(partial(self._work, graph, self._loaded.name, run_operation))

    def _restart(self, graph: Graph) -> None:
        dispose(self._call, self.pausable)
        self._start(graph)

    def is_stale(self) -> bool:
        loaded = self._loaded
        return not self._is_past and (
            loaded.hidden
            or loaded.graph.version != self._version
            or self._call.core.graphs.peek(loaded.name) is not loaded
        )

    def close(self) -> None:
        dispose(self._call, self.pausable)
        loaded, graphs = self._loaded, self._call.core.graphs
        indexes = loaded.graph.indexes
        if (indexes.has_grown or self.pausable.was_paused) and graphs.peek(loaded.name) is loaded:
            indexes.has_grown = False
            graphs.recount(loaded)

    async def read(self) -> T:
        call = self._call
        await advance(call, self.pausable, self.is_stale)
        if not self.pausable.ended:
            async with call.frozen() as graph:
                self._restart(graph)
                await advance(call, self.pausable, until=monotonic() + _FROZEN_SECS)
            await advance(call, self.pausable, self.is_stale)
        if not self.pausable.ended:
            async with call.feature(Queries).copies[account_of(call.agent)]:
                await self._read_a_copy()
        # Rights may have ended while it ran.
        await when_ready(lambda: call.core.gate.authorize(call.agent, call.request))
        assert self.pausable.ended
        return self.pausable.ended[0]

    async def write(self, locks: AsyncExitStack) -> T:
        """Returns the result, with the graph frozen in `locks` and still as the query saw it.

        Other callers' writes wait for this one, so only the daemon's own can make it start again.
        """
        while True:
            await advance(self._call, self.pausable, self.is_stale)
            graph = await locks.enter_async_context(self._call.frozen())
            if self.pausable.ended and not self.is_stale():
                return self.pausable.ended[0]
            self._restart(graph)
            await locks.aclose()

    async def _read_a_copy(self) -> None:
        copying = Pausable(lambda: _copy_of(self._call.graph))
        try:
            async with self._call.frozen():
                while not copying.ended:  # it is no larger than the graph, and is not charged
                    copying.take_turn()
                    await pause()
                self._restart(copying.ended[0])
                if self._procedures.has_searched:
                    await advance(self._call, self.pausable, until=monotonic() + _SEARCH_SECS)
            await advance(self._call, self.pausable)
        finally:
            dispose(self._call, copying)


class _Procedures:
    """Runs other features' operations for one query, on the version that the query sees."""

    __slots__ = ("_caller", "_is_past", "has_searched")

    def __init__(self, caller: Call, is_past: bool) -> None:
        self._caller, self._is_past = caller, is_past
        self.has_searched = False

    async def run(self, graph: Graph, version: int, request: Request[Any]) -> Any:
        is_search = isinstance(request, Search)
        if is_search and self._is_past:
            raise InvalidRequest("it runs only on the present graph")
        self.has_searched |= is_search
        call = msgspec.structs.replace(self._caller, request=request)

        def start() -> Any:
            call.core.gate.admit(call)
            is_present = is_search or graph is call.graph
            return HANDLERS[type(request)](
                call if is_present else on_snapshot(call, request, graph), request
            )

        result = await when_ready(start)
        result = await result if isawaitable(result) else result
        present = call.core.graphs.peek(self._caller.loaded.name)
        if is_search and not (present and present.graph.version == version):
            raise Conflict(
                "the graph changed before this long query's search() had run, so they would see"
                " different versions: search at its start, or search first and pass it the ids"
            )
        return msgspec.msgpack.decode(pack(result), type=result_type(type(request)))


def _copy_of(graph: Graph) -> Graph:
    """Copies the parts of a graph that a query reads. Immutable values are shared."""
    clone = Graph()
    clone.version, clone.versions = graph.version, graph.versions[:]
    clone.metadata = graph.metadata.copy()
    edges = clone.edges = copy(graph.edges)
    clone.slots, clone.vectors = _copied_dict(graph.slots), _copied_dict(graph.vectors)
    clone.ids, clone.packed = _copied(graph.ids), _copied(graph.packed)
    edges.sources = Rows(_copied(edges.sources.stored, dict))
    edges.targets, edges.links = Rows(_copied(edges.targets.stored, dict)), _copied(edges.links)
    for slot, targets in enumerate(ticking(edges.targets.stored if edges.has_parallels else ())):
        if isinstance(targets, dict):
            targets.update(zip(targets, map(copy, ticking(targets.values())), strict=True))
        elif isinstance(links := edges.links[slot], tuple):
            edges.links[slot] = tuple(map(copy, links))
    return clone


def _copied_dict(entries: dict[str, T]) -> dict[str, T]:
    copies: dict[str, T] = buffer({})
    rest = iter(entries.items())
    for _ in ticking(range(0, len(entries), _COPIED_AT_ONCE)):
        copies.update(islice(rest, _COPIED_AT_ONCE))
    return copies


def _copied(items: list[Any], *mutable: type) -> list[Any]:
    copies: list[Any] = buffer([])
    for start in ticking(range(0, len(items), _COPIED_AT_ONCE)):
        run = items[start : start + _COPIED_AT_ONCE]
        copies += [it.copy() if type(it) in mutable else it for it in run] if mutable else run
    return copies
