"""Reads that may need more than one turn of the event loop.

Each is a generator that yields whenever it has had its share. Most end before that, and are one
step like any plain read.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from time import monotonic
from typing import TypeVar

from ...shared.limits import TURN_SECS
from ..call import Call
from ..graph.model import Graph

T = TypeVar("T")

Steps = Generator[None, None, T]


class Turn:
    """Measures a share by the clock, for work whose cost depends on users' properties."""

    def __init__(self) -> None:
        self._until = monotonic() + TURN_SECS

    def pause_if_over(self) -> Steps[None]:
        if monotonic() > self._until:
            yield
            self._until = monotonic() + TURN_SECS


def run_steps(call: Call, search: Callable[[Graph], Steps[T]]) -> T | Awaitable[T]:
    """At once if one turn is enough. If not, from the start again, on the frozen graph."""
    try:
        next(search(call.graph))
    except StopIteration as end:
        result: T = end.value
        return result
    return _run_frozen(call, search)


async def _run_frozen(call: Call, search: Callable[[Graph], Steps[T]]) -> T:
    async with call.frozen() as graph:
        steps = search(graph)
        while True:
            await asyncio.sleep(0)
            try:
                next(steps)
            except StopIteration as end:
                result: T = end.value
                return result
