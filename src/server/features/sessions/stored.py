"""How sessions are stored in their project's graph, and how other features ask about them.

A session is renewed every few seconds, so it is kept in overwritten metadata, which adds nothing to
the log. Its claims and reservations have no expiry of their own: they read this one.
"""

from math import inf
from typing import Any, NamedTuple

from ....shared.contracts.events import Mark
from ....shared.contracts.sessions import HAS_SESSIONS
from ....shared.names import is_session, short_name
from ...graph.model import Graph
from .outages import UPTIME, extended_expiry

SESSION = "session/"
"""With a session's name after it, the metadata key of its `StoredSession`."""
NOTICED = "noticed/"
"""With an agent's id after it, the metadata key of the board's notices that it has read."""

_LAST_RENEWAL = "sessions_renewed_at"


class StoredSession(NamedTuple):
    """A session as it is stored. Its times are in seconds since 1970."""

    id: str
    key_hash: str
    host: str
    started_at: float
    active_at: float
    alive_until: float
    idle_secs: float
    was_ended: bool = False
    """Whether it was ended on purpose, so that a late renewal must not bring it back."""

    def is_idle(self, now: float) -> bool:
        return now - self.active_at >= self.idle_secs

    def as_change(self) -> Mark:
        return Mark(SESSION + short_name(self.id), [*self])


def named_session(graph: Graph, name: str) -> StoredSession | None:
    fields = graph.metadata.get(SESSION + name)
    return None if fields is None else _read(graph, fields)


def session_of(graph: Graph, agent: str) -> StoredSession | None:
    """Return the session with this agent id, or None if it is no session of this project."""
    found = named_session(graph, short_name(agent)) if is_session(agent) else None
    return found if found and found.id == agent else None


def all_sessions(graph: Graph) -> list[StoredSession]:
    metadata = graph.metadata
    return [_read(graph, metadata[key]) for key in metadata if key.startswith(SESSION)]


def is_away(graph: Graph, agent: str, now: float) -> bool:
    """Whether `agent` is a session that has ended or is idle, so that others may take over."""
    session = session_of(graph, agent)
    if session is None:
        return is_session(agent) and HAS_SESSIONS in graph.metadata  # it was forgotten
    return session.alive_until <= now or session.is_idle(now)


def renewal_changes(graph: Graph, now: float) -> list[Mark]:
    """Return the changes that go with any renewal. The first after an outage saves every expiry
    that the outage has extended, since those are worked out from the time of the last renewal."""
    follows_outage = graph.metadata.get(_LAST_RENEWAL, now) < UPTIME.began_at()
    alive = [it for it in all_sessions(graph) if it.alive_until > now] if follows_outage else []
    return [*(it.as_change() for it in alive), Mark(_LAST_RENEWAL, now)]


def _read(graph: Graph, fields: list[Any]) -> StoredSession:
    session = StoredSession(*fields)
    if session.was_ended:
        return session
    last_renewal = graph.metadata.get(_LAST_RENEWAL, inf)
    return session._replace(alive_until=extended_expiry(session.alive_until, last_renewal))
