"""The gateway's pool of clients, with one for each bearer token.

- A client is made from its token alone, and starts no daemon.
- It enters the pool only once a daemon has accepted the token, so a bad token evicts nobody.
- It does not cache that a token is valid. A daemon ends the connections of a rotated token,
  and the next call fails its handshake.
- A client that is in use is never closed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from cachetools import LRUCache
from msgspec.structs import replace

from ...client.api.client import DEFAULT_TIMEOUT_SECS, Client
from ...client.api.modes import Async
from ...client.net.async_link import AsyncLink
from ...client.net.router import Router
from ...shared.contracts.service import Ping
from ...shared.errors import AuthError
from ...shared.settings import Settings
from ...shared.wire.auth import Credentials
from .limits import IDLE_CLIENT_SECS, MAX_GATEWAY_CLIENTS
from .quota import Quota
from .replies import Unavailable


class Caller:
    """The client and the quota that all requests with one token share."""

    def __init__(self, settings: Settings) -> None:
        self.router = Router(
            settings,
            None,
            DEFAULT_TIMEOUT_SECS,
            autostart=False,
            new_link=AsyncLink,
            blocking=False,
        )
        self.client: Client[Async] = Client(self.router)
        self.quota = Quota()
        self.requests = 0
        self.used_at = monotonic()

    async def authenticate(self) -> None:
        """Check the token with any one shard, since the others may be down."""
        await self.router.whole(lambda: self.router.first(Ping()))


class Pool:
    def __init__(self, settings: Settings, size: int = MAX_GATEWAY_CLIENTS) -> None:
        self._settings = replace(settings, auth_secret=None, token=None, gateway=None)
        self._size = size
        self._busy: dict[Credentials, Caller] = {}
        self._idle = LRUCache[Credentials, Caller](size)

    @asynccontextmanager
    async def acquire(self, token: str) -> AsyncIterator[Caller]:
        """Lend a token's client for one request, and connect it first if the pool has none."""
        credentials = Credentials.from_token(token)
        while not (caller := self._busy.get(credentials) or self._idle.pop(credentials, None)):
            await self._connect(credentials)
        self._busy[credentials] = caller
        caller.requests += 1
        refused = False
        try:
            yield caller
        except AuthError:
            refused = True
            raise
        finally:
            caller.requests, caller.used_at = caller.requests - 1, monotonic()
            if not caller.requests:
                del self._busy[credentials]
                if refused:
                    await caller.router.close()
                else:
                    self._idle[credentials] = caller

    async def close_idle(self, after_secs: float = IDLE_CLIENT_SECS) -> None:
        oldest = monotonic() - after_secs
        stale = [key for key, caller in [*self._idle.items()] if caller.used_at <= oldest]
        for caller in [*map(self._idle.pop, stale)]:
            await caller.router.close()

    async def close(self) -> None:
        for caller in [*self._busy.values(), *self._idle.values()]:
            await caller.router.close()

    async def _connect(self, credentials: Credentials) -> None:
        caller = Caller(replace(self._settings, token=credentials.token))
        unused: Caller | None = caller
        try:
            await caller.authenticate()
            # Another request with the same token may have been quicker.
            if credentials not in self._busy and credentials not in self._idle:
                unused = self._make_room()
                self._idle[credentials] = caller
        finally:
            if unused:
                await unused.router.close()

    def _make_room(self) -> Caller | None:
        """If the pool is full, take out the client that has been idle longest, and return it."""
        if len(self._busy) + len(self._idle) < self._size:
            return None
        if not self._idle:
            raise Unavailable(f"the gateway serves at most {self._size} tokens at once: try again")
        return self._idle.popitem()[1]
