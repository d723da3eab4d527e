"""Who is in a channel."""

from collections.abc import Awaitable, Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from ....shared.contracts import channels as ops
from ....shared.contracts.channels import ChannelInfo
from ....shared.contracts.events import Change, Mark
from ....shared.contracts.records import Listing, Written
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded
from ....shared.limits import MAX_CHANNEL_PARTICIPANTS
from ....shared.names import OPERATOR, agent_name, parse_graph_name
from ...concurrency.waiting import when_ready
from ...runtime.call import Call, handler
from ...runtime.directory import Directory
from ...runtime.gate import denial
from ...runtime.paging import page_of_names
from . import state
from .closing import closing_changes


@handler
def open_direct(call: Call, request: ops.OpenDirect) -> Written:
    pair = _registered(call, parse_graph_name(request.graph).owners)
    before = state.find_conversation(call.graph)
    if before and not before.closed:
        return call.write(state.transition(before, replace(before, members=pair)))
    after = _new_conversation(call, before, pair, request.topic, open=False)
    numbering: list[Change] = []
    if before is None and (spent := call.graph.version):  # it was deleted
        after = replace(after, first_message=spent + 1)
        numbering = [Mark(state.FIRST_MESSAGE, spent + 1), Mark(state.LAST_MESSAGE, spent)]
    return call.write(numbering + state.transition(before, after))


@handler
def create_group(call: Call, request: ops.CreateGroup) -> Written:
    # A deleted group's name is not free either: its log would open to the newcomers.
    if call.graph.version:
        raise Conflict(f"channel {request.graph!r} already exists: choose a new id")
    members = _registered(call, {call.agent, *request.members} - {OPERATOR})
    conversation = _new_conversation(call, None, members, request.topic, request.open)
    return call.write(state.transition(None, _within_limit(conversation)))


@handler
def invite(call: Call, request: ops.Invite) -> Written:
    before = state.ongoing(call)
    invited = sorted({*before.invited, *_registered(call, [request.agent])} - {*before.members})
    return call.write(state.transition(before, _within_limit(replace(before, invited=invited))))


@handler
def join(call: Call, request: ops.Join) -> Written:
    agent, before = call.agent, state.find_conversation(call.graph)
    if agent == OPERATOR:
        raise InvalidRequest("the operator can use any channel without joining it")
    if (
        before is None
        or before.closed
        or not (before.open or agent in before.invited + before.members)
    ):
        # One answer for all three, so that outsiders learn nothing.
        raise denial(agent, request, "it is not an open group, so ask a member for an invitation")
    after = replace(
        before,
        members=sorted({*before.members, agent}),
        participants=sorted({*before.participants, agent}),
        invited=[other for other in before.invited if other != agent],
    )
    return call.write(state.transition(before, _within_limit(after)))


@handler
def leave(call: Call, request: ops.Leave) -> Written | Awaitable[Written]:
    if _is_last(call, call.core.gate.directory()):
        return _leave_last(call)
    return call.write(_leaving_changes(call))


async def _leave_last(call: Call) -> Written:
    async with call.frozen():
        changes = _leaving_changes(call)
        if _is_last(call, await when_ready(call.core.gate.directory)):
            changes += await closing_changes(call, None, None)
        return call.write(changes)


def _is_last(call: Call, directory: Directory) -> bool:
    """A removed agent can never leave, so it keeps no conversation open."""
    members = state.conversation_of(call).members
    return call.agent in members and not any(
        member != call.agent and directory.is_active(agent_name(member)) for member in members
    )


def _leaving_changes(call: Call) -> list[Change]:
    before = state.conversation_of(call)
    after = replace(before, members=[member for member in before.members if member != call.agent])
    return [*state.transition(before, after), Mark(state.UNREAD + call.agent, None, True)]


@handler
def describe_channel(call: Call, request: ops.DescribeChannel) -> ChannelInfo:
    return state.conversation_of(call)


@handler
async def list_channels(call: Call, request: ops.ListChannels) -> Listing[str]:
    key = (state.INVITED if request.invited else state.MEMBER) + call.agent
    if call.agent == OPERATOR and not request.invited:
        key = state.ONGOING
    names = await call.core.store.marked(key, after=request.cursor or "", limit=request.limit)
    return page_of_names(names, request.limit, request.cursor)


def _registered(call: Call, agents: Iterable[str]) -> list[str]:
    directory, ids = call.core.gate.directory(), sorted(agents)
    for id in ids:
        directory.require(agent_name(id))
    return ids


def _new_conversation(
    call: Call, before: ChannelInfo | None, members: list[str], topic: str, open: bool
) -> ChannelInfo:
    return ChannelInfo(
        name=call.loaded.name,
        conversation=before.conversation + 1 if before else 1,
        topic=topic,
        creator=call.agent,
        opened_at=datetime.now(UTC),
        first_message=state.last_message(call.graph) + 1,
        open=open,
        members=members,
        participants=members,
        invited=[],
    )


def _within_limit(conversation: ChannelInfo) -> ChannelInfo:
    if len({*conversation.participants, *conversation.invited}) > MAX_CHANNEL_PARTICIPANTS:
        raise LimitExceeded(f"a channel has at most {MAX_CHANNEL_PARTICIPANTS} participants")
    return conversation
