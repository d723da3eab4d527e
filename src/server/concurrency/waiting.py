"""The two ways in which a call waits."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

Signal = asyncio.Future[None]

_CROWD = 8
_CENSUS_SECS = 1
_ROUND_SECS_PER_FOLLOWER = 500e-6
_MAX_ROUND_SECS = 0.05


class NotYet(Exception):
    """The call cannot run until a graph is loaded, committed or unfrozen. It is run again, from
    the gate, once `until` is done; so this may be raised only before anything has changed."""

    def __init__(self, until: Signal) -> None:
        self.until = until


async def when_ready(attempt: Callable[[], T]) -> T:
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
        self._counted: dict[str, set[Hashable]] = {}  # each key's followers in the last census
        self._counting: dict[str, set[Hashable]] = {}
        self._census_ends = 0.0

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

    @contextmanager
    def listen_to_any(self, keys: Iterable[str], timeout: float) -> Iterator[Signal]:
        """Like `listen`, with one signal that fires for any of several keys."""
        with ExitStack() as stack:
            first, *others = (stack.enter_context(self.listen(key, timeout)) for key in keys)
            for signal in others:
                signal.add_done_callback(lambda _: fire(first))
            yield first

    def attend(self, key: str, follower: Hashable) -> bool:
        """Count a follower in. True if it should wait for the next round before it looks.

        Those who listen at any one moment are no measure of a crowd that is being answered.
        """
        if (now := monotonic()) > self._census_ends:
            self._census_ends = now + _CENSUS_SECS
            self._counted, self._counting = self._counting, {}
        self._counting.setdefault(key, set()).add(follower)
        return key in self._rounds

    def notify(self, key: str) -> None:
        if key in self._rounds:
            self._rounds[key] = True
        elif key in self._listeners or key in self._counting:
            self._wake(key, had_news=True)

    def notify_all(self) -> None:
        """So that every listener passes the gate again."""
        for key in list(self._listeners):
            self.notify(key)

    def _wake(self, key: str, had_news: bool) -> None:
        for signal in self._listeners.pop(key, ()):
            fire(signal)
        crowd = max(len(self._counted.get(key, ())), len(self._counting.get(key, ())))
        if had_news and crowd > _CROWD:
            self._rounds[key] = False
            pause = min(crowd * _ROUND_SECS_PER_FOLLOWER, _MAX_ROUND_SECS)
            asyncio.get_running_loop().call_later(pause, self._end_round, key)

    def _end_round(self, key: str) -> None:
        self._wake(key, had_news=self._rounds.pop(key))
