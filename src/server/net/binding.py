"""Listens on the TCP address that a setting names.

The host `tailscale` stands for this machine's tailnet address, which may appear late, disappear or
change. While there is none, nothing listens and the daemon's health says so.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from ...shared.errors import InvalidRequest
from ...shared.wire.placement import parse_tcp_address
from ..runtime.health import Health

logger = logging.getLogger(__name__)

Serve = Callable[[str, int], AbstractAsyncContextManager[object]]
"""Given a host and a port, returns a context manager that listens there."""

_TAILNET = "tailscale"
_LOOK_SECS = 0.5


@asynccontextmanager
async def bound(flag: str, address: str, serve: Serve, health: Health) -> AsyncIterator[None]:
    """Listen on an address while the block runs. `flag` names the setting in messages."""
    host, port = parse_tcp_address(address)
    async with AsyncExitStack() as stack:
        if host.lower() == _TAILNET:
            follower = _TailnetFollower(flag, port, serve, health)
            stack.push_async_callback(follower.close)
            await follower.look()
            stack.callback(asyncio.create_task(follower.keep_looking()).cancel)
        else:
            try:
                await stack.enter_async_context(serve(host, port))
            except OSError as error:
                raise InvalidRequest(
                    f"cannot listen on {address} ({error}): choose another {flag}"
                ) from None
        yield


class _TailnetFollower:
    """Polls for the tailnet address, and moves the listener whenever it changes."""

    def __init__(self, flag: str, port: int, serve: Serve, health: Health) -> None:
        from .tailnet import tailnet_address  # finding libc starts a process

        self._find = tailnet_address
        self._flag, self._port, self._serve = flag, port, serve
        self._lacking = health.lacking
        self._host: str | None = None
        self._serving = AsyncExitStack()

    async def keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECS)
            await self.look()

    async def look(self) -> None:
        try:
            host = await asyncio.to_thread(self._find)
            if host != self._host:
                await self.close()
                if host:
                    await self._serving.enter_async_context(self._serve(host, self._port))
                    self._host = host
                    logger.info("%s is now %s:%d", self._flag, host, self._port)
        except OSError as error:
            self._lack(f"{self._flag} cannot have the tailnet address ({error}): free the port")
        else:
            if host:
                self._lacking.pop(self._flag, None)
            else:
                self._lack(f"{self._flag} waits for a tailnet address: run `tailscale up`")

    async def close(self) -> None:
        self._host = None
        await self._serving.aclose()

    def _lack(self, problem: str) -> None:
        if self._lacking.get(self._flag) != problem:
            self._lacking[self._flag] = problem
            logger.warning("%s", problem)
