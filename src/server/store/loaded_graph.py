"""A graph while it is in memory: what of it is committed, and who may use it now.

A write is applied at once and answered after its commit, so writes that depend on each other
can share one. To keep what could still be lost out of sight:

- A read waits until the graph has no uncommitted events, unless it concerns one node that they
  left alone. While it waits, so do new writes, or it might wait for ever.
- A frozen graph takes no writes but its holder's. A hidden one is not read either.

Writes also wait while much is uncommitted, so that one graph cannot make every commit slow, and
while a write is logged but not applied yet (`write_ahead`).
"""

import asyncio
import os
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from datetime import UTC, datetime, timedelta
from typing import Any, Self

import msgspec

from ...shared.contracts.base import Operation
from ...shared.contracts.events import (
    Change,
    DropEdge,
    DropNode,
    Event,
    Mark,
    PutEdge,
    PutNode,
    PutVector,
)
from ...shared.limits import KIB, MIB
from ...shared.names import DAEMON, INTERNAL_KINDS, Kind, is_user_memory, parent_of
from ..concurrency.steps import Steps
from ..concurrency.waiting import NotYet, Signal, fire, new_signal
from ..graph import inheritance
from ..graph.model import EXISTS, Graph
from . import chain
from .chain import Segment, encode
from .database import KeyValue
from .log_info import INFO_KEY, NO_INFO, LogInfo

_RECENT_BYTES = MIB
_UNCOMMITTED_BYTES = 2 * MIB
_RUN_BYTES = 64 * KIB  # a run is read as a whole
_CLOCK_JITTER = timedelta(seconds=1)
_CLOCK_STEPS = 100
_EVENT_BYTES = 500  # what a decoded event takes besides its packed size
_CHANGE_BYTES = 200  # and each of its changes


def _random_numbers() -> Iterator[int]:
    while True:
        yield from array("Q", os.urandom(4096))  # a system call for each would cost ten times more


_salts = _random_numbers()


class Author(msgspec.Struct):
    """Who makes a write, why, and in which request."""

    agent: str
    cause: str | None
    session: bytes
    id: int

    @classmethod
    def daemon(cls, cause: str) -> "Author":
        return cls(DAEMON, cause, b"", 0)


class Derived:
    """State that a feature computes from one graph, such as an index. It is evicted with it."""

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        raise NotImplementedError

    def on_commit(self, loaded: "LoadedGraph", events: list[Event]) -> None:
        """Take note of the graph's newly committed events, as `Feature.on_commit` does."""

    @property
    def estimated_bytes(self) -> int:
        return 0


class Recent:
    """The latest committed events of a followed graph, so that keeping up needs no disk."""

    __slots__ = ("estimated_bytes", "events")

    def __init__(self) -> None:
        self.events: deque[tuple[Event, int]] = deque()
        self.estimated_bytes = 0

    def add(self, event: Event, size: int) -> None:
        size += _EVENT_BYTES + _CHANGE_BYTES * len(event.changes)
        self.events.append((event, size))
        self.estimated_bytes += size
        while self.estimated_bytes > _RECENT_BYTES:
            self.estimated_bytes -= self.events.popleft()[1]


class Unsent(msgspec.Struct):
    """The events and state that a graph has gained since the last commit was sent."""

    is_staged: bool = False
    """Whether earlier segments of the same write have been staged in the store already."""
    segments: list[Segment] = []
    metadata: list[KeyValue] = []
    state: list[KeyValue] = []
    sizes: list[int] = []
    """The packed size of each of the last items of `LoadedGraph.uncommitted`."""
    run: list[Event] = []
    writes: list[msgspec.Raw] = []
    run_bytes: int = 0
    author: tuple[str, bytes] | None = None


class LoadedGraph:
    __slots__ = (
        "_logged",
        "_touched",
        "_unapplied",
        "_unsent",
        "awaited",
        "counted_bytes",
        "derived",
        "frozen",
        "graph",
        "hidden",
        "info",
        "is_user_memory",
        "kind",
        "knows_quota",
        "name",
        "parent",
        "recent",
        "replay_bytes",
        "uncommitted",
        "uncommitted_bytes",
        "used_at",
    )

    def __init__(self, name: str, kind: Kind, graph: Graph, replay_bytes: int) -> None:
        self.name = name
        self.kind = kind
        self.parent = parent_of(name)
        self.is_user_memory = is_user_memory(name)
        self.graph = graph
        self.replay_bytes = replay_bytes  # the size of the log since its checkpoint
        self.uncommitted: list[Event] = []
        """The events that are applied but not on disk. Overwritten metadata has version 0."""
        self.info = NO_INFO
        self._unsent: Unsent | None = None
        self._unapplied: list[Change] | None = None
        self._logged: dict[str, tuple[Any, bool]] | None = None
        """For each overwritten metadata key, the value in the log and whether it is indexed."""
        self.frozen: Signal | None = None
        self.hidden = False
        self.recent: Recent | None = None
        self.derived: dict[type[Derived], Derived] = {}
        self.used_at = 0.0
        self.counted_bytes = 0
        self.knows_quota = False  # whether the sizes of the graphs that share it have been read
        self.awaited: Signal | None = None  # set while calls wait for a commit
        self._touched: set[str | None] | None = None
        self.uncommitted_bytes = 0

    @property
    def busy(self) -> bool:
        return bool(self.uncommitted or self.frozen or self.awaited)

    @property
    def horizon(self) -> int:
        return self.info.horizon

    @property
    def overwritten(self) -> list[Mark]:
        entries, logged = self.graph.metadata, self._logged or {}
        return [Mark(key, entries.get(key), indexed) for key, (_, indexed) in logged.items()]

    def as_logged(self) -> Graph:
        """Return the graph without the metadata that was overwritten in place, for a checkpoint."""
        if not self._logged:
            return self.graph
        graph = copy(self.graph)
        entries = graph.metadata | {key: value for key, (value, _) in self._logged.items()}
        graph.metadata = {key: value for key, value in entries.items() if value is not None}
        return graph

    def check_readable(self, request: Operation[Any] | None = None) -> None:
        if self.hidden and self.frozen:
            raise NotYet(self.frozen)
        if self.uncommitted:
            node = request.only_node() if request else None
            if node is None or self._touches(node):
                raise NotYet(self._await_commit())

    def write(self, author: Author, changes: list[Change], result: object = None) -> bool:
        """Apply changes as the next event, unless they change nothing."""
        existed = EXISTS in self.graph.metadata
        if not self.graph.apply(changes):
            return False
        self.seal(author, changes, existed, result)
        return True

    def write_ahead(self, author: Author, changes: list[Change]) -> bool:
        """Like `write`, but leave the applying until `confirm` where the event can do without it.

        The writer has its answer by then, and prepares its next write in the meantime.
        """
        graph = self.graph
        # A graph's first event, and those of a graph with a parent, record what applying them did.
        if self.parent or not graph.exists or not any(map(graph.grows_by, changes)):
            return self.write(author, changes)
        self.seal(author, changes, existed=True)
        self._unapplied = changes
        self._await_commit()
        return True

    def seal(
        self,
        author: Author,
        changes: list[Change],
        existed: bool,
        result: object = None,
        unlogged: Sequence[Change] = (),
    ) -> None:
        """Make an event of changes that have just been applied. `end_run` gives it its time.

        `unlogged` changes are shown to observers but not stored, so a replay must not need them.
        """
        graph = self.graph
        version = graph.version + 1
        if not existed and not graph.exists and self.kind not in INTERNAL_KINDS:
            creation = Mark(EXISTS, version, True)
            graph.apply([creation])
            changes = [*changes, creation]
        if self.parent:
            changes = inheritance.record_size(graph, [*unlogged, *changes])[len(unlogged) :]
        agent, cause, session, id = author.agent, author.cause, author.session, author.id
        event = Event(
            self.name,
            version,
            graph.time,
            agent,
            cause,
            session,
            id,
            result,
            graph.head,
            0,
            changes,
        )
        if unlogged:
            event.changes = [*unlogged, *changes]
        unsent = self._unsent or self._begin_unsent()
        if unsent.author != (agent, session):
            packed = encode((id, changes, cause, result, agent, session))
            unsent.author = agent, session
        elif cause is None and result is None:
            packed = encode((id, changes))
        else:
            packed = encode((id, changes, cause, result))
        graph.version = version
        unsent.run.append(event)
        unsent.writes.append(msgspec.Raw(packed))
        unsent.run_bytes += len(packed)
        self._hold(unsent, event, len(packed))
        if unsent.run_bytes > _RUN_BYTES or len(unsent.run) == chain.SEGMENT_EVENTS:
            self.end_run()

    def end_run(self, time: datetime | None = None) -> bytes:
        """Give the events since the last run their time and their hash. Returns that hash."""
        graph, unsent = self.graph, self._unsent
        if unsent and unsent.run:
            start = graph.version - len(unsent.run)
            time = time or datetime.now(UTC)
            if time < graph.time:
                time = self._step_back(start, time)
            salt = next(_salts)
            segment = chain.seal(self.name, start, graph.head, time, salt, unsent.writes)
            for event in unsent.run:
                event.time, event.salt = time, salt
            graph.time, graph.head = time, segment.head
            unsent.segments.append(segment)
            unsent.run, unsent.writes, unsent.run_bytes, unsent.author = [], [], 0, None
        return graph.head

    def overwrite(self, entries: list[Mark]) -> bool:
        """Set metadata in place, with no event. Returns whether anything changed."""
        entries = [entry for entry in entries if self.graph.metadata.get(entry.key) != entry.value]
        if entries:
            unsent = self._hold_state(entries)
            self._overlay(entries)
            assert self._logged
            for entry in entries:
                is_as_if_unset = entry.value is None and self._logged[entry.key][0] is None
                if is_as_if_unset:
                    del self._logged[entry.key]
                unsent.state.append(
                    (self.name, entry.key, None if is_as_if_unset else encode(entry))
                )
                if entry.indexed:
                    unsent.metadata.append(self._index_entry(entry))
        return bool(entries)

    def set_info(self, info: LogInfo) -> None:
        self.info = info
        self._hold_state([]).state.append((self.name, INFO_KEY, encode(info)))

    def drop_state(self, keys: Iterable[str]) -> None:
        self._hold_state([]).state += [(self.name, key, None) for key in keys]

    def restore_state(self, info: LogInfo, overwritten: list[Mark]) -> None:
        """Apply the state that is stored outside the log to a graph that has just been replayed."""
        self.info = info
        self._overlay(overwritten)

    def adopt(self, segment: Segment, events: list[chain.Stored]) -> None:
        """Take over another daemon's events, byte for byte, once they have been replayed."""
        unsent = self._unsent or self._begin_unsent()
        unsent.segments.append(segment)
        for stored in events:
            self._hold(unsent, stored.event, stored.size)

    def take_for_staging(self) -> list[Segment]:
        self.end_run()
        assert self._unsent
        segments, self._unsent.segments = self._unsent.segments, []
        self._unsent.is_staged = True
        return segments

    def take_unsent(self, time: datetime) -> Unsent:
        self.end_run(time)
        unsent, self._unsent = self._unsent or Unsent(), None
        return unsent

    def confirm(self, sent: Unsent) -> list[Event]:
        """Note that the oldest uncommitted events are now on disk, and return them."""
        if changes := self._unapplied:
            self._unapplied = None
            self.graph.version -= 1  # `apply` takes the changes to be those of the next event
            self.graph.apply(changes)
            self.graph.version += 1
        events = self.uncommitted[: len(sent.sizes)]
        del self.uncommitted[: len(sent.sizes)]
        self._touched = None
        size = sum(sent.sizes)
        self.replay_bytes += size
        self.uncommitted_bytes -= size
        if self.recent:
            for event, event_size in zip(events, sent.sizes, strict=True):
                if event.version:
                    self.recent.add(event, event_size)
        if self.awaited and not self.uncommitted:
            self.release_readers()
        return [event for event in events if event.version] if sent.state else events

    def release_readers(self) -> None:
        if signal := self.awaited:
            fire(signal)
            # Writes wait two turns of the loop, as a reader behind `shield` wakes in the second.
            loop = asyncio.get_running_loop()
            loop.call_soon(loop.call_soon, self._admit_writes, signal)

    def _begin_unsent(self) -> Unsent:
        self._unsent = Unsent()
        return self._unsent

    def _hold(self, unsent: Unsent, event: Event, size: int) -> None:
        self.uncommitted.append(event)
        unsent.sizes.append(size)
        self._touched = None
        for change in event.changes:
            if type(change) is Mark:
                if change.indexed:
                    unsent.metadata.append(self._index_entry(change))
                if self._logged and self._logged.pop(change.key, None):
                    unsent.state.append((self.name, change.key, None))
        self.uncommitted_bytes += size
        if self.uncommitted_bytes > _UNCOMMITTED_BYTES:
            self._await_commit()

    def _hold_state(self, entries: list[Mark]) -> Unsent:
        """Make readers wait until overwritten state is committed, as they do for an event."""
        graph, unsent = self.graph, self._unsent or self._begin_unsent()
        self.uncommitted.append(
            Event(self.name, 0, graph.time, DAEMON, None, b"", 0, None, graph.head, 0, [*entries])
        )
        unsent.sizes.append(0)
        self._touched = None
        return unsent

    def _overlay(self, entries: list[Mark]) -> None:
        for entry in entries:
            self._logged = self._logged or {}
            self._logged.setdefault(entry.key, (self.graph.metadata.get(entry.key), entry.indexed))
            self.graph.apply([entry])

    def _index_entry(self, entry: Mark) -> KeyValue:
        return self.name, entry.key, None if entry.value is None else encode(entry.value)

    def _step_back(self, version: int, time: datetime) -> datetime:
        """Return the time for a run when the clock is behind the last event.

        A small step is ignored. A large one is recorded for reads as of a time, because reusing the
        last event's time would spread one wrong reading to every later event.
        """
        last = self.graph.time
        if last - time <= _CLOCK_JITTER:
            return last
        steps = (*self.info.clock_steps, (version, last))[-_CLOCK_STEPS:]
        self.set_info(msgspec.structs.replace(self.info, clock_steps=steps))
        return time

    def _await_commit(self) -> Signal:
        if self.awaited is None or self.awaited.done():
            self.awaited = new_signal()
        return self.awaited

    def _admit_writes(self, signal: Signal) -> None:
        if self.awaited is signal:
            self.awaited = None

    def _touches(self, node: str) -> bool:
        if self._touched is None:
            # None stands for a change that concerns every reader, such as a grant.
            self._touched = {
                change.id if isinstance(change, PutNode | PutVector | DropNode) else None
                for event in self.uncommitted
                for change in event.changes
                if not isinstance(change, PutEdge | DropEdge)
            }
        return node in self._touched or None in self._touched
