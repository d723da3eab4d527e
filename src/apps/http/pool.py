"""A client for each bearer token.

- A client is made from its token alone, and starts no daemon.
- It enters the pool only once a daemon has accepted the token, so strangers evict nobody.
- The pool remembers no verdict. A daemon ends the connections of a rotated token, and the next
  call fails its handshake.
- A client that is in use is never closed.
"""

from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from ...client.api.client import DEFAULT_TIMEOUT_SECS, Client
from ...client.api.modes import Async
from ...client.net.async_link import AsyncLink
from ...client.net.router import Router
from ...shared.contracts.service import Ping
from ...shared.errors import AuthError
from ...shared.limits import MAX_GATEWAY_CLIENTS
from ...shared.settings import Settings
from ...shared.wire.auth import Credentials
from .replies import Unavailable


class Caller:
    """The holder of one token."""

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
        self.requests = 0

    async def prove(self) -> None:
        """Any one shard will do, so that one being down does not bar the way to the others."""
        await self.router.whole(lambda: self.router.first(Ping()))


class Pool:
    def __init__(self, settings: Settings, size: int = MAX_GATEWAY_CLIENTS) -> None:
        self._settings = replace(settings, auth_secret=None, token=None)
        self._size = size
        self._callers: OrderedDict[Credentials, Caller] = OrderedDict()  # the longest idle first

    @asynccontextmanager
    async def lend(self, token: str) -> AsyncIterator[Caller]:
        credentials = Credentials.from_token(token)
        while (caller := self._callers.get(credentials)) is None:
            await self._admit(credentials)
        self._callers.move_to_end(credentials)
        caller.requests += 1
        try:
            yield caller
        except AuthError:
            if caller.requests == 1:
                await self._callers.pop(credentials).router.close()
            raise
        finally:
            caller.requests -= 1

    async def close(self) -> None:
        while self._callers:
            await self._callers.popitem()[1].router.close()

    async def _admit(self, credentials: Credentials) -> None:
        caller = Caller(replace(self._settings, token=credentials.token))
        spare: Caller | None = caller
        try:
            await caller.prove()
            if credentials not in self._callers:  # another request may have been quicker
                spare = self._evict() if len(self._callers) >= self._size else None
                self._callers[credentials] = caller
        finally:
            if spare:
                await spare.router.close()

    def _evict(self) -> Caller:
        for credentials, caller in self._callers.items():
            if not caller.requests:
                return self._callers.pop(credentials)
        raise Unavailable(f"the gateway serves at most {self._size} tokens at once: try again")
