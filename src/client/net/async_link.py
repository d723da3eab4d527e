"""The async client's connection to one shard, which carries any number of calls at once.

One timer serves every timeout. It counts its own ticks instead of reading the clock, so a caller
that blocks the event loop does not make a healthy daemon look dead. It ticks only while a call is
pending, and the count carries over, so a dead daemon is noticed even if each call times out first.
"""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial
from math import inf
from time import monotonic
from typing import Any, TypeVar

from ...shared.contracts.base import Request
from ...shared.wire.busy_poll import BusyPoll
from .async_pipe import AsyncNetwork, AsyncPipe
from .dialer import Dialer
from .links import Redirect
from .state import LinkState, Pending, Silence
from .wire import LostAttempts, Wire, cause_of, client_closed

R = TypeVar("R")

_TICK_SECS = 0.1
# With many concurrent callers, a frame is sent as soon as half of them have made their calls. The
# daemon then works on those while the others are being made.
_LEAST_EARLY_CALLS, _MOST_EARLY_CALLS = 4, 32


class AsyncLink:
    """Feeds a `LinkState` from an asyncio socket, and gathers concurrent calls into frames."""

    redirect: Redirect

    def __init__(self, dialer: Dialer) -> None:
        self.endpoint = dialer.endpoint
        self._dialer = dialer
        self._loop = asyncio.get_running_loop()
        self._state = LinkState(dialer, self._follow_move)
        self._pipe: AsyncPipe | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._seeking_successor: asyncio.Task[None] | None = None
        self._following: set[asyncio.Task[None]] = set()
        self._flush_due = False
        self._batching = False  # whether more calls are likely in this turn of the loop
        self._early_calls = _MOST_EARLY_CALLS
        self._timer: asyncio.TimerHandle | None = None
        self._now = 0.0
        self._closed = False
        self._busy_poll = BusyPoll(self._loop.call_soon)
        self._answered_at = inf

    def call(
        self,
        request: Request[R],
        cause: str | None = None,
        lost_attempts: LostAttempts | None = None,
    ) -> "asyncio.Future[R]":
        future, state = self._loop.create_future(), self._state
        call = state.submit(request, cause, future, self._now, lost_attempts)
        if self._timer is None:
            self._timer = self._loop.call_later(_TICK_SECS, self._on_tick)
        if request.slow:
            future.add_done_callback(partial(self._cancel_if_given_up, call))
        if not self._batching:
            self._batching = True
            self._flush()
            self._busy_poll.after_send(self._answered_at)
        elif len(state.queue) >= self._early_calls:
            self._flush()
        elif not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self.drained)
        return future

    attempt = call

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
        for activity in (self._connecting, self._seeking_successor, self._timer):
            if activity:
                activity.cancel()
        self.lost()

    def received(self, data: bytes) -> None:
        self._answered_at = monotonic()
        callers = len(self._state.pending)
        self._batching = self._state.receive(data, self._now) > 1
        if self._batching:
            self._early_calls = min(max((callers + 1) // 2, _LEAST_EARLY_CALLS), _MOST_EARLY_CALLS)
        if self._state.wire is None:
            self.lost()

    def drained(self) -> None:
        self._flush_due = False
        self._flush()

    def lost(self) -> None:
        self._state.disconnect()
        if self._pipe:
            self._pipe.close()
            self._pipe = None
        self._flush()

    def _flush(self) -> None:
        state, pipe = self._state, self._pipe
        if pipe:
            while state.queue and not pipe.full:
                pipe.send(state.next_frame())
        elif self._closed:
            state.fail_all(client_closed())
        elif state.pending and self._connecting is None:
            self._connecting = self._loop.create_task(self._connect())

    async def _connect(self) -> None:
        state, dialer = self._state, self._dialer
        try:
            pipe, wire, applied = await dialer.connect(
                AsyncNetwork(), state.lost, state.pending.values(), state.dismissed, dialer.timeout
            )
        except Exception as error:  # this task has no other way to reach the callers
            self._connecting = None
            state.fail_all(error)
        else:
            self._connecting, self._pipe = None, pipe
            state.connect(wire, applied, self._now)
            pipe.hand_over(self)
            self._flush()

    def _follow_move(self, call: Pending) -> None:
        """Retry a call on its graph's new shard, and pass the outcome to the original caller."""

        async def redirect() -> None:
            try:
                attempts = call.lost_attempts or []
                result = await self.redirect(self, call.request, cause_of(call), attempts)
            except Exception as failure:  # this task has no other way to reach the caller
                if not future.done():
                    future.set_exception(failure)
            else:
                if not future.done():
                    future.set_result(result)

        future = call.waiter
        assert isinstance(future, asyncio.Future)
        task = self._loop.create_task(redirect())
        self._following.add(task)
        task.add_done_callback(self._following.discard)
        future.add_done_callback(lambda _: task.cancel())

    def _cancel_if_given_up(self, call: Pending, future: "asyncio.Future[Any]") -> None:
        if future.cancelled() and call.id in self._state.pending:
            self._state.cancel(call, self._now)
            self._flush()

    def _on_tick(self) -> None:
        state = self._state
        self._now += _TICK_SECS
        silence = state.check_time(self._now)
        if silence is Silence.TOO_LONG:
            self.lost()
        elif silence is Silence.SUSPECT and state.wire and not self._seeking_successor:
            self._seeking_successor = self._loop.create_task(self._seek_successor(state.wire))
        self._flush()
        self._timer = self._loop.call_later(_TICK_SECS, self._on_tick) if state.pending else None

    async def _seek_successor(self, silent: Wire) -> None:
        replaced = await self._dialer.finds_successor(AsyncNetwork(), silent)
        self._seeking_successor = None
        if replaced and self._state.wire is silent:
            self.lost()
