"""Reading a graph as it was, comparing two of its versions, and going back to one."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import partial
from inspect import isawaitable
from itertools import islice
from typing import NamedTuple, Union

import msgspec

from ....shared.contracts import algorithms, graphs, query
from ....shared.contracts import history as ops
from ....shared.contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode, PutVector
from ....shared.contracts.history import Difference
from ....shared.contracts.records import Listing, Written
from ....shared.errors import InvalidRequest, NotFound
from ....shared.limits import MAX_PAGE_BYTES, SLICE_ITEMS
from ....shared.parts import keys_of
from ...concurrency.steps import Steps, finish, pause
from ...graph.adjacency import keyed_edges
from ...graph.listing import parse_cursor
from ...graph.model import Graph
from ...runtime.call import HANDLERS, Call, handler
from ...runtime.feature import Feature
from ...runtime.long_calls import edit_in_slices
from ...runtime.polling import check_horizon, history_begins_after
from ...runtime.snapshot_call import on_snapshot
from ...store.loaded_graph import LoadedGraph
from ...store.packing import parts_name
from .past_graphs import PastGraphs
from .past_log import PastLog
from .revisions import check_unchanged, node_at, opened

ElementChange = PutNode | PutEdge | PutVector | DropNode | DropEdge

_DELTA_BYTES = 300  # what a difference takes in memory besides its properties

_PAST_READS = (
    graphs.GetNode,
    graphs.ReadNode,
    graphs.HasNode,
    graphs.CountNodes,
    graphs.ListNodes,
    graphs.ListNeighbours,
    graphs.CountDegree,
    graphs.GetEdges,
    graphs.CountEdges,
    graphs.ListEdges,
    algorithms.GetNeighbourhood,
    algorithms.GetShortestPath,
    query.ReadQuery,
    query.GetSchema,
)

_decode_past_read = msgspec.msgpack.Decoder(Union[*_PAST_READS]).decode


@handler
async def read_as_of(call: Call, request: ops.ReadAsOf) -> object:
    try:
        read = _decode_past_read(request.request)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(
            f"only nodes, edges, paths and queries can be read as of a version: {error}"
        ) from None
    _check_version(call, request.version)

    async def read_from(graph: Graph) -> object:
        result = HANDLERS[type(read)](on_snapshot(call, read, graph), read)
        return await result if isawaitable(result) else result

    if (id := read.only_node()) is not None:
        one_node = partial(_one_node, call, id, request.version)
        return await read_from(await call.feature(PastLog).consistent(request.graph, one_node))
    async with call.feature(PastGraphs).graph(call, request.version) as graph:
        await call.ready()  # access may have ended during the wait, or the horizon have moved
        _check_version(call, request.version)
        return await read_from(graph)


async def _one_node(call: Call, id: str, version: int) -> Graph:
    """Return a graph with just this node as it was, which needs no replay of the others."""
    graph = Graph()
    if found := await node_at(call, id, version):
        packed, graph.version = found[0], found[1] - 1
        graph.apply([PutNode(id, packed)])
    return graph


@handler
async def find_version(call: Call, request: ops.FindVersion) -> int:
    return await call.feature(PastLog).consistent(
        request.graph, partial(_readable_at, call, request.time)
    )


async def _readable_at(call: Call, time: datetime) -> int:
    info = call.loaded.info
    version = await version_at(call.feature(PastLog), call.loaded, time)
    if (
        not info.purged
        and version == info.horizon
        and info.horizon_time
        and time < info.horizon_time
    ):
        check_horizon(call.loaded, version - 1, time)
    return max(version, history_begins_after(call))


async def version_at(log: PastLog, loaded: LoadedGraph, time: datetime) -> int:
    """Return the last version written by a time, or the horizon. The graph must be committed.

    If the clock was ever set back, the log is several stretches, and times rise only within each.
    At each step, either the events before it were dated too late or those after it too early.
    """
    now, last = datetime.now(UTC), loaded.graph.version
    steps = [step for step in loaded.info.clock_steps if step[0] > loaded.horizon]
    if not steps and loaded.graph.time <= time:
        return last

    async def time_of(version: int) -> datetime:
        return next(it.time for it in await log.runs(loaded.name, version) if it.version >= version)

    async def search(low: int, high: int, moment: datetime) -> int:
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if await time_of(middle) <= moment else (low, middle - 1)
        return low

    starts = [loaded.horizon, *(version for version, _ in steps)]
    for number in reversed(range(len(starts))):
        start, end = starts[number], (*starts, last)[number + 1]
        found = await search(start, end, time)
        if found < end and await time_of(found + 1) > now and (found > start or not number):
            found = end  # events that are dated in the future have happened all the same
        if found > start and number and time < (before := steps[number - 1][1]) <= now:
            # Assume that the clock was wrong on whichever side of the step has fewer events.
            too_late = start - await search(starts[number - 1], start, await time_of(start + 1))
            if await search(start, end, before) - start < too_late:
                continue
        if found > start:
            return found
    return loaded.horizon


class _Delta(NamedTuple):
    id: str
    target: str | None
    type: str
    before: bytes | None
    after: bytes | None
    key: str = ""


@handler
async def list_differences(call: Call, request: ops.ListDifferences) -> Listing[Difference]:
    pasts, versions = call.feature(PastGraphs), (request.old, request.new)
    for version in versions:
        _check_version(call, version)

    async def compare() -> tuple[list[_Delta], int]:
        deltas = await _deltas(*[await pasts.rebuild(call.loaded, it) for it in versions])
        return deltas, await finish(_size_of(deltas))

    async with pasts.borrow(call, versions, compare) as deltas:
        await call.ready()  # access may have ended during the wait, or the horizon have moved
        _check_version(call, min(versions))
        return _page_of(deltas, request)


def _size_of(deltas: list[_Delta]) -> Steps[int]:
    size = 0
    for delta in deltas:
        size += _DELTA_BYTES + len(delta.before or b"") + len(delta.after or b"")
        yield
    return size


def _page_of(deltas: list[_Delta], request: ops.ListDifferences) -> Listing[Difference]:
    (start,) = parse_cursor(request.cursor, 1)
    page: list[Difference] = []
    size = 0
    for delta in deltas[start : start + request.limit]:
        states = opened(delta.before), opened(delta.after)
        page.append(Difference(delta.id, delta.target, *states, key=delta.key))
        size += len(delta.before or b"") + len(delta.after or b"")
        if size > MAX_PAGE_BYTES:
            break
    end = start + len(page)
    return Listing(page, str(end) if end < len(deltas) else None)


@handler
async def revert(call: Call, request: ops.Revert) -> Written:
    call.cause = call.cause or f"revert to version {request.version}"
    async with call.frozen() as graph:  # which keeps purges out too
        _check_version(call, request.version)
        check_unchanged(call, request.node, request.if_version)
        if request.node is not None:
            edits = await _node_edits(call, request.node, request.version)
            packed = edits[0].packed if type(edits[0]) is PutNode else None
            for feature in call.core.features.all(Feature):
                edits += await feature.widen_revert(call, request.node, packed)
            return await edit_in_slices(call, edits)
        async with call.feature(PastGraphs).graph(call, request.version) as past:
            changes = await changes_between(graph, past)
        return await edit_in_slices(call, changes, with_parts=False)


async def changes_between(old: Graph, new: Graph) -> list[ElementChange]:
    """Return the changes that give `old` the nodes, edges and vectors of `new`."""
    return [*map(_edit_for, await _deltas(old, new)), *_vector_edits(old, new)]


async def _node_edits(call: Call, id: str, version: int) -> list[Edit]:
    """Return the edits that give a node its properties and parts as of a version."""
    if not (found := await node_at(call, id, version)):
        return [DropNode(id)]
    ranges = await call.core.store.mentioning(call.loaded.name, [*map(parts_name, keys_of(id))])
    had_parts = any(start < version for start, _ in ranges)
    borrowed = call.feature(PastGraphs).graph(call, version) if had_parts else nullcontext(Graph())
    async with borrowed as past:
        return [PutNode(id, found[0]), *await _part_edits(call.graph, past, id)]


async def _part_edits(graph: Graph, past: Graph, id: str) -> list[Edit]:
    """Return the edits that give a node the parts it had, with the edges between them."""
    edits: list[Edit] = [DropNode(part) for part in graph.parts_of(id) if part not in past.slots]
    family = dict.fromkeys([id, *past.parts_of(id)])
    links: list[Edit] = []
    for part in islice(family, 1, None):
        slot = past.slots[part]
        edits.append(PutNode(part, past.packed[slot]))
        edits.append(PutVector(part, past.vectors.get(part, b"")))
        targets = [past.ids[target] for target in past.edges.targets[slot]]
        for ends in [(id, part), *((part, target) for target in targets if target in family)]:
            links += [PutEdge(*ends, it, key) for _, key, it in keyed_edges(past.link(*ends))]
        await pause()
    return edits + links


def _check_version(call: Call, version: int) -> None:
    """Refuse a version that does not exist, that the caller may not read, or that is lost."""
    first, last = history_begins_after(call), call.graph.version
    if not first <= version <= last:
        raise NotFound(
            f"version {version} of graph {call.loaded.name!r} not found: it has {first} to {last}"
        )
    if not call.loaded.info.purged:
        check_horizon(call.loaded, version)
    for lost, repaired in call.loaded.info.unreliable:
        if lost <= version < repaired:
            raise NotFound(
                f"version {version} of graph {call.loaded.name!r} is not known: events from"
                f" {lost} were lost, and it was repaired at version {repaired}"
            )


async def _deltas(old: Graph, new: Graph) -> list[_Delta]:
    """Return the differences, nodes first so that they can be applied in order.

    Neither graph may change meanwhile.
    """
    deltas: list[_Delta] = []
    comparisons = _compare(old, new)
    while piece := list(islice(comparisons, SLICE_ITEMS // 2)):
        deltas += filter(None, piece)
        await pause()
    return deltas


def _compare(old: Graph, new: Graph) -> Iterator[_Delta | None]:
    """Yield each difference, and None for each equal element so that the caller can pause."""
    for id, slot in new.slots.items():
        before, after = old.get(id), new.packed[slot]
        yield _Delta(id, None, "", before, after) if before != after else None
    for id, slot in old.slots.items():
        yield None if id in new.slots else _Delta(id, None, "", old.packed[slot], None)
    for source, target, type, key, after in new.all_edges():
        before = old.edge(source, target, type, key)
        yield _Delta(source, target, type, before, after, key) if before != after else None
    for source, target, type, key, before in old.all_edges():
        kept = new.edge(source, target, type, key)
        yield None if kept else _Delta(source, target, type, before, None, key)


def _edit_for(delta: _Delta) -> ElementChange:
    if delta.target is None:
        return DropNode(delta.id) if delta.after is None else PutNode(delta.id, delta.after)
    if delta.after is None:
        return DropEdge(delta.id, delta.target, delta.type, delta.key)
    return PutEdge(delta.id, delta.target, delta.after, delta.key)


def _vector_edits(graph: Graph, past: Graph) -> Iterator[PutVector]:
    for id in graph.vectors:
        if id in past.slots and graph.vectors[id] != past.vectors.get(id):
            yield PutVector(id, b"")
    for id, vector in past.vectors.items():
        if graph.vectors.get(id) != vector:
            yield PutVector(id, vector)
