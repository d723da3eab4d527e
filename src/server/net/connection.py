"""The base class of authenticated connections in any protocol: flow control, fairness and closing.

Back-pressure works both ways. The daemon stops reading from a client that has too many unanswered
calls, and stops running the reads of a client that is not reading its replies. The bytes that it
holds meanwhile count against the agent's `Share`.
"""

import asyncio
import os
import socket
import struct
from collections import deque
from contextlib import suppress
from time import monotonic

from ...shared.errors import EpigraphError, ShardUnavailable
from ...shared.limits import (
    HEARTBEAT_SECS,
    KIB,
    MAX_REQUEST_FRAME_BYTES,
    MAX_UNANSWERED_BYTES,
    MIN_TRICKLE_BYTES,
    TRICKLE_SECS,
    TURN_SECS,
    UNREAD_SECS,
)
from ...shared.names import account_of
from ...shared.wire.framing import FrameReader
from ..concurrency.waiting import Signal, fire, new_signal
from ..runtime.call import Call
from .server import Server

_ID_BYTES = 12
_FAREWELL_SECS = 2  # how long a dismissed client gets to read its last replies
# Shorter work is not charged to the agent, so a lone small call never waits for a turn.
_FREE_SECS = TURN_SECS / 8
# Less memory is not charged to the share, so a small call needs no accounting.
_FREE_BYTES = 8 * KIB
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # or the kernel would keep what is unsent
# The most to hand to the transport at once, because TLS does not report how much it buffers.
_PIECE_BYTES = 256 * KIB


class Connection(asyncio.Protocol):
    """One client's connection. A subclass decodes its protocol's frames and encodes replies."""

    # CPython reads attributes more slowly from an instance that has thirty or more in its dict.
    __slots__ = (
        "_asked_at",
        "_awaits_turn",
        "_flush_due",
        "_frames",
        "_loop",
        "_max_unanswered_bytes",
        "_reader",
        "_reading",
        "_scheduler",
        "_server",
        "_serving",
        "_share",
        "_stalled_secs",
        "_transport",
        "_trickled_bytes",
        "_trickled_secs",
        "_unanswered_bytes",
        "_unsent",
        "_unsent_bytes",
        "account",
        "agent",
        "ending",
        "farewell",
        "held",
        "id",
        "stalled",
        "tasks",
    )

    def __init__(self, server: Server, transport: asyncio.Transport, agent: str) -> None:
        self.id = os.urandom(_ID_BYTES)
        self.agent = agent
        self.account = account_of(agent)
        """Whose limits its calls count against. All sessions of one agent share that agent's."""
        self.ending = False
        self.held = 0
        """The bytes of frames, calls and replies that count against its agent's share."""
        self.stalled: Signal | None = None
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.farewell: asyncio.Task[None] | None = None
        """The task that sends the last replies and closes the connection, once it is dismissed."""
        self._server = server
        self._transport = server.core.store.guard(transport)
        self._loop = asyncio.get_running_loop()
        self._reader = FrameReader(MAX_REQUEST_FRAME_BYTES)
        self._frames: deque[bytes] = deque()
        self._unanswered_bytes = 0
        self._max_unanswered_bytes = MAX_UNANSWERED_BYTES
        self._unsent: deque[memoryview] = deque()
        self._unsent_bytes = 0
        self._trickled_bytes = 0
        self._trickled_secs = 0
        self._stalled_secs = 0
        self._reading = True
        self._flush_due = False
        self._serving = False
        self._scheduler = server.dispatcher.scheduler
        self._awaits_turn = False
        self._asked_at = 0.0
        # Otherwise an idle client whose machine has vanished would stay connected for ever.
        self._set_option(socket.SO_KEEPALIVE, 1)
        transport.set_protocol(self)
        self._share = server.connections.add(self)

    def serve(self, frame: bytes) -> None:
        """Run a frame's calls, adding to `_unanswered_bytes`. An error ends the connection."""
        raise NotImplementedError

    def reply(self, call: Call, result: object) -> None:
        """Queue a reply, subtract its call from `_unanswered_bytes`, and make sure of a flush."""
        raise NotImplementedError

    def flush(self) -> None:
        """Write the queued replies."""
        raise NotImplementedError

    def say_farewell(self, reason: EpigraphError) -> None:
        """Tell the client why the connection is closing, if the protocol can."""

    def send_heartbeat(self) -> None:
        """Write a sign of life, if the protocol has one."""

    def dismiss(self, reason: EpigraphError) -> None:
        """Close the connection gracefully: run no more calls, but answer the applied writes."""
        if not self.ending:
            self._end()
            self.farewell = asyncio.create_task(self._part(reason))

    def shed(self, reason: EpigraphError) -> None:
        """Dismiss the connection and free its memory now.

        If the client is not reading, reset it.
        """
        self.dismiss(reason)
        if self.stalled:
            self._set_option(socket.SO_LINGER, _RESET_ON_CLOSE)
            self._transport.abort()
            self._unsent.clear()
        self._hold(0)

    def check_progress(self) -> None:
        """Disconnect a client that has stopped reading, or that sends a frame too slowly.

        This is called with each heartbeat. The client may only have been suspended, so the reason
        is a `ShardUnavailable`, after which it connects and sends its calls again.
        """
        if self.stalled:
            self._stalled_secs += HEARTBEAT_SECS
            if self._stalled_secs > UNREAD_SECS:
                self.shed(ShardUnavailable(f"replies were left unread for {UNREAD_SECS} seconds"))
        size = len(self._reader.partial)
        if not (size and self._reading) or size >= self._trickled_bytes + MIN_TRICKLE_BYTES:
            self._trickled_bytes, self._trickled_secs = size, 0
            return
        self._trickled_secs += HEARTBEAT_SECS
        if self._trickled_secs >= TRICKLE_SECS:
            self.dismiss(
                ShardUnavailable(f"a frame was left unfinished for {TRICKLE_SECS} seconds")
            )

    def data_received(self, data: bytes) -> None:
        if self.ending:
            return
        self._asked_at = asked_at = monotonic()
        try:
            self._frames += self._reader.feed(data)
        except EpigraphError as error:
            self.dismiss(error)
        if self._frames:
            self._trickled_bytes = self._trickled_secs = 0
        self._pump(asked_at)
        if not self._unanswered_bytes:
            self._server.busy_poll.after_send(asked_at)

    def pause_writing(self) -> None:
        self.stalled = new_signal()
        self._schedule()

    def resume_writing(self) -> None:
        if stalled := self.stalled:
            self.stalled, self._stalled_secs = None, 0
            self._write_unsent()
            fire(stalled)
            self._schedule()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()
        self._unsent.clear()
        self.resume_writing()
        self._hold(0)
        self._server.connections.discard(self)

    def _set_option(self, option: int, value: int | bytes) -> None:
        if not self._transport.is_closing():
            with suppress(OSError):  # the client has gone already
                self._transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, option, value
                )

    def _write(self, data: bytes) -> None:
        if self._transport.is_closing():
            return
        if len(data) <= _PIECE_BYTES and not self.stalled:
            self._transport.write(data)
        else:
            view = memoryview(data)
            self._unsent += (
                view[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES)
            )
            self._unsent_bytes += len(data)
            self._write_unsent()

    def _write_unsent(self) -> None:
        while self._unsent and not self.stalled and not self._transport.is_closing():
            self._transport.write(self._unsent.popleft())
        if not (self._unsent or self.stalled):  # each piece keeps its whole frame in memory
            self._unsent_bytes = 0

    def _hold(self, size: int) -> None:
        """Set the bytes that this connection counts for in its agent's share."""
        growth, self.held = size - self.held, size
        self._share.grow(growth)

    def _schedule(self) -> None:
        self._flush_due = True
        self._loop.call_soon(self._pump)

    def _send_late_reply(self) -> None:
        """Flush a reply to a call that had to wait: now if no other is owed, or else next turn."""
        if not self._unanswered_bytes:
            self.flush()
            self._server.busy_poll.after_send(self._asked_at)
            if self._reading and not self.held:
                return  # a turn would find nothing to do
        if not self._flush_due:
            self._schedule()

    def _pump(self, started: float = 0) -> None:
        """Serve waiting frames for one turn, then write whatever has been answered."""
        frames, accounts = self._frames, self._scheduler.spent
        self._flush_due = self._serving = True
        while (
            has_room := self._unanswered_bytes < self._max_unanswered_bytes and not self.stalled
        ) and frames:
            if accounts[self.account] > TURN_SECS:
                self._await_turn()
                break
            started, charged = started or monotonic(), accounts[self.account]
            try:
                self.serve(frames.popleft())
            except EpigraphError as error:
                self.dismiss(error)
            if (spent := monotonic() - started) > _FREE_SECS:
                # The frame's time includes what the dispatcher charged for its calls.
                accounts[self.account] = charged + spent
                started = 0
        self._flush_due = self._serving = False
        self.flush()
        if self._reading != (has_room and not frames) and not self._transport.is_closing():
            self._reading = not self._reading
            (self._transport.resume_reading if self._reading else self._transport.pause_reading)()
        held = self._unanswered_bytes + self._unsent_bytes + len(self._reader.partial)
        if (held > _FREE_BYTES or frames or self.held) and not self.ending:
            self._hold(held + sum(map(len, frames)))

    def _await_turn(self) -> None:
        def go_on() -> None:
            self._awaits_turn = False
            self._pump()

        if not self._awaits_turn:
            self._awaits_turn = True
            self._scheduler.defer(self.account, go_on)

    def _end(self) -> None:
        self.ending = True
        self._frames.clear()
        self._reader.partial = bytearray()
        for task in self.tasks.values():
            task.cancel()

    async def _part(self, reason: EpigraphError) -> None:
        await self._server.core.journal.settled()
        if not self._transport.is_closing():
            self.flush()
            self.say_farewell(reason)
            self._transport.write(b"".join(self._unsent))
            self._unsent.clear()
            self._transport.close()
            self._loop.call_later(_FAREWELL_SECS, self._transport.abort)
