"""Shares the event loop among agents, however many connections and calls each has.

The time that an agent's calls and tasks take is added up. Past its share, the rest of its work
waits, in order, for the next turn of the loop, and so behind one turn of everybody else's.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine, Generator, Hashable
from functools import partial
from time import monotonic
from types import coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ..shared.limits import TURN_SECS
from .waiting import Signal, fire, new_signal

T = TypeVar("T")

_STEP_SECS = TURN_SECS / 8  # what letting a task go on counts for, as its step comes only later
_WOKEN_SECS = 25 * TURN_SECS  # a woken reader that waits its turn may miss the gap between writes


class Turns:
    def __init__(self) -> None:
        self.spent: defaultdict[str, float] = defaultdict(float)
        """By agent. While it is past `TURN_SECS`, that agent's work must be deferred."""
        self._deferred: dict[str, deque[Callable[[], None]]] = {}

    def defer(self, agent: str, step: Callable[[], None], *, first: bool = False) -> None:
        if agent not in self._deferred:
            self._deferred[agent] = deque()
            asyncio.get_running_loop().call_soon(self._next_turn, agent)
        (self._deferred[agent].appendleft if first else self._deferred[agent].append)(step)

    @coroutine
    def pace(self, agent: str, work: Coroutine[Any, Any, T]) -> Generator[Any, None, T]:
        """Await `work`, counting each of its steps against an agent's share."""
        allowance, error = TURN_SECS, None
        while True:
            if error is None and self.spent[agent] > allowance:
                signal = new_signal()
                self.defer(agent, partial(self._release, agent, signal))
                try:
                    yield from signal
                except BaseException as thrown:
                    error = thrown
            started = monotonic()
            try:
                awaited = work.send(None) if error is None else work.throw(error)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]
            finally:
                error = None
                self.spent[agent] += monotonic() - started
            allowance = TURN_SECS if awaited is None else _WOKEN_SECS
            try:
                yield awaited
            except BaseException as thrown:
                error = thrown

    def _next_turn(self, agent: str) -> None:
        steps = self._deferred[agent]
        self.spent[agent] = 0
        try:
            while steps and self.spent[agent] <= TURN_SECS:
                steps.popleft()()
        finally:
            if steps:
                asyncio.get_running_loop().call_soon(self._next_turn, agent)
            else:
                del self._deferred[agent]

    def _release(self, agent: str, signal: Signal) -> None:
        self.spent[agent] += _STEP_SECS
        fire(signal)


class Places:
    """So many at a time for each key, such as an agent. A key that nobody uses costs nothing."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._by_key: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Semaphore:
        places = self._by_key.get(key)
        if places is None:
            places = self._by_key[key] = asyncio.Semaphore(self._count)
        return places
