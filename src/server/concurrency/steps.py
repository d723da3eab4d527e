"""Work that may need more than one turn of the event loop.

Each piece is a generator that yields wherever it could pause. Whether it does is decided here, by
the clock. Most end within one turn, and are one step like any plain call.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from time import monotonic
from typing import TYPE_CHECKING, TypeVar

from ...shared.limits import TURN_SECS
from ..graph.model import Graph

if TYPE_CHECKING:
    from ..runtime.call import Call

T = TypeVar("T")

Steps = Generator[None, None, T]


def run_steps(call: "Call", read: Callable[[Graph], Steps[T]]) -> T | Awaitable[T]:
    """At once if one turn is enough. If not, from the start again, on the frozen graph."""
    return ended[0] if (ended := _take_turn(read(call.graph))) else _run_frozen(call, read)


async def finish(steps: Steps[T]) -> T:
    """What the steps read must not change meanwhile."""
    while not (ended := _take_turn(steps)):
        await asyncio.sleep(0)
    return ended[0]


async def _run_frozen(call: "Call", read: Callable[[Graph], Steps[T]]) -> T:
    async with call.frozen() as graph:
        return await finish(read(graph))


def _take_turn(steps: Steps[T]) -> tuple[T] | None:
    until = monotonic() + TURN_SECS
    try:
        while monotonic() < until:
            next(steps)
    except StopIteration as end:
        return (end.value,)
    return None
