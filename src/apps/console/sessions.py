"""Keeps track of who is signed in to the console.

- A token stays in the gateway. The browser holds a random key, which stands for the token on the
  console's routes only. The key ends when it expires, the gateway stops or the token is rotated.
- The key travels in a header. A cookie would be sent to every port of the host.
- A ticket is the only secret that is ever in an address. It is exchanged for a key, once.
"""

from collections.abc import Callable, Iterable
from secrets import token_urlsafe
from time import time
from typing import NamedTuple

from ...shared.errors import AccessDenied, AuthError
from ...shared.wire.auth import Credentials

TICKET_SECS = 120  # enough to start a browser, or to copy an address into one
SESSION_SECS = 12 * 3600  # a working day
MAX_SESSIONS_PER_AGENT = 16  # past this the agent's own oldest ends, so it cannot sign others out

KEY_PREFIX = "egs."


class _Issued(NamedTuple):
    credentials: Credentials
    expires_at: float


class _Secrets:
    """Random strings that stand for credentials until they expire."""

    def __init__(self, prefix: str, lifetime: float, clock: Callable[[], float]) -> None:
        self._prefix, self._lifetime, self._clock = prefix, lifetime, clock
        self._entries: dict[str, _Issued] = {}  # the oldest first

    def issue(self, credentials: Credentials) -> str:
        now = self._clock()
        self._entries = {name: it for name, it in self._entries.items() if it.expires_at > now}
        own = [
            name for name, it in self._entries.items() if it.credentials.agent == credentials.agent
        ]
        if len(own) >= MAX_SESSIONS_PER_AGENT:
            self.revoke(own[0])
        name = self._prefix + token_urlsafe()
        self._entries[name] = _Issued(credentials, now + self._lifetime)
        return name

    def find(self, name: str) -> Credentials | None:
        found = self._entries.get(name)
        return found.credentials if found and found.expires_at > self._clock() else None

    def revoke(self, name: str) -> None:
        self._entries.pop(name, None)


class Sessions:
    # It uses the wall clock, because the monotonic one stands still while a laptop sleeps.
    def __init__(self, paths: Iterable[str], clock: Callable[[], float] = time) -> None:
        self._paths = frozenset(paths)
        self._tickets = _Secrets("", TICKET_SECS, clock)
        self._keys = _Secrets(KEY_PREFIX, SESSION_SECS, clock)

    def ticket(self, credentials: Credentials) -> str:
        return self._tickets.issue(credentials)

    def redeem(self, ticket: str) -> Credentials:
        credentials = self._tickets.find(ticket)
        self._tickets.revoke(ticket)
        if credentials is None:
            raise AuthError(
                f"this address has been used, or is over {TICKET_SECS} seconds old:"
                " get another from `epigraph console`"
            )
        return credentials

    def begin(self, credentials: Credentials) -> str:
        return self._keys.issue(credentials)

    def end(self, key: str) -> None:
        self._keys.revoke(key)

    def token_for(self, bearer: str, path: str) -> str:
        """Returns the token for a request's bearer, which is either a session's key or a token."""
        if not bearer.startswith(KEY_PREFIX):
            return bearer
        credentials = self._keys.find(bearer)
        if credentials is None:
            raise AuthError("the session has ended: sign in again")
        if path not in self._paths:
            raise AccessDenied(f"a console's session may not call {path[:80]!r}: use a token")
        return credentials.token
