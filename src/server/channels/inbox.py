"""Read cursors, and each agent's one inbox over all of its channels."""

from collections.abc import Iterator
from functools import partial
from time import monotonic

from ...shared.contracts import channels as ops
from ...shared.contracts.events import Mark
from ...shared.contracts.records import Written
from ...shared.errors import NotFound
from ...shared.limits import MAX_PAGE_BYTES
from ..call import Call, handler
from ..store.resident import Resident
from ..waiting import patiently
from . import state


@handler
def get_cursor(call: Call, request: ops.GetCursor) -> int:
    return int(call.graph.marks.get(state.CURSOR + call.agent, 0))


@handler
def acknowledge(call: Call, request: ops.Acknowledge) -> Written:
    if request.message > state.last_message(call.graph):
        raise NotFound(f"message {request.message} of {request.graph!r} not found")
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
    deadline = monotonic() + request.wait
    while True:
        # Listening first, so that a message that comes during the search is not missed.
        with call.shard.watch.listen(state.UNREAD + call.agent, deadline - monotonic()) as arrival:
            messages = await _collect(call, request)
            if messages or monotonic() >= deadline:
                return sorted(messages, key=lambda message: message.sent_at)
            await arrival
        await call.ready()


async def _collect(call: Call, request: ops.ReadInbox) -> list[ops.Message]:
    """Channels take turns, so that a busy one cannot keep another's messages off the page."""
    channels = await call.shard.store.marked(state.UNREAD + call.agent)
    share = max(1, request.limit // max(1, len(channels)))
    messages: list[ops.Message] = []
    size = 0
    for channel in channels:
        resident = await patiently(partial(call.shard.library.committed, channel))
        unread = _unread(resident, call.agent, request.seen.get(channel, 0))
        for _, message in zip(range(share), unread, strict=False):
            messages.append(message)
            size += len(resident.graph.get(state.message_node(message.id)) or b"")
            if len(messages) == request.limit or size > MAX_PAGE_BYTES:
                return messages
    return messages


def _unread(resident: Resident, agent: str, after: int) -> Iterator[ops.Message]:
    graph = resident.graph
    first = graph.marks.get(state.UNREAD + agent)
    if first is None:
        return
    for id in range(max(first, after + 1), state.last_message(graph) + 1):
        message = state.read_message(resident.name, graph, id)
        if message and message.sender != agent:
            yield message
