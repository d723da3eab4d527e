"""Spins briefly for a peer's next frame, instead of sleeping.

Putting a core to sleep and waking it costs each side a fifth of a small call. So if the peer
answered the last frame within `POLL_SECS`, this side spins for that long after sending the next. A
side that is idle, or whose peer is slower, never spins.
"""

import os
from collections.abc import Callable
from time import monotonic

POLL_SECS = 600e-6  # long enough for a whole write on a quick disk


class BusyPoll:
    """Keeps an event loop from sleeping, by always having a callback ready."""

    __slots__ = ("_call_soon", "_polling", "_until")

    def __init__(self, call_soon: Callable[[Callable[[], None]], object]) -> None:
        self._call_soon = call_soon
        self._until = 0.0
        self._polling = False

    def after_send(self, received_at: float) -> None:
        """Start spinning if the peer's latest frame, which came at `received_at`, was prompt."""
        if 0 < self._until - received_at <= POLL_SECS and not self._polling:
            self._polling = True
            self._call_soon(self._poll)
        self._until = monotonic() + POLL_SECS

    def _poll(self) -> None:
        self._polling = monotonic() < self._until
        if self._polling:
            os.sched_yield()  # the peer may be waiting for this very core
            self._call_soon(self._poll)
