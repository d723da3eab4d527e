"""Long work on the event loop, cut into turns by the clock.

Work that never waits is a generator that yields wherever it could pause, and `finish` runs it.
A coroutine calls `pause` at those places instead.
"""

import asyncio
from collections.abc import Callable, Generator
from time import monotonic, thread_time
from typing import TypeVar

from ...shared.limits import TURN_SECS

T = TypeVar("T")

Steps = Generator[None, None, T]

_BUSY_SHARE = 0.25

_turn_ends = 0.0


def watch_load() -> Callable[[], bool]:
    """For work that should give way: a test of whether the event loop has been busy since the
    test was made, or last asked."""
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
    """What the steps read must not change meanwhile."""
    while not (ended := take_turn(steps)):
        await pause()
    return ended[0]


def take_turn(steps: Steps[T]) -> tuple[T] | None:
    """Run steps for one turn. Returns their result in a tuple, if they ended."""
    until = monotonic() + TURN_SECS
    try:
        while monotonic() < until:
            next(steps)
    except StopIteration as end:
        return (end.value,)
    return None
