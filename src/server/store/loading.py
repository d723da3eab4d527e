"""Reads a graph's log, and rebuilds the graph from it and its checkpoint, in slices."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from math import inf

from ...shared.contracts.events import Change, Mark
from ...shared.errors import StorageError
from ...shared.limits import KIB, SLICE_BYTES, SLICE_ITEMS
from ...shared.names import Kind, parse_graph_name
from ..concurrency.steps import pause
from ..graph import snapshot
from ..graph.model import Graph
from . import chain
from .loaded_graph import LoadedGraph
from .log_info import LogInfo, decode_state
from .store import Store

logger = logging.getLogger(__name__)

_INLINE_BYTES = 32 * KIB  # a larger segment takes long enough to be opened in a thread


async def load(store: Store, name: str) -> LoadedGraph:
    kind = parse_graph_name(name).kind
    info, overwritten = await read_state(store, name)
    if kind is Kind.TOPICS:
        graph = await _last_position(store, name)
    else:
        graph = await _checkpoint(store, name, info.first_checkpoint)
    replay_bytes = 0
    async for stored in read_log(store, name, graph.version, graph.head):
        await replay(graph, stored)
        replay_bytes += stored.size
    loaded = LoadedGraph(name, kind, graph, replay_bytes)
    loaded.restore_state(info, overwritten)
    return loaded


async def read_state(store: Store, name: str) -> tuple[LogInfo, list[Mark]]:
    try:
        return decode_state(await store.state(name))
    except ValueError:
        error = chain.Damaged(name, 0, "the state beside it cannot be read")
        store.note_damage(error)
        raise error from None


async def load_past(store: Store, name: str, version: int, info: LogInfo) -> Graph:
    """Return the graph as it was at a committed version."""
    graph = await _checkpoint(store, name, info.first_checkpoint, version)
    if graph.version < version:
        async for stored in read_log(store, name, graph.version, graph.head):
            await replay(graph, stored)
            if graph.version >= version:
                break
    return graph


async def replay(graph: Graph, stored: chain.Stored) -> None:
    graph.version = stored.event.version - 1
    await apply_in_slices(graph, stored.event.changes)
    end_event(graph, stored)


def end_event(graph: Graph, stored: chain.Stored) -> None:
    graph.advance(stored.event.time, stored.hash)
    if stored.notes.span:
        for id, (version, serial) in stored.notes.nodes.items():
            graph.versions[graph.slots[id]], graph.serials[graph.slots[id]] = version, serial
        graph.last_serial = max(graph.last_serial, stored.notes.last_serial)


async def apply_in_slices(graph: Graph, changes: list[Change]) -> bool:
    changed = graph.apply(changes[:SLICE_ITEMS])
    for start in range(SLICE_ITEMS, len(changes), SLICE_ITEMS):
        await pause()
        changed |= graph.apply(changes[start : start + SLICE_ITEMS])
    return changed


async def read_log(
    store: Store, name: str, version: int, head: bytes | None = None
) -> AsyncIterator[chain.Stored]:
    """Yield a graph's committed events after `version`, each checked against the hash chain.

    From version 0, a compacted log begins with the events of its base.
    """
    async for runs in read_runs(store, name, version, head):
        for run in runs:
            for stored in run.events():
                if stored.event.version > version:
                    yield stored
                    await pause()


async def read_runs(
    store: Store, name: str, version: int, head: bytes | None = None
) -> AsyncIterator[list[chain.Run]]:
    """Yield the runs after `version`, a segment at a time, checked against the hash chain."""
    while True:
        segments = await store.segments(name, version, SLICE_BYTES)
        for segment in segments:
            try:
                runs = chain.following(await open_segment(segment), version, head)
            except chain.Damaged as error:
                store.note_damage(error)
                raise
            yield runs
            version, head = segment.version, segment.head
        if sum(len(segment.body) for segment in segments) < SLICE_BYTES:
            return


async def open_segment(segment: chain.Segment) -> list[chain.Run]:
    if len(segment.body) <= _INLINE_BYTES:
        return chain.open_segment(segment)
    return await asyncio.to_thread(chain.open_segment, segment)


async def read_checkpoint(store: Store, name: str, first: int = 0, last: float = inf) -> Graph:
    """Return the graph at its checkpoint, or an empty one if none lies between these versions.

    Raises ValueError if the checkpoint is damaged.
    """
    graph, parts = Graph(), await store.read_snapshot(name)
    if parts and first <= snapshot.version_of(parts) <= last:
        for _ in snapshot.restore(graph, parts):
            await pause()
    return graph


async def _checkpoint(store: Store, name: str, first: int, last: float = inf) -> Graph:
    """Return the graph at its checkpoint if that is sound and of this log, or else an empty one."""
    try:
        graph = await read_checkpoint(store, name, first, last)
        if graph.version and not await store.ends_with(name, graph.version, graph.head):
            raise ValueError("it is not of this log")
    except ValueError as error:
        logger.warning("rebuilding %r from the log, as its checkpoint is bad: %s", name, error)
        return Graph()
    return graph


async def _last_position(store: Store, name: str) -> Graph:
    """Return the bus's graph. Its messages change no state, so only the last one is read."""
    graph = Graph()
    if version := await store.last_version(name):
        last = (await store.segments(name, version - 1, 0))[-1]
        graph.version, graph.head = last.version, last.head
        with suppress(StorageError):  # damage must not stop publishers; readers get the error
            graph.time = (await open_segment(last))[-1].time
    return graph
