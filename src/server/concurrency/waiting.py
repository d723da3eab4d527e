"""The two ways in which a call waits: `NotYet` for its graph, and `Watch` for new events."""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

Signal = asyncio.Future[None]
"""A future with no value, which only says that something has happened."""

_MANY_FOLLOWERS = 8
_COUNTING_SECS = 1
_ROUND_SECS_PER_FOLLOWER = 500e-6
_MAX_ROUND_SECS = 0.05


class NotYet(Exception):
    """Raised when a call must wait, as for its graph to be loaded, committed or unfrozen.

    The call is run again from the start once `until` is done. So this may be raised only before the
    call has changed anything.
    """

    def __init__(self, until: Signal) -> None:
        self.until = until


async def when_ready(attempt: Callable[[], T]) -> T:
    """Call `attempt` until it no longer raises `NotYet`, and return its result."""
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
    """Wakes the calls that wait for a change to some key, such as a graph's name.

    A wake-up carries no data: the listener passes the gate again and reads the new state itself.

    Answering many followers takes longer than a commit does. So when a key has many, they are woken
    in rounds with a pause between, and each answer holds everything since the last.
    """

    def __init__(self) -> None:
        self._listeners: dict[str, set[Signal]] = {}
        # The keys that are between rounds, and whether each has been notified since the last.
        self._rounds: dict[str, bool] = {}
        self._counted: dict[str, set[Hashable]] = {}  # each key's followers in the last period
        self._counting: dict[str, set[Hashable]] = {}
        self._counting_ends = 0.0

    @contextmanager
    def listen(self, key: str, timeout: float) -> Iterator[Signal]:
        """Give a signal that fires when the key is notified, or after `timeout` seconds."""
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

    def count_follower(self, key: str, follower: Hashable) -> bool:
        """Count a follower of a key, and return whether it should wait for the next round.

        Followers are counted over a second or two, because at any one moment most of them are being
        answered and are not listening.
        """
        if (now := monotonic()) > self._counting_ends:
            self._counting_ends = now + _COUNTING_SECS
            self._counted, self._counting = self._counting, {}
        self._counting.setdefault(key, set()).add(follower)
        return key in self._rounds

    def notify(self, key: str) -> None:
        if key in self._rounds:
            self._rounds[key] = True
        elif key in self._listeners or key in self._counting:
            self._wake(key, was_notified=True)

    def notify_all(self) -> None:
        """Wake every listener, so that each has its access checked again."""
        for key in list(self._listeners):
            self.notify(key)

    def _wake(self, key: str, was_notified: bool) -> None:
        for signal in self._listeners.pop(key, ()):
            fire(signal)
        followers = max(len(self._counted.get(key, ())), len(self._counting.get(key, ())))
        if was_notified and followers > _MANY_FOLLOWERS:
            self._rounds[key] = False
            pause = min(followers * _ROUND_SECS_PER_FOLLOWER, _MAX_ROUND_SECS)
            asyncio.get_running_loop().call_later(pause, self._end_round, key)

    def _end_round(self, key: str) -> None:
        self._wake(key, was_notified=self._rounds.pop(key))
