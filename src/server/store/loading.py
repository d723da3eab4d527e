"""Rebuilds a graph from its checkpoint and its log, in slices."""

import logging
from collections.abc import AsyncIterator
from math import inf

from ...shared.contracts.events import Change
from ...shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...shared.names import Kind, parse_graph_name
from ..concurrency.steps import pause
from ..graph import snapshot
from ..graph.model import Graph
from . import chain
from .loaded_graph import LoadedGraph
from .store import Store

logger = logging.getLogger(__name__)


async def load(store: Store, name: str) -> LoadedGraph:
    kind = parse_graph_name(name).kind
    graph = await (_last_position(store, name) if kind is Kind.TOPICS else _checkpoint(store, name))
    replay_bytes = 0
    async for stored in read_log(store, name, graph.version, graph.head):
        await replay(graph, stored)
        replay_bytes += stored.size
    return LoadedGraph(name, kind, graph, replay_bytes)


async def load_past(store: Store, name: str, version: int) -> Graph:
    """The graph as it was at a committed version."""
    graph = await _checkpoint(store, name, version)
    if graph.version < version:
        async for stored in read_log(store, name, graph.version, graph.head):
            await replay(graph, stored)
            if graph.version == version:
                break
    return graph


async def replay(graph: Graph, stored: chain.Stored) -> None:
    await apply_in_slices(graph, stored.event.changes)
    graph.advance(stored.event.time, stored.hash)


async def apply_in_slices(graph: Graph, changes: list[Change]) -> bool:
    changed = graph.apply(changes[:SLICE_ITEMS])
    for start in range(SLICE_ITEMS, len(changes), SLICE_ITEMS):
        await pause()
        changed |= graph.apply(changes[start : start + SLICE_ITEMS])
    return changed


async def read_log(
    store: Store, name: str, version: int, head: bytes | None = None
) -> AsyncIterator[chain.Stored]:
    """A graph's committed events after `version`, each checked against the hash chain."""
    while True:
        segments = await store.segments(name, version, SLICE_BYTES)
        for segment in segments:
            for stored in chain.after(segment, version, head):
                version, head = stored.event.version, stored.hash
                yield stored
                await pause()
        if sum(len(segment.body) for segment in segments) < SLICE_BYTES:
            return


async def _checkpoint(store: Store, name: str, at_most: float = inf) -> Graph:
    """The graph at its checkpoint, or else an empty one for the whole log to fill."""
    graph = Graph()
    try:
        parts = await store.read_snapshot(name)
        if parts and snapshot.version_of(parts) <= at_most:
            for _ in snapshot.restore(graph, parts):
                await pause()
            if not await store.ends_with(name, graph.version, graph.head):
                raise ValueError("it is not of this log")
    except ValueError as error:
        logger.warning("rebuilding %r from the log, as its checkpoint is bad: %s", name, error)
        return Graph()
    return graph


async def _last_position(store: Store, name: str) -> Graph:
    """The bus's messages change no state, so the last is all that its graph needs."""
    graph = Graph()
    if segment := await store.last_segment(name):
        last = chain.open_segment(segment)[-1]
        graph.version, graph.head, graph.time = last.event.version, last.hash, last.event.time
    return graph
