"""The two ways in which a call waits."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

Signal = asyncio.Future[None]

_CROWD = 8
_ROUND_SECS_PER_LISTENER = 500e-6
_MAX_ROUND_SECS = 0.05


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
    carries nothing: the listener reads the new state itself, through the gate.

    Answering a crowd takes longer than many commits do. So while a crowd follows one key, it is
    woken in rounds, and each answer holds all that has come since the last.
    """

    def __init__(self) -> None:
        self._listeners: dict[str, set[Signal]] = {}
        self._rounds: dict[str, bool] = {}  # whether the current one has had news

    @contextmanager
    def listen(self, key: str, timeout: float) -> Iterator[Signal]:
        """A signal that fires at the next `notify(key)` or round, or after `timeout` seconds."""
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

    def is_in_rounds(self, key: str) -> bool:
        """If so, a listener should wait for the next before it looks."""
        return key in self._rounds

    def notify(self, key: str) -> None:
        if key in self._rounds:
            self._rounds[key] = True
        elif key in self._listeners:
            self._wake(key, len(self._listeners[key]) > _CROWD)

    def _wake(self, key: str, another_round: bool) -> None:
        listeners = self._listeners.pop(key, ())
        for signal in listeners:
            fire(signal)
        if another_round:
            self._rounds[key] = False
            pause = min(len(listeners) * _ROUND_SECS_PER_LISTENER, _MAX_ROUND_SECS)
            asyncio.get_running_loop().call_later(pause, self._end_round, key)

    def _end_round(self, key: str) -> None:
        had_news = self._rounds.pop(key)
        self._wake(key, had_news and len(self._listeners.get(key, ())) > _CROWD)
