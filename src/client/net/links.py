"""What the router needs of a connection to one shard, and what it hands out in its place."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from ...shared.contracts.base import Request
from ...shared.wire.layout import add_stamp
from ...shared.wire.placement import Endpoint
from .wire import LostAttempts

R = TypeVar("R")

Redirect = Callable[["ShardLink", Request[Any], str | None, LostAttempts], Awaitable[Any]]
"""Sees to a call on a graph that the link's shard no longer holds."""


class Link(Protocol):
    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]: ...


class ShardLink(Link, Protocol):
    endpoint: Endpoint
    redirect: Redirect

    def attempt(
        self, request: Request[R], cause: str | None, lost_attempts: LostAttempts
    ) -> Awaitable[R]:
        """As `call`, but it raises `Moved`, and adds to `lost_attempts`."""

    async def gather(self, calls: Sequence[Awaitable[R]]) -> list[R | BaseException]:
        """Each call's result or error."""

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        """The first answer to a read that is sent to each link. The others are given up."""

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


class Member:
    """One of a list of shards. It tells its daemon which list, where the answer depends on it."""

    def __init__(self, endpoint: Endpoint, link: ShardLink, stamp: str) -> None:
        self.endpoint = endpoint
        self.link = link
        self.stamp = stamp

    def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]:
        if request.spans_shards:
            cause = add_stamp(self.stamp, cause)
        return self.link.call(request, cause)


class Route:
    """Leads to a graph, wherever it moves. Its `call` is the link's own, so it costs nothing."""

    __slots__ = ("__weakref__", "call", "member")

    if TYPE_CHECKING:

        def call(self, request: Request[R], cause: str | None = None) -> Awaitable[R]: ...

    def lead_to(self, member: Member) -> None:
        self.member = member
        self.call = member.link.call  # type: ignore[method-assign]
