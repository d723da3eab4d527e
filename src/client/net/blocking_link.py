"""Blocking calls to one shard. The coroutines here never suspend.

A thread that is in a call has a connection to itself, so a client can be shared between threads
and one's long wait holds up no other.
"""

import os
import selectors
import weakref
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from itertools import count
from time import monotonic, sleep
from typing import Any, TypeVar, cast

from ...shared.contracts.base import GraphOperation, Request
from ...shared.contracts.service import Cancel
from ...shared.errors import EpigraphError, Moved
from ...shared.limits import SILENCE_SECS
from ...shared.wire.handshake import FAREWELL_ID
from .blocking_pipe import BlockingNetwork, BlockingPipe
from .dialer import SUSPICION_SECS, Connected, Dialer
from .greeting import FIRST_CALL_ID
from .links import Redirect
from .wire import (
    RESULT_DECODERS,
    UNDECODABLE,
    UNSENT,
    Doubts,
    Outgoing,
    Reply,
    allows_resending,
    client_closed,
    pack_call,
    unreadable,
)

R = TypeVar("R")

_GLANCE_SECS = 0.25  # how often a caller looks up from a silent socket, if it has others to try

_Connection = Connected[BlockingPipe]


class _Exchange(Outgoing):
    started: float
    connection: _Connection | None = None
    heard_at: float = 0


class BlockingLink:
    redirect: Redirect

    def __init__(self, dialer: Dialer) -> None:
        self.endpoint = dialer.endpoint
        self._dialer = dialer
        self._ids = count(FIRST_CALL_ID)
        self._idle: list[_Connection] = []
        self._glance = _GLANCE_SECS if self.endpoint.standbys else None
        self._closed = False
        _links.add(self)

    async def call(
        self, request: Request[R], cause: str | None = None, doubts: Doubts | None = None
    ) -> R:
        call = self._new_call(request, cause, doubts)
        try:
            reply = await self._begin(call)
            while reply is None:
                reply = await self._listen(call)
        except BaseException:
            _hang_up(call)
            raise
        try:
            result: R = self._conclude(call, reply)
            return result
        except Moved:
            if doubts is not None or not isinstance(request, GraphOperation):
                raise
        return cast("R", await self.redirect(self, request, cause, call.doubts or []))

    attempt = call

    @staticmethod
    async def sleep(seconds: float) -> None:
        sleep(seconds)

    @staticmethod
    async def gather(calls: Sequence[Awaitable[R]]) -> list[R | BaseException]:
        outcomes: list[R | BaseException] = []
        for call in calls:
            try:
                outcomes.append(await call)
            except EpigraphError as error:
                outcomes.append(error)
        return outcomes

    @staticmethod
    async def race(links: Sequence["BlockingLink"], request: Request[R], cause: str | None) -> R:
        calls = {link: link._new_call(request, cause) for link in links}
        try:
            for link, call in calls.items():
                await link._begin(call)
            while True:
                speaking = _speaking(calls)
                for link, call in calls.items():
                    attend = link._listen if link in speaking else link._bear_silence
                    if reply := await attend(call):
                        result: R = link._conclude(calls.pop(link), reply)
                        return result
        finally:
            for link, call in calls.items():
                link._give_up(call)

    async def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _new_call(
        self, request: Request[Any], cause: str | None = None, doubts: Doubts | None = None
    ) -> _Exchange:
        if self._closed:
            raise client_closed()
        id = next(self._ids)
        return _Exchange(id, request, pack_call(id, request, cause), UNSENT, doubts, monotonic())

    async def _begin(self, call: _Exchange) -> Reply | None:
        while True:
            try:
                call.connection = pipe, wire, _ = self._idle.pop()
            except IndexError:
                return await self._reconnect(call)
            try:
                pipe.send(wire.frame((call,)))
            except OSError:  # the daemon has gone since the last call, and got none of this one
                call.position = UNSENT
                _hang_up(call)
                self._check_patience(call)
            else:
                call.heard_at = call.started
                return None

    async def _listen(self, call: _Exchange) -> Reply | None:
        """Wait for the daemon's next words, which may be only a heartbeat."""
        assert call.connection
        pipe, wire, _ = call.connection
        try:
            replies = wire.replies(pipe.read(self._glance))
        except TimeoutError:
            return await self._bear_silence(call)
        except OSError:
            self._check_patience(call)
            return await self._reconnect(call)
        for reply in replies:
            if reply.id == call.id:
                return reply
            if reply.id == FAREWELL_ID:
                if not allows_resending(reply.error()):
                    raise reply.error()
                call.position = UNSENT
                return await self._reconnect(call, dismissed=True)
        call.heard_at = monotonic()
        self._check_patience(call)
        return None

    async def _bear_silence(self, call: _Exchange) -> Reply | None:
        assert call.connection
        self._check_patience(call)
        silence = monotonic() - call.heard_at
        if silence >= SILENCE_SECS or (
            silence > SUSPICION_SECS
            and await self._dialer.finds_successor(BlockingNetwork(), call.connection.wire)
        ):
            self._close_idle()  # or each would cost a later call the same wait
            return await self._reconnect(call)
        return None

    async def _reconnect(self, call: _Exchange, dismissed: bool = False) -> Reply | None:
        lost = call.connection.wire if call.connection else None
        _hang_up(call)
        try:
            call.connection = await self._dialer.connect(
                BlockingNetwork(), lost, [call], dismissed, self._time_left(call)
            )
        except (EpigraphError, OSError) as error:
            raise self._dialer.failure(error, call) from None
        pipe, wire, applied = call.connection
        pipe.socket.settimeout(min(SILENCE_SECS, self._dialer.timeout))
        if applied:
            return applied.pop()
        call.heard_at = monotonic()
        with suppress(OSError):  # listening will meet it
            pipe.send(wire.frame((call,)))
        return None

    def _time_left(self, call: _Exchange) -> float:
        return call.started + self._dialer.timeout + call.request.duration() - monotonic()

    def _check_patience(self, call: _Exchange) -> None:
        if self._closed:  # by another thread
            raise self._dialer.failure(client_closed(), call)
        if self._time_left(call) <= 0:
            raise self._dialer.overdue(call)

    def _conclude(self, call: _Exchange, reply: Reply) -> Any:
        self._release(call)
        if reply.error_code is not None:
            raise reply.error()
        try:
            return RESULT_DECODERS[type(call.request)](reply.value)
        except UNDECODABLE as error:
            raise unreadable(call.request, error) from None

    def _give_up(self, call: _Exchange) -> None:
        """Its connection is used again, and the next call passes over the stale replies."""
        if call.connection:
            pipe, wire, _ = call.connection
            try:
                pipe.send(wire.frame((self._new_call(Cancel(call.id)),)))
            except (EpigraphError, OSError):
                _hang_up(call)
            else:
                self._release(call)

    def _release(self, call: _Exchange) -> None:
        assert call.connection
        self._idle.append(call.connection)
        if self._closed:
            self._close_idle()

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.pipe.close()


def _hang_up(call: _Exchange) -> None:
    if call.connection:
        call.connection.pipe.close()
        call.connection = None


def _speaking(calls: dict[BlockingLink, _Exchange]) -> list[BlockingLink]:
    """The links that have something to read, now or in a moment."""
    with selectors.DefaultSelector() as selector:
        for link, call in calls.items():
            assert call.connection
            selector.register(call.connection.pipe.socket, selectors.EVENT_READ, link)
        return [key.data for key, _ in selector.select(_GLANCE_SECS)]


def _part_from_parent() -> None:
    """A forked child must not share sockets, or their frame counters, with its parent."""
    for link in _links:
        link._close_idle()


_links: weakref.WeakSet[BlockingLink] = weakref.WeakSet()
os.register_at_fork(after_in_child=_part_from_parent)
