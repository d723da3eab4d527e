"""Lets a query's ordinary, nested code stop anywhere and give the event loop a turn.

A query runs on a greenlet. Whatever loops calls `tick`, which switches back to the loop once the
turn is over. Generators could do that too, but only if every expression and function were one.
"""

import asyncio
import gc
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from time import monotonic
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from ....shared.limits import TURN_SECS
from ...concurrency.steps import Steps

T = TypeVar("T")
Buffer = TypeVar("Buffer", bound=list[Any] | dict[Any, Any] | set[Any])

_IDLE_GREENLETS = 4  # starting one costs as much as a small query

_idle: list[greenlet] = []
_turn_ends = 0.0
_buffers: list[Any] = []


def tick() -> None:
    if monotonic() > _turn_ends:
        _to_loop(None)


def ticking(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        if monotonic() > _turn_ends:
            _to_loop(None)
        yield item


def wait(start: Callable[[], Awaitable[T]]) -> T:
    """Have the loop start and await something, and return its result."""
    future: asyncio.Future[T] = _to_loop(start)
    return future.result()


def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """For one long call that releases the GIL. It must not read the graph."""
    return wait(lambda: asyncio.to_thread(function, *arguments))


def buffer(container: Buffer) -> Buffer:
    """Mark a container that may grow large, so that it is freed bit by bit after the query."""
    _buffers.append(container)
    return container


def free(garbage: list[Any]) -> Steps[None]:
    """Empty the list, freeing one object at a time of all that only it keeps alive."""
    while garbage:
        item = garbage.pop()
        if sys.getrefcount(item) == 2:  # the variable, and the argument
            garbage += gc.get_referents(item)
        yield


def _to_loop(message: object) -> Any:
    parent = getcurrent().parent
    assert parent is not None
    return parent.switch(message)


def _serve(work: Callable[[], object]) -> None:
    while True:
        ended = [work()]
        del work  # an idle greenlet must keep neither a graph nor a result alive
        work = _to_loop(ended)  # so the loop takes the result out of the list


class Fiber(Generic[T]):
    __slots__ = ("_greenlet", "_message", "buffers", "ended", "waits_for", "was_paused")

    def __init__(self, work: Callable[[], T]) -> None:
        self.ended: tuple[T] | None = None
        self.waits_for: Callable[[], Awaitable[Any]] | None = None
        self.was_paused = False
        self.buffers: list[Any] = []
        self._greenlet = _idle.pop() if _idle else greenlet(_serve)
        self._message: object = work

    def take_turn(self) -> None:
        """Raises whatever the work raises."""
        global _turn_ends, _buffers
        _turn_ends, _buffers = monotonic() + TURN_SECS, self.buffers
        message, self._message = self._message, None
        try:
            reply = self._greenlet.switch(message)
        finally:
            _buffers = []
        if type(reply) is not list:
            self.waits_for, self.was_paused = reply, True
            return
        self.ended = (reply.pop(),)
        if len(_idle) < _IDLE_GREENLETS:
            _idle.append(self._greenlet)

    async def wait(self, timeout: float | None) -> bool:
        """Wait for what the work has asked for, if anything. False if that takes too long."""
        if self.waits_for:
            self._message, self.waits_for = asyncio.ensure_future(self.waits_for()), None
        if isinstance(self._message, asyncio.Future):
            done, _ = await asyncio.wait([self._message], timeout=timeout)
            return bool(done)
        return True

    def dispose(self) -> Steps[None]:
        """Stop the work, and free its memory. Freeing a million rows at once would stall."""
        global _buffers
        if isinstance(self._message, asyncio.Future):
            self._message.cancel()
        if self._greenlet and not self.ended:
            _buffers = self.buffers
            self._greenlet.throw()
            _buffers = []
        while self.buffers:
            container = self.buffers.pop()
            remove = container.popitem if isinstance(container, dict) else container.pop
            while container:
                remove()
                yield
            yield
