"""Closing a conversation. The close and its whole record are one event."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from ....shared.contracts import channels as ops
from ....shared.contracts.channels import EMBEDDING_WAIT_SECS
from ....shared.contracts.events import Change, Mark, PutEdge, PutNode
from ....shared.limits import KIB
from ....shared.names import OPERATOR, Kind, agent_name
from ....shared.properties import pack
from ....shared.vectors import check_vector, pack_vector
from ...concurrency.waiting import when_ready
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ...runtime.gate import denial
from ..embedding.embedder import Embedder, NoModel
from . import state
from .summary import SUMMARY_CHARS, summarize

_PARTICIPANT = pack({"type": "participant"})
_AGENT = pack({"type": "Agent"})

# A summary is drawn from an even sample, so that closing takes about as long for any length.
_SAMPLED_MESSAGES = 512
_SAMPLED_CHARS = 128 * KIB


@handler
async def close(call: Call, request: ops.Close) -> int:
    vector = check_vector(pack_vector(request.embedding)) if request.embedding else None
    async with call.frozen():
        state.refuse_team_channel(call)
        is_direct = call.loaded.kind is Kind.DIRECT
        conversation = await when_ready(
            partial(state.ongoing if is_direct else state.unclosed, call)
        )
        if not is_direct and call.agent not in (conversation.creator, OPERATOR):
            raise denial(call.agent, request, "only its creator closes a group, so leave it")
        changes = await closing_changes(call, conversation, request.summary, vector)
        # A summary from the caller is new content, unlike one that is extracted from the messages.
        if request.summary is not None or vector:
            changes = state.shut_out_past_readers(call.graph, sparing=call.agent) + changes
            changes += await when_ready(partial(state.assign_project, call, conversation))
        call.write(changes, result=conversation.conversation)
        return conversation.conversation


async def closing_changes(
    call: Call, conversation: ops.ChannelInfo, summary: str | None, embedding: bytes | None
) -> list[Change]:
    """Return the changes that close a conversation and add its record. The channel must be
    frozen."""
    graph = call.graph
    ids = range(conversation.first_message, state.last_message(graph) + 1)
    if summary is None:
        summary = await _summary_of(conversation.name, graph, ids) or conversation.topic
    embedder, model = call.feature(Embedder), None
    if embedding is None and summary:
        with suppress(NoModel, TimeoutError):
            async with asyncio.timeout(EMBEDDING_WAIT_SECS):
                embedding, model = await embedder.embed(summary), embedder.model

    node = state.record_node(conversation.conversation)
    now = max(datetime.now(UTC), graph.time)  # so that a channel's records stay in order
    record = {
        "type": "Conversation",
        "conversation": conversation.conversation,
        "topic": conversation.topic,
        "summary": summary,
        "participants": conversation.participants,
        "opened_at": conversation.opened_at,
        "closed_at": now,
        "closed_by": call.agent,
        "first_message": ids.start,
        "message_count": len(ids),
        "embedding": embedding,
        "model": model,
    }
    changes = state.transition(graph, replace(conversation, closed=True, members=[], invited=[]))
    closed_at = ops.sortable_time(now)
    changes += [PutNode(node, pack(record)), Mark(state.RECORDED, closed_at, True)]
    for agent in conversation.participants:
        changes += [
            PutNode(agent_name(agent), _AGENT),
            PutEdge(node, agent_name(agent), _PARTICIPANT),
        ]
    for agent in sorted({*conversation.participants, *state.past_readers(graph)}):
        changes.append(Mark(state.TOOK_PART + agent, closed_at, True))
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
