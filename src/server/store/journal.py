"""Group commit.

At most one commit is on its way to the disk. Whatever is written meanwhile forms the next one,
so the slower the disk, the more writes share an fsync. Busy writers then settle into two groups
that take turns: one takes its replies and sends its next writes while the other's are committed.

On a quick disk that overlap is worth a second commit, so a commit takes the writes that have
arrived and waits for none. On any other, it waits a moment for as many writes as were under way
when the last one ended. A lone writer never waits.

If a commit fails, every graph with uncommitted events is dropped from memory, to be loaded again
from the log, and every waiting write gets the error: the later ones may rest on the lost ones.
"""

import asyncio
import logging
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from typing import Protocol

from ...shared.contracts.events import Event
from ...shared.errors import StorageError
from ...shared.limits import MIB
from ..concurrency.waiting import Signal, fire, new_signal
from . import chain
from .cache import GraphCache
from .database import CommitData, Rewrite
from .loaded_graph import LoadedGraph, Unsent
from .store import Store

logger = logging.getLogger(__name__)

_LINGER_SECS = 0.001
_OVERLAP_SECS = 200e-6  # about what a client needs to take its replies and send its next writes
_STAGING_BYTES = 2 * MIB  # a commit of less holds the others up for only milliseconds
_SLOWING = 1.1  # how fast the estimate of a commit's time may rise, so that one stall is ignored


class WaitingWrite(Protocol):
    """A write that waits for its answer."""

    session: bytes
    loaded: LoadedGraph

    def answer(self, result: object) -> None: ...


class _Commit:
    __slots__ = ("graphs", "over", "rewrites", "sent", "writes")

    def __init__(self) -> None:
        self.graphs: dict[LoadedGraph, list[tuple[WaitingWrite, object]]] = {}
        """The graphs in the commit, each with the writes that wait for it and their results."""
        self.sent: list[Unsent] = []
        self.rewrites: list[Rewrite] = []
        self.writes = 0
        self.over: Signal | None = None

    def answer_writes(self) -> None:
        for answers in self.graphs.values():
            for call, result in answers:
                call.answer(result)


class Journal:
    def __init__(self, store: Store, graphs: GraphCache) -> None:
        self.observers: list[Callable[[LoadedGraph, list[Event]], None]] = []
        """Called with each graph's newly committed events, before any other call runs."""
        self.failure: StorageError | None = None
        """Why the latest commit failed, if it did."""
        self._store = store
        self._graphs = graphs
        self._loop = asyncio.get_running_loop()
        self._forming: _Commit | None = None
        self._in_flight: _Commit | None = None
        self._expected_writes = 1
        self._commit_secs = _LINGER_SECS

    @property
    def is_idle(self) -> bool:
        return not (self._forming or self._in_flight)

    def enlist(self, loaded: LoadedGraph) -> None:
        """Put a graph's new events into the next commit."""
        commit = self._forming
        if commit is None:
            commit = self._forming = _Commit()
        if loaded not in commit.graphs:
            commit.graphs[loaded] = []
        commit.writes += 1
        if self._in_flight is None and commit.writes in (1, self._expected_writes):
            self._schedule(commit)

    async def stage(self, loaded: LoadedGraph) -> None:
        """Store a large write in pieces, between which other graphs' commits go ahead.

        The graph is hidden. It must be enlisted straight afterwards, or discarded if this raises.
        """
        if loaded.uncommitted_bytes < _STAGING_BYTES or self._latest_with(loaded):
            return
        try:
            for segment in chain.merged(loaded.take_for_staging()):
                await self._store.stage_write(segment)
        except BaseException:
            self._store.abandon_writes([loaded.name])
            raise

    async def commit(self, loaded: LoadedGraph, rewrite: Rewrite | None = None) -> None:
        """Commit what a frozen graph has gained, and in the same step replace part of its log."""
        self.enlist(loaded)
        assert self._forming
        if rewrite:
            self._forming.rewrites.append(rewrite)
        await self.settled()
        if loaded.uncommitted:
            raise self.failure or StorageError(f"{loaded.name!r} could not be written")

    def answer(self, call: WaitingWrite, result: object) -> None:
        """Answer a write once its graph is committed.

        A conflict or an unchanged result waits too, as it may depend on uncommitted events.
        """
        if commit := self._latest_with(call.loaded):
            commit.graphs[call.loaded].append((call, result))
        else:
            call.answer(result)

    def is_committing(self, session: bytes) -> bool:
        """Whether a connection has a write that is applied and waits for its commit."""
        commits = filter(None, (self._forming, self._in_flight))
        waiting = (answers for commit in commits for answers in commit.graphs.values())
        return any(call.session == session for answers in waiting for call, _ in answers)

    async def settled(self) -> None:
        """Wait until all that has been written so far is committed, or has failed."""
        if commit := self._forming or self._in_flight:
            commit.over = commit.over or new_signal()
            await asyncio.shield(commit.over)

    def _latest_with(self, loaded: LoadedGraph) -> _Commit | None:
        if (commit := self._forming) and loaded in commit.graphs:
            return commit
        return commit if (commit := self._in_flight) and loaded in commit.graphs else None

    def _schedule(self, commit: _Commit) -> None:
        if self._commit_secs < _OVERLAP_SECS:
            self._loop.call_soon(self._send_when_quiet, commit, 1, monotonic() + _LINGER_SECS)
        elif commit.writes >= self._expected_writes:
            self._loop.call_soon(self._send, commit)  # after every socket that is ready now
        else:
            self._loop.call_later(_LINGER_SECS, self._send, commit)

    def _send_when_quiet(self, commit: _Commit, writes_before: int, deadline: float) -> None:
        """Look at the sockets again for as long as that brings more writes."""
        if commit.writes > writes_before and monotonic() < deadline:
            self._loop.call_soon(self._send_when_quiet, commit, commit.writes, deadline)
        else:
            self._send(commit)

    def _send(self, commit: _Commit) -> None:
        if commit is not self._forming:
            return  # it filled up before its time, and has gone
        self._in_flight, self._forming = commit, None
        now = datetime.now(UTC)
        segments, metadata, state, staged_graphs = [], [], [], []
        for loaded in commit.graphs:
            commit.sent.append(unsent := loaded.take_unsent(now))
            segments += unsent.segments
            metadata += unsent.metadata
            state += unsent.state
            if unsent.is_staged:
                staged_graphs.append(loaded.name)
        data = CommitData(segments, metadata, state, commit.rewrites, staged_graphs)
        self._store.committer.commit(data, partial(self._finish, commit, monotonic()))

    def _finish(self, commit: _Commit, started: float, failure: StorageError | None) -> None:
        if failure:
            self._fail(commit, failure)
            return
        self.failure = self._in_flight = None
        self._commit_secs = min(monotonic() - started, self._commit_secs * _SLOWING)
        # The writers are answered first, so that they work while the rest is done here. No call can
        # run in between. A deletion is the exception, as a caller could see the files it removes.
        if all(loaded.graph.exists for loaded in commit.graphs):
            commit.answer_writes()
            self._confirm(commit)
        else:
            self._confirm(commit)
            commit.answer_writes()
        if commit.over:
            fire(commit.over)
        following = self._forming
        under_way = commit.writes + (following.writes if following else 0)
        self._expected_writes = 1 if self._commit_secs < _OVERLAP_SECS else under_way
        if following:
            self._schedule(following)

    def _confirm(self, commit: _Commit) -> None:
        for loaded, sent in zip(commit.graphs, commit.sent, strict=True):
            if events := loaded.confirm(sent):
                self._observe(loaded, events)
            self._graphs.recount(loaded)

    def _observe(self, loaded: LoadedGraph, events: list[Event]) -> None:
        observers = self.observers
        if loaded.derived:
            observers = [*(state.on_commit for state in loaded.derived.values()), *observers]
        for observe in observers:
            try:
                observe(loaded, events)
            except Exception:  # the write stands, and must be answered
                logger.exception("an observer of %r failed", loaded.name)

    def _fail(self, commit: _Commit, failure: StorageError) -> None:
        if not self.failure:
            logger.error("writes are failing: %s", failure)
        following, self._forming = self._forming, None
        self.failure, self._in_flight = failure, None
        for lost in filter(None, (commit, following)):
            self._store.abandon_writes([loaded.name for loaded in lost.graphs])
            for loaded, answers in lost.graphs.items():
                self._graphs.discard(loaded)
                for call, _ in answers:
                    call.answer(failure)
            if lost.over:
                fire(lost.over)
