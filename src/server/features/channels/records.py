"""Reading the permanent records of closed conversations."""

import re
from bisect import insort

import msgspec

from ....shared.contracts import channels as ops
from ....shared.contracts.channels import ConversationRecord
from ....shared.contracts.records import Listing
from ....shared.errors import InvalidRequest
from ....shared.names import LAST_CHARACTER, OPERATOR
from ....shared.properties import pack, unpack
from ....shared.vectors import unpack_vector
from ...concurrency.steps import pause
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from . import state

_PAST_THE_END = 2**62
_POSITION = re.compile(r"\d{4}-\S+ \d{20} channel:")


def read_record(channel: str, graph: Graph, conversation: int) -> ConversationRecord | None:
    packed = graph.get(state.record_node(conversation))
    if packed is None:
        return None
    stored = unpack(packed)
    del stored["type"]
    stored["embedding"] = stored["embedding"] and unpack_vector(stored["embedding"])
    return msgspec.convert({"channel": channel, **stored}, ConversationRecord)


@handler
def get_record(call: Call, request: ops.GetRecord) -> ConversationRecord | None:
    last = state.readable(call, call.loaded).last_record
    number = request.conversation or last
    return read_record(request.graph, call.graph, number) if number <= last else None


@handler
async def list_records(call: Call, request: ops.ListRecords) -> Listing[ConversationRecord]:
    """List the caller's records. The cursor is a conversation's number and its channel."""
    number, _, last_channel = (request.cursor or "0 ").partition(" ")
    if not (number.isdecimal() and len(number) < 20):
        raise InvalidRequest(f"{request.cursor!r} is not a cursor from this listing")
    store, key = call.core.store, _index_key(call)
    page, missing = Page[ConversationRecord](request.limit), set[str]()
    following = [*await store.graphs_with(key, after=last_channel, limit=request.limit)]
    for channel in await store.carrying(key, [last_channel]) + following:
        if found := await state.load(call, channel, missing):
            graph, first = found.loaded.graph, int(number) + 1 if channel == last_channel else 1
            for conversation in range(first, found.last_record + 1):
                if record := read_record(channel, graph, conversation):
                    page.add(record, len(pack(record)))
                if page.is_full:
                    return page.listing(f"{conversation} {channel}", missing)
    more = len(following) == request.limit
    return page.listing(f"{_PAST_THE_END} {following[-1]}" if more else None, missing)


@handler
async def list_closed(call: Call, request: ops.ListClosed) -> Listing[ConversationRecord]:
    """List the caller's records, the latest first, by merging those of its channels.

    The store's index has the time of each channel's latest close, so a channel is loaded only when
    the page reaches that time.
    """
    if request.cursor is not None and not _POSITION.match(request.cursor):
        raise InvalidRequest(f"{request.cursor[:80]!r} is not a cursor from this listing")
    page, missing = Page[ConversationRecord](request.limit), set[str]()
    before = request.cursor or LAST_CHARACTER
    latest = await call.core.store.graphs_with(_index_key(call))
    # Each item has an upper bound on a record's position, its channel, and its conversation's
    # number, which is 0 until the channel has been loaded.
    queue = sorted(
        ((time if isinstance(time, str) else "") + LAST_CHARACTER, channel, 0)
        for channel, time in latest.items()
    )
    while queue:
        await pause()
        _, channel, number = queue.pop()
        if (found := await state.load(call, channel, missing)) is None:
            continue
        graph = found.loaded.graph
        record = read_record(channel, graph, number) if number <= found.last_record else None
        if record:
            page.add(record, len(pack(record)))
            if page.is_full:
                return page.listing(record.position, missing)
        for earlier in range(
            min(number - 1, found.last_record) if number else found.last_record, 0, -1
        ):
            if (record := read_record(channel, graph, earlier)) and record.position < before:
                insort(queue, (record.position, channel, earlier))
                break
            await pause()
    return page.listing(None, missing)


def _index_key(call: Call) -> str:
    return state.RECORDED if call.agent == OPERATOR else state.TOOK_PART + call.agent
