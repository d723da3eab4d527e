"""Sending and reading messages."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from ....shared import properties
from ....shared.contracts import channels as ops
from ....shared.contracts.events import Mark, PutEdge, PutNode
from ....shared.contracts.feeds import Feed
from ....shared.errors import Conflict, LimitExceeded, NotFound
from ....shared.names import OPERATOR, Kind, agent_name
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...runtime.polling import poll
from . import state
from .records import read_record

_NEXT = properties.pack({"type": "next"})


@handler
def send(call: Call, request: ops.Send) -> int:
    graph, conversation = call.graph, state.ongoing(call)
    if request.conversation not in (None, conversation.conversation):
        raise Conflict(
            f"conversation {request.conversation} of {request.graph!r} has been closed, and another"
            " has begun: read that one before you answer"
        )
    changes = state.shut_out_past_readers(graph) + state.assign_project(call, conversation)
    if call.loaded.kind is Kind.DIRECT and len(conversation.members) < 2:
        for agent in {*conversation.participants} - {OPERATOR}:
            call.core.gate.directory().require(agent_name(agent))
    elif state.CONVERSATION not in graph.metadata:  # the first message of a team's channel
        changes += state.transition(graph, replace(conversation, members=[], participants=[]))
    id = max(state.last_message(graph) + 1, conversation.first_message)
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
    if request.choices is not None:
        message["choices"] = request.choices
    node = PutNode(state.message_node(id), properties.pack(message))
    properties.check(node.packed)
    changes += [node, Mark(state.LAST_MESSAGE, id)]
    previous = state.message_node(id - 1)
    if id > conversation.first_message and previous in graph.slots:
        changes.append(PutEdge(previous, node.id, _NEXT))
    sender = state.participant_id(call.agent, graph)
    recipients = [member for member in conversation.members if member != sender]
    for member in recipients:
        if state.UNREAD + member not in graph.metadata:
            changes.append(Mark(state.UNREAD + member, id, True))
    changes += _question_changes(graph, request, id, sender, conversation.members)
    call.write(changes, result=id)
    return id


def _question_changes(
    graph: Graph, request: ops.Send, id: int, sender: str, members: list[str]
) -> Iterator[Mark]:
    """Keep each member's list of open questions. Anyone's reply settles a question for all."""
    if request.choices is None and request.reply_to is None:
        return
    for member in members:
        before = graph.metadata.get(state.QUESTIONS + member, [])
        after = [question for question in before if question != request.reply_to]
        if request.choices is not None and member != sender:
            after.append(id)
        if len(after) > ops.MAX_OPEN_QUESTIONS:
            raise LimitExceeded(
                f"{member} has {ops.MAX_OPEN_QUESTIONS} questions to answer here: wait for those"
            )
        if after != before:
            yield Mark(state.QUESTIONS + member, after or None, True)


@handler
async def read_messages(call: Call, request: ops.ReadMessages) -> Feed[ops.Message]:
    async def read(after: int) -> Feed[ops.Message]:
        first, last, closed = await when_ready(partial(_span, call, request.conversation))
        graph, epoch = call.graph, call.core.epoch(call.loaded)
        cursor = max(after, first - 1)
        page = Page[ops.Message](request.limit)
        while cursor < last and not page.is_full:
            cursor += 1
            if message := state.read_message(request.graph, graph, cursor, epoch):
                page.add(message, len(graph.get(state.message_node(cursor)) or b""))
        return Feed(page.items, cursor, ended=closed and cursor >= last)

    return await poll(call, request, read)


def _span(call: Call, number: int | None) -> tuple[int, int, bool]:
    """Return the first and last readable message id of one conversation, or of all.

    The third value is true if no more messages can follow.
    """
    # Check access again, since it may have changed while the call waited for the directory.
    call.core.gate.admit(call)
    latest, (_, whole, last, _) = state.conversation_of(call), state.readable(call, call.loaded)
    if number is None:
        return state.first_message(call.graph), last, not whole
    if number == latest.conversation:
        return min(latest.first_message, last + 1), last, latest.closed or not whole
    record = read_record(latest.name, call.graph, number)
    if record is None:
        raise NotFound(
            f"conversation {number} of {latest.name!r} not found:"
            f" they run from 1 to {latest.conversation}"
        )
    end = record.first_message + record.message_count - 1
    return min(record.first_message, last + 1), min(end, last), True
