"""The interfaces between the router, the connections to shards, and the client's handles."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from ...shared.contracts.base import Request
from ...shared.wire.layout import add_stamp
from ...shared.wire.placement import Endpoint
from .wire import LostAttempts

R = TypeVar("R")

Redirect = Callable[["ShardLink", Request[Any], str | None, LostAttempts], Awaitable[Any]]
"""Retries a call whose graph is no longer on the link's shard."""


class Link(Protocol):
    """Anything that sends a request and returns its result."""

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]: ...


class ShardLink(Link, Protocol):
    """The connection to one shard, async or blocking."""

    endpoint: Endpoint
    redirect: Redirect

    def attempt(
        self, request: Request[R], cause: str | None, lost_attempts: LostAttempts
    ) -> Awaitable[R]:
        """Like `call`, but raise `Moved` instead of following it, and record lost connections."""

    async def gather(self, calls: Sequence[Awaitable[R]]) -> list[R | BaseException]:
        """Await all the calls, and return each one's result or error."""

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        """Send a read on each link, return the first answer, and cancel the others."""

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


class Member:
    """One shard in the client's list. It stamps calls that span shards with a hash of that list."""

    def __init__(self, endpoint: Endpoint, link: ShardLink, stamp: str) -> None:
        self.endpoint = endpoint
        self.link = link
        self.stamp = stamp

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]:
        if request.spans_shards:
            cause = add_stamp(self.stamp, cause)
        return self.link.call(request, cause)


class Route:
    """A link to whichever shard holds a graph. `call` is rebound when the graph moves."""

    __slots__ = ("__weakref__", "call", "member")

    if TYPE_CHECKING:

        def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]: ...

    def lead_to(self, member: Member) -> None:
        self.member = member
        self.call = member.link.call  # type: ignore[method-assign]
