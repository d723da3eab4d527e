"""Dropping a graph's oldest events: when asked, by a standing policy, and on the bus.

A base takes their place. It ends with the hash that they ended with, so the chain goes on, and
the graph's version and contents stay as they are. Writes wait only for the commit that swaps it in.
"""

import asyncio
import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import partial
from time import monotonic

from msgspec.structs import replace

from ....shared.contracts import history as ops
from ....shared.contracts.events import Clear, DropNode, Event, Mark, PutNode
from ....shared.contracts.records import Written
from ....shared.errors import EpigraphError, InvalidRequest, NotFound
from ....shared.limits import BUS_RETENTION_MESSAGES
from ....shared.names import TOPICS, parse_graph_name
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...runtime.reserved import ReservedIds
from ...store import chain, packing
from ...store.checkpoints import Checkpointer
from ...store.database import Rewrite
from ...store.loaded_graph import LoadedGraph
from ...store.loading import read_runs, replay
from .bases import Past, latest_replies, run_to_the_end, short_hash, stage_base
from .past_log import PastLog
from .travel import version_at

logger = logging.getLogger(__name__)

_RETENTION = "retention"
"""The indexed metadata key that holds for how many days a graph keeps its events."""

_SLACK = 0.25  # a compaction rewrites the whole graph, so it waits for this much extra history
_LONGEST_WAIT_SECS = 3600
_DAY_SECS = 24 * 3600


class Compaction(Feature):
    def __init__(self, core: Core, log: PastLog, checkpointer: Checkpointer) -> None:
        self._core, self._log, self._checkpointer = core, log, checkpointer
        self._due = monotonic() + 1
        core.tasks.every(1, self._enforce)

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if loaded.graph.metadata.get(_RETENTION):
            wait = loaded.graph.metadata[_RETENTION] * _DAY_SECS * _SLACK
            self._due = min(self._due, monotonic() + wait)

    def keep_days(self, graph: Graph) -> float | None:
        days: float | None = graph.metadata.get(_RETENTION, self._core.settings.history_days)
        return days

    async def compact(self, name: str, version: int) -> None:
        core, store = self._core, self._core.store
        async with store.rewriting, core.disk_reserve.lending_spare():
            if version <= (await self._committed(name)).horizon:
                return
            await store.flush()
            self._log.forget(name)  # the rewrite must match the segments as they are stored now
            runs = await self._log.runs(name, version)
            time = next(run.time for run in runs if run.version >= version)
            # A run is hashed as a whole, so one that spans the horizon stays, partly hidden.
            kept = [run for run in runs if run.version > version]
            end = kept[0].start if kept else version
            rewrite = None
            if end:
                staged = await stage_base(store, name, await self._past(name, end, runs))
                if kept:
                    packed = await asyncio.to_thread(packing.pack, chain.segment_of(kept), kept)
                    staged.append(await store.stage(packed))
                rewrite = Rewrite(name, [(0, runs[-1].version)], staged)
            await run_to_the_end(core.tasks.spawn(self._swap(name, version, time, rewrite)))
            await self._checkpointer.erase_if_before(name, version)
            for feature in core.features.all(Feature):
                await feature.on_compact(name, version)
            await store.give_back_space()

    async def _swap(self, name: str, version: int, time: datetime, rewrite: Rewrite | None) -> None:
        async with self._core.graphs.frozen(name) as loaded:
            info = loaded.info
            steps = tuple(step for step in info.clock_steps if step[0] > version)
            loaded.set_info(
                replace(info, horizon=version, horizon_time=time, purged=False, clock_steps=steps)
            )
            loaded.replay_bytes += 1  # so that a new checkpoint is written
            await self._core.journal.commit(loaded, rewrite)
        self._log.forget(name)

    async def _past(self, name: str, end: int, last_runs: list[chain.Run]) -> Past:
        store = self._core.store
        past = Past(Graph(), replies=await latest_replies(store, name, end))
        graph = past.graph
        if name == TOPICS:  # it has no contents, and need not be read
            graph.version, graph.time = end, last_runs[0].time
            ends = {run.version: run.hash for run in last_runs}
            graph.head = ends.get(end, last_runs[0].previous)
            past.audit.after_loss = True  # so a later purge cannot be checked against these
            return past
        async for runs in read_runs(store, name, 0, b""):
            for run in runs:
                if run.version > end:
                    return past
                past.audit.add(run)
                for stored in run.events():
                    _note_drops(past, stored)
                    await replay(graph, stored)
                    marks = (it for it in stored.event.changes if type(it) is Mark)
                    past.indexed.update(mark.key for mark in marks if mark.indexed)
                    await pause()
        return past

    async def _enforce(self) -> None:
        core = self._core
        if bus := core.graphs.peek(TOPICS):
            excess = bus.graph.version - len(bus.uncommitted) - BUS_RETENTION_MESSAGES
            if excess - bus.horizon > BUS_RETENTION_MESSAGES * _SLACK:
                await self.compact(TOPICS, excess)
        if monotonic() < self._due:
            return
        policies, default = await core.store.graphs_with(_RETENTION), core.settings.history_days
        waits = [days * _DAY_SECS * _SLACK for days in filter(None, (default, *policies.values()))]
        wait = min([_LONGEST_WAIT_SECS, *waits])
        self._due = monotonic() + wait
        overdue = await self._overdue(policies, default) if waits else []
        # The largest go first, in case there is more to do than one round has time for.
        deadline = monotonic() + wait
        for _, name, kept in sorted(overdue, reverse=True):
            await self._apply(name, kept)
            if monotonic() > deadline:
                break

    async def _overdue(
        self, policies: dict[str, float], default: float | None
    ) -> list[tuple[int, str, timedelta]]:
        """Return the graphs to compact, each as its history's size, its name and what to keep."""
        found, now = [], datetime.now(UTC)
        async for page in self._core.store.histories():
            for name, oldest, size in page:
                kept = timedelta(policies.get(name, default) or 0)
                age = now - (chain.BEGINNING + oldest * chain.MICROSECOND)
                is_old = kept and age >= kept * (1 + _SLACK)
                if is_old and parse_graph_name(name).kind in ops.Compact.kinds:
                    found.append((size, name, kept))
        return found

    async def _apply(self, name: str, kept: timedelta) -> None:
        now = datetime.now(UTC)
        try:
            if await when_ready(partial(self._core.gate.placement.serves, name)):
                loaded = await self._committed(name)
                await self.compact(name, await version_at(self._log, loaded, now - kept))
        except EpigraphError as error:
            logger.error("cannot compact %r: %s", name, error)

    async def _committed(self, name: str) -> LoadedGraph:
        return await when_ready(partial(self._core.graphs.committed, name))


def _note_drops(past: Past, stored: chain.Stored) -> None:
    """Add to `past.dropped` the ids that the next event drops, or that an earlier base recorded."""
    hashes: Iterable[int] | None
    if stored.is_base:  # only the last of its runs has the hashes
        hashes = stored.notes.dropped_hashes()
        past.dropped = None if hashes is None else bytearray(chain.SHORT_HASHES)
    else:
        changes = stored.event.changes
        ids = [it.id for it in changes if type(it) is DropNode]
        if any(type(change) is Clear for change in changes):
            ids += [*past.graph.slots, *(it.id for it in changes if type(it) is PutNode)]
        hashes = map(short_hash, ids)
    if past.dropped is not None:
        for hashed in hashes or ():
            past.dropped[hashed] = 1


@handler
async def compact(call: Call, request: ops.Compact) -> ops.Horizon:
    name, version, last = request.graph, request.version, call.graph.version
    if (version is None) == (request.time is None):
        raise InvalidRequest("give either a version or a time up to which to compact")
    if not last:
        raise NotFound(f"graph {name!r} not found: check its name")
    if request.time:
        version = await version_at(call.feature(PastLog), call.loaded, request.time)
    assert version is not None
    if version > last:
        raise NotFound(f"version {version} of graph {name!r} not found: the last is {last}")
    await when_ready(partial(_check_authority, call))
    await call.feature(Compaction).compact(name, version)
    await call.ready()
    return get_horizon(call, ops.GetHorizon(name))


@handler
def get_horizon(call: Call, request: ops.GetHorizon) -> ops.Horizon:
    info = call.loaded.info
    return ops.Horizon(
        info.horizon, info.horizon_time, call.feature(Compaction).keep_days(call.graph)
    )


@handler
def set_retention(call: Call, request: ops.SetRetention) -> Written:
    if not call.graph.exists:
        raise NotFound(f"graph {request.graph!r} not found: check its name")
    _check_authority(call)
    return call.write([Mark(_RETENTION, request.days, True)])


def _check_authority(call: Call) -> None:
    """Refuse a caller who may not delete the graph's reserved nodes. Their history is evidence."""
    for reserved in call.core.features.all(ReservedIds):
        if reserved.metadata_key in call.graph.metadata:
            reserved.check_deletion(call)
