"""Shares the event loop among agents, however many connections and calls each has.

The time that an agent's calls and tasks take is added up, and each turn of the loop pays off a
share of it. While the agent owes more than one share, the rest of its work waits, in order.

Work that wakes from a wait has an account of its own. A read that waited for a commit has two
turns before its graph takes writes again, and would miss them behind its agent's bulk writes.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Coroutine, Generator, Hashable
from functools import partial
from time import monotonic
from types import coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ...shared.limits import TURN_SECS
from .waiting import Signal, fire, new_signal

T = TypeVar("T")

_STEP_SECS = TURN_SECS / 8  # what letting a task go on counts for, as its step comes only later
_WOKEN = ", woken"  # no id has a comma


class Scheduler:
    def __init__(self) -> None:
        self.spent: defaultdict[str, float] = defaultdict(float)
        """By agent. While it is past `TURN_SECS`, that agent's work must be deferred."""
        self._deferred: dict[str, deque[Callable[[], None]]] = {}

    def defer(self, account: str, step: Callable[[], None]) -> None:
        if account not in self._deferred:
            self._deferred[account] = deque()
            asyncio.get_running_loop().call_soon(self._next_turn, account)
        self._deferred[account].append(step)

    def wake(self, agent: str, step: Callable[[], None]) -> None:
        """Run a step that has been waiting, now or in its turn."""
        account = agent + _WOKEN

        def counted() -> None:
            started = monotonic()
            step()
            self.spent[account] += monotonic() - started

        if self.spent[account] > TURN_SECS:
            self.defer(account, counted)
        else:
            counted()

    @coroutine
    def pace(self, agent: str, work: Coroutine[Any, Any, T]) -> Generator[Any, None, T]:
        """Await `work`, counting each of its steps against an agent's share."""
        account, error = agent, None
        while True:
            if error is None and self.spent[account] > TURN_SECS:
                signal = new_signal()
                self.defer(account, partial(self._release, account, signal))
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
                self.spent[account] += monotonic() - started
            account = agent if awaited is None else agent + _WOKEN
            try:
                yield awaited
            except BaseException as thrown:
                error = thrown

    def _next_turn(self, account: str) -> None:
        steps = self._deferred[account]
        self.spent[account] = max(self.spent[account] - TURN_SECS, 0)
        try:
            while steps and self.spent[account] <= TURN_SECS:
                steps.popleft()()
        finally:
            if steps:
                asyncio.get_running_loop().call_soon(self._next_turn, account)
            else:
                del self._deferred[account]

    def _release(self, account: str, signal: Signal) -> None:
        self.spent[account] += _STEP_SECS
        fire(signal)


class KeyedSemaphore:
    """So many at a time for each key, such as an agent. A key that nobody uses costs nothing."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._by_key: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Semaphore:
        places = self._by_key.get(key)
        if places is None:
            places = self._by_key[key] = asyncio.Semaphore(self._count)
        return places
