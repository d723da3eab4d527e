"""One connection to one shard, carrying any number of calls at once.

- A call stays in `_pending` until it is answered, times out or is given up, through any number
  of connections. It is in `_queue` too until the current one has sent it.
- One timer serves every timeout. It counts its ticks rather than reading the clock, so a caller
  who blocks the loop does not make a healthy daemon look dead. It ticks only while a call is
  pending, so silence adds up over calls that each time out sooner.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Sequence
from functools import partial
from math import inf
from time import monotonic
from typing import Any, TypeVar

from ...shared.contracts.base import GraphOperation, Request
from ...shared.contracts.service import Cancel
from ...shared.errors import EpigraphError, Moved
from ...shared.limits import MAX_CALLS_PER_FRAME, SILENCE_SECS, SLICE_BYTES
from ...shared.wire.busy_poll import BusyPoll
from ...shared.wire.handshake import FAREWELL_ID
from .async_pipe import AsyncNetwork, AsyncPipe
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
    Wire,
    allows_resending,
    cause_of,
    client_closed,
    pack_call,
    unreadable,
)

R = TypeVar("R")

_TICK_SECS = 0.1
_EARLY_FLUSH_CALLS = 11  # so that the daemon works on these while the caller makes more


class _Pending(Outgoing):
    future: "asyncio.Future[Any]"
    tick: int
    follows: bool = True


class AsyncLink:
    redirect: Redirect

    def __init__(self, dialer: Dialer) -> None:
        self.endpoint = dialer.endpoint
        self._dialer = dialer
        self._loop = asyncio.get_running_loop()
        self._next_id = FIRST_CALL_ID
        self._pending: dict[int, _Pending] = {}
        self._queue: deque[_Pending] = deque()
        self._open: tuple[AsyncPipe, Wire] | None = None
        self._lost: Wire | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._scouting: asyncio.Task[None] | None = None
        self._flush_due = False
        self._in_company = False
        self._timer: asyncio.TimerHandle | None = None
        self._tick = self._heard_at = 0
        self._closed = False
        self._busy_poll = BusyPoll(self._loop.call_soon)
        self._answered_at = inf
        self._redirected: set[asyncio.Future[Any]] = set()

    def call(self, request: Request[R], cause: str | None = None) -> "asyncio.Future[R]":
        id = self._next_id
        self._next_id = id + 1
        packed = pack_call(id, request, cause)
        future = self._loop.create_future()
        self._pending[id] = call = _Pending(id, request, packed, UNSENT, None, future, self._tick)
        queue = self._queue
        queue.append(call)
        if self._timer is None:
            self._timer = self._loop.call_later(_TICK_SECS, self._on_tick)
        if request.slow:
            future.add_done_callback(partial(self._cancel_if_given_up, call))
        if not self._in_company:
            self._in_company = True  # any more calls in this turn share a frame
            self._flush()
            self._busy_poll.after_send(self._answered_at)
        elif len(queue) == _EARLY_FLUSH_CALLS:
            self._flush()
        elif not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self.drained)
        return future

    def attempt(self, request: Request[R], cause: str | None, doubts: Doubts) -> Awaitable[R]:
        id = self._next_id
        future = self.call(request, cause)
        if call := self._pending.get(id):
            call.doubts, call.follows = doubts, False
        return future

    @staticmethod
    async def sleep(seconds: float) -> None:
        await asyncio.sleep(seconds)

    @staticmethod
    async def gather(calls: Sequence[Awaitable[R]]) -> list[R | BaseException]:
        return await asyncio.gather(*calls, return_exceptions=True)

    @staticmethod
    async def race(links: Sequence["AsyncLink"], request: Request[R], cause: str | None) -> R:
        calls = [link.call(request, cause) for link in links]
        try:
            done, _ = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
            return max(done, key=lambda call: call.exception() is not None).result()
        finally:
            for call in calls:
                call.cancel()

    async def close(self) -> None:
        self._closed = True
        for activity in (self._connecting, self._scouting, self._timer):
            if activity:
                activity.cancel()
        self._disconnect()
        self._fail_all(client_closed())

    def received(self, data: bytes) -> None:
        assert self._open
        try:
            replies = self._open[1].replies(data)
        except ConnectionError as error:
            return self.lost(error)
        self._heard_at, self._answered_at = self._tick, monotonic()
        self._in_company = len(replies) > 1
        return self._deliver(replies)

    def drained(self) -> None:
        self._flush_due = False
        self._flush()

    def lost(self, error: Exception, dismissed: bool = False) -> None:
        self._disconnect()
        if self._pending:
            self._connecting = self._loop.create_task(self._connect(dismissed))

    def _deliver(self, replies: list[Reply]) -> None:
        for reply in replies:
            call = self._pending.pop(reply.id, None)
            if call is None:
                if reply.id == FAREWELL_ID:
                    return self._dismissed(reply.error())
            elif call.future.done():
                continue
            elif reply.error_code is None:
                try:
                    call.future.set_result(RESULT_DECODERS[type(call.request)](reply.value))
                except UNDECODABLE as error:
                    call.future.set_exception(unreadable(call.request, error))
            else:
                self._refused(call, reply.error())
        return None

    def _refused(self, call: _Pending, error: EpigraphError) -> None:
        if not (type(error) is Moved and call.follows and isinstance(call.request, GraphOperation)):
            call.future.set_exception(error)
            return

        async def follow() -> None:
            try:
                result = await self.redirect(self, call.request, cause_of(call), call.doubts or [])
            except Exception as failure:  # this task has no other way to reach the caller
                if not call.future.done():
                    call.future.set_exception(failure)
            else:
                if not call.future.done():
                    call.future.set_result(result)

        task = self._loop.create_task(follow())
        self._redirected.add(task)
        task.add_done_callback(self._redirected.discard)
        call.future.add_done_callback(lambda _: task.cancel())

    def _flush(self) -> None:
        queue = self._queue
        if self._open is None:
            if self._closed:
                self._fail_all(client_closed())
            elif queue and self._connecting is None:
                self._connecting = self._loop.create_task(self._connect(dismissed=False))
            return
        pipe, wire = self._open
        while queue and not pipe.full:
            calls = [queue.popleft()]
            size = len(calls[0].packed)
            while queue and len(calls) < MAX_CALLS_PER_FRAME:
                size += len(queue[0].packed)
                if size > SLICE_BYTES:
                    break
                calls.append(queue.popleft())
            pipe.send(wire.frame(calls))

    async def _connect(self, dismissed: bool) -> None:
        try:
            connected = await self._dialer.connect(
                AsyncNetwork(), self._lost, self._pending.values(), dismissed, self._dialer.timeout
            )
        except Exception as error:  # this task has no other way to reach the callers
            self._connecting = None
            self._fail_all(error)
        else:
            self._connecting = None
            self._adopt(connected)

    def _adopt(self, connected: Connected[AsyncPipe]) -> None:
        self._deliver(connected.applied)
        self._queue.clear()
        for call in list(self._pending.values()):
            if call.future.done():
                del self._pending[call.id]
            else:
                self._queue.append(call)
        self._open, self._lost = (connected.pipe, connected.wire), None
        self._heard_at = self._tick
        connected.pipe.hand_over(self)
        self._flush()

    def _dismissed(self, farewell: EpigraphError) -> None:
        for call in self._pending.values():
            call.position = UNSENT
        if not allows_resending(farewell):
            self._fail_all(farewell)
        self.lost(farewell, dismissed=True)

    def _disconnect(self) -> None:
        if self._open:
            pipe, self._lost = self._open
            self._open = None
            pipe.close()

    def _fail(self, call: _Pending, error: EpigraphError) -> None:
        del self._pending[call.id]
        if not call.future.done():
            call.future.set_exception(error)

    def _fail_all(self, error: Exception) -> None:
        self._queue.clear()
        for call in list(self._pending.values()):
            self._fail(call, self._dialer.failure(error, call))

    def _cancel_if_given_up(self, call: _Pending, future: "asyncio.Future[Any]") -> None:
        if future.cancelled() and self._open and call.id in self._pending:
            self.call(Cancel(call.id)).cancel()

    def _on_tick(self) -> None:
        self._tick += 1
        overdue = []
        for call in self._pending.values():  # oldest first
            late = (self._tick - call.tick) * _TICK_SECS - self._dialer.timeout
            if late <= 0:
                break
            if late > call.request.duration():
                overdue.append(call)
        for call in overdue:
            self._fail(call, self._dialer.overdue(call))
            if call.request.slow and self._open:
                self.call(Cancel(call.id)).cancel()
        if overdue:
            self._queue = deque(call for call in self._queue if call.id in self._pending)
        if self._open:
            silence = (self._tick - self._heard_at) * _TICK_SECS
            if silence > SILENCE_SECS:
                self.lost(TimeoutError())
            elif silence > SUSPICION_SECS and self.endpoint.standbys and not self._scouting:
                self._scouting = self._loop.create_task(self._scout(self._open[1]))
        self._timer = self._loop.call_later(_TICK_SECS, self._on_tick) if self._pending else None

    async def _scout(self, silent: Wire) -> None:
        replaced = await self._dialer.finds_successor(AsyncNetwork(), silent)
        self._scouting = None
        if replaced and self._open and self._open[1] is silent:
            self.lost(TimeoutError())
