"""A lock for each message that a model is being asked about, so that it is asked only once.

A lock only saves work, so none is stored.
"""

import asyncio
from collections import Counter
from typing import NamedTuple

from ....shared.contracts.taxonomy_records import MAX_MESSAGES_WITH_MODELS
from ....shared.errors import LimitExceeded
from ...concurrency.waiting import Signal, fire, new_signal
from ...runtime.call import Call
from ...runtime.caller import Caller
from ...runtime.feature import Feature


class _Lock(NamedTuple):
    agent: str
    connection: Caller
    ended: Signal
    expiry: asyncio.TimerHandle


class ModelLocks(Feature):
    def __init__(self) -> None:
        self._held: dict[tuple[str, str], _Lock] = {}
        self._counts: Counter[str] = Counter()

    def take(self, call: Call, fingerprint: str, seconds: float) -> Signal | None:
        """None if the caller gets the lock. If another holds it, a signal of its release."""
        key = call.request.graph, fingerprint
        if lock := self._held.get(key):
            if not lock.connection.ending:
                return lock.ended
            self._end(key)
        if self._counts[call.agent] >= MAX_MESSAGES_WITH_MODELS:
            raise LimitExceeded(
                f"{call.agent} has {MAX_MESSAGES_WITH_MODELS} messages with models already"
            )
        self._counts[call.agent] += 1
        expiry = asyncio.get_running_loop().call_later(seconds, self._end, key)
        self._held[key] = _Lock(call.agent, call.caller, new_signal(), expiry)
        return None

    def release(self, call: Call, fingerprint: str) -> None:
        key = call.request.graph, fingerprint
        if key in self._held and self._held[key].agent == call.agent:
            self._end(key)

    def _end(self, key: tuple[str, str]) -> None:
        lock = self._held.pop(key)
        self._counts[lock.agent] -= 1
        lock.expiry.cancel()
        fire(lock.ended)
