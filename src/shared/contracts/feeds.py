"""Change feeds and the bus.

A follower asks for what came after a version, and the daemon holds the call until there is
something. The cursor stays with the follower, so a reconnect can cause no gap or duplicate, and
a slow follower costs the daemon nothing.
"""

from datetime import datetime
from typing import Annotated, Generic

from msgspec import Meta

from ..errors import Conflict
from ..limits import DEFAULT_PAGE_ITEMS, MAX_NAME_CHARS
from ..names import Kind
from ..properties import EMPTY, Properties
from .base import Name, Packed, PageSize, Read, Result_co, Version, Wait, Write
from .events import Event
from .records import Item, Record, Written


class Feed(Record, Generic[Item]):
    items: list[Item]
    """What came after the given version, oldest first."""
    cursor: int
    """What to pass as `after` next."""
    ended: bool = False
    """Whether nothing more will come, as in a conversation that is closed."""
    epoch: int = 0
    """It changes when the graph is restored from a backup, which makes earlier cursors void."""


def check_epoch(graph: str, epoch: int, feed: Feed[Item]) -> None:
    """Raise if the graph has been restored from a backup since a follower began in `epoch`."""
    if feed.epoch != epoch:
        raise Conflict(
            f"graph {graph!r} was restored from a backup, so its versions may now mean other"
            " events: read it afresh, and follow it from there"
        )


class BusMessage(Record):
    version: int
    """The message's number on the bus. Pass it as `after` to continue from here."""
    topic: str
    """The topic that it was published under."""
    sender: str
    """The agent that published it."""
    time: datetime
    """When it was published."""
    data: Properties
    """What it carries."""


class Poll(Read[Result_co]):
    slow = True

    after: Version = 0
    """Return only what came after this version."""
    wait: Wait = 0
    """How many seconds to wait if there is nothing new yet."""
    limit: PageSize = DEFAULT_PAGE_ITEMS

    def duration(self) -> float:
        return self.wait


class GetEpoch(Read[int], tag="event.epoch"):
    """Get when the graph was last restored from a backup, in microseconds, or 0 if never."""


class ReadEvents(Poll[Feed[Event]], tag="event.read"):
    """Get a graph's events after a version."""


class ReadBus(Poll[Feed[BusMessage]], tag="bus.read"):
    """Get the bus's messages after a version. A final `*` in `topic` matches any ending."""

    kinds = frozenset({Kind.TOPICS})

    topic: Name = "*"
    """The topic to read. A final `*` matches any ending."""


class Publish(Write[Written], tag="bus.publish"):
    """Send a message to a topic's subscribers."""

    kinds = frozenset({Kind.TOPICS})

    topic: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
    """The topic to publish under."""
    data: Packed = EMPTY
    """What the message carries."""
