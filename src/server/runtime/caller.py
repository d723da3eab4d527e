"""What the gate and the quotas know of a call and its connection.

`Call` holds the whole `Core`, of which they are parts, so they use these narrower types.
"""

import asyncio
from typing import Any, Protocol

from ...shared.contracts.base import Request
from ..concurrency.waiting import Signal
from ..store.loaded_graph import LoadedGraph


class Caller(Protocol):
    """The connection that a call came by, in any protocol."""

    ending: bool
    """Whether the connection is closing, so that calls which have not run yet are dropped."""
    stalled: Signal | None
    """Set while the client is not reading its replies. It fires when the client reads again."""
    tasks: dict[int, asyncio.Task[None]]
    """The connection's calls that are running as tasks, by call id."""

    def reply(self, call: Any, result: object) -> None:
        """Answer a `Call` with its result, or with an `EpigraphError`."""


class CallInfo(Protocol):
    """The fields of a `Call` that say who asks for what."""

    agent: str
    account: str
    cause: str | None
    caller: Caller
    request: Request[Any]
    loaded: LoadedGraph
