"""Keeps this shard's agents and teams in step with those of the other shards.

The operator's client sends each change to every shard, but may miss one. So each shard also asks
the others what has changed: every second, before it accepts an agent's connection, and before it
serves an agent after a stall of its own. A shard that does not answer is skipped.
"""

import asyncio
import heapq
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property, partial
from math import inf
from time import monotonic

from ....shared.contracts import shards as ops
from ....shared.contracts.directory import DirectoryEntry
from ....shared.contracts.events import Mark
from ....shared.contracts.feeds import Feed
from ....shared.errors import Conflict, EpigraphError, InvalidRequest
from ....shared.folders import read_secret
from ....shared.limits import DEFAULT_PAGE_ITEMS
from ....shared.names import DIRECTORY
from ....shared.wire.auth import Credentials
from ....shared.wire.placement import Endpoint, parse_endpoints
from ...concurrency.steps import pause
from ...concurrency.waiting import NotYet, fire, new_signal, when_ready
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.directory import Directory
from ...runtime.feature import Feature
from ...runtime.placement import PEERS
from ...store.loaded_graph import Author
from ..directory.entries import merge
from ..directory.operations import Agents
from .feature import Shards
from .peer_connection import PeerConnection

logger = logging.getLogger(__name__)

_INTERVAL_SECS = 1
_ANSWER_SECS = 3
_TICK_SECS = 0.25
_HELD_UP_SECS = 1  # with no tick for so long, this daemon was suspended or stalled


class _Peer:
    """Asks one other shard for its changes, again and again."""

    def __init__(
        self,
        endpoint: Endpoint,
        operator: Credentials,
        introduction: ops.SetPeers | None,
        take: Callable[[list[DirectoryEntry]], Awaitable[None]],
    ) -> None:
        self.asked_at = -inf
        """When the latest finished attempt began, whether or not it was answered."""
        self.timed_out = False
        self.attempt_ended = new_signal()
        self.wanted = asyncio.Event()
        self._endpoint, self._operator = endpoint, operator
        self._introduction, self._take = introduction, take
        self._connection: PeerConnection | None = None
        self._after = 0

    async def run(self) -> None:
        try:
            while True:
                self.wanted.clear()
                started = monotonic()
                self.timed_out = await self._attempt()
                self.asked_at = started
                fire(self.attempt_ended)
                self.attempt_ended = new_signal()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.wanted.wait(), _INTERVAL_SECS)
        finally:
            self._disconnect()
            fire(self.attempt_ended)

    async def _attempt(self) -> bool:
        """Ask once, on the open connection or else at each address. Returns whether it timed
        out."""
        timed_out = False
        addresses = [self._endpoint.address, *self._endpoint.standbys]
        for address in [None, *addresses] if self._connection else addresses:
            try:
                async with asyncio.timeout(_ANSWER_SECS):
                    if address is not None:
                        self._connection = await PeerConnection.open(address, self._operator)
                    entries = await self._fetch()
                await self._take(entries)
                return False
            except (OSError, EpigraphError, ValueError) as error:
                logger.debug("cannot catch up with shard %s: %r", self._endpoint, error)
                self._disconnect()
                timed_out |= isinstance(error, TimeoutError)
                if timed_out and not self._endpoint.standbys:
                    break
        return timed_out

    async def _fetch(self) -> list[DirectoryEntry]:
        assert self._connection
        if self._introduction and not self._after:  # it may have missed every change so far
            await self._connection.call(self._introduction)
        entries: dict[str, DirectoryEntry] = {}
        while True:
            feed = await self._connection.call(ops.ReadDirectory(self._after))
            entries.update((entry.name, entry) for entry in feed.items)
            self._after = feed.cursor
            if feed.ended:
                return [*entries.values()]

    def _disconnect(self) -> None:
        """Close the connection. The next one reads everything again, in case the peer was
        restored."""
        if self._connection:
            self._connection.close()
        self._connection, self._after = None, 0


class Peers(Feature):
    def __init__(self, core: Core, agents: Agents) -> None:
        self._core, self._agents = core, agents
        self._endpoints: list[Endpoint] = []
        self._peers: list[_Peer] = []
        self._tasks: list[asyncio.Task[None]] = []
        self._ticked_at = self._required = monotonic()
        self._caught_up_to = -inf
        core.gate.hold(core.tasks.background(self._start()))

    async def reconfigure(self) -> None:
        """Start and stop polling peers to match the shard map. Call this when that has changed."""
        core = self._core
        layout = await when_ready(core.gate.placement.layout)
        directory = await when_ready(partial(core.graphs.committed, DIRECTORY))
        name, shards = directory.graph.metadata.get(PEERS, ("", []))
        if layout:
            name = layout.map.name
            shards = [] if layout.map.joining else [shard.text for shard in layout.members]
        endpoints = [shard for shard in parse_endpoints(shards) if shard.name != name]
        if endpoints == self._endpoints:
            return
        for task in self._tasks:
            task.cancel()
        self._endpoints, self._caught_up_to = endpoints, -inf
        self._peers = [
            _Peer(
                shard,
                self._operator,
                None if layout else ops.SetPeers(shard.name, shards, only_if_unknown=True),
                partial(self._take, shard),
            )
            for shard in endpoints
        ]
        work = [peer.run() for peer in self._peers] + ([self._tick()] if endpoints else [])
        self._tasks = list(map(core.tasks.background, work))
        core.gate.catch_up = self._catch_up if endpoints else None

    @cached_property
    def _operator(self) -> Credentials:
        return Credentials.from_secret(read_secret(self._core.settings))

    async def _start(self) -> None:
        with suppress(EpigraphError):  # the directory is damaged, as every call will say
            await self.reconfigure()

    def _catch_up(self, since: float) -> None:
        self._notice_hold_up()
        since = max(since, self._required)
        if since <= self._caught_up_to:
            return
        # A peer that hangs is waited for only once. After that, the regular polls deal with it.
        waited_for = [
            peer
            for peer in self._peers
            if peer.asked_at < (self._required if peer.timed_out else since)
        ]
        for peer in waited_for:
            peer.wanted.set()
        if waited_for:
            raise NotYet(waited_for[0].attempt_ended)
        self._caught_up_to = since

    def _notice_hold_up(self) -> None:
        now = monotonic()
        if now - self._ticked_at > _HELD_UP_SECS:
            self._required = now
        self._ticked_at = now

    async def _tick(self) -> None:
        while True:
            self._notice_hold_up()
            await asyncio.sleep(_TICK_SECS)

    async def _take(self, source: Endpoint, entries: list[DirectoryEntry]) -> None:
        if entries:
            await self._core.tasks.shield(self._merge(source, entries))

    async def _merge(self, source: Endpoint, entries: list[DirectoryEntry]) -> None:
        core, author = self._core, Author.daemon(f"caught up with shard {source.name}")
        async with core.graphs.frozen(DIRECTORY) as loaded:
            write = partial(loaded.write, author)
            for step in merge(Directory(loaded.graph), entries):
                if self._agents.change(loaded.graph, step, write):
                    core.journal.enlist(loaded)
                await pause()
                if core.graphs.peek(DIRECTORY) is not loaded:
                    break
            await core.journal.settled()
            if core.journal.failure and loaded.uncommitted:
                raise core.journal.failure


@handler
async def set_peers(call: Call, request: ops.SetPeers) -> None:
    if request.name not in {shard.name for shard in parse_endpoints(request.shards)}:
        raise InvalidRequest(f"{request.name[:80]!r} is not the name of one of the shards")
    listed, known = [request.name, sorted(request.shards)], call.graph.metadata.get(PEERS)
    layout = await when_ready(call.core.gate.placement.layout)
    if layout or known == listed or (known and request.only_if_unknown):
        return

    async def record() -> None:
        async with call.frozen():
            await call.feature(Shards).record(call, call.loaded, [Mark(PEERS, listed)])
        await call.feature(Peers).reconfigure()

    await call.core.tasks.shield(record())


@handler
def read_directory(call: Call, request: ops.ReadDirectory) -> Feed[DirectoryEntry]:
    graph, layout = call.graph, call.core.gate.placement.layout()
    if layout and layout.map.joining:
        raise Conflict("this shard is joining, and does not have the agents and teams yet")
    if request.after >= graph.version:
        return Feed([], graph.version, ended=True)
    changed = [
        (v, name)
        for name, slot in graph.slots.items()
        if (v := graph.versions[slot]) > request.after
    ]
    last = graph.version
    if len(changed) > DEFAULT_PAGE_ITEMS:
        last = heapq.nsmallest(DEFAULT_PAGE_ITEMS, changed)[-1][0]
    entries = map(Directory(graph).read, (name for version, name in changed if version <= last))
    return Feed(list(filter(None, entries)), last, ended=last == graph.version)
