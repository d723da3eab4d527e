"""What an authenticated connection does in any protocol: flow control, fairness and a clean end.

Back-pressure runs both ways. The daemon stops reading while a client has too much unanswered, and
stops running a client's reads while that client is not taking its replies.
"""

import asyncio
import os
import socket
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from ...shared.errors import EpigraphError
from ...shared.framing import FrameReader
from ...shared.limits import MAX_REQUEST_FRAME_BYTES, MAX_UNANSWERED_BYTES, TURN_SECS
from ..call import Call
from ..waiting import Signal, fire, new_signal

if TYPE_CHECKING:
    from ..shard import Shard

_SESSION_ID_BYTES = 12
_FAREWELL_SECS = 2  # for a dismissed client to take its last replies


class Connection(asyncio.Protocol):
    def __init__(self, shard: "Shard", transport: asyncio.Transport, agent: str) -> None:
        self.id = os.urandom(_SESSION_ID_BYTES)
        self.agent = agent
        self.ending = False
        self.stalled: Signal | None = None
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self.farewell: asyncio.Task[None] | None = None
        self._shard = shard
        self._transport = shard.store.guard(transport)
        self._loop = asyncio.get_running_loop()
        self._reader = FrameReader(MAX_REQUEST_FRAME_BYTES)
        self._frames: deque[bytes] = deque()
        self._unanswered_bytes = 0
        self._reading = True
        self._flush_due = False
        # An idle client whose machine has vanished would hold its place for ever.
        with suppress(OSError):  # it has gone already
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        transport.set_protocol(self)
        shard.sessions.add(self)

    def serve(self, frame: bytes) -> None:
        """Run a frame's calls, adding to `_unanswered_bytes`. An error ends the connection."""
        raise NotImplementedError

    def reply(self, call: Call, result: object) -> None:
        """Queue a reply, take its call off `_unanswered_bytes`, and see that a flush is due."""
        raise NotImplementedError

    def flush(self) -> None:
        """Write the queued replies."""
        raise NotImplementedError

    def say_farewell(self, reason: EpigraphError) -> None:
        """Write the last frame, if the protocol has one."""

    def send_heartbeat(self) -> None:
        """Write a sign of life, if the protocol has one."""

    def dismiss(self, reason: EpigraphError) -> None:
        """Run nothing more, answer the writes that were applied, and close."""
        if not self.ending:
            self._end()
            self.farewell = asyncio.create_task(self._part(reason))

    def data_received(self, data: bytes) -> None:
        if self.ending:
            return
        asked_at = monotonic()
        try:
            self._frames += self._reader.feed(data)
        except EpigraphError as error:
            self.dismiss(error)
        self._pump(asked_at)
        if not self._unanswered_bytes:
            self._shard.vigil.spoke(asked_at)

    def pause_writing(self) -> None:
        self.stalled = new_signal()

    def resume_writing(self) -> None:
        if self.stalled:
            fire(self.stalled)
            self.stalled = None
            self._schedule()

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()
        self.resume_writing()
        self._shard.sessions.discard(self)

    def _schedule(self) -> None:
        self._flush_due = True
        self._loop.call_soon(self._pump)

    def _pump(self, started: float = 0) -> None:
        """Serve waiting frames for one turn, then write whatever has been answered."""
        frames = self._frames
        self._flush_due = True
        while (
            has_room := self._unanswered_bytes < MAX_UNANSWERED_BYTES and not self.stalled
        ) and frames:
            started = started or monotonic()
            try:
                self.serve(frames.popleft())
            except EpigraphError as error:
                self.dismiss(error)
            if frames and monotonic() - started > TURN_SECS:
                self._loop.call_soon(self._pump)
                break
        self._flush_due = False
        self.flush()
        if self._reading != (has_room and not frames) and not self._transport.is_closing():
            self._reading = not self._reading
            (self._transport.resume_reading if self._reading else self._transport.pause_reading)()

    def _end(self) -> None:
        self.ending = True
        self._frames.clear()
        for task in self.tasks.values():
            task.cancel()

    async def _part(self, reason: EpigraphError) -> None:
        await self._shard.journal.settled()
        if not self._transport.is_closing():
            self.flush()
            self.say_farewell(reason)
            self._transport.close()
            self._loop.call_later(_FAREWELL_SECS, self._transport.abort)
