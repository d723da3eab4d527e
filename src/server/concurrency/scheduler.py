"""Shares the event loop among agents, however many connections and calls each has.

The time that an agent's calls take is added to its account, and each turn of the loop takes
`TURN_SECS` off again. While the account holds more than that, the agent's work waits, in order.

Work that resumes after a wait is charged to a second account. Otherwise a read that had waited for
a commit would queue behind its own agent's bulk writes, and the graph would be uncommitted again by
the time it ran.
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

# Resuming a task is charged this much in advance, because its step runs only in the next turn.
_STEP_SECS = TURN_SECS / 8
_WOKEN = ", woken"  # the second account's suffix; no agent id has a comma


class Scheduler:
    def __init__(self) -> None:
        self.spent: defaultdict[str, float] = defaultdict(float)
        """The seconds in each account. While they exceed `TURN_SECS`, its work must be deferred."""
        self._deferred: dict[str, deque[Callable[[], None]]] = {}

    def defer(self, account: str, step: Callable[[], None]) -> None:
        """Queue a step to run in a later turn, once the account has been paid down."""
        if account not in self._deferred:
            self._deferred[account] = deque()
            asyncio.get_running_loop().call_soon(self._next_turn, account)
        self._deferred[account].append(step)

    def wake(self, agent: str, step: Callable[[], None]) -> None:
        """Run a step whose wait has ended, now or as soon as the agent's second account allows."""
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
        """Await `work`, charging each of its steps to an agent and delaying it when necessary."""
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
    """A semaphore for each key, such as an agent. It is freed when nobody holds it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._by_key: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    def __getitem__(self, key: Hashable) -> asyncio.Semaphore:
        semaphore = self._by_key.get(key)
        if semaphore is None:
            semaphore = self._by_key[key] = asyncio.Semaphore(self._count)
        return semaphore
