"""Operations on sessions: the runs of a coding agent, each of which acts as an agent of its own.

A session belongs to a registered agent (its account) and works in one team (its project). It has
its account's rights, but its own name, claims, reservations and inbox. It is not in the directory.
"""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from ..limits import MAX_ID_CHARS, MAX_LEASE_SECS
from ..names import Kind
from .base import Access, Read, Result_co, Write
from .records import Record

SESSION_LEASE_SECS = 25
"""How long a session stays alive after it was last opened."""
IDLE_SECS = 3600
"""How long a session may do nothing before a teammate can take over its task and its files."""
MAX_SESSIONS = 4096
"""How many sessions a project remembers. The ones that ended longest ago are forgotten first."""
MAX_SESSION_NAME_CHARS = 25
MAX_CAPTURED_CHARS = 16_000
"""The greatest length of a stored prompt or answer."""
CONVERSATION_DAYS = 90
"""How long the stored messages of a session are kept."""

HAS_SESSIONS = "sessions"
"""An indexed metadata key, by which a shard finds the graphs with sessions without loading them."""

SessionKey = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARS)]
Seconds = Annotated[float, Meta(gt=0, le=MAX_LEASE_SECS)]


class Session(Record):
    """One run of a coding agent."""

    id: str
    """The agent id to connect with, such as `otter~coder~shop`."""
    name: str
    """What it is called in its project, such as `otter`. No other session there ever has it."""
    host: str
    """The program that it runs in."""
    started_at: datetime
    """When it was first opened."""
    active_at: datetime
    """When it last did something."""
    alive: bool
    """Whether its host still renews it. Its claims and reservations are in force only if so."""
    idle: bool
    """Whether it has done nothing for so long that any teammate may take over from it."""


class SessionWrite(Write[Result_co]):
    """A change to a session. Any member of the team may make one, for its own sessions."""

    access = Access.READ
    kinds = frozenset({Kind.TEAM})


class OpenSession(SessionWrite[Session], tag="team.open_session"):
    """Start the caller's session that has this key, or renew or resume it if it exists."""

    key: SessionKey
    """The host's own id for the session. Only a hash of it is stored."""
    host: Annotated[str, Meta(max_length=64)] = ""
    """The program that the session runs in."""
    active: bool = True
    """Whether the session has just done something. False only says that its host still runs, and
    does not bring back a session that was ended."""
    lease_secs: Seconds = SESSION_LEASE_SECS
    """How long the session stays alive unless it is opened again."""
    idle_secs: Seconds = IDLE_SECS
    """How long it may do nothing before teammates may take over. Only the first call sets this."""


class EndSession(SessionWrite[bool], tag="team.end_session"):
    """End a session's claims and reservations now. Returns whether the session was alive."""

    key: SessionKey
    """The key that the session was opened with."""


class ListSessions(Read[list[Session]], tag="team.sessions"):
    """List a project's sessions, oldest first."""

    kinds = frozenset({Kind.TEAM})

    ended: bool = False
    """Whether to include the sessions that are no longer alive."""
    name: Annotated[str, Meta(max_length=MAX_SESSION_NAME_CHARS)] | None = None
    """Only the session with this name."""
    key: SessionKey | None = None
    """Only the caller's own session with this key."""


class RemoveSecrets(Read[list[str]], tag="text.remove_secrets"):
    """Return texts with keys, tokens and passwords replaced. Nothing is stored or logged.

    The hooks call this before they store a turn in the graph.
    """

    texts: Annotated[list[Annotated[str, Meta(max_length=MAX_CAPTURED_CHARS)]], Meta(max_length=2)]
    """A prompt and its answer."""
