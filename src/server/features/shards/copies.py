"""A graph's log, given out and taken in byte for byte, so that its hash chain holds anywhere."""

from collections.abc import Callable
from functools import partial

from ....shared.contracts.events import Announce, Event, Mark, Purge
from ....shared.contracts.shards import LogPage, LogRow, Shipment
from ....shared.errors import Conflict, EpigraphError, StorageError
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ....shared.names import DIRECTORY, Kind
from ....shared.slicing import cut
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.planning import Plan
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.placement import mirror_mark
from ...store import chain
from ...store.loaded_graph import LoadedGraph
from ...store.loading import replay
from ..history.erasure import Erasure
from .feature import Shards


async def read_page(core: Core, name: str, after: int) -> LogPage:
    origin = await when_ready(partial(core.gate.placement.origin, name))
    graph = (await when_ready(partial(core.graphs.committed, name))).graph
    version, head = graph.version, graph.head
    if after > version:
        raise Conflict(f"the copy of {name!r} is at version {after}, past the original's {version}")
    segments = await core.store.segments(name, after, SLICE_BYTES)
    return LogPage(version, head, [LogRow(*segment[1:]) for segment in segments], origin)


async def extend(
    call: Call, name: str, shipment: Shipment, check: Callable[[LoadedGraph], None]
) -> int:
    """Returns the copy's version. `check` may refuse, once nothing else can change the graph."""
    core, page = call.core, shipment.page
    async with core.graphs.frozen(name) as loaded:
        await when_ready(partial(check, loaded))
        if loaded.graph.version == page.version and loaded.graph.head != page.head:
            raise _diverged(loaded)
        if not page.rows or loaded.graph.version != shipment.after:
            return loaded.graph.version
        events = await _open(loaded, page.rows)
        if not _is_outdated(loaded, events, shipment.begun_at):
            await _set_origin(call, name, page.origin)
            await _take_in(core, loaded, events, foreign=page.origin is not None)
            return loaded.graph.version
    await call.feature(Erasure).forget_graph(name)
    return 0


async def erase(call: Call, name: str) -> None:
    await call.feature(Erasure).forget_graph(name)
    await _set_origin(call, name, None)


async def _set_origin(call: Call, name: str, origin: str | None) -> None:
    placement = call.core.gate.placement
    if await when_ready(partial(placement.origin, name)) != origin:
        async with call.core.graphs.frozen(DIRECTORY) as directory:
            await call.feature(Shards).record(call, directory, [mirror_mark(name, origin)])


async def _open(loaded: LoadedGraph, rows: list[LogRow]) -> list[chain.Stored]:
    """The events that are new to the copy."""
    segments = [chain.Segment(loaded.name, row.version, row.head, row.body) for row in rows]
    version, head = loaded.graph.version, loaded.graph.head
    events: list[chain.Stored] = []
    try:
        if loaded.kind is Kind.TOPICS:  # its log has lost its beginning
            first = chain.open_segment(segments[0])[0].event
            if first.version > version + 1:
                version, head = first.version - 1, first.previous
        for segment in segments:
            events += chain.after(segment, version, head)
            version, head = segment.version, segment.head
            await pause()
    except StorageError:
        raise _diverged(loaded) from None
    if not events:
        raise Conflict(f"the copy of {loaded.name!r} already has these events")
    return events


def _diverged(loaded: LoadedGraph) -> Conflict:
    return Conflict(
        f"the log of {loaded.name!r} does not go on from version {loaded.graph.version} of"
        " the copy here: the original is damaged, or has another history"
    )


def _is_outdated(loaded: LoadedGraph, events: list[chain.Stored], begun_at: int) -> bool:
    """Whether the original has purged or trimmed what the copy holds."""
    version = loaded.graph.version
    return version > 0 and (
        events[0].event.version > version + 1
        or any(
            isinstance(change, Purge) and stored.event.version > begun_at
            for stored in events
            for change in stored.event.changes[-1:]
        )
    )


async def _take_in(
    core: Core, loaded: LoadedGraph, events: list[chain.Stored], foreign: bool
) -> None:
    with core.graphs.rewriting(loaded):
        loaded.derived.clear()  # features keep it up to date only through their own writes
        loaded.graph.version = events[0].event.version - 1  # the bus may start at any
        for stored in events:
            if foreign:
                await _check_applies(loaded, stored.event)
            try:
                await replay(loaded.graph, stored)
            except KeyError:  # an edge or a vector without its node
                raise _diverged(loaded) from None
            loaded.adopt(stored)
            await pause()
    await core.features[Shards].commit(loaded)


async def _check_applies(loaded: LoadedGraph, event: Event) -> None:
    """A peer's hashes prove nothing of its events, which have passed none of the checks here."""
    plan = Plan(loaded.graph)
    edits = (change for change in event.changes if not isinstance(change, Mark | Announce | Purge))
    try:
        for piece in cut(edits, SLICE_ITEMS, SLICE_BYTES):
            await pause()
            plan.add(piece)
    except EpigraphError as error:
        raise Conflict(
            f"event {event.version} of the original {loaded.name!r} cannot be applied: {error}"
        ) from None
