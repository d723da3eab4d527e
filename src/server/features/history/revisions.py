"""Who changed a node or an edge, when and why."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping
from functools import partial

from ....shared.contracts import history as ops
from ....shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Event,
    ExpectNode,
    PutEdge,
    PutNode,
)
from ....shared.contracts.history import Revision
from ....shared.contracts.records import Listing
from ....shared.errors import Conflict
from ....shared.limits import MAX_PAGE_BYTES
from ....shared.properties import Properties, unopened
from ...concurrency.steps import pause
from ...graph.listing import parse_cursor
from ...graph.payloads import edge_type
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.polling import check_horizon, history_begins_after
from ...store import chain, packing
from ...store.loaded_graph import LoadedGraph
from .past_log import PastLog

State = dict[tuple[str, str], bytes]
"""The packed properties of the edges between two nodes by type and key, or of a node alone."""

Effect = Callable[[State, Change], State]
"""Returns the state after a change. For an unrelated change, it returns the same object."""

_NODE = "", ""


@handler
async def read_history(call: Call, request: ops.ReadHistory) -> Listing[Revision]:
    if request.newest_first:
        return await call.feature(PastLog).consistent(
            request.graph, partial(_latest_revisions, call, request)
        )
    (after,) = parse_cursor(request.cursor, 1)
    if request.cursor and not call.loaded.info.purged:
        check_horizon(call.loaded, after)
    read = partial(_revisions, call, request, max(after, history_begins_after(call)))
    return await call.feature(PastLog).consistent(request.graph, read)


def check_unchanged(call: Call, node: str | None, expected: int | None) -> None:
    """Raise `Conflict` unless the node, or without one the graph, is still at `expected`."""
    if expected is not None and node is not None:
        Plan(call.graph).add([ExpectNode(node, expected)])
    elif expected not in (None, call.graph.version):
        raise Conflict(
            f"graph {call.loaded.name!r} is at version {call.graph.version}, not {expected}:"
            " read it again"
        )


async def node_at(call: Call, id: str, version: int) -> tuple[bytes, int] | None:
    """Return a node's packed properties at a committed version, with their own version."""
    state, written = await _latest_state(call, id, version, partial(_on_node, id))
    return (state[_NODE], written) if state else None


async def last_written(call: Call, id: str) -> bytes | None:
    """Return the packed properties that a node had last, even if it has been removed since."""
    if packed := call.graph.get(id):
        return packed
    state, _ = await _latest_state(
        call, id, call.graph.version, lambda state, change: _on_node(id, state, change) or state
    )
    return state.get(_NODE)


async def events_about(
    call: Call,
    ids: Collection[str] | None,
    after: int,
    until: int,
    *,
    newest_first: bool = False,
    with_edges: bool = True,
    whole: bool = False,
) -> AsyncIterator[chain.Stored]:
    """Yield the events between two committed versions that may name the nodes or clear the graph.

    With `ids` of None it yields every event. From before the horizon, it yields the base too.
    Without `with_edges`, it may leave out events that neither put nor drop one of the nodes.
    Unless `whole` is set, an event may lack its other changes.
    """
    if after >= until:
        return
    name, log, ranges = call.loaded.name, call.feature(PastLog), [(after, until)]
    if ids is not None:
        last = until if with_edges else min(until, _last_change(call.loaded, ids))
        ranges = await call.core.store.mentioning(name, [*ids, packing.CLEAR], None, after, last)
    step = -1 if newest_first else 1
    for start, end in ranges[::step]:
        low, high = max(start, after), min(end, until)
        # The store lists every segment that it has not indexed yet, which need not be opened again.
        known = log.known_index(name, start, end)
        if known and ids is not None and not known.find(ids, with_edges=with_edges):
            continue
        while low < high:
            runs = await log.runs(name, high if newest_first else low + 1)
            found: Mapping[int, list[int] | None] = dict.fromkeys(range(len(runs)))
            if ids is not None:
                found = (await log.index_of(runs)).find(ids, with_edges=with_edges)
            for position in [*found][::step]:
                if (run := runs[position]).version > low and run.start < high:
                    for stored in list(run.events(found[position], whole))[::step]:
                        if low < stored.event.version <= high:
                            yield stored
                    await pause()
            low, high = (low, runs[0].start) if newest_first else (runs[-1].version, high)


def _last_change(loaded: LoadedGraph, ids: Collection[str]) -> int:
    """Return a version after which the log neither puts nor drops any of these nodes."""
    graph = loaded.graph
    versions = (
        graph.versions[graph.slots[id]] if id in graph.slots else graph.version for id in ids
    )
    return max(loaded.horizon, *versions)  # a base puts nodes that keep their earlier versions


async def _latest_revisions(call: Call, request: ops.ReadHistory) -> Listing[Revision]:
    """Return a page of revisions, newest first. Its cursor is a version.

    It reads backwards to find where the page begins, and then forwards to build the revisions.
    """
    until = call.graph.version
    if request.cursor:
        until = min(until, *parse_cursor(request.cursor, 1))
    after, cursor = max(history_begins_after(call), call.loaded.horizon), None
    ids = [request.id] if request.target is None else [request.id, request.target]
    count = size = 0
    with_edges = request.target is not None
    async for stored in events_about(
        call, ids, after, until, newest_first=True, with_edges=with_edges
    ):
        unknown: State = {}
        if (state := _after(stored.event, unknown, _effect_of(request))) is unknown:
            continue
        if count == request.limit or size > MAX_PAGE_BYTES:
            after, cursor = stored.event.version, str(stored.event.version)
            break
        count += 1
        size += 2 * sum(map(len, state.values())) + len(stored.event.cause or "")
    return Listing((await _revisions(call, request, after, until)).items[::-1], cursor)


def _effect_of(request: ops.ReadHistory) -> Effect:
    id, target = request.id, request.target
    return partial(_on_node, id) if target is None else partial(_on_edges, id, target)


async def _revisions(
    call: Call, request: ops.ReadHistory, after: int, until: int | None = None
) -> Listing[Revision]:
    """Return a page of the revisions after a version, or with `until`, all of them up to that."""
    id, target, effect = request.id, request.target, _effect_of(request)
    is_paged, until = until is None, call.graph.version if until is None else until
    after = max(after, call.loaded.horizon)
    state: State = {}
    if target is None:  # a node's last change gives its whole state, so earlier ones are skipped
        state, _ = await _latest_state(call, id, after, effect)
        events = events_about(call, [id], after, until, with_edges=False)
    else:
        events = events_about(call, [id, target], 0, until)

    revisions: list[Revision] = []
    size = 0
    async for stored in events:
        event = stored.event
        before, state = state, _after(event, state, effect)
        is_full = len(revisions) >= request.limit or size > MAX_PAGE_BYTES
        if is_paged and is_full and state != before:
            return Listing(revisions, str(event.version - 1))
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


async def _latest_state(call: Call, id: str, version: int, effect: Effect) -> tuple[State, int]:
    async for stored in events_about(call, [id], 0, version, newest_first=True, with_edges=False):
        unknown: State = {}
        if (state := _after(stored.event, unknown, effect)) is not unknown:
            return state, stored.notes.nodes.get(id, (stored.event.version,))[0]
    return {}, 0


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
