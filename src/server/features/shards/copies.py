"""Copies a graph's log between daemons byte for byte, so that its hash chain stays valid."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ....shared.contracts.events import Announce, Event, Mark, Purge
from ....shared.contracts.shards import LogPage, LogRow, Shipment
from ....shared.errors import Conflict, EpigraphError, NotFound, StorageError
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ....shared.names import DIRECTORY
from ....shared.slicing import cut
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.planning import Plan
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.placement import set_origin_change
from ...store import chain
from ...store.loaded_graph import LoadedGraph
from ...store.loading import open_segment, replay
from ...store.log_info import INFO_KEY, decode_state
from ..history.erasure import Erasure
from .feature import Shards


async def read_page(core: Core, name: str, after: int) -> LogPage:
    origin = await when_ready(partial(core.gate.placement.origin, name))
    loaded = await when_ready(partial(core.graphs.committed, name))
    version, head = loaded.graph.version, loaded.graph.head
    if after > version:
        raise Conflict(f"the copy of {name!r} is at version {after}, past the original's {version}")
    info = replace(loaded.info, epoch=(core.epoch(loaded), 0))
    state = {it.key: chain.encode(it) for it in loaded.overwritten} | {INFO_KEY: chain.encode(info)}
    segments = await core.store.segments(name, after, SLICE_BYTES)
    rows = [LogRow(it.version, it.head, it.body, it.start, it.previous) for it in segments]
    is_at_an_end = not (after and rows) or rows[-1].version >= version
    return LogPage(version, head, rows, origin, state if is_at_an_end else None)


async def note_mirror(call: Call) -> None:
    """Record that a mirror reads this graph, so that erasing it leaves a purge for the mirror."""
    if call.graph.version and not call.loaded.info.mirrored:
        async with call.frozen() as graph:
            if graph.version:
                call.loaded.set_info(replace(call.loaded.info, mirrored=True))
                await call.core.journal.commit(call.loaded)


async def extend(
    call: Call, name: str, shipment: Shipment, check: Callable[[LoadedGraph], None]
) -> int:
    """Add a page to the local copy of a graph, and return the copy's version.

    `check` runs once the graph is frozen, and may refuse. A copy that may hold purged content, or
    that has fallen behind a compaction, is erased so that it starts again from version 0.
    """
    core, page = call.core, shipment.page
    async with core.graphs.frozen(name) as loaded:
        await when_ready(partial(check, loaded))
        graph = loaded.graph
        if graph.version != shipment.after or not (page.rows or graph.version):
            return graph.version
        if graph.version == page.version and graph.head != page.head:
            raise _diverged(loaded)
        segments = await _open(loaded, page.rows)
        if segments is not None and not await _has_purge(loaded, segments, shipment.begun_at):
            if segments:
                await _set_origin(call, name, page.origin)
            await _take_in(core, loaded, segments, page)
            return graph.version
    await call.feature(Erasure).forget_graph(name)
    return 0


async def erase(call: Call, name: str) -> None:
    await call.feature(Erasure).forget_graph(name)
    await _set_origin(call, name, None)


async def _set_origin(call: Call, name: str, origin: str | None) -> None:
    placement = call.core.gate.placement
    if await when_ready(partial(placement.origin, name)) != origin:
        async with call.core.graphs.frozen(DIRECTORY) as directory:
            await call.feature(Shards).record(call, directory, [set_origin_change(name, origin)])


async def _open(loaded: LoadedGraph, rows: list[LogRow]) -> list[list[chain.Run]] | None:
    """Return the runs that are new to the copy, by segment.

    Returns None if the original has compacted away what the copy needs next.
    """
    version, head = loaded.graph.version, loaded.graph.head
    segments = []
    for row in rows:
        segment = chain.Segment(
            loaded.name, row.start, row.version, row.previous, row.head, 0, row.body
        )
        try:
            runs = chain.following(await open_segment(segment), version, head)
        except NotFound:
            return None
        except StorageError:
            raise _diverged(loaded) from None
        if not runs:
            raise Conflict(f"the copy of {loaded.name!r} already has these events")
        segments.append(runs)
        version, head = row.version, row.head
    return segments


def _diverged(loaded: LoadedGraph) -> Conflict:
    return Conflict(
        f"the log of {loaded.name!r} does not go on from version {loaded.graph.version} of"
        " the copy here: the original is damaged, or has another history"
    )


async def _has_purge(loaded: LoadedGraph, segments: list[list[chain.Run]], begun_at: int) -> bool:
    """Whether the original has purged what the copy may hold."""
    runs = (run for runs in segments for run in runs) if loaded.graph.version else ()
    for run in runs:
        if run.version > begun_at and b"purge" in run.entry:
            try:
                if any(Purge in map(type, it.event.changes[-1:]) for it in run.events()):
                    return True
            except chain.Damaged:
                raise _diverged(loaded) from None
            await pause()
    return False


async def _take_in(
    core: Core, loaded: LoadedGraph, segments: list[list[chain.Run]], page: LogPage
) -> None:
    is_new = not loaded.graph.version
    with core.graphs.rewriting(loaded):
        if segments:
            loaded.derived.clear()  # features update their indexes only for their own writes
            loaded.recent = None
        try:
            for runs in segments:
                events = [stored for run in runs for stored in run.events()]
                for stored in events:
                    if page.origin is not None:
                        await _check_applies(loaded, stored.event)
                    await replay(loaded.graph, stored)
                    await pause()
                loaded.adopt(chain.segment_of(runs), events)
            if page.state is not None:
                _take_state(core, loaded, page, is_new=is_new)
        except (KeyError, ValueError, chain.Damaged):  # such as an edge without its node
            raise _diverged(loaded) from None
    if loaded.uncommitted:
        await core.journal.commit(loaded)


def _take_state(core: Core, loaded: LoadedGraph, page: LogPage, *, is_new: bool) -> None:
    info, marks = decode_state(page.state or {})
    epoch, own = (info.epoch or (0, 0))[0], core.store.epoch
    info = replace(info, epoch=None if epoch == own else (epoch, own))
    if not is_new:  # a copy keeps its own horizon when the original is compacted
        held = loaded.info
        info = replace(info, horizon=held.horizon, horizon_time=held.horizon_time)
        info = replace(info, purged=held.purged, mirrored=held.mirrored or info.mirrored)
    if info != loaded.info:
        loaded.set_info(info)
    if loaded.graph.version >= page.version and page.origin is None:  # a mirror needs no leases
        given, logged = {mark.key for mark in marks}, loaded.as_logged().metadata
        stale = [it for it in loaded.overwritten if it.key not in given]
        loaded.overwrite([*marks, *(replace(it, value=logged.get(it.key)) for it in stale)])


async def _check_applies(loaded: LoadedGraph, event: Event) -> None:
    """Refuse an event from a peer that is not valid here. Its hash only shows that it is intact."""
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
