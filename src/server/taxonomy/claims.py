"""Whose turn it is to ask a model about a message. A claim only saves work, so none is stored."""

import asyncio
from typing import NamedTuple

from ...shared.errors import LimitExceeded
from ..call import Call, Caller
from ..waiting import Signal, fire, new_signal

_MAX_CLAIMS = 10_000  # far more than any model answers at once


class _Claim(NamedTuple):
    agent: str
    connection: Caller
    ended: Signal
    expiry: asyncio.TimerHandle


class Claims:
    def __init__(self) -> None:
        self._held: dict[tuple[str, str], _Claim] = {}

    def take(self, call: Call, fingerprint: str, seconds: float) -> Signal | None:
        """None if the caller has the turn. If another has it, what fires when that one is done."""
        key = call.request.graph, fingerprint
        if claim := self._held.get(key):
            if not claim.connection.ending:
                return claim.ended
            self._end(key)
        if len(self._held) >= _MAX_CLAIMS:
            raise LimitExceeded(f"at most {_MAX_CLAIMS} messages can be with models at once")
        expiry = asyncio.get_running_loop().call_later(seconds, self._end, key)
        self._held[key] = _Claim(call.agent, call.caller, new_signal(), expiry)
        return None

    def release(self, call: Call, fingerprint: str) -> None:
        key = call.request.graph, fingerprint
        if key in self._held and self._held[key].agent == call.agent:
            self._end(key)

    def _end(self, key: tuple[str, str]) -> None:
        claim = self._held.pop(key)
        claim.expiry.cancel()
        fire(claim.ended)
