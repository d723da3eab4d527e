"""Handles publishing to the bus, and reading a graph's events or the bus's messages."""

from itertools import islice

from ....shared import properties
from ....shared.contracts import feeds as ops
from ....shared.contracts.events import Announce, Event
from ....shared.contracts.feeds import BusMessage, Feed
from ....shared.contracts.records import Written
from ....shared.errors import Conflict, NotFound
from ....shared.limits import BUS_RETENTION_MESSAGES, MAX_PAGE_BYTES
from ....shared.names import Kind
from ...runtime.call import Call, handler
from ...runtime.polling import check_horizon, history_begins_after, poll
from ...store.loaded_graph import Recent
from ...store.loading import read_log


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


async def _events_after(call: Call, after: int, limit: int) -> list[Event]:
    loaded = call.loaded
    behind = loaded.graph.version - after
    if behind < 0:
        raise Conflict(
            f"graph {loaded.name!r} is at version {loaded.graph.version}, before {after}:"
            " follow it from that version or an earlier one"
        )
    if loaded.kind is Kind.TOPICS and behind > BUS_RETENTION_MESSAGES:
        raise NotFound(
            f"the bus keeps its last {BUS_RETENTION_MESSAGES} messages:"
            f" subscribe after version {loaded.graph.version - BUS_RETENTION_MESSAGES} or later"
        )
    # A purge of the whole graph erased the events that the reader missed. It resumes at the event
    # that reports the purge.
    if loaded.info.purged and after < loaded.horizon:
        after, behind = loaded.horizon, loaded.graph.version - loaded.horizon
    check_horizon(loaded, after)
    if loaded.recent is None:
        loaded.recent = Recent()
    if behind <= len(loaded.recent.events):
        newest_first = [event for event, _ in islice(reversed(loaded.recent.events), behind)]
        return newest_first[::-1][:limit]
    events, size = [], 0
    async for stored in read_log(call.core.store, loaded.name, after):
        if stored.is_base:  # it was compacted meanwhile
            await call.ready()
            check_horizon(call.loaded, after)
            continue
        events.append(stored.event)
        size += stored.size
        is_last = stored.event.version >= after + behind
        if is_last or len(events) == limit or size > MAX_PAGE_BYTES:
            break
    return events
