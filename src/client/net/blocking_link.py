"""The blocking client's connections to one shard.

Each thread has a connection to itself during a call, so threads can share a client and a long wait
blocks no other. The methods are coroutines only to share code with the async client, and never
suspend.
"""

import os
import selectors
import weakref
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, TypeVar, cast

from ...shared.contracts.base import Request
from ...shared.errors import EpigraphError
from ...shared.limits import SILENCE_SECS
from .blocking_pipe import BlockingNetwork, BlockingPipe
from .dialer import Dialer
from .links import Redirect
from .state import LinkState, Outcome, Pending, Silence
from .wire import LostAttempts, cause_of, client_closed

R = TypeVar("R")

_LOOK_SECS = 0.25  # how often a silent daemon is checked on, if it has standbys
_MOVED = object()


class _Connection:
    """Carries one call at a time, and opens a new socket whenever it loses one."""

    call: Pending
    outcome: Outcome

    def __init__(self, link: "BlockingLink") -> None:
        self.pipe: BlockingPipe | None = None
        self._link = weakref.proxy(link)  # so that a dropped client closes its sockets at once
        self._dialer = dialer = link.dialer
        self._state = LinkState(dialer, lambda call: call.waiter.set_result(_MOVED))
        self._patience = _LOOK_SECS if dialer.endpoint.standbys else None

    def submit(
        self, request: Request[Any], cause: str | None, lost_attempts: LostAttempts | None
    ) -> None:
        state = self._state
        self.outcome = outcome = Outcome()
        state.heard_at = now = monotonic()
        self.call = state.submit(request, cause, outcome, now, lost_attempts)

    async def send(self) -> None:
        state = self._state
        if self.pipe:
            try:
                return self.pipe.send(state.next_frame())
            except OSError:  # the daemon has gone since the last call, and got none of this one
                state.mark_unsent()
        return await self._reconnect()

    async def listen(self) -> None:
        """Wait for the daemon's next frame, which may be only a heartbeat."""
        assert self.pipe
        try:
            data = self.pipe.read(self._patience)
        except TimeoutError:
            pass
        except OSError:
            self._state.disconnect()
        else:
            self._state.receive(data, monotonic())
        if not self.outcome.is_done:
            await self.check_time()
        elif self._state.wire is None:
            self.close()

    async def check_time(self) -> None:
        state = self._state
        if self._link.closed:  # by another thread
            state.fail_all(client_closed())
        silence = state.check_time(monotonic())
        if self.outcome.is_done:
            self.close()  # which also ends the call in the daemon
        elif state.wire is None:
            await self._reconnect()
        elif silence is Silence.TOO_LONG or (
            silence is Silence.SUSPECT
            and await self._dialer.finds_successor(BlockingNetwork(), state.wire)
        ):
            self._link.close_idle()  # they lead to the same silent daemon
            await self._reconnect()

    def give_up(self) -> None:
        """Cancel the current call. The connection stays usable, and ignores that call's reply."""
        if self.pipe and not self.outcome.is_done:
            self._state.cancel(self.call, monotonic())
            try:
                self.pipe.send(self._state.next_frame())
            except OSError:
                self.close()

    def close(self) -> None:
        self._state.disconnect()
        if self.pipe:
            self.pipe.close()
            self.pipe = None

    async def _reconnect(self) -> None:
        self.close()
        state, call, dialer = self._state, self.call, self._dialer
        time_left = call.started + dialer.timeout + call.request.duration() - monotonic()
        try:
            self.pipe, wire, applied = await dialer.connect(
                BlockingNetwork(), state.lost, [call], state.dismissed, time_left
            )
        except (EpigraphError, OSError) as error:
            state.fail_all(error)
            return
        self.pipe.socket.settimeout(min(SILENCE_SECS, dialer.timeout))
        state.connect(wire, applied, monotonic())
        if state.queue:
            with suppress(OSError):  # the next read will fail too
                self.pipe.send(state.next_frame())


class BlockingLink:
    """A pool of connections to one shard."""

    redirect: Redirect

    def __init__(self, dialer: Dialer) -> None:
        self.endpoint = dialer.endpoint
        self.dialer = dialer
        self.closed = False
        self._idle: list[_Connection] = []
        _links.add(self)

    async def call(
        self,
        request: Request[R],
        cause: str | None = None,
        lost_attempts: LostAttempts | None = None,
    ) -> R:
        connection = self._submit(request, cause, lost_attempts)
        call, outcome = connection.call, connection.outcome
        try:
            await connection.send()
            while not outcome.is_done:
                await connection.listen()
        except BaseException:
            connection.close()
            raise
        self._release(connection)
        if outcome.error or outcome.result is _MOVED:
            return cast("R", await self._conclude(call, outcome))
        result: R = outcome.result
        return result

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
        racers: dict[_Connection, BlockingLink] = {}
        try:
            for link in links:
                connection = link._submit(request, cause, None)
                racers[connection] = link
                await connection.send()
            while not (done := [each for each in racers if each.outcome.is_done]):
                readable = _readable(list(racers))
                for each in racers:
                    await (each.listen() if each in readable else each.check_time())
            first = racers[done[0]], done[0].call, done[0].outcome
        except BaseException:
            for connection in racers:
                connection.close()
            raise
        for connection, link in racers.items():
            connection.give_up()
            link._release(connection)
        return cast("R", await BlockingLink._conclude(*first))

    async def close(self) -> None:
        self.closed = True
        self.close_idle()

    def close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    async def _conclude(self, call: Pending, outcome: Outcome) -> Any:
        if outcome.error:
            raise outcome.error
        if outcome.result is _MOVED:
            return await self.redirect(self, call.request, cause_of(call), call.lost_attempts or [])
        return outcome.result

    def _submit(
        self, request: Request[Any], cause: str | None, lost_attempts: LostAttempts | None
    ) -> _Connection:
        if self.closed:
            raise client_closed()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = _Connection(self)
        try:
            connection.submit(request, cause, lost_attempts)
        except EpigraphError:  # it could not be packed, which is no fault of the connection
            self._idle.append(connection)
            raise
        return connection

    def _release(self, connection: _Connection) -> None:
        del connection.call, connection.outcome  # they may be large
        if connection.pipe:
            self._idle.append(connection)
        if self.closed:
            self.close_idle()


def _readable(connections: list[_Connection]) -> list[_Connection]:
    """Wait briefly, and return the connections that have data to read."""
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            assert connection.pipe
            selector.register(connection.pipe.socket, selectors.EVENT_READ, connection)
        return [key.data for key, _ in selector.select(_LOOK_SECS)]


def _close_inherited() -> None:
    """Close the idle connections in a forked child, which must not share its parent's sockets."""
    for link in _links:
        link.close_idle()


_links: weakref.WeakSet[BlockingLink] = weakref.WeakSet()
os.register_at_fork(after_in_child=_close_inherited)
