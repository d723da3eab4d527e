"""Sends each request to the shard that holds its graph, or to every shard.

It starts from the client's own list of shards. When a daemon answers `Moved`, it takes that
daemon's map in place of the list, and tries again.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Raw
from msgspec.structs import replace

from ...shared.contracts.base import Request, ShardOperation
from ...shared.contracts.shards import FindWrite, GetShardMap, ShardMap
from ...shared.errors import AccessDenied, AuthError, EpigraphError, Moved, ShardUnavailable
from ...shared.folders import configured_socket, default_socket, home_socket, read_secret
from ...shared.names import OPERATOR, account_of, check_agent_id, is_session
from ...shared.settings import Settings, variable_name
from ...shared.wire.auth import OPERATOR_EPOCH, Credentials
from ...shared.wire.placement import GATEWAY_SHARD, Endpoint, parse_endpoint, parse_endpoints
from .dialer import Dialer
from .links import Link as Link
from .links import Member, ShardLink
from .local import LocalDaemon
from .routing_table import RoutingTable
from .wire import RESULT_DECODERS, LostAttempts

R = TypeVar("R")

_FIRST_PAUSE_SECS = 0.005
_MAX_PAUSE_SECS = 0.25


class Router:
    """Holds a client's links to its shards, and chooses one for each request."""

    def __init__(
        self,
        settings: Settings,
        agent: str | None,
        timeout: float,
        autostart: bool,
        new_link: Callable[[Dialer], ShardLink],
        blocking: bool,
    ) -> None:
        self.blocking = blocking
        # Read late, because the secret's file is made by the daemon's first start.
        self.credentials = cache(lambda: _credentials(settings, agent))
        self.agent = check_agent_id(agent) if agent is not None else _agent_in(settings.token)
        self.timeout = timeout
        self.copy_with = partial(Router, settings, agent, timeout, autostart)
        """Makes a router for the same caller and shards, given `new_link` and `blocking`."""
        local_daemons = dict(_shards(settings, autostart))

        def dial(endpoint: Endpoint) -> ShardLink:
            link: ShardLink
            if settings.gateway:
                from .gateway_link import AsyncGatewayLink, BlockingGatewayLink

                kind = BlockingGatewayLink if blocking else AsyncGatewayLink
                link = kind(settings.gateway, endpoint, self.credentials, timeout)
            else:
                local = local_daemons.get(endpoint)
                link = new_link(Dialer(endpoint, self.credentials, timeout, local))
            link.redirect = self._redirect
            return link

        self.table = RoutingTable(list(local_daemons), dial)
        self.route = self.table.route
        first = self.links[0].link  # all links are of one kind
        self.outcomes, self.sleep = first.gather, first.sleep

    @property
    def links(self) -> list[Member]:
        return self.table.members

    def link_for(self, graph: str) -> Member:
        """Return the shard that holds a graph now.

        A long-lived handle should use `route` instead.
        """
        return self.route(graph).member

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]:
        return self.route(request.graph).call(request, cause)

    async def everywhere(self, request: ShardOperation[R], cause: str | None = None) -> list[R]:
        """Send a request to every shard, and return their results.

        It fails if any of them fails.
        """
        return await self.whole(
            lambda: self.gather([link.call(request, cause) for link in self.links])
        )

    async def gather(self, calls: Sequence[Awaitable[R]]) -> list[R]:
        return _results(await self.outcomes(calls))

    async def reachable(self, calls: Sequence[Awaitable[R]]) -> tuple[list[R], list[str]]:
        """Like `gather`, but skip the shards that cannot be reached, unless none can.

        Returns the results, and a sentence for each shard that was skipped.
        """
        outcomes = await self.outcomes(calls)
        answered = [it for it in outcomes if not isinstance(it, ShardUnavailable)]
        missing = [str(it) for it in outcomes if isinstance(it, ShardUnavailable)]
        return _results(answered or outcomes), missing

    async def first(self, request: ShardOperation[R], members: Sequence[Member] = ()) -> R:
        """Send a read to these shards, by default all, and return the first answer."""
        members = members or self.links
        if len(members) == 1:
            return await members[0].call(request)
        links = [member.link for member in members]
        return await links[0].race(links, request, members[0].stamp)

    async def whole(self, attempt: Callable[[], Awaitable[R]], patience: float | None = None) -> R:
        """Run `attempt`, which asks several shards, and repeat it if they change meanwhile."""
        pauses = _pauses(self.timeout if patience is None else patience)
        while True:
            members = self.links
            try:
                result = await attempt()
                if self.links is members:
                    return result
            except Moved:
                if (pause := next(pauses, None)) is None:
                    raise
                await self.sleep(pause)
                await self._fetch_maps([member.link for member in members])

    async def close(self) -> None:
        await self.table.close()

    async def _fetch_maps(self, links: list[ShardLink]) -> None:
        """Update the routing table from these shards' maps, ignoring shards that do not answer."""
        maps = await self.outcomes([link.call(GetShardMap()) for link in links])
        for link, map in zip(links, maps, strict=True):
            if isinstance(map, ShardMap):
                self.table.learn(link, map)

    async def _redirect(
        self, link: ShardLink, request: Request[Any], cause: str | None, lost_attempts: LostAttempts
    ) -> Any:
        """Send a call to the shard that its graph has moved to, without applying a write twice."""
        pauses = _pauses(self.timeout)
        try:
            while True:
                await self._fetch_maps([link])
                link = self.link_for(request.graph).link
                try:
                    # The old shard knew of no such write, but the graph's log may have moved away
                    # with the write in it.
                    if lost_attempts and (
                        result := await _find_write(link, request, lost_attempts)
                    ):
                        return RESULT_DECODERS[type(request)](Raw(result))
                    lost_attempts.clear()
                    return await link.attempt(request, cause, lost_attempts)
                except Moved:
                    if (pause := next(pauses, None)) is None:
                        raise
                    await self.sleep(pause)
        except EpigraphError as error:
            if lost_attempts and isinstance(error, Moved | ShardUnavailable):
                raise ShardUnavailable(f"{error}; the write may have been applied") from None
            raise


def _results(outcomes: Sequence[R | BaseException]) -> list[R]:
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for error in errors:
        if isinstance(error, Moved):  # the others may come from asking the wrong shards
            raise error
    if len(unreached := [error for error in errors if isinstance(error, ConnectionError)]) > 1:
        raise type(unreached[0])("; ".join(dict.fromkeys(map(str, unreached))))
    if errors:
        raise (unreached or errors)[0]
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]


async def _find_write(
    link: ShardLink, request: Request[Any], lost_attempts: LostAttempts
) -> bytes | None:
    try:
        return await link.attempt(FindWrite(request.graph, lost_attempts), None, [])
    except AccessDenied:  # as for one who has yet to join a channel
        return None


def _pauses(patience: float) -> Iterator[float]:
    """Yield the delays between retries. The first are zero, as a new map usually suffices."""
    yield from (0, 0)
    pause = _FIRST_PAUSE_SECS
    while patience > 0:
        yield pause
        patience -= pause
        pause = min(2 * pause, _MAX_PAUSE_SECS)


def _agent_in(token: str | None) -> str:
    return OPERATOR if token is None else Credentials.from_token(token).agent


def _credentials(settings: Settings, agent: str | None) -> Credentials:
    if settings.token is None:
        holder = Credentials.from_secret(read_secret(settings))
    else:
        holder = Credentials.from_token(settings.token)
    if agent is None or agent == holder.agent:
        return holder
    if is_session(agent) and account_of(agent) == account_of(holder.agent):
        return holder.for_session(agent)
    if holder.agent != OPERATOR:
        raise AccessDenied(
            f"the token is {holder.agent}'s: only the secret lets one act as {agent}"
        )
    return holder.issue(agent, OPERATOR_EPOCH)


def _shards(settings: Settings, autostart: bool) -> list[tuple[Endpoint, LocalDaemon | None]]:
    if settings.gateway:
        if settings.token is None:  # the secret must never travel in a header
            raise AuthError(f"a gateway needs an agent's token: set {variable_name('token')}")
        return [(it, None) for it in parse_endpoints(settings.endpoints) or [GATEWAY_SHARD]]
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
