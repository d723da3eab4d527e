"""Sends each request to the shard that owns its graph, or to every shard."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from ...shared.auth import OPERATOR_EPOCH, Credentials
from ...shared.contracts.base import Request, ShardOperation
from ...shared.errors import AccessDenied
from ...shared.folders import configured_socket, default_socket, home_socket, read_secret
from ...shared.names import OPERATOR, check_id
from ...shared.placement import Endpoint, owner, parse_endpoint, parse_endpoints
from ...shared.settings import Settings
from .dialer import Dialer
from .local import LocalDaemon

R = TypeVar("R")

_CACHED_PLACEMENTS = 4096


class Link(Protocol):
    endpoint: Endpoint

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]: ...

    async def gather(self, calls: Sequence[Awaitable[R]]) -> list[R | BaseException]:
        """Each call's result or error."""

    async def race(self, links: Sequence[Self], request: Request[R]) -> R:
        """The first answer to a read that is sent to each link. The others are given up."""

    async def close(self) -> None: ...


class Router:
    def __init__(
        self,
        settings: Settings,
        agent: str | None,
        timeout: float,
        autostart: bool,
        new_link: Callable[[Dialer], Link],
        blocking: bool,
    ) -> None:
        self.blocking = blocking
        # Read late, because the secret's file is made by the daemon's first start.
        self.credentials = cache(lambda: _credentials(settings, agent))
        self.agent = check_id(agent) if agent is not None else _agent_in(settings.token)
        self.links = [
            new_link(Dialer(endpoint, self.credentials, timeout, local))
            for endpoint, local in _shards(settings, autostart)
        ]
        self.link_for = lru_cache(_CACHED_PLACEMENTS)(self._link_for)

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]:
        return self.link_for(request.graph).call(request, cause)

    async def everywhere(self, request: ShardOperation[R], cause: str | None = None) -> list[R]:
        """Every shard is tried. If any fails so does the call: no part passes for the whole."""
        return await self.gather([link.call(request, cause) for link in self.links])

    async def gather(self, calls: Sequence[Awaitable[R]]) -> list[R]:
        results: list[R] = []
        errors = []
        for outcome in await self.links[0].gather(calls):
            if isinstance(outcome, BaseException):
                errors.append(outcome)
            else:
                results.append(outcome)
        if len(unreached := [error for error in errors if isinstance(error, ConnectionError)]) > 1:
            raise type(unreached[0])("; ".join(dict.fromkeys(map(str, unreached))))
        if errors:
            raise (unreached or errors)[0]
        return results

    async def first(self, request: ShardOperation[R]) -> R:
        if len(self.links) == 1:
            return await self.links[0].call(request)
        return await self.links[0].race(self.links, request)

    async def close(self) -> None:
        for link in self.links:
            await link.close()

    def _link_for(self, graph: str) -> Link:
        endpoints = [link.endpoint for link in self.links]
        return self.links[endpoints.index(owner(endpoints, graph))]


def _agent_in(token: str | None) -> str:
    return OPERATOR if token is None else Credentials.from_token(token).agent


def _credentials(settings: Settings, agent: str | None) -> Credentials:
    if settings.token is None:
        holder = Credentials.from_secret(read_secret(settings))
    else:
        holder = Credentials.from_token(settings.token)
    if agent is None or agent == holder.agent:
        return holder
    if holder.agent != OPERATOR:
        raise AccessDenied(
            f"the token is {holder.agent}'s: only the secret lets one act as {agent}"
        )
    return holder.issue(agent, OPERATOR_EPOCH)


def _shards(settings: Settings, autostart: bool) -> list[tuple[Endpoint, LocalDaemon | None]]:
    if not settings.endpoints:
        local = LocalDaemon(settings, autostart)
        return [(parse_endpoint(f"unix://{local.sockets[0]}"), local)]
    # Only the socket that these settings would serve is ever started: any other shard's
    # daemon, started on this data folder, would be an empty stand-in.
    own = configured_socket(settings) or default_socket()
    shards: list[tuple[Endpoint, LocalDaemon | None]] = []
    for endpoint in parse_endpoints(settings.endpoints):
        path = endpoint.address
        if isinstance(path, str) and Path(path) in (own, home_socket(settings.data_folder)):
            shards.append((endpoint, LocalDaemon(replace(settings, socket=path), autostart)))
        else:
            shards.append((endpoint, None))
    return shards
