"""The two ways in which a call waits."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

Signal = asyncio.Future[None]

_CROWD = 8
_LINGER_SECS_PER_LISTENER = 100e-6
_MAX_LINGER_SECS = 0.02


class NotYet(Exception):
    """The call cannot run until a graph is loaded, committed or unfrozen. It is run again, from
    the gate, once `until` is done; so this may be raised only before anything has changed."""

    def __init__(self, until: Signal) -> None:
        self.until = until


async def patiently(attempt: Callable[[], T]) -> T:
    """For coroutines, what the dispatcher does for plain handlers."""
    while True:
        try:
            return attempt()
        except NotYet as later:
            # Awaiting a signal that has fired would not give the loop its turn.
            await (asyncio.sleep(0) if later.until.done() else asyncio.shield(later.until))


def new_signal() -> Signal:
    return asyncio.get_running_loop().create_future()


def fire(signal: Signal) -> None:
    if not signal.done():
        signal.set_result(None)


class Watch:
    """Wakes those who wait for a commit to some graph, or for some mark to be set. A wake-up
    carries nothing: the listener reads the new state itself, through the gate."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Signal]] = {}

    @contextmanager
    def listen(self, key: str, timeout: float) -> Iterator[Signal]:
        """A signal that fires at the next `notify(key)`, or after `timeout` seconds."""
        signal = new_signal()
        listeners = self._listeners.setdefault(key, set())
        listeners.add(signal)
        timer = asyncio.get_running_loop().call_later(timeout, fire, signal)
        try:
            yield signal
        finally:
            timer.cancel()
            listeners.discard(signal)
            if not listeners and self._listeners.get(key) is listeners:
                del self._listeners[key]

    def notify(self, key: str) -> None:
        listeners = self._listeners.pop(key, None)
        if listeners is None:
            return
        if len(listeners) <= _CROWD:
            _fire_all(listeners)
        else:
            # Answering a crowd takes longer than the next commits do, so let them share the answer.
            linger = min(len(listeners) * _LINGER_SECS_PER_LISTENER, _MAX_LINGER_SECS)
            asyncio.get_running_loop().call_later(linger, _fire_all, listeners)


def _fire_all(signals: set[Signal]) -> None:
    for signal in signals:
        fire(signal)
