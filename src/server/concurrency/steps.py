"""Runs long work on the event loop in short turns, so that other calls are served in between.

Work that needs no I/O is written as a generator that yields wherever it could pause, and `finish`
runs it. A coroutine calls `pause` at such points instead.
"""

import asyncio
from collections.abc import Callable, Generator
from time import monotonic, thread_time
from typing import TypeVar

from ...shared.limits import TURN_SECS

T = TypeVar("T")

Steps = Generator[None, None, T]
"""A generator that yields wherever it may be paused, and returns its result."""

_BUSY_SHARE = 0.25

_turn_ends = 0.0


def watch_load() -> Callable[[], bool]:
    """Return a function that says whether the event loop has been busy since it was last called.

    Background work uses it to slow down while calls are being served.
    """
    asked = monotonic(), thread_time()

    def is_busy() -> bool:
        nonlocal asked
        (began, worked), asked = asked, (monotonic(), thread_time())
        return asked[1] - worked > _BUSY_SHARE * (asked[0] - began)

    return is_busy


async def pause() -> None:
    """Let other work run, unless the caller's last pause was less than a turn ago."""
    global _turn_ends
    if monotonic() >= _turn_ends:
        await asyncio.sleep(0)
        _turn_ends = monotonic() + TURN_SECS


async def finish(steps: Steps[T]) -> T:
    """Run steps to their end, pausing between turns. What they read must not change meanwhile."""
    while not (ended := take_turn(steps)):
        await pause()
    return ended[0]


def take_turn(steps: Steps[T]) -> tuple[T] | None:
    """Run steps for one turn. Return their result in a tuple if they ended, and otherwise None."""
    until = monotonic() + TURN_SECS
    try:
        while monotonic() < until:
            next(steps)
    except StopIteration as end:
        return (end.value,)
    return None
