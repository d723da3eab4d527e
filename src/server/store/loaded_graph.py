"""A graph while it is in memory: what of it is committed, and who may use it now.

A write is applied at once and answered after its commit, so writes that depend on each other
can share one. To keep what could still be lost out of sight:

- A read waits until the graph has no uncommitted events, unless it concerns one node that they
  left alone. While it waits, so do new writes, or it might wait for ever.
- A frozen graph takes no writes but its holder's. A hidden one is not read either.

Writes also wait while much is uncommitted, so that one graph cannot make every commit slow.
"""

import asyncio
import os
from array import array
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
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
from ...shared.limits import MIB
from ...shared.names import DAEMON, INTERNAL_KINDS, Kind, parent_of
from ..concurrency.steps import Steps
from ..concurrency.waiting import NotYet, Signal, fire, new_signal
from ..graph import inheritance
from ..graph.model import EXISTS, Graph
from .chain import Stored, encode

_RECENT_BYTES = MIB // 4
_UNCOMMITTED_BYTES = 2 * MIB
_DECODED_FACTOR = 4  # a decoded event against its packed size


def _random_numbers() -> Iterator[int]:
    while True:
        yield from array("Q", os.urandom(4096))  # a system call for each would cost ten times more


_salts = _random_numbers()


class Author(msgspec.Struct):
    """Who causes an event, why, and in which request."""

    agent: str
    cause: str | None
    session: bytes
    id: int

    @classmethod
    def daemon(cls, cause: str) -> "Author":
        return cls(DAEMON, cause, b"", 0)


class Derived:
    """What a feature works out from one graph, and keeps for as long as that is in memory."""

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        raise NotImplementedError

    @property
    def estimated_bytes(self) -> int:
        return 0


class Recent:
    """The latest committed events of a followed graph, so that keeping up needs no disk."""

    __slots__ = ("events", "size")

    def __init__(self) -> None:
        self.events: deque[tuple[Event, int]] = deque()
        self.size = 0

    @property
    def estimated_bytes(self) -> int:
        return self.size * _DECODED_FACTOR

    def add(self, event: Event, size: int) -> None:
        self.events.append((event, size))
        self.size += size
        while self.size > _RECENT_BYTES:
            self.size -= self.events.popleft()[1]


class LoadedGraph:
    __slots__ = (
        "_touched",
        "awaited",
        "counted_bytes",
        "derived",
        "frozen",
        "graph",
        "hidden",
        "kind",
        "name",
        "parent",
        "recent",
        "replay_bytes",
        "uncommitted",
        "uncommitted_bytes",
        "unsent",
        "used_at",
    )

    def __init__(self, name: str, kind: Kind, graph: Graph, replay_bytes: int) -> None:
        self.name = name
        self.kind = kind
        self.parent = parent_of(name)
        self.graph = graph
        self.replay_bytes = replay_bytes  # the log since its checkpoint
        self.uncommitted: list[Event] = []
        self.unsent: list[bytes] = []  # the last of those, packed, until a commit takes them
        self.frozen: Signal | None = None
        self.hidden = False
        self.recent: Recent | None = None
        self.derived: dict[type[Derived], Derived] = {}
        self.used_at = 0.0
        self.counted_bytes = 0
        self.awaited: Signal | None = None  # set while calls wait for a commit
        self._touched: set[str | None] | None = None
        self.uncommitted_bytes = 0

    @property
    def busy(self) -> bool:
        return bool(self.uncommitted or self.frozen or self.awaited)

    def check_readable(self, request: Operation[Any] | None = None) -> None:
        if self.hidden and self.frozen:
            raise NotYet(self.frozen)
        if self.uncommitted:
            node = request.only_node() if request else None
            if node is None or self._touches(node):
                raise NotYet(self._await_commit())

    def write(self, author: Author, changes: list[Change], result: object = None) -> bool:
        """Apply changes as the next event, unless they change nothing."""
        existed = EXISTS in self.graph.marks
        if not self.graph.apply(changes):
            return False
        self.seal(author, changes, existed, result)
        return True

    def seal(
        self, author: Author, changes: list[Change], existed: bool, result: object = None
    ) -> None:
        """Make an event of changes that have just been applied."""
        graph = self.graph
        version = graph.version + 1
        if not existed and not graph.exists and self.kind not in INTERNAL_KINDS:
            creation = Mark(EXISTS, version, True)
            graph.apply([creation])
            changes = [*changes, creation]
        if self.parent:
            changes = inheritance.add_mark(graph, changes)
        time = datetime.now(UTC)
        if time < graph.time:  # reads as of a time need it never to go back
            time = graph.time
        event = Event(
            self.name,
            version,
            time,
            author.agent,
            author.cause,
            author.session,
            author.id,
            result,
            graph.head,
            next(_salts),
            changes,
        )
        packed = encode(event)
        graph.advance(time, sha256(packed).digest())
        self._hold(event, packed)

    def adopt(self, stored: Stored) -> None:
        """Take over another daemon's event, byte for byte, once it has been replayed."""
        self._hold(stored.event, bytes(stored.entry))

    def confirm(self, packed_events: list[bytes]) -> list[Event]:
        """The oldest uncommitted events are on disk. Returns them."""
        events = self.uncommitted[: len(packed_events)]
        del self.uncommitted[: len(packed_events)]
        self._touched = None
        size = sum(map(len, packed_events))
        self.replay_bytes += size
        self.uncommitted_bytes -= size
        if self.recent:
            for event, packed in zip(events, packed_events, strict=True):
                self.recent.add(event, len(packed))
        if self.awaited and not self.uncommitted:
            self.release_readers()
        return events

    def release_readers(self) -> None:
        if signal := self.awaited:
            fire(signal)
            # Writes stay out for two more turns: a coroutine behind a shield wakes in the second.
            loop = asyncio.get_running_loop()
            loop.call_soon(loop.call_soon, self._admit_writes, signal)

    def _hold(self, event: Event, packed: bytes) -> None:
        self.uncommitted.append(event)
        self.unsent.append(packed)
        self._touched = None
        self.uncommitted_bytes += len(packed)
        if self.uncommitted_bytes > _UNCOMMITTED_BYTES:
            self._await_commit()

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
