"""Polling for a peer that answers at once, instead of sleeping.

Putting a core to sleep and waking it costs each side a fifth of a small call. So a side that
heard from its peer within `POLL_SECS` of its last send polls that long after its next. One
that is idle, or whose peer is any slower, never polls.
"""

import os
from collections.abc import Callable
from time import monotonic

POLL_SECS = 250e-6  # long enough for a commit on a quick disk


class BusyPoll:
    """For an event loop, which looks at its sockets without blocking while a callback is ready."""

    __slots__ = ("_call_soon", "_polling", "_until")

    def __init__(self, call_soon: Callable[[Callable[[], None]], object]) -> None:
        self._call_soon = call_soon
        self._until = 0.0
        self._polling = False

    def after_send(self, received_at: float) -> None:
        """`received_at` is when the peer's latest frame arrived."""
        if 0 < self._until - received_at <= POLL_SECS and not self._polling:
            self._polling = True
            self._call_soon(self._poll)
        self._until = monotonic() + POLL_SECS

    def _poll(self) -> None:
        self._polling = monotonic() < self._until
        if self._polling:
            os.sched_yield()  # the peer may be waiting for this very core
            self._call_soon(self._poll)
