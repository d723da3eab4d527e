"""Purges the expired messages of each graph that holds sessions' conversations.

The daemon does this, and not the hooks, because a project may never be opened again.
"""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from ....shared.contracts.base import Time
from ....shared.contracts.events import Event, PutNode
from ....shared.contracts.history import MAX_PURGED_NODES, PurgeNodes
from ....shared.contracts.sessions import CONVERSATION_DAYS
from ....shared.errors import EpigraphError
from ....shared.names import OPERATOR, holds_conversations
from ...concurrency.steps import pause
from ...concurrency.waiting import Signal, when_ready
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph
from ..history.erasure import purge_nodes

logger = logging.getLogger(__name__)

_CHECK_SECS = 2
_LIFETIME = timedelta(days=CONVERSATION_DAYS)
_BATCHING = timedelta(hours=1)  # a purge rewrites part of the log, so it takes an hour's messages
_NEVER = datetime.max.replace(tzinfo=UTC)


class _Dated(msgspec.Struct):
    at: Time


class _NoConnection:
    """The caller of a call that the daemon makes itself."""

    ending = False
    stalled: Signal | None = None

    def __init__(self) -> None:
        self.tasks: dict[int, asyncio.Task[None]] = {}

    def reply(self, call: Call, result: object) -> None:
        pass


class ConversationExpiry(Feature):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._due: dict[str, datetime] = {}
        """When each graph must next be searched for expired messages."""
        self._has_listed_graphs = False
        core.tasks.every(_CHECK_SECS, self._purge_what_is_due)

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if holds_conversations(loaded.name):
            puts = (it for event in events for it in event.changes if type(it) is PutNode)
            self._schedule(loaded.name, min((_expiry(it.packed) for it in puts), default=_NEVER))

    def _schedule(self, graph: str, at: datetime) -> None:
        self._due[graph] = min(at, self._due.get(graph, _NEVER))

    async def _purge_what_is_due(self) -> None:
        now = datetime.now(UTC)
        if not self._has_listed_graphs:
            async for names in self._core.store.all_logged("agent:"):
                self._due.update(dict.fromkeys(filter(holds_conversations, names), now))
                if not names[-1].startswith("agent:"):
                    break
            self._has_listed_graphs = True
        for graph in [name for name, due in self._due.items() if due <= now]:
            del self._due[graph]
            try:
                if await when_ready(partial(self._core.gate.placement.serves, graph)):
                    await self._purge(graph, now + _BATCHING)
            except EpigraphError as error:
                logger.error("cannot erase the expired messages of %r: %s", graph, error)
                self._schedule(graph, now + _BATCHING)

    async def _purge(self, name: str, expiring_before: datetime) -> None:
        graph = (await when_ready(partial(self._core.graphs.committed, name))).graph
        expired = []
        for id in [*graph.slots]:
            if (expiry := _expiry(graph.get(id) or b"")) < expiring_before:
                expired.append(id)
            else:
                self._schedule(name, expiry)
            await pause()
        for start in range(0, len(expired), MAX_PURGED_NODES):
            request = PurgeNodes(name, tuple(expired[start : start + MAX_PURGED_NODES]), None)
            call = Call(
                OPERATOR, "expired", b"", 0, OPERATOR, self._core, _NoConnection(), request, 0
            )
            await call.ready()
            await purge_nodes(call, request)


def _expiry(properties: bytes) -> datetime:
    try:
        return (
            min(msgspec.msgpack.decode(properties, type=_Dated).at, _NEVER - _LIFETIME) + _LIFETIME
        )
    except msgspec.DecodeError:  # it is no message
        return _NEVER
