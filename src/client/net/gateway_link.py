"""Reaches a shard through the HTTP gateway, for a client that cannot reach the daemons.

Each call is one POST. A call whose reply is lost is not sent again, so a write that fails with
`ShardUnavailable` may have been applied.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Self, TypeVar

import httpx2
import msgspec

from ...shared.contracts.base import GraphOperation, Request
from ...shared.errors import EpigraphError, Moved, ShardUnavailable, error_from_wire
from ...shared.wire.auth import Credentials
from ...shared.wire.placement import Endpoint
from .async_link import AsyncLink
from .blocking_link import BlockingLink
from .links import Redirect
from .wire import RESULT_DECODERS, UNDECODABLE, LostAttempts, pack_call, unreadable

R = TypeVar("R")

CALL_PATH = "/client/call"
SHARDS_PATH = "/client/shards"

_CONNECT_SECS = 3


class _Problem(msgspec.Struct):
    code: str
    message: str


class _GatewayLink:
    redirect: Redirect

    def __init__(
        self, url: str, endpoint: Endpoint, credentials: Callable[[], Credentials], timeout: float
    ) -> None:
        self.endpoint = endpoint
        self._url, self._credentials, self._timeout = url.rstrip("/"), credentials, timeout

    async def call(self, request: Request[R], cause: str | None = None) -> R:
        try:
            return await self.attempt(request, cause, [])
        except Moved:
            if not isinstance(request, GraphOperation):
                raise
        result: R = await self.redirect(self, request, cause, [])  # type: ignore[arg-type]
        return result

    async def attempt(
        self, request: Request[R], cause: str | None, lost_attempts: LostAttempts
    ) -> R:
        try:
            response = await self._post(
                self._url + CALL_PATH,
                params={"shard": self.endpoint.name},
                content=bytes(pack_call(1, request, cause)),
                headers={"authorization": f"Bearer {self._credentials().token}"},
                timeout=httpx2.Timeout(self._timeout + request.duration(), connect=_CONNECT_SECS),
            )
        except httpx2.HTTPError as error:
            in_doubt = request.writes and not isinstance(error, httpx2.ConnectError)
            raise _unavailable(self._url, error, in_doubt) from None
        try:
            result: R = RESULT_DECODERS[type(request)](msgspec.Raw(_body_of(response)))
        except UNDECODABLE as error:
            raise (
                error if isinstance(error, EpigraphError) else unreadable(request, error)
            ) from None
        return result

    async def _post(self, url: str, **options: Any) -> httpx2.Response:
        raise NotImplementedError


class AsyncGatewayLink(_GatewayLink):
    gather, sleep = staticmethod(AsyncLink.gather), staticmethod(AsyncLink.sleep)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._http = httpx2.AsyncClient(trust_env=False)

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        calls = [asyncio.ensure_future(link.call(request, cause)) for link in links]
        try:
            return await next(iter(asyncio.as_completed(calls)))
        finally:
            for call in calls:
                call.cancel()

    async def close(self) -> None:
        await self._http.aclose()

    def _post(self, url: str, **options: Any) -> Awaitable[httpx2.Response]:  # type: ignore[override]
        return self._http.post(url, **options)


class BlockingGatewayLink(_GatewayLink):
    gather, sleep = staticmethod(BlockingLink.gather), staticmethod(BlockingLink.sleep)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._http = httpx2.Client(trust_env=False)

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        threads = ThreadPoolExecutor(len(links))
        calls = [threads.submit(asyncio.run, link.call(request, cause)) for link in links]
        threads.shutdown(wait=False)
        return next(as_completed(calls)).result()

    async def close(self) -> None:
        self._http.close()

    async def _post(self, url: str, **options: Any) -> httpx2.Response:
        return self._http.post(url, **options)


def shards_behind(url: str, token: str) -> list[str]:
    """Return the endpoints that a gateway uses, which is the list that its clients need."""
    headers = {"authorization": f"Bearer {token}"}
    try:
        response = httpx2.get(url.rstrip("/") + SHARDS_PATH, headers=headers, trust_env=False)
        return msgspec.json.decode(_body_of(response), type=list[str])
    except (httpx2.HTTPError, msgspec.DecodeError) as error:
        raise _unavailable(url, error, in_doubt=False) from None


def _body_of(response: httpx2.Response) -> bytes:
    """Return the body of a successful reply, or raise the error that the reply reports."""
    if response.status_code == 200:
        return response.content
    try:
        problem = msgspec.json.decode(response.content, type=_Problem)
    except msgspec.DecodeError:  # a proxy has answered, or something that is no gateway
        raise ShardUnavailable(
            f"{response.url.host} answered with status {response.status_code}: check the"
            " gateway's address, and that it is running"
        ) from None
    if problem.code == "unavailable":
        raise ShardUnavailable(problem.message)
    raise error_from_wire(problem.code, problem.message)


def _unavailable(url: str, error: Exception, in_doubt: bool) -> ShardUnavailable:
    doubt = "; the write may have been applied" if in_doubt else ""
    cause = str(error) or type(error).__name__
    return ShardUnavailable(f"the gateway at {url} is unavailable ({cause}){doubt}")
