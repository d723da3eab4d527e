"""Operations on file reservations: leases on glob patterns over a repository's paths."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from ..limits import MAX_ID_CHARS
from ..names import PLAIN_KINDS
from .base import Access, LeaseSecs, Name, Read, Result_co, Write
from .records import Record

MAX_PATTERN_CHARS = 512  # comparing two takes up to the product of their lengths, in one step
MAX_PATTERNS = 256  # of one call, with each alternative of `{a,b}` counted
MAX_CHECKED_PATHS = 10_000  # a large commit
MAX_REASON_CHARS = 256
MAX_RESERVATIONS = 4096  # of one graph: they are one reply
MAX_RESERVATIONS_PER_AGENT = 512  # so that one agent cannot take them all
MAX_COMPARING_SECS = 5  # the graph's writes wait meanwhile

DEFAULT_RESERVATION_SECS = 3600

HAS_RESERVATIONS = "reservations"
"""An indexed metadata key, by which a shard finds the graphs with reservations without loading
them.
"""

Pattern = Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_CHARS)]
Patterns = Annotated[list[Pattern], Meta(min_length=1, max_length=MAX_PATTERNS)]
FilePath = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARS)]


class Reservation(Record):
    """One agent's lease on the files that match a pattern."""

    pattern: str
    """A path or a glob pattern, relative to the repository's root."""
    holder: str
    """The agent that has reserved it."""
    shared: bool
    """Whether it may overlap other shared reservations."""
    reason: str
    """Why the holder reserved it."""
    expires_at: datetime
    """When it ends unless it is renewed. A session's lasts as long as the session."""
    task: str | None = None
    """The task with whose claim it also ends."""
    repository: str = ""
    """The repository that it applies to. If this is empty, it applies to all."""
    idle: bool = False
    """Whether its holder is an idle session, so that reserving the same files takes them over."""
    lost_to: str | None = None
    """In a list of lost reservations, the agent that ended it or took it over."""


class ReservationWrite(Write[Result_co]):
    """A change to reservations. Whoever may claim a graph's tasks may make one."""

    access = Access.READ


class ReserveFiles(ReservationWrite[datetime], tag="reservation.take"):
    """Reserve all of the patterns or none, and return their expiry. One's own are renewed."""

    patterns: Patterns
    """Paths or glob patterns, relative to the repository's root."""
    lease_secs: LeaseSecs = DEFAULT_RESERVATION_SECS
    """How long they last. A session's reservations last as long as the session instead."""
    shared: bool = False
    """Whether other shared reservations may overlap them."""
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARS)] = ""
    """Why they are reserved. It is shown to those who are refused."""
    task: Name | None = None
    """A task that the caller has claimed. The reservations also end with that claim."""
    repository: Name = ""
    """The repository that the files are in, if the team works in several."""


class ReleaseFiles(ReservationWrite[int], tag="reservation.release"):
    """End reservations, and return how many there were."""

    patterns: Patterns | None = None
    """The patterns as they were reserved. By default, all of the holder's."""
    holder: Name | None = None
    """Another agent whose reservations to end. It takes authority, unless it is an idle session."""
    repository: Name = ""
    """Only the reservations that apply to this repository."""
    if_held: bool = False
    """Refuse the call unless the holder still has every one of `patterns`."""
    lost: bool = False
    """Forget the holder's lost reservations, and leave those that are in force."""


class ListReservations(Read[list[Reservation]], tag="reservation.list"):
    """List the reservations in force, sorted by pattern."""

    kinds = PLAIN_KINDS

    paths: Annotated[list[FilePath], Meta(max_length=MAX_CHECKED_PATHS)] | None = None
    """Only the reservations that cover any of these files or folders."""
    holder: Name | None = None
    """Only this agent's reservations."""
    repository: Name = ""
    """Only the reservations that apply to this repository."""
    lost: bool = False
    """List the reservations that another agent ended or took over, in place of those in force."""
