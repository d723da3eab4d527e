"""Keeps the event loop from sleeping while a client is calling back to back.

Putting a core to sleep and waking it costs a fifth of a small call. So when a request has come
within moments of the last reply, the loop polls that long for the next. A daemon that is idle,
or called at any slower pace, never polls.
"""

import asyncio
import os
from time import monotonic

_MOMENT_SECS = 100e-6


class Vigil:
    __slots__ = ("_call_soon", "_polling", "_until")

    def __init__(self) -> None:
        self._call_soon = asyncio.get_running_loop().call_soon
        self._until = 0.0
        self._polling = False

    def answered(self, asked_at: float) -> None:
        """A request that came at that time has been answered in full."""
        if asked_at < self._until and not self._polling:
            self._polling = True
            self._call_soon(self._poll)
        self._until = monotonic() + _MOMENT_SECS

    def _poll(self) -> None:
        # With a callback ready, the loop looks at its sockets without blocking.
        self._polling = monotonic() < self._until
        if self._polling:
            os.sched_yield()  # the client may be waiting for this very core
            self._call_soon(self._poll)
