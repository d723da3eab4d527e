"""Reading the permanent records of closed conversations."""

from functools import partial

import msgspec

from ....shared.contracts import channels as ops
from ....shared.contracts.channels import ConversationRecord
from ....shared.contracts.records import Listing
from ....shared.errors import InvalidRequest
from ....shared.limits import MAX_PAGE_BYTES
from ....shared.names import OPERATOR
from ....shared.properties import unpack
from ....shared.vectors import unpack_vector
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...runtime.call import Call, handler
from . import state


def read_record(channel: str, graph: Graph, conversation: int) -> ConversationRecord | None:
    packed = graph.get(state.record_node(conversation))
    if packed is None:
        return None
    stored = unpack(packed)
    del stored["type"]
    stored["embedding"] = stored["embedding"] and unpack_vector(stored["embedding"])
    return msgspec.convert({"channel": channel, **stored}, ConversationRecord)


def closed_conversations(graph: Graph) -> range:
    latest = state.find_conversation(graph)
    return range(1, latest.conversation + latest.closed if latest else 1)


@handler
def get_record(call: Call, request: ops.GetRecord) -> ConversationRecord | None:
    number = request.conversation or len(closed_conversations(call.graph))
    return read_record(request.graph, call.graph, number)


@handler
async def list_records(call: Call, request: ops.ListRecords) -> Listing[ConversationRecord]:
    """The cursor is a conversation's number and its channel."""
    number, _, last_channel = (request.cursor or "0 ").partition(" ")
    if not (number.isdecimal() and len(number) < 20):
        raise InvalidRequest(f"{request.cursor!r} is not a cursor from this listing")
    store = call.core.store
    key = state.RECORDED if call.agent == OPERATOR else state.TOOK_PART + call.agent
    channels = await store.carrying(key, [last_channel])
    channels += await store.marked(key, after=last_channel, limit=request.limit)
    records: list[ConversationRecord] = []
    size, cursor = 0, None
    for channel in channels:
        graph = (await when_ready(partial(call.core.graphs.committed, channel))).graph
        for conversation in closed_conversations(graph)[
            int(number) if channel == last_channel else 0 :
        ]:
            cursor = f"{conversation} {channel}"
            if record := read_record(channel, graph, conversation):
                records.append(record)
                size += len(graph.get(state.record_node(conversation)) or b"")
            if len(records) == request.limit or size > MAX_PAGE_BYTES // 4:
                return Listing(records, cursor)
    return Listing(records, cursor if len(channels) >= request.limit else None)
