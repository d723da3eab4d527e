"""Reaches a shard through the HTTP gateway, for a client that cannot reach the daemons.

Each call is one POST. A call whose reply is lost is not sent again, so a write that fails with
`ShardUnavailable` may have been applied. It uses `http.client`, to keep the thin client small.
"""

import asyncio
import os
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from time import monotonic
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from ...shared.contracts.base import GraphOperation, Request
from ...shared.errors import Moved, ShardUnavailable, error_from_wire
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
_REUSE_SECS = 4.5  # the gateway closes a connection that has been idle for five seconds
_MAX_THREADS = 64


class _Problem(msgspec.Struct):
    code: str
    message: str


class _Connection:
    """One HTTP connection to a gateway. It is opened by its first request."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._url, self._prefix = url, parts.path.rstrip("/")
        self._http = kind(parts.netloc, timeout=_CONNECT_SECS)
        self._used_at, self._pid = monotonic(), os.getpid()
        self.is_interrupted = False

    @property
    def is_reusable(self) -> bool:
        """False in a forked child, which could otherwise read its parent's replies."""
        return monotonic() - self._used_at < _REUSE_SECS and self._pid == os.getpid()

    def send(
        self, path: str, token: str, body: bytes | None, timeout: float, writes: bool
    ) -> bytes:
        """Return the body of a successful reply, or raise the error that the reply reports."""
        was_sent = False
        try:
            if self._http.sock is None:
                self._http.connect()
            if self.is_interrupted:  # before it had a socket to shut down
                raise ConnectionAbortedError("the call was cancelled")
            self._http.sock.settimeout(timeout)
            was_sent, headers = True, {"authorization": f"Bearer {token}"}
            self._http.request("POST" if body else "GET", self._prefix + path, body, headers)
            response = self._http.getresponse()
            reply = response.read()
        except (OSError, HTTPException) as error:
            self._http.close()
            doubt = "; the write may have been applied" if was_sent and writes else ""
            message = f"the gateway at {self._url} is unavailable ({error}){doubt}"
            raise ShardUnavailable(message) from None
        except BaseException:  # such as Ctrl-C. The next call must not get this one's reply.
            self._http.close()
            raise
        self._used_at = monotonic()
        if self.is_interrupted:  # too late to stop the reply, but nobody will use it again
            self._http.close()
        if response.status == 200:
            return reply
        try:
            problem = msgspec.json.decode(reply, type=_Problem)
        except msgspec.DecodeError:  # a proxy has answered, or something that is no gateway
            message = f"{self._url} answered with status {response.status}: check the address"
            raise ShardUnavailable(message) from None
        is_busy = problem.code == "unavailable"
        raise error_from_wire(ShardUnavailable.code if is_busy else problem.code, problem.message)

    def interrupt(self) -> None:
        """End a request that another thread waits for. The gateway then cancels the call."""
        self.is_interrupted = True
        if open_socket := self._http.sock:
            with suppress(OSError):
                socket.socket.shutdown(open_socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._http.close()


class _GatewayLink:
    redirect: Redirect

    def __init__(
        self, url: str, endpoint: Endpoint, credentials: Callable[[], Credentials], timeout: float
    ) -> None:
        self.endpoint = endpoint
        self._url, self._credentials, self._timeout = url, credentials, timeout
        self._idle: list[_Connection] = []
        self._threads = ThreadPoolExecutor(_MAX_THREADS)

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
        connection = self._take_connection()
        try:
            return await self._exchange(connection, request, cause)
        finally:
            self._release(connection)

    async def _exchange(self, connection: _Connection, request: Request[R], cause: str | None) -> R:
        reply = await self._send(
            connection,
            f"{CALL_PATH}?shard={quote(self.endpoint.name)}",
            self._credentials().token,
            bytes(pack_call(1, request, cause)),
            self._timeout + request.duration(),
            request.writes,
        )
        try:
            result: R = RESULT_DECODERS[type(request)](msgspec.Raw(reply))
        except UNDECODABLE as error:
            raise unreadable(request, error) from None
        return result

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        while self._idle:
            self._idle.pop().close()

    async def _send(self, connection: _Connection, *arguments: Any) -> bytes:
        return connection.send(*arguments)

    def _release(self, connection: _Connection) -> None:
        if not connection.is_interrupted:
            self._idle.append(connection)

    def _take_connection(self) -> _Connection:
        with suppress(IndexError):
            while not (connection := self._idle.pop()).is_reusable:
                connection.close()
            return connection
        return _Connection(self._url)


class AsyncGatewayLink(_GatewayLink):
    gather, sleep = staticmethod(AsyncLink.gather), staticmethod(AsyncLink.sleep)

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        calls = [asyncio.ensure_future(link.call(request, cause)) for link in links]
        try:
            done, _ = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        finally:
            for call in calls:
                call.cancel()

    async def _send(self, connection: _Connection, *arguments: Any) -> bytes:
        try:
            return await asyncio.wrap_future(self._threads.submit(connection.send, *arguments))
        except asyncio.CancelledError:
            connection.interrupt()
            raise


class BlockingGatewayLink(_GatewayLink):
    gather, sleep = staticmethod(BlockingLink.gather), staticmethod(BlockingLink.sleep)

    async def race(self, links: Sequence[Self], request: Request[R], cause: str | None) -> R:
        racers = {}
        try:
            for link in links:
                connection = link._take_connection()
                exchange = link._exchange(connection, request, cause)
                racers[self._threads.submit(asyncio.run, exchange)] = link, connection
            return next(as_completed(racers)).result()
        finally:
            for call, (link, connection) in racers.items():
                if not call.done():
                    connection.interrupt()
                link._release(connection)


def shards_behind(url: str, token: str) -> list[str]:
    """Return the endpoints that a gateway uses, which is the list that its clients need."""
    with closing(_Connection(url)) as connection:
        reply = connection.send(SHARDS_PATH, token, None, 10 * _CONNECT_SECS, writes=False)
    try:
        return msgspec.json.decode(reply, type=list[str])
    except msgspec.DecodeError:
        raise ShardUnavailable(f"{url} is not an Epigraph gateway: check the address") from None
