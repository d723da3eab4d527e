"""Lets a query's ordinary, nested code stop anywhere and give the event loop a turn.

A query runs on a greenlet. Whatever loops calls `tick`, which switches back to the loop once the
turn is over. Generators could do that too, but only if every expression and function were one.
"""

import asyncio
import gc
from collections.abc import Awaitable, Callable, Iterable, Iterator
from time import monotonic
from types import FunctionType, ModuleType
from typing import Any, Generic, TypeVar

from greenlet import getcurrent, greenlet

from ....shared.limits import TURN_SECS
from ...concurrency.steps import Steps

T = TypeVar("T")
Buffer = TypeVar("Buffer", bound=list[Any] | dict[Any, Any] | set[Any])

_IDLE_GREENLETS = 4  # kept for reuse, as starting one costs as much as a small query

_idle: list[greenlet] = []
_turn_ends = 0.0
_buffers: list[Any] = []


def tick() -> None:
    """Give the event loop a turn, if the query's own is over."""
    if monotonic() > _turn_ends:
        _to_loop(None)


def ticking(items: Iterable[T]) -> Iterator[T]:
    """Yield the items, with a `tick` before each."""
    for item in items:
        if monotonic() > _turn_ends:
            _to_loop(None)
        yield item


def wait(start: Callable[[], Awaitable[T]]) -> T:
    """Have the loop start and await something, and return its result."""
    future: asyncio.Future[T] = _to_loop(start)
    return future.result()


def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Run a long function in a thread. It should release the GIL, and must not read the graph."""
    return wait(lambda: asyncio.to_thread(function, *arguments))


def buffer(container: Buffer) -> Buffer:
    """Mark a container that may grow large, so that it is freed bit by bit after the query."""
    _buffers.append(container)
    return container


def free(garbage: list[Any]) -> Steps[None]:
    """Empty the list, and free what it alone kept alive, one object at a time.

    Dropping a large plan would free all of it in one step. So this first takes a reference to each
    object in it, and then drops those from the outside in. No object is changed.
    """
    seen: set[int] = set()
    held: list[object] = []  # each after all that it refers to
    pending = [(each, False) for each in garbage]
    garbage.clear()
    while pending:
        item, is_visited = pending.pop()
        if is_visited:
            held.append(item)
        elif id(item) not in seen and not isinstance(item, type | ModuleType):
            seen.add(id(item))
            pending.append((item, True))
            # A function also refers to its globals, which lead to the whole program.
            parts = item.__closure__ if isinstance(item, FunctionType) else gc.get_referents(item)
            pending += ((each, False) for each in parts or ())
        item = parts = None
        yield
    while held:
        held.pop()
        yield


def _to_loop(message: object) -> Any:
    parent = getcurrent().parent
    assert parent is not None
    return parent.switch(message)


def _new_greenlet() -> greenlet:
    """Return a greenlet that waits for its first work.

    The work is not an argument, because a greenlet keeps its arguments for as long as it lives.
    """
    started = greenlet(_serve)
    started.switch()
    return started


def _serve() -> None:
    ended: list[object] = []
    while True:
        # An idle greenlet must keep neither the work nor its result alive. So the result is
        # passed in a list, which the receiver empties.
        ended = [_to_loop(ended)()]


class Pausable(Generic[T]):
    """A function that runs on a greenlet, a turn at a time. `ended` then holds its result."""

    __slots__ = ("_greenlet", "_message", "buffers", "ended", "waits_for", "was_paused")

    def __init__(self, work: Callable[[], T]) -> None:
        self.ended: tuple[T] | None = None
        self.waits_for: Callable[[], Awaitable[Any]] | None = None
        self.was_paused = False
        self.buffers: list[Any] = []
        self._greenlet = _idle.pop() if _idle else _new_greenlet()
        self._message: object = work

    def take_turn(self) -> None:
        """Run the work until it pauses or ends. Raises whatever the work raises."""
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
