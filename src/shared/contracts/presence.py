"""Who is there, and what each is doing."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, field

from ..limits import DEFAULT_PAGE_ITEMS
from .base import Access, Name, PageSize, ShardOperation
from .directory import DirectoryRead
from .records import Listing, Record

MAX_STATUS_CHARS = 256

Status = Annotated[str, Meta(max_length=MAX_STATUS_CHARS)]


class HeldTask(Record):
    graph: str
    id: str
    title: str
    state: str


class HeldFiles(Record):
    graph: str
    pattern: str
    shared: bool
    expires_at: datetime


class Presence(Record):
    id: str
    connected: bool
    last_seen: datetime | None
    """When it was last connected, which may be now. None if that is not known."""
    status: str
    status_at: datetime | None
    manager: str | None
    """None too if the caller may not see that agent."""
    teams: list[str]
    """Those that the caller may see."""
    tasks: list[HeldTask] = field(default_factory=list)
    files: list[HeldFiles] = field(default_factory=list)


class ListPresence(DirectoryRead[Listing[Presence]], tag="presence.list"):
    """The caller, its teammates and those above and below it, as this shard sees them. What they
    hold is in the graphs that `presence.graphs` names."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ListWorkGraphs(ShardOperation[Listing[str]], tag="presence.graphs"):
    """The graphs with a board or with file reservations that the caller may read."""

    access = Access.NONE
    spans_shards = True

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class SetStatus(ShardOperation[None], tag="presence.set_status"):
    """Say in one line what the caller is doing. An empty one clears it."""

    access = Access.NONE
    spans_shards = True

    status: Status


class Look(ShardOperation[datetime | None], tag="presence.look"):
    """Record that the caller is looking at the overview now, and return when it last did."""

    access = Access.NONE
