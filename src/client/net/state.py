"""The state of the calls to one shard, across reconnects, as a state machine with no I/O.

The async and blocking links feed it bytes and the time, and send the frames that it returns. So
only this module decides what follows from a reply, a timeout, a cancellation or a closing daemon.

A call is *pending* until it is answered, times out or fails. It is also *queued* until the current
connection has sent it.
"""

from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Protocol

from ...shared.contracts.base import GraphOperation, Request
from ...shared.contracts.service import Cancel
from ...shared.errors import AuthError, EpigraphError, Moved
from ...shared.limits import MAX_CALLS_PER_FRAME, SILENCE_SECS, SLICE_BYTES
from ...shared.wire.handshake import FAREWELL_ID
from .dialer import SUSPICION_SECS, Dialer
from .greeting import FIRST_CALL_ID
from .wire import (
    RESULT_DECODERS,
    UNDECODABLE,
    UNSENT,
    LostAttempts,
    Outgoing,
    Reply,
    Wire,
    pack_call,
    unreadable,
)


class Waiter(Protocol):
    """Receives a call's outcome, as an asyncio future does."""

    def done(self) -> bool: ...

    def set_result(self, result: Any, /) -> None: ...

    def set_exception(self, error: BaseException, /) -> None: ...


class Outcome:
    """A waiter for a caller with no event loop."""

    __slots__ = ("error", "is_done", "result")

    def __init__(self, is_done: bool = False) -> None:
        self.is_done = is_done
        self.error: BaseException | None = None

    def done(self) -> bool:
        return self.is_done

    def set_result(self, result: Any) -> None:
        self.is_done, self.result = True, result

    def set_exception(self, error: BaseException) -> None:
        self.is_done, self.error = True, error


_NOBODY = Outcome(is_done=True)


class Pending(Outgoing):
    waiter: Waiter
    started: float
    follows_moves: bool


class Silence(Enum):
    """How long the daemon has been silent, and so what the link should do."""

    BRIEF = auto()
    SUSPECT = auto()
    """A heartbeat is overdue. Reconnect if one of the shard's standbys answers."""
    TOO_LONG = auto()
    """The connection is presumed dead. Reconnect."""


class LinkState:
    def __init__(self, dialer: Dialer, on_moved: Callable[[Pending], None]) -> None:
        """`on_moved` takes over each call whose graph has gone to another shard."""
        self.pending: dict[int, Pending] = {}
        self.queue: deque[Pending] = deque()
        self.wire: Wire | None = None
        """The open connection. Once it is None, the link closes its socket."""
        self.lost: Wire | None = None
        self.dismissed = False
        """Whether the daemon ended the lost connection on purpose, with calls pending."""
        self.heard_at = 0.0
        self._dialer = dialer
        self._on_moved = on_moved
        self._next_id = FIRST_CALL_ID

    def submit(
        self,
        request: Request[Any],
        cause: str | None,
        waiter: Waiter,
        now: float,
        lost_attempts: LostAttempts | None = None,
    ) -> Pending:
        """Queue a call, and return it.

        A call that is given `lost_attempts` is already being redirected, so it fails with `Moved`
        instead of being redirected again.
        """
        id = self._next_id
        self._next_id = id + 1
        packed = pack_call(id, request, cause)
        call = Pending(
            id, request, packed, UNSENT, lost_attempts, waiter, now, lost_attempts is None
        )
        self.pending[id] = call
        self.queue.append(call)
        return call

    def next_frame(self) -> bytes:
        """Take calls off the queue, and return them as a frame.

        It needs a connection and a call.
        """
        assert self.wire
        queue = self.queue
        calls = [queue.popleft()]
        size = len(calls[0].packed)
        while queue and len(calls) < MAX_CALLS_PER_FRAME:
            size += len(queue[0].packed)
            if size > SLICE_BYTES:
                break
            calls.append(queue.popleft())
        return self.wire.frame(calls)

    def receive(self, data: bytes, now: float) -> int:
        """Deliver the replies in some received bytes, and return how many there were."""
        assert self.wire
        self.heard_at = now
        try:
            replies = self.wire.replies(data)
        except ConnectionError:
            self.disconnect()
            return 0
        self._deliver(replies)
        return len(replies)

    def connect(self, wire: Wire, applied: list[Reply], now: float) -> None:
        """Adopt a new connection. `applied` are the replies to lost writes that were applied."""
        self._deliver(applied)
        self._drop_abandoned()
        self.queue = deque(self.pending.values())
        self.wire, self.lost, self.dismissed, self.heard_at = wire, None, False, now

    def disconnect(self) -> None:
        self.wire, self.lost = None, self.wire or self.lost
        self._drop_abandoned()

    def mark_unsent(self) -> None:
        """Record that the daemon has applied none of the pending calls."""
        for call in self.pending.values():
            call.position = UNSENT

    def cancel(self, call: Pending, now: float) -> None:
        """Ask the daemon to stop work that nobody waits for any more."""
        call.waiter = _NOBODY
        if self.wire:
            self.submit(Cancel(call.id), None, _NOBODY, now)

    def fail_all(self, error: Exception) -> None:
        self.queue.clear()
        self.dismissed = False
        for call in list(self.pending.values()):
            self._fail(call, self._dialer.failure(error, call))

    def check_time(self, now: float) -> Silence:
        """Fail the calls that are overdue, and judge the daemon's silence."""
        overdue = []
        for call in self.pending.values():  # oldest first
            late = now - call.started - self._dialer.timeout
            if late <= 0:
                break
            if late > call.request.duration():
                overdue.append(call)
        for call in overdue:
            self._fail(call, self._dialer.overdue(call))
        if overdue:
            self.queue = deque(call for call in self.queue if call.id in self.pending)
        for call in overdue:
            if call.request.slow:
                self.cancel(call, now)
        silence = now - self.heard_at if self.wire else 0
        if silence >= SILENCE_SECS:
            return Silence.TOO_LONG
        suspect = silence > SUSPICION_SECS and self._dialer.endpoint.standbys
        return Silence.SUSPECT if suspect else Silence.BRIEF

    def _deliver(self, replies: list[Reply]) -> None:
        for reply in replies:
            call = self.pending.pop(reply.id, None)
            if call is None:
                if reply.id == FAREWELL_ID:
                    return self._take_farewell(reply.error())
            elif call.waiter.done():
                continue
            elif reply.error_code is None:
                try:
                    call.waiter.set_result(RESULT_DECODERS[type(call.request)](reply.value))
                except UNDECODABLE as error:
                    call.waiter.set_exception(unreadable(call.request, error))
            else:
                self._refuse(call, reply.error())
        return None

    def _refuse(self, call: Pending, error: EpigraphError) -> None:
        if type(error) is Moved and call.follows_moves and isinstance(call.request, GraphOperation):
            self._on_moved(call)
        else:
            call.waiter.set_exception(error)

    def _take_farewell(self, reason: EpigraphError) -> None:
        """Handle the daemon's notice that it is closing, and has applied no unanswered call.

        If the calls themselves were at fault, they fail. Otherwise they are sent again on a new
        connection, whose handshake shows whether the key is still valid.
        """
        self.mark_unsent()
        if not isinstance(reason, AuthError | ConnectionError):
            self.fail_all(reason)
        self.disconnect()
        self.dismissed = bool(self.pending)

    def _drop_abandoned(self) -> None:
        for call in [call for call in self.pending.values() if call.waiter.done()]:
            del self.pending[call.id]

    def _fail(self, call: Pending, error: EpigraphError) -> None:
        del self.pending[call.id]
        if not call.waiter.done():
            call.waiter.set_exception(error)
