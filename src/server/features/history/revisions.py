"""Who changed a node or an edge, when and why."""

from bisect import bisect_right
from collections.abc import AsyncIterator, Callable
from functools import partial

from ....shared.contracts import history as ops
from ....shared.contracts.events import Change, Clear, DropEdge, DropNode, Event, PutEdge, PutNode
from ....shared.contracts.history import Revision
from ....shared.contracts.records import Listing
from ....shared.limits import MAX_PAGE_BYTES, SLICE_BYTES
from ....shared.properties import Properties, unopened
from ...concurrency.steps import pause
from ...graph.listing import parse_cursor
from ...graph.payloads import edge_type
from ...runtime.call import Call, handler
from ...runtime.polling import history_begins_after
from ...store import chain
from .pasts import PastGraphs
from .touches import CLEAR_KEY, TouchIndexes, drop_key, node_key, pair_key

State = dict[tuple[str, str], bytes]
"""The packed properties of the edges between two nodes by type and key, or of a node alone."""

Effect = Callable[[State, Change], State]
"""What a change makes of a state. If it has no bearing, that very state."""

_NODE = "", ""
_FETCHED_VERSIONS = 256


@handler
async def read_history(call: Call, request: ops.ReadHistory) -> Listing[Revision]:
    (after,) = parse_cursor(request.cursor, 1)
    read = partial(_revisions, call, request, max(after, history_begins_after(call)))
    return await call.feature(PastGraphs).unpurged(read)


async def node_at(call: Call, id: str, version: int) -> tuple[bytes, int] | None:
    """A node's packed properties as of a committed version, and the version that wrote them."""
    keys = [node_key(id), CLEAR_KEY]
    versions = await call.feature(TouchIndexes).candidates(call.loaded.name, version, keys)
    state, written = await _latest_state(call, versions, partial(_on_node, id))
    return (state[_NODE], written) if state else None


async def last_written(call: Call, id: str) -> bytes | None:
    """The packed properties that a node had last, even if it has been removed since."""
    if packed := call.graph.get(id):
        return packed
    indexes = call.feature(TouchIndexes)
    versions = await indexes.candidates(call.loaded.name, call.graph.version, [node_key(id)])
    state, _ = await _latest_state(
        call, versions, lambda state, change: _on_node(id, state, change) or state
    )
    return state.get(_NODE)


async def _revisions(call: Call, request: ops.ReadHistory, after: int) -> Listing[Revision]:
    id, target = request.id, request.target
    keys = (
        [node_key(id)] if target is None else [pair_key(id, target), drop_key(id), drop_key(target)]
    )
    versions = await call.feature(TouchIndexes).candidates(
        request.graph, call.graph.version, [*keys, CLEAR_KEY]
    )
    state: State = {}
    effect: Effect = partial(_on_node, id) if target is None else partial(_on_edges, id, target)
    if target is None:  # one change settles a node, so a later page need not start at the first
        start = bisect_right(versions, after)
        state, _ = await _latest_state(call, versions[:start], effect)
        versions = versions[start:]

    revisions: list[Revision] = []
    size = 0
    async for event in events_at(call, versions):
        if len(revisions) >= request.limit or size > MAX_PAGE_BYTES:
            return Listing(revisions, str(event.version - 1))
        before, state = state, _after(event, state, effect)
        for type, key in before | state:
            old, new = before.get((type, key)), state.get((type, key))
            if (
                old != new
                and event.version > after
                and (target is None or request.type in (None, type))
            ):
                revisions.append(
                    Revision(
                        id,
                        target,
                        opened(old),
                        opened(new),
                        event.version,
                        event.time,
                        event.actor,
                        event.cause,
                        key=key,
                    )
                )
                size += len(old or b"") + len(new or b"") + len(event.cause or "")
    return Listing(revisions, None)


def opened(packed: bytes | None) -> Properties | None:
    return None if packed is None else unopened(packed)


async def _latest_state(call: Call, versions: list[int], effect: Effect) -> tuple[State, int]:
    for version in reversed(versions):
        async for event in events_at(call, [version]):
            unknown: State = {}
            if (state := _after(event, unknown, effect)) is not unknown:
                return state, version
    return {}, 0


async def events_at(call: Call, versions: list[int]) -> AsyncIterator[Event]:
    name, done = call.loaded.name, 0
    while done < len(versions):
        wanted = versions[done : done + _FETCHED_VERSIONS]
        segments = await call.core.store.segments_at(name, wanted, SLICE_BYTES)
        if not segments:
            raise chain.damaged(name, wanted[0], "it is missing")
        for segment in segments:
            while done < len(versions) and versions[done] <= segment.version:
                event = chain.event_in(segment, versions[done])
                done += 1
                yield event
                await pause()


def _after(event: Event, state: State, effect: Effect) -> State:
    for change in event.changes:
        state = effect(state, change)
    return state


def _on_node(id: str, state: State, change: Change) -> State:
    if type(change) is PutNode:
        return {_NODE: change.packed} if change.id == id else state
    dropped = type(change) is Clear or (type(change) is DropNode and change.id == id)
    return {} if dropped else state


def _on_edges(source: str, target: str, state: State, change: Change) -> State:
    match change:
        case PutEdge() if (change.source, change.target) == (source, target):
            return state | {(edge_type(change.packed), change.key): change.packed}
        case DropEdge() if (change.source, change.target) == (source, target):
            return {
                (type, key): packed
                for (type, key), packed in state.items()
                if change.type not in (None, type) or change.key not in (None, key)
            }
        case DropNode() if change.id in (source, target):
            return {}
        case Clear():
            return {}
    return state
