"""Making a damaged log usable again, with all of it that can be kept.

A lost run takes the place of each range of events that cannot be read, and every other event
stays. The present comes from memory or from the checkpoint, if either is past the damage; a last
event then adds whatever the lost ones had left in it. If neither is, the present is what the
remaining events make, with the grants and the other metadata that the store's index holds.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from ....shared.contracts import history as ops
from ....shared.contracts.events import Change, Mark, PutEdge, PutNode, PutVector
from ....shared.errors import StorageError
from ....shared.limits import MAX_EVENT_BYTES, MAX_EVENT_CHANGES, SLICE_BYTES
from ....shared.names import parse_graph_name
from ....shared.properties import EMPTY
from ....shared.slicing import cut
from ...concurrency.steps import pause
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store import chain, packing
from ...store.database import Rewrite
from ...store.loaded_graph import Author, LoadedGraph
from ...store.loading import apply_in_slices, end_event, open_segment, read_checkpoint, read_state
from ...store.log_info import LogInfo
from ...store.maintenance import check_log
from ...store.store import Store
from .bases import run_to_the_end
from .erasure import Erasure
from .past_log import PastLog
from .travel import changes_between


@dataclass
class _Gap:
    start: int
    previous: bytes
    time: datetime
    end: int
    head: bytes
    nodes: list[str] = field(default_factory=list)
    """The nodes that must have existed at its end, as later events add edges or vectors."""

    def packed(self, graph: str) -> packing.Packed:
        cause = f"events {self.start + 1} to {self.end} were lost to damage"
        writes = [chain.daemons_write([PutNode(id, EMPTY) for id in self.nodes], cause)]
        notes = chain.Notes(hash=self.head, span=self.end - self.start, lost=True)
        run = chain.noted_run(graph, self.start, self.previous, self.time, 0, writes, notes)
        return packing.pack(chain.segment_of([run]), [run])


class _Remains(NamedTuple):
    graph: Graph
    """What the readable events make."""
    indexed: set[str]
    """The keys of its indexed metadata."""
    gaps: list[_Gap]
    bases: list[int]
    """The versions at which its base's runs end."""


@handler
async def repair(call: Call, request: ops.Repair) -> ops.Repairs:
    store, names = call.core.store, [request.name] if request.name is not None else []
    if request.name is None:
        names = [name async for page in store.all_logged() for name in page]
    elif not await store.last_version(request.name):
        names = []
    repaired = []
    for name in names:
        await check_log(store, name)
        if name in store.damage:
            repaired.append(await run_to_the_end(call.core.tasks.spawn(_repair(call, name))))
    return ops.Repairs(len(names), repaired)


async def _repair(call: Call, name: str) -> ops.Repaired:
    core = call.core
    async with call.feature(Erasure).exclusive(), AsyncExitStack() as stack:
        live = None
        with suppress(StorageError):
            live = await stack.enter_async_context(core.graphs.frozen(name))
        await core.store.flush()
        present = live.as_logged() if live else await _checkpoint(core.store, name)
        known = present.version
        remains = await _replay_remains(core.store, name, None if live else present)
        gaps, index = remains.gaps, await core.store.indexed_metadata(name, None)
        remains.indexed.update(index)
        is_whole = not gaps or known >= gaps[-1].end
        if not gaps and await _has_sound_state(core.store, name):
            raise StorageError(
                f"{core.store.damage[name]}. No event of it is unreadable, so a repair cannot"
                " tell what to drop: export the graph, purge it whole and import it again"
            )
        if not is_whole:
            present.apply([Mark(key, index.get(key)) for key in remains.indexed])
        loaded = await _rewrite(core, name, remains, present)
        if live:
            core.graphs.discard(live)
        core.graphs.install(loaded)  # which forgets that it failed to load
        core.graphs.discard(loaded)
    core.store.damage.pop(name, None)
    core.gate.forget()
    call.feature(PastLog).forget(name)
    for feature in core.features.all(Feature):  # what they copied may not be what the log now gives
        await feature.erase(name, None)
    emptied = [id for gap in gaps for id in gap.nodes if not is_whole and present.get(id) == EMPTY]
    lost = [(gap.start + 1, gap.end) for gap in gaps]
    return ops.Repaired(name, lost, is_whole, emptied, loaded.graph.version)


async def _has_sound_state(store: Store, name: str) -> bool:
    with suppress(chain.Damaged):
        await read_state(store, name)
        return True
    return False


async def _checkpoint(store: Store, name: str) -> Graph:
    """Return the graph at its checkpoint, or an empty one if that does not match the log.

    A checkpoint that ends in a damaged segment cannot be compared, and is trusted.
    """
    with suppress(ValueError):
        graph = await read_checkpoint(store, name, 0, await store.last_version(name))
        for segment in (await store.segments(name, graph.version - 1, 0))[:1]:
            try:
                hashes = {run.hash for run in await open_segment(segment)}
            except chain.Damaged:
                return graph
            if graph.head in hashes or segment.start >= graph.version:
                return graph
    return Graph()


async def _replay_remains(store: Store, name: str, present: Graph | None) -> _Remains:
    """Replay the events that can be read, and note the gaps. `present` is updated with them too."""
    graph, indexed, gaps, bases = remains = _Remains(Graph(), set(), [], [])

    def lose(end: int, head: bytes) -> None:
        if gaps and gaps[-1].end == graph.version:
            gaps[-1].end, gaps[-1].head = end, head
        else:
            gaps.append(_Gap(graph.version, graph.head, graph.time, end, head))
        graph.version, graph.head = end, head

    async for segment in _all_segments(store, name):
        try:
            events = [it for run in await open_segment(segment) for it in run.events()]
        except chain.Damaged:
            lose(segment.version, segment.head.ljust(32, b"\0"))
            continue
        if segment.start > graph.version:
            lose(segment.start, segment.previous)
        elif gaps and gaps[-1].end == segment.start:
            gaps[-1].head = segment.previous  # this hash is sound, since the segment opened
        for stored in events:
            if present and stored.event.version > present.version:
                await _apply_anyway(present, stored)
            if stored.is_base:
                bases.append(stored.event.version)
            missing = await _apply_anyway(graph, stored)
            for gap in gaps[-1:]:
                gap.nodes += missing
            indexed.update(it.key for it in stored.event.changes if type(it) is Mark and it.indexed)
            await pause()
    return remains


async def _all_segments(store: Store, name: str) -> AsyncIterator[chain.Segment]:
    after = 0
    while segments := await store.segments(name, after, SLICE_BYTES):
        for segment in segments:
            yield segment
        after = segments[-1].version


async def _apply_anyway(graph: Graph, stored: chain.Stored) -> list[str]:
    """Apply an event after a gap, adding any node that it needs as empty. Returns their ids."""
    missing: dict[str, Change] = {}
    put = set()
    for change in stored.event.changes:
        if type(change) is PutNode:
            put.add(change.id)
        elif isinstance(change, PutEdge | PutVector):
            ends = (change.source, change.target) if isinstance(change, PutEdge) else (change.id,)
            for id in ends:
                if id not in graph.slots and id not in put:
                    missing[id] = PutNode(id, EMPTY)
    graph.version = stored.event.version - 1
    await apply_in_slices(graph, [*missing.values(), *stored.event.changes])
    end_event(graph, stored)
    return list(missing)


async def _rewrite(core: Core, name: str, remains: _Remains, present: Graph) -> LoadedGraph:
    store, (logged, indexed, gaps, bases) = core.store, remains
    try:
        info, overwritten = await read_state(store, name)
    except chain.Damaged:
        info, overwritten = LogInfo(horizon=max(bases, default=0)), []
    changes: list[Change] = [*await changes_between(logged, present)]
    for key in sorted({*logged.metadata, *present.metadata}):
        if present.metadata.get(key) != logged.metadata.get(key):
            changes.append(Mark(key, present.metadata.get(key), key in indexed))
    staged = [await store.stage(await asyncio.to_thread(gap.packed, name)) for gap in gaps]

    loaded = LoadedGraph(name, parse_graph_name(name).kind, logged, 0)
    loaded.info = info
    if not overwritten:  # so that what cannot be read is removed
        loaded.drop_state(await store.state(name))
    for piece in list(cut(changes, MAX_EVENT_CHANGES, MAX_EVENT_BYTES)) or [[]]:
        await apply_in_slices(logged, piece)
        loaded.seal(Author.daemon("repair"), piece, existed=True)
    unreliable = [(gap.start + 1, logged.version) for gap in gaps[:1]]
    loaded.set_info(replace(info, unreliable=(*info.unreliable, *unreliable)))
    loaded.overwrite(overwritten)
    await core.journal.commit(loaded, Rewrite(name, [(it.start, it.end) for it in gaps], staged))
    return loaded
