"""Closing a conversation, and the permanent record that it leaves."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from ...shared.contracts import channels as ops
from ...shared.contracts.channels import EMBEDDING_WAIT_SECS, ConversationRecord
from ...shared.contracts.events import Change, Mark, PutEdge, PutNode
from ...shared.contracts.records import Listing
from ...shared.errors import EpigraphError, InvalidRequest
from ...shared.limits import KIB, MAX_PAGE_BYTES
from ...shared.names import OPERATOR, Kind, agent_name
from ...shared.properties import pack, unpack
from ...shared.vectors import check_vector, pack_vector, unpack_vector
from ..access import denial
from ..call import Call, handler
from ..embedding.embedder import RETRY_SECS, NoModel
from ..graph.model import Graph
from ..store.resident import Author
from ..waiting import patiently
from . import state
from .summary import SUMMARY_CHARS, summarize

if TYPE_CHECKING:
    from ..shard import Shard

logger = logging.getLogger(__name__)

_PARTICIPANT = pack({"type": "participant"})
_AGENT = pack({"type": "Agent"})

# A summary is drawn from an even sample, so that closing takes about as long for any length.
_SAMPLED_MESSAGES = 512
_SAMPLED_CHARS = 128 * KIB


@handler
async def close(call: Call, request: ops.Close) -> int:
    async with call.frozen():
        conversation = state.conversation_of(call)
        if not (
            call.agent == conversation.creator
            and call.resident.kind is Kind.GROUP
            and not conversation.closed
        ):
            state.ongoing(call)
            if call.resident.kind is Kind.GROUP and call.agent != OPERATOR:
                raise denial(call.agent, request, "only its creator closes a group, so leave it")
        changes = await closing_changes(call, request.summary, request.embedding)
        call.write(changes, result=conversation.conversation)
        return conversation.conversation


async def closing_changes(
    call: Call, summary: str | None, vector: list[float] | None
) -> list[Change]:
    """The close and its whole record, for one event. The channel must be frozen."""
    graph, conversation = call.graph, state.conversation_of(call)
    ids = range(conversation.first_message, state.last_message(graph) + 1)
    if summary is None:
        summary = await _summary_of(conversation.name, graph, ids) or conversation.topic
    embedder, model = call.shard.embedder, None
    embedding = None if vector is None else check_vector(pack_vector(vector))
    if embedding is None and summary:
        with suppress(NoModel, TimeoutError):
            async with asyncio.timeout(EMBEDDING_WAIT_SECS):
                embedding, model = await embedder.embed(summary), embedder.model

    node = state.record_node(conversation.conversation)
    record = {
        "type": "Conversation",
        "conversation": conversation.conversation,
        "topic": conversation.topic,
        "summary": summary,
        "participants": conversation.participants,
        "opened_at": conversation.opened_at,
        "closed_at": datetime.now(UTC),
        "closed_by": call.agent,
        "first_message": ids.start,
        "message_count": len(ids),
        "embedding": embedding,
        "model": model,
    }
    changes = state.transition(
        conversation, replace(conversation, closed=True, members=[], invited=[])
    )
    changes += [PutNode(node, pack(record)), Mark(state.RECORDED, 1, True)]
    for agent in conversation.participants:
        changes += [
            PutNode(agent_name(agent), _AGENT),
            PutEdge(node, agent_name(agent), _PARTICIPANT),
            Mark(state.TOOK_PART + agent, 1, True),
        ]
    if embedding is None and summary:
        changes.append(Mark(state.UNEMBEDDED, 1, True))
    return changes


async def _summary_of(channel: str, graph: Graph, ids: range) -> str:
    sample = ids[:: len(ids) // _SAMPLED_MESSAGES + 1]
    texts = []
    for id in sample:
        if message := state.read_message(channel, graph, id):
            texts.append(message.text[: _SAMPLED_CHARS // len(sample)])
    if sum(map(len, texts)) <= SUMMARY_CHARS:
        return summarize(texts)
    return await asyncio.to_thread(summarize, texts)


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
    store = call.shard.store
    key = state.RECORDED if call.agent == OPERATOR else state.TOOK_PART + call.agent
    channels = await store.carrying(key, [last_channel])
    channels += await store.marked(key, after=last_channel, limit=request.limit)
    records: list[ConversationRecord] = []
    size, cursor = 0, None
    for channel in channels:
        graph = (await patiently(partial(call.shard.library.committed, channel))).graph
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


async def fill_missing_embeddings(shard: "Shard") -> None:
    """Give a vector to each record that was closed with no model at hand. Runs for ever."""
    while shard.embedder.model:
        with shard.watch.listen(state.UNEMBEDDED, RETRY_SECS) as another:
            for channel in await shard.store.marked(state.UNEMBEDDED):
                try:
                    await _fill(shard, channel)
                except NoModel:
                    break
                except EpigraphError as error:
                    logger.error("cannot embed the records of %r: %s", channel, error)
            await another


async def _fill(shard: "Shard", channel: str) -> None:
    def lacking(graph: Graph) -> dict[str, str]:
        records = (read_record(channel, graph, number) for number in closed_conversations(graph))
        return {
            state.record_node(record.conversation): record.summary
            for record in records
            if record and record.summary and record.embedding is None
        }

    graph = (await patiently(partial(shard.library.committed, channel))).graph
    vectors = {summary: await shard.embedder.embed(summary) for summary in lacking(graph).values()}
    async with shard.library.frozen(channel) as resident:
        summaries = lacking(resident.graph)
        changes: list[Change] = []
        for node, summary in summaries.items():
            if summary in vectors:
                filled = {"embedding": vectors[summary], "model": shard.embedder.model}
                changes.append(
                    PutNode(node, pack(unpack(resident.graph.get(node) or b"") | filled))
                )
        if len(changes) == len(summaries):
            changes.append(Mark(state.UNEMBEDDED, None, True))
        if resident.write(Author.daemon("embedded a record's summary"), changes):
            shard.journal.enlist(resident)
