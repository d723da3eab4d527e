"""Operations on file reservations: leases on glob patterns over a repository's paths."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from ..limits import MAX_ID_CHARS
from ..names import PLAIN_KINDS
from .base import Access, Name, Read, Result_co, Write
from .intent import LeaseSecs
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
"""An indexed mark, by which a shard finds the graphs with reservations without loading them."""

Pattern = Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_CHARS)]
Patterns = Annotated[list[Pattern], Meta(min_length=1, max_length=MAX_PATTERNS)]
FilePath = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARS)]


class Reservation(Record):
    pattern: str
    holder: str
    shared: bool
    """Shared reservations may overlap each other."""
    reason: str
    expires_at: datetime
    task: str | None = None
    """It also ends with its holder's claim of this task."""


class ReservationWrite(Write[Result_co]):
    """Whoever may claim a graph's tasks may call these."""

    access = Access.READ


class ReserveFiles(ReservationWrite[datetime], tag="reservation.take"):
    """Reserve all of the patterns or none, and return their expiry. One's own are renewed."""

    patterns: Patterns
    lease_secs: LeaseSecs = DEFAULT_RESERVATION_SECS
    shared: bool = False
    reason: Annotated[str, Meta(max_length=MAX_REASON_CHARS)] = ""
    task: Name | None = None


class ReleaseFiles(ReservationWrite[int], tag="reservation.release"):
    """End the reservations of these patterns, or all, and count them. Another's take authority."""

    patterns: Patterns | None = None
    holder: Name | None = None


class ListReservations(Read[list[Reservation]], tag="reservation.list"):
    """The reservations in force, by pattern: all, or those that cover any of some paths."""

    kinds = PLAIN_KINDS

    paths: Annotated[list[FilePath], Meta(max_length=MAX_CHECKED_PATHS)] | None = None
    holder: Name | None = None
