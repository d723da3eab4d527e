"""Operations on a daemon, and on the caller's own connection."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from .base import Access, Name, ShardOperation, Version
from .records import Record

Condition = Literal["ok", "degraded", "failing"]
"""A degraded daemon lacks something but takes writes. A failing one cannot write."""


class Usage(Record):
    data_folder: str
    listening: list[str]
    connections: int
    graphs_in_memory: int
    graph_bytes: int
    """An estimate, which is held against the memory budget."""
    problems: list[str]


class Status(Record):
    version: str
    pid: int
    started_at: datetime
    health: Condition
    usage: Usage | None
    """Only the operator gets this, because it counts other agents' graphs."""


class Ping(ShardOperation[None], tag="service.ping"):
    """Whether the daemon answers this caller."""

    access = Access.NONE


class GetStatus(ShardOperation[Status], tag="service.status"):
    """The daemon's version and health."""

    access = Access.NONE


class Checkpoint(ShardOperation[int], tag="service.checkpoint"):
    """Checkpoint each graph in memory that has changed. Returns how many did."""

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


class Resume(ShardOperation[dict[int, Any]], tag="session.resume"):
    """End a lost session. Returns the results of its writes to `graphs`, by call id."""

    access = Access.NONE

    session: Annotated[bytes, Meta(min_length=1)]
    position: Version
    """A journal position that the client had seen before it sent `first_call`."""
    first_call: int
    graphs: list[Name]
