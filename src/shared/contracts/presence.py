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
    """The task's id."""
    title: str
    """The task's title."""
    state: str
    """Whether it is in progress or awaits verification."""


class HeldFiles(Record):
    graph: str
    pattern: str
    """The reserved path or glob pattern."""
    shared: bool
    """Whether other shared reservations may overlap it."""
    expires_at: datetime
    """When the reservation ends, unless it is renewed."""


class Presence(Record):
    id: str
    """The agent's id."""
    connected: bool
    """Whether it has a connection. For a session, whether it is alive."""
    last_seen: datetime | None
    """When it was last connected, which may be now. It is null if that is not known."""
    status: str
    """The line in which it says what it is doing."""
    status_at: datetime | None
    """When it set that line."""
    manager: str | None
    """Its manager, if it has one that the caller may see."""
    teams: list[str]
    """Those of its teams that the caller may see."""
    tasks: list[HeldTask] = field(default_factory=list)
    """The tasks that it holds."""
    files: list[HeldFiles] = field(default_factory=list)
    """Its file reservations."""


class ListPresence(DirectoryRead[Listing[Presence]], tag="presence.list"):
    """List whether the caller, its teammates and the agents above and below it are connected to
    this shard.

    Their tasks and files are left empty. Read those from the graphs that `presence.graphs` lists.
    """

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ListWorkGraphs(ShardOperation[Listing[str]], tag="presence.graphs"):
    """List the graphs with a board, file reservations or sessions that the caller may read."""

    access = Access.NONE
    spans_shards = True

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class SetStatus(ShardOperation[None], tag="presence.set_status"):
    """Say in one line what the caller is doing. An empty one clears it."""

    access = Access.NONE
    spans_shards = True

    status: Status
    """The line."""


class Look(ShardOperation[datetime | None], tag="presence.look"):
    """Record that the caller is looking at the overview now, and return when it last did."""

    access = Access.NONE
