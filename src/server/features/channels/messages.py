"""Sending and reading messages."""

from datetime import UTC, datetime

from ....shared import properties
from ....shared.contracts import channels as ops
from ....shared.contracts.events import Change, Mark, PutEdge, PutNode
from ....shared.contracts.feeds import Feed
from ....shared.errors import NotFound
from ....shared.limits import MAX_PAGE_BYTES
from ...runtime.call import Call, handler
from ...runtime.polling import poll
from . import state
from .records import read_record

_NEXT = properties.pack({"type": "next"})


@handler
def send(call: Call, request: ops.Send) -> int:
    graph, conversation = call.graph, state.ongoing(call)
    id = state.last_message(graph) + 1
    message = {
        "type": "Message",
        "conversation": conversation.conversation,
        "sender": call.agent,
        "sent_at": max(datetime.now(UTC), graph.time),  # the inbox sorts by it
        "text": request.text,
    }
    if data := properties.check(request.data):
        message["data"] = data
    if request.at is not None:
        message["at"] = request.at
    if request.reply_to is not None:
        if state.message_node(request.reply_to) not in graph.slots:
            raise NotFound(f"message {request.reply_to} of {request.graph!r} not found")
        message["reply_to"] = request.reply_to
    node = PutNode(state.message_node(id), properties.pack(message))
    properties.check(node.packed)
    changes: list[Change] = [node, Mark(state.LAST_MESSAGE, id)]
    previous = state.message_node(id - 1)
    if id > conversation.first_message and previous in graph.slots:
        changes.append(PutEdge(previous, node.id, _NEXT))
    for member in conversation.members:
        if member != call.agent and state.UNREAD + member not in graph.marks:
            changes.append(Mark(state.UNREAD + member, id, True))
    call.write(changes, result=id)
    return id


@handler
async def read_messages(call: Call, request: ops.ReadMessages) -> Feed[ops.Message]:
    async def read(after: int) -> Feed[ops.Message]:
        graph = call.graph
        first, last, closed = _span(call, request.conversation)
        cursor = max(after, first - 1)
        messages: list[ops.Message] = []
        size = 0
        while cursor < last and len(messages) < request.limit and size <= MAX_PAGE_BYTES:
            cursor += 1
            if message := state.read_message(request.graph, graph, cursor):
                messages.append(message)
                size += len(graph.get(state.message_node(cursor)) or b"")
        return Feed(messages, cursor, ended=closed and cursor >= last)

    return await poll(call, request, read)


def _span(call: Call, number: int | None) -> tuple[int, int, bool]:
    """The first and last message ids of one conversation or of all, and whether more can come."""
    latest, last = state.conversation_of(call), state.last_message(call.graph)
    if number is None:
        return state.first_message(call.graph), last, False
    if number == latest.conversation:
        return latest.first_message, last, latest.closed
    record = read_record(latest.name, call.graph, number)
    if record is None:
        raise NotFound(
            f"conversation {number} of {latest.name!r} not found:"
            f" they run from 1 to {latest.conversation}"
        )
    return record.first_message, record.first_message + record.message_count - 1, True
