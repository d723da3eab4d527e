"""Operations on a daemon, and on the caller's own connection."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from .base import Access, Name, ShardOperation, Version
from .records import Record

Condition = Literal["ok", "degraded", "failing"]
"""A degraded daemon lacks something but takes writes. A failing one cannot write."""


class Usage(Record):
    """What a daemon is using and serving."""

    data_folder: str
    """The folder that holds the daemon's files."""
    listening: list[str]
    """The URLs that the daemon listens on."""
    connections: int
    """The number of open connections."""
    graphs_in_memory: int
    """The number of graphs that are loaded."""
    graph_bytes: int
    """The estimated size of the loaded graphs, which counts against the memory budget."""
    problems: list[str]
    """A sentence for each reason why the health is not `ok`."""


class Status(Record):
    """A daemon's release and health."""

    version: str
    """The daemon's release."""
    pid: int
    """The daemon's process id."""
    started_at: datetime
    """When the daemon started."""
    health: Condition
    """`ok`, `degraded` if it lacks something but takes writes, or `failing` if it cannot write."""
    usage: Usage | None
    """What the daemon is using. Only the operator gets this, as it counts all agents' graphs."""


class Ping(ShardOperation[None], tag="service.ping"):
    """Check that the daemon answers this caller."""

    access = Access.NONE


class GetStatus(ShardOperation[Status], tag="service.status"):
    """Return the daemon's release and health."""

    access = Access.NONE


class Checkpoint(ShardOperation[int], tag="service.checkpoint"):
    """Save a snapshot of each loaded graph that has changed, and return how many there were."""

    access = Access.OPERATOR

    def duration(self) -> float:
        return 600


class Shutdown(ShardOperation[None], tag="service.shutdown"):
    """Stop the daemon cleanly."""

    access = Access.OPERATOR


class Cancel(ShardOperation[None], tag="session.cancel"):
    """Give up a wait or a computation that this connection started."""

    access = Access.NONE

    call: int
    """The id of the call to cancel."""


class Resume(ShardOperation[dict[int, Any]], tag="session.resume"):
    """End a lost connection's session, and return the results of its applied writes by call id."""

    access = Access.NONE

    session: Annotated[bytes, Meta(min_length=1)]
    """The lost connection's session id, from its welcome."""
    position: Version
    """A journal position that the client had seen before it sent `first_call`."""
    first_call: int
    """The lowest id among the writes that were not answered."""
    graphs: list[Name]
    """The graphs that those writes were sent to."""
