"""Change feeds and the bus, both read from the event log."""

from collections.abc import Awaitable, Callable
from itertools import islice
from time import monotonic
from typing import Any, TypeVar

from ....shared import properties
from ....shared.contracts import feeds as ops
from ....shared.contracts.base import Access
from ....shared.contracts.events import Announce, Event
from ....shared.contracts.feeds import BusMessage, Feed
from ....shared.contracts.records import Written
from ....shared.errors import Conflict, NotFound
from ....shared.limits import BUS_RETENTION_MESSAGES, MAX_PAGE_BYTES
from ....shared.names import Kind
from ...graph.model import EXISTS
from ...runtime.call import Call, handler
from ...store.loaded_graph import Recent
from ...store.loading import read_log

T = TypeVar("T")


@handler
def publish(call: Call, request: ops.Publish) -> Written:
    properties.check(request.data)
    return call.write([Announce(request.topic, request.data)])


@handler
async def read_events(call: Call, request: ops.ReadEvents) -> Feed[Event]:
    async def read(after: int) -> Feed[Event]:
        after = max(after, history_begins_after(call))
        events = await _events_after(call, after, request.limit)
        return Feed(events, events[-1].version if events else after)

    return await poll(call, request, read)


@handler
async def read_bus(call: Call, request: ops.ReadBus) -> Feed[BusMessage]:
    stem = request.topic.removesuffix("*")
    matches = str.__eq__ if stem == request.topic else str.startswith

    async def read(after: int) -> Feed[BusMessage]:
        events = await _events_after(call, after, request.limit)
        messages = [
            BusMessage(
                event.version,
                change.topic,
                event.actor,
                event.time,
                properties.unopened(change.packed),
            )
            for event in events
            for change in event.changes
            if type(change) is Announce and matches(change.topic, stem)
        ]
        return Feed(messages, events[-1].version if events else after)

    return await poll(call, request, read)


async def poll(
    call: Call, request: ops.Poll[Any], read: Callable[[int], Awaitable[Feed[T]]]
) -> Feed[T]:
    """Read on until there is something to give, or the request's wait is over."""
    after, deadline = request.after, monotonic() + request.wait
    if request.wait and call.shard.watch.attend(request.graph, call.session):
        with call.shard.watch.listen(request.graph, request.wait) as next_round:
            await next_round
    while True:
        version = (await call.ready()).version
        feed = await read(after)
        remaining = deadline - monotonic()
        if feed.items or feed.ended or (remaining <= 0 and feed.cursor == after):
            return feed
        if feed.cursor == after and call.graph.version == version:
            with call.shard.watch.listen(request.graph, remaining) as changed:
                await changed
        after = feed.cursor


def history_begins_after(call: Call) -> int:
    """A grant covers a graph since its creation, not a deleted one that had the same name."""
    created: int = call.graph.marks.get(EXISTS, 1)
    standing, _ = call.shard.gate.standing(call.agent, call.request.graph)
    return 0 if standing >= Access.READ else created - 1


async def _events_after(call: Call, after: int, limit: int) -> list[Event]:
    resident = call.resident
    behind = resident.graph.version - after
    if behind < 0:
        raise Conflict(
            f"graph {resident.name!r} is at version {resident.graph.version}, before {after}:"
            " follow it from that version or an earlier one"
        )
    if resident.kind is Kind.TOPICS and behind > BUS_RETENTION_MESSAGES:
        raise NotFound(
            f"the bus keeps its last {BUS_RETENTION_MESSAGES} messages:"
            f" subscribe after version {resident.graph.version - BUS_RETENTION_MESSAGES} or later"
        )
    if resident.recent is None:
        resident.recent = Recent()
    if behind <= len(resident.recent.events):
        newest_first = [event for event, _ in islice(reversed(resident.recent.events), behind)]
        return newest_first[::-1][:limit]
    events, size = [], 0
    async for stored in read_log(call.shard.store, resident.name, after):
        events.append(stored.event)
        size += stored.size
        if len(events) == min(limit, behind) or size > MAX_PAGE_BYTES:
            break
    return events
