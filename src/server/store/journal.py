"""Group commit.

At most one commit is on its way to the disk. Whatever is written meanwhile forms the next one,
so the slower the disk, the more writes share an fsync. Left at that, busy writers would settle
into two groups that take turns; so a commit waits a moment for as many writes as were under way
when the last one ended. A lone writer never waits.

If a commit fails, every graph with uncommitted events is dropped from memory, to be loaded again
from the log, and every waiting write gets the error: the later ones may rest on the lost ones.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from ...shared.contracts.events import Event, Mark
from ...shared.errors import StorageError
from ...shared.limits import KIB
from ..concurrency.waiting import Signal, fire, new_signal
from .cache import Library
from .chain import Row, encode
from .database import Commits, Delivery
from .loaded_graph import Resident

if TYPE_CHECKING:
    from ..runtime.call import Call

logger = logging.getLogger(__name__)

_LINGER_SECS = 0.001
_SEGMENT_BYTES = 64 * KIB


class _Commit:
    __slots__ = ("answers", "events", "over", "redacted", "writes")

    def __init__(self) -> None:
        self.events: dict[Resident, list[bytes]] = {}
        self.answers: list[tuple[Call, object]] = []
        self.redacted: dict[str, list[Row]] = {}
        self.writes = 0
        self.over: Signal | None = None


class Journal:
    def __init__(self, committer: Commits, library: Library) -> None:
        self.observers: list[Callable[[Resident, list[Event]], None]] = []
        """Called with each graph's newly committed events, before their writers are answered."""
        self.failure: StorageError | None = None
        """Why the latest commit failed, if it did."""
        self._committer = committer
        self._library = library
        self._loop = asyncio.get_running_loop()
        self._forming: _Commit | None = None
        self._flying: _Commit | None = None
        self._expected_writes = 1

    def enlist(self, resident: Resident) -> None:
        """Put a graph's new events into the next commit."""
        commit = self._forming
        if commit is None:
            commit = self._forming = _Commit()
        commit.events[resident] = resident.unsent
        commit.writes += 1
        if self._flying is None and commit.writes in (1, self._expected_writes):
            self._schedule(commit)

    def enlist_purge(self, resident: Resident, redacted: list[Row]) -> None:
        """As `enlist`, and replace rows of the graph's log in the same commit."""
        self.enlist(resident)
        assert self._forming
        self._forming.redacted[resident.name] = redacted

    def answer(self, call: "Call", result: object) -> None:
        """Answer a write once its graph is committed. A conflict or a "no change" rests on the
        graph's uncommitted events as much as a success does."""
        commit = self._forming or self._flying
        if commit and call.resident is not None and call.resident.uncommitted:
            commit.answers.append((call, result))
        else:
            call.answer(result)

    async def settled(self) -> None:
        """Wait until all that has been written so far is committed, or has failed."""
        if commit := self._forming or self._flying:
            commit.over = commit.over or new_signal()
            await asyncio.shield(commit.over)

    def _schedule(self, commit: _Commit) -> None:
        if commit.writes >= self._expected_writes:
            self._loop.call_soon(self._send, commit)  # after every socket that is ready now
        else:
            self._loop.call_later(_LINGER_SECS, self._send, commit)

    def _send(self, commit: _Commit) -> None:
        if commit is not self._forming:
            return  # it filled up before its time, and has gone
        self._flying, self._forming = commit, None
        segments: list[Row] = []
        marks = []
        for resident in commit.events:
            segments += _segments(resident)
            for event in resident.uncommitted:
                for change in event.changes:
                    if type(change) is Mark and change.indexed:
                        marks.append((resident.name, change))
            resident.unsent = []
        self._committer.commit(
            Delivery(segments, marks, commit.redacted), partial(self._finish, commit)
        )

    def _finish(self, commit: _Commit, failure: StorageError | None) -> None:
        if failure and not self.failure:
            logger.error("writes are failing: %s", failure)
        self.failure, self._flying = failure, None
        if failure:
            following, self._forming = self._forming, None
            for lost in filter(None, (commit, following)):
                for resident in lost.events:
                    self._library.discard(resident)
                _conclude(lost, failure)
            return
        for resident, packed_events in commit.events.items():
            events = resident.confirm(packed_events)
            self._library.reweigh(resident)
            for observe in self.observers:
                try:
                    observe(resident, events)
                except Exception:  # the write stands, and must be answered
                    logger.exception("an observer of %r failed", resident.name)
        _conclude(commit, None)
        self._expected_writes = commit.writes
        if self._forming:
            self._expected_writes += self._forming.writes
            self._schedule(self._forming)


def _conclude(commit: _Commit, failure: StorageError | None) -> None:
    for call, result in commit.answers:
        call.caller.reply(call, failure or result)
    if commit.over:
        fire(commit.over)


def _segments(resident: Resident) -> list[Row]:
    """A graph's unsent events, in rows that a reader can take in one step."""
    body = list(map(msgspec.Raw, resident.unsent))
    rows: list[Row] = []
    start = size = 0
    for end, packed in enumerate(body) if resident.uncommitted_bytes > _SEGMENT_BYTES else ():
        if size > _SEGMENT_BYTES:
            following = resident.uncommitted[end]
            head = following.previous
            rows.append((resident.name, following.version - 1, head, encode(body[start:end])))
            start, size = end, 0
        size += len(packed)
    rows.append((resident.name, resident.graph.version, resident.graph.head, encode(body[start:])))
    return rows
