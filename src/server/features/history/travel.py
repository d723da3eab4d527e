"""Reading a graph as it was, comparing two of its versions, and going back to one."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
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
from ...concurrency.steps import pause
from ...graph.adjacency import keyed_edges
from ...graph.listing import parse_cursor
from ...graph.model import Graph
from ...runtime.call import HANDLERS, Call, handler
from ...runtime.long_calls import edit_in_slices
from ...runtime.polling import history_begins_after
from ...store import chain
from ...store.loaded_graph import LoadedGraph
from .pasts import PastGraphs
from .revisions import node_at, opened
from .touches import TouchIndexes, parts_key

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


class _PastCall(Call):
    """A call whose graph cannot change, so that there is nothing to wait for."""

    async def ready(self) -> Graph:
        return self.graph

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[Graph]:
        yield self.graph


@handler
async def read_as_of(call: Call, request: ops.ReadAsOf) -> object:
    try:
        read = _decode_past_read(request.request)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(
            f"only nodes, edges, paths and queries can be read as of a version: {error}"
        ) from None
    _check_version(call, request.version)
    if (id := read.only_node()) is not None:
        graph = await call.feature(PastGraphs).unpurged(
            partial(_one_node, call, id, request.version)
        )
    else:
        graph = await call.feature(PastGraphs).graph(request.graph, request.version)
    past = _PastCall(*msgspec.structs.astuple(call))
    past.request, past.loaded = read, LoadedGraph(request.graph, call.loaded.kind, graph, 0)
    result = HANDLERS[type(read)](past, read)
    return await result if isawaitable(result) else result


async def _one_node(call: Call, id: str, version: int) -> Graph:
    """A graph with just this node, which needs no replay of the others."""
    graph = Graph()
    if found := await node_at(call, id, version):
        packed, graph.version = found[0], found[1] - 1
        graph.apply([PutNode(id, packed)])
    return graph


@handler
async def find_version(call: Call, request: ops.FindVersion) -> int:
    """A binary search, as a graph's events never go back in time."""
    low, high = history_begins_after(call), call.graph.version
    if call.graph.time <= request.time:
        return high
    while low < high:
        middle = (low + high + 1) // 2
        (segment,) = await call.core.store.segments_at(request.graph, [middle], 1)
        if chain.event_in(segment, middle).time <= request.time:
            low = middle
        else:
            high = middle - 1
    return low


class _Delta(NamedTuple):
    id: str
    target: str | None
    type: str
    before: bytes | None
    after: bytes | None
    key: str = ""


@handler
async def list_differences(call: Call, request: ops.ListDifferences) -> Listing[Difference]:
    name, pasts = request.graph, call.feature(PastGraphs)
    _check_version(call, request.old)
    _check_version(call, request.new)

    async def compare() -> list[_Delta]:
        return await _deltas(
            await pasts.graph(name, request.old), await pasts.graph(name, request.new)
        )

    deltas = await pasts.remember((name, request.old, request.new), compare)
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
        if request.node is not None:
            return await edit_in_slices(
                call, await _node_edits(call, request.node, request.version)
            )
        past = await call.feature(PastGraphs).graph(request.graph, request.version)
        edits = list(map(_edit_for, await _deltas(graph, past)))
        return await edit_in_slices(call, [*edits, *_vector_edits(graph, past)], with_parts=False)


async def _node_edits(call: Call, id: str, version: int) -> list[Edit]:
    """What gives a node its properties and its parts back. Only the parts need a replay."""
    graph, name = call.graph, call.loaded.name
    if not (found := await node_at(call, id, version)):
        return [DropNode(id)]
    edits: list[Edit] = [PutNode(id, found[0])]
    keys = map(parts_key, keys_of(id))
    had_parts = await call.feature(TouchIndexes).candidates(name, version, keys)
    past = await call.feature(PastGraphs).graph(name, version) if had_parts else Graph()
    edits += [DropNode(part) for part in graph.parts_of(id) if part not in past.slots]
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
    first, last = history_begins_after(call), call.graph.version
    if not first <= version <= last:
        raise NotFound(
            f"version {version} of graph {call.loaded.name!r} not found: it has {first} to {last}"
        )


async def _deltas(old: Graph, new: Graph) -> list[_Delta]:
    """Nodes first, so that they are edits in a workable order. Neither graph may change."""
    deltas: list[_Delta] = []
    comparisons = _compare(old, new)
    while piece := list(islice(comparisons, SLICE_ITEMS // 2)):
        deltas += filter(None, piece)
        await pause()
    return deltas


def _compare(old: Graph, new: Graph) -> Iterator[_Delta | None]:
    """None for each thing that is the same, so that the caller can count the work."""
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


def _edit_for(delta: _Delta) -> Edit:
    if delta.target is None:
        return DropNode(delta.id) if delta.after is None else PutNode(delta.id, delta.after)
    if delta.after is None:
        return DropEdge(delta.id, delta.target, delta.type, delta.key)
    return PutEdge(delta.id, delta.target, delta.after, delta.key)


def _vector_edits(graph: Graph, past: Graph) -> Iterator[Edit]:
    for id in graph.vectors:
        if id in past.slots and graph.vectors[id] != past.vectors.get(id):
            yield PutVector(id, b"")
    for id, vector in past.vectors.items():
        if graph.vectors.get(id) != vector:
            yield PutVector(id, vector)
