"""A graph's log, given out and taken in byte for byte, so that its hash chain holds anywhere."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ....shared.contracts.events import Announce, Event, Mark, Purge
from ....shared.contracts.shards import LogPage, LogRow, Shipment
from ....shared.errors import Conflict, EpigraphError, StorageError
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ....shared.names import DIRECTORY, Kind
from ....shared.slicing import cut
from ...concurrency.waiting import patiently
from ...graph.planning import Plan
from ...runtime.call import Call
from ...runtime.placement import mirror_mark
from ...store import chain
from ...store.loaded_graph import Resident
from ...store.loading import replay
from ..history.erasure import forget_graph

if TYPE_CHECKING:
    from ...process.assembly import Shard

_EVENTS_PER_TURN = 128


async def read_page(shard: "Shard", name: str, after: int) -> LogPage:
    origin = await patiently(partial(shard.gate.holdings.origin, name))
    graph = (await patiently(partial(shard.library.committed, name))).graph
    version, head = graph.version, graph.head
    if after > version:
        raise Conflict(f"the copy of {name!r} is at version {after}, past the original's {version}")
    segments = await shard.store.segments(name, after, SLICE_BYTES)
    return LogPage(version, head, [LogRow(*segment[1:]) for segment in segments], origin)


async def extend(
    call: Call, name: str, shipment: Shipment, check: Callable[[Resident], None]
) -> int:
    """Returns the copy's version. `check` may refuse, once nothing else can change the graph."""
    shard, page = call.shard, shipment.page
    async with shard.library.frozen(name) as resident:
        await patiently(partial(check, resident))
        if resident.graph.version == page.version and resident.graph.head != page.head:
            raise _diverged(resident)
        if not page.rows or resident.graph.version != shipment.after:
            return resident.graph.version
        events = await _open(resident, page.rows)
        if not _is_outdated(resident, events, shipment.begun_at):
            await _set_origin(call, name, page.origin)
            await _take_in(shard, resident, events, foreign=page.origin is not None)
            return resident.graph.version
    await forget_graph(shard, name)
    return 0


async def erase(call: Call, name: str) -> None:
    await forget_graph(call.shard, name)
    await _set_origin(call, name, None)


async def _set_origin(call: Call, name: str, origin: str | None) -> None:
    holdings = call.shard.gate.holdings
    if await patiently(partial(holdings.origin, name)) != origin:
        async with call.shard.library.frozen(DIRECTORY) as directory:
            await call.shard.shards.record(call, directory, [mirror_mark(name, origin)])


async def _open(resident: Resident, rows: list[LogRow]) -> list[chain.Stored]:
    """The events that are new to the copy."""
    segments = [chain.Segment(resident.name, row.version, row.head, row.body) for row in rows]
    version, head = resident.graph.version, resident.graph.head
    events: list[chain.Stored] = []
    try:
        if resident.kind is Kind.TOPICS:  # its log has lost its beginning
            first = chain.open_segment(segments[0])[0].event
            if first.version > version + 1:
                version, head = first.version - 1, first.previous
        for segment in segments:
            events += chain.after(segment, version, head)
            version, head = segment.version, segment.head
            await asyncio.sleep(0)
    except StorageError:
        raise _diverged(resident) from None
    if not events:
        raise Conflict(f"the copy of {resident.name!r} already has these events")
    return events


def _diverged(resident: Resident) -> Conflict:
    return Conflict(
        f"the log of {resident.name!r} does not go on from version {resident.graph.version} of"
        " the copy here: the original is damaged, or has another history"
    )


def _is_outdated(resident: Resident, events: list[chain.Stored], begun_at: int) -> bool:
    """Whether the original has purged or trimmed what the copy holds."""
    version = resident.graph.version
    return version > 0 and (
        events[0].event.version > version + 1
        or any(
            isinstance(change, Purge) and stored.event.version > begun_at
            for stored in events
            for change in stored.event.changes[-1:]
        )
    )


async def _take_in(
    shard: "Shard", resident: Resident, events: list[chain.Stored], foreign: bool
) -> None:
    with shard.library.rewriting(resident):
        resident.derived.clear()  # features keep it up to date only through their own writes
        resident.graph.version = events[0].event.version - 1  # the bus may start at any
        for count, stored in enumerate(events, 1):
            if foreign:
                await _check_applies(resident, stored.event)
            try:
                await replay(resident.graph, stored)
            except KeyError:  # an edge or a vector without its node
                raise _diverged(resident) from None
            resident.adopt(stored)
            if count % _EVENTS_PER_TURN == 0 or len(stored.event.changes) > _EVENTS_PER_TURN:
                await asyncio.sleep(0)
    await shard.shards.commit(resident)


async def _check_applies(resident: Resident, event: Event) -> None:
    """A peer's hashes prove nothing of its events, which have passed none of the checks here."""
    plan = Plan(resident.graph)
    edits = (change for change in event.changes if not isinstance(change, Mark | Announce | Purge))
    try:
        for number, piece in enumerate(cut(edits, SLICE_ITEMS, SLICE_BYTES)):
            if number:
                await asyncio.sleep(0)
            plan.add(piece)
    except EpigraphError as error:
        raise Conflict(
            f"event {event.version} of the original {resident.name!r} cannot be applied: {error}"
        ) from None
