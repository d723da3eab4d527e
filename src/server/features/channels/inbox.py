"""Read cursors, and each agent's one inbox over all of its channels."""

import asyncio
import heapq
from collections.abc import Iterator
from functools import partial
from time import monotonic

from ....shared.contracts import channels as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.records import Written
from ....shared.errors import NotFound
from ....shared.limits import MAX_PAGE_BYTES
from ...concurrency.waiting import patiently
from ...runtime.call import Call, handler
from ...store.loaded_graph import Resident
from . import state

_CHANNELS_PER_TURN = 256


@handler
def get_cursor(call: Call, request: ops.GetCursor) -> int:
    return int(call.graph.marks.get(state.CURSOR + call.agent, 0))


@handler
def acknowledge(call: Call, request: ops.Acknowledge) -> Written:
    if request.message > (last := state.last_message(call.graph)):
        raise NotFound(
            f"message {request.message} of {request.graph!r} not found: the last is {last}"
        )
    if request.message <= call.graph.marks.get(state.CURSOR + call.agent, 0):
        return call.write([])
    following = next(_unread(call.resident, call.agent, request.message), None)
    return call.write(
        [
            Mark(state.CURSOR + call.agent, request.message),
            Mark(state.UNREAD + call.agent, following and following.id, True),
        ]
    )


@handler
async def read_inbox(call: Call, request: ops.ReadInbox) -> list[ops.Message]:
    deadline, seen = monotonic() + request.wait, dict(request.seen)
    while True:
        # Listening first, so that a message that comes during the search is not missed.
        with call.shard.watch.listen(state.UNREAD + call.agent, deadline - monotonic()) as arrival:
            messages = await _collect(call, seen, request.limit)
            if messages or monotonic() >= deadline:
                return sorted(messages, key=lambda message: message.sent_at)
            await arrival
        await call.ready()


async def _collect(call: Call, seen: dict[str, int], limit: int) -> list[ops.Message]:
    """Channels share the page, so that a busy one cannot keep another's messages off it.

    `seen` moves past the caller's own messages, or each one that it sends while it waits would
    have all the earlier ones looked at again.
    """
    channels = await call.shard.store.marked(state.UNREAD + call.agent)
    taken = {channel: seen.get(channel, 0) for channel in channels}
    if len(taken) > limit:
        taken = await _longest_waiting(call, taken, limit)
    messages: list[ops.Message] = []
    size = 0
    while taken:
        share = max(1, (limit - len(messages)) // len(taken))
        for channel in list(taken):
            resident = await _committed(call, channel)
            for count, message in enumerate(_unread(resident, call.agent, taken.pop(channel)), 1):
                messages.append(message)
                size += len(resident.graph.get(state.message_node(message.id)) or b"")
                if len(messages) == limit or size > MAX_PAGE_BYTES:
                    return messages
                if count == share:
                    taken[channel] = message.id
                    break
            else:
                seen[channel] = state.last_message(resident.graph)
    return messages


async def _longest_waiting(call: Call, seen: dict[str, int], limit: int) -> dict[str, int]:
    """The part of `seen` whose channels have the oldest unread messages."""
    waiting_since = {}
    for count, (channel, after) in enumerate(seen.items(), 1):
        if first := next(_unread(await _committed(call, channel), call.agent, after), None):
            waiting_since[channel] = first.sent_at
        if count % _CHANNELS_PER_TURN == 0:
            await asyncio.sleep(0)
    oldest = heapq.nsmallest(limit, waiting_since, key=waiting_since.__getitem__)
    return {channel: seen[channel] for channel in oldest}


async def _committed(call: Call, channel: str) -> Resident:
    return await patiently(partial(call.shard.library.committed, channel))


def _unread(resident: Resident, agent: str, after: int) -> Iterator[ops.Message]:
    graph = resident.graph
    first = graph.marks.get(state.UNREAD + agent)
    if first is None:
        return
    for id in range(max(first, after + 1), state.last_message(graph) + 1):
        message = state.read_message(resident.name, graph, id)
        if message and message.sender != agent:
            yield message
