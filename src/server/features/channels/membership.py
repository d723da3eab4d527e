"""Who is in a channel."""

from collections.abc import Awaitable, Iterable
from functools import partial

from msgspec.structs import replace

from ....shared.contracts import channels as ops
from ....shared.contracts.channels import MAX_CHANNEL_PARTICIPANTS, ChannelInfo
from ....shared.contracts.events import Change, Mark
from ....shared.contracts.records import Listing, Written
from ....shared.errors import Conflict, InvalidRequest, LimitExceeded, NotFound
from ....shared.names import (
    OPERATOR,
    REUSABLE_GROUP,
    Kind,
    agent_name,
    parse_graph_name,
    reusable_group_prefix,
    team_channel_name,
)
from ...concurrency.waiting import when_ready
from ...graph.inheritance import INHERITS
from ...runtime.call import Call, handler
from ...runtime.gate import denial, grant
from ...runtime.paging import page_of_names
from . import state
from .closing import closing_changes


@handler
def open_direct(call: Call, request: ops.OpenDirect) -> Written:
    pair = _registered(call, parse_graph_name(request.graph).owners)
    before = state.find_conversation(call.graph)
    if before and not before.closed:
        return call.write(state.transition(call.graph, replace(before, members=pair)))
    return call.write(_changes(call, state.new_conversation(call, pair, request.topic)))


@handler
def create_group(call: Call, request: ops.CreateGroup) -> Written:
    if call.loaded.parent or request.graph.startswith(REUSABLE_GROUP):
        raise InvalidRequest(f"the name {request.graph!r} is reserved: choose another id")
    # A deleted group's name cannot be reused either, or the new members could read its old log.
    if call.graph.version:
        raise Conflict(f"channel {request.graph!r} already exists: choose a new id")
    members = _registered(call, {call.agent} - {OPERATOR} | {*request.members})
    conversation = state.new_conversation(call, members, request.topic, request.open)
    return call.write(_changes(call, conversation))


@handler
def reuse_group(call: Call, request: ops.ReuseGroup) -> Written | None:
    members = _registered(call, {call.agent} - {OPERATOR} | {*request.members})
    # The name is a hash of the members, caller included, so no outsider can learn of the group.
    if not request.graph.startswith(prefix := reusable_group_prefix(members, request.topic)):
        raise InvalidRequest(f"a group of these agents for this topic is {prefix}<number>")
    graph = call.graph
    if graph.version:
        before = state.find_conversation(graph)
        if before is None or before.open or before.invited or before.participants != members:
            return None
        if not before.closed:
            return call.write([]) if before.members == members else None
        if not all(grant(agent_name(agent), None).key in graph.metadata for agent in members):
            return None
    return call.write(_changes(call, state.new_conversation(call, members, request.topic)))


@handler
def invite(call: Call, request: ops.Invite) -> Written:
    state.refuse_team_channel(call)
    before = state.ongoing(call)
    if state.PUT_OUT + request.agent in call.graph.metadata:
        _require_creator(call, before, "invites one who was put out")
    invited = sorted({*before.invited, *_registered(call, [request.agent])} - {*before.members})
    return call.write(_changes(call, replace(before, invited=invited)))


@handler
def join(call: Call, request: ops.Join) -> Written:
    agent, before = call.agent, state.find_conversation(call.graph)
    if agent == OPERATOR:
        raise InvalidRequest("the operator can use any channel without joining it")
    put_out = state.PUT_OUT + agent
    if (
        before is None
        or before.closed
        or not (
            agent in before.invited + before.members
            or (before.open and put_out not in call.graph.metadata)
        )
    ):
        # All of these get the same answer, so that it does not reveal whether the group exists.
        raise denial(agent, request, "it is not an open group, so ask a member for an invitation")
    after = replace(
        before,
        members=sorted({*before.members, agent}),
        participants=sorted({*before.participants, agent}),
        invited=_without(before.invited, agent),
    )
    return call.write([*_changes(call, after), Mark(put_out, None)])


@handler
def remove_member(call: Call, request: ops.RemoveMember) -> Written:
    state.refuse_team_channel(call)
    agent, before = request.agent, state.conversation_of(call)
    if not before.closed:
        state.ongoing(call)
    _require_creator(call, before, "puts a member out")
    if agent == call.agent:
        raise InvalidRequest(f"{agent} cannot put itself out: leave the group instead")
    known = (grant(agent_name(agent), None).key, state.READ_LIMIT + agent, state.PUT_OUT + agent)
    if agent not in before.participants + before.invited and call.graph.metadata.keys().isdisjoint(
        known
    ):
        raise NotFound(f"{agent!r} is not in {request.graph!r}: see `epigraph channels info`")
    members, invited = _without(before.members, agent), _without(before.invited, agent)
    return call.write(
        [
            *_changes(call, replace(before, members=members, invited=invited)),
            grant(agent_name(agent), None),
            *state.limit_reading(agent, None),
            Mark(state.UNREAD + agent, None, True),
            Mark(state.PUT_OUT + agent, 1),
        ]
    )


@handler
def leave(call: Call, request: ops.Leave) -> Written | Awaitable[Written]:
    state.refuse_team_channel(call)
    before = state.conversation_of(call)
    if before.members == [call.agent]:
        return _leave_last(call)
    return call.write(_leaving_changes(call, before))


async def _leave_last(call: Call) -> Written:
    async with call.frozen():
        before = await when_ready(partial(state.conversation_of, call))
        changes = _leaving_changes(call, before)
        if before.members == [call.agent]:
            changes += await closing_changes(call, before, None, None)
        return call.write(changes)


def _leaving_changes(call: Call, before: ChannelInfo) -> list[Change]:
    changes: list[Change] = [Mark(state.UNREAD + call.agent, None, True)]
    if call.agent in before.members:
        after = replace(before, members=_without(before.members, call.agent))
        changes += state.transition(call.graph, after)
        if call.loaded.kind is Kind.GROUP:
            changes += state.add_past_reader(call.graph, call.agent)
    return changes


@handler
def describe_channel(call: Call, request: ops.DescribeChannel) -> ChannelInfo:
    return replace(state.conversation_of(call), last_message=state.last_message(call.graph))


@handler
async def list_channels(call: Call, request: ops.ListChannels) -> Listing[str]:
    key = (state.INVITED if request.invited else state.MEMBER) + call.agent
    if call.agent == OPERATOR and not request.invited:
        key = state.ONGOING
    store = call.core.store
    names = [*await store.graphs_with(key, after=request.cursor or "", limit=request.limit)]
    if key.startswith(state.MEMBER):
        teams = (await when_ready(call.core.gate.directory)).teams_served_by(call.agent)
        channels = await store.carrying(INHERITS, [*map(team_channel_name, teams)])
        names += await store.carrying(state.ONGOING, channels)
    return page_of_names(names, request.limit, request.cursor)


def _registered(call: Call, agents: Iterable[str]) -> list[str]:
    directory, ids = call.core.gate.directory(), sorted(agents)
    for id in ids:
        if id != OPERATOR:
            directory.require(agent_name(id))
    return ids


def _changes(call: Call, after: ChannelInfo) -> list[Change]:
    if len({*after.participants, *after.invited}) > MAX_CHANNEL_PARTICIPANTS:
        raise LimitExceeded(f"a channel has at most {MAX_CHANNEL_PARTICIPANTS} participants")
    changes = state.shut_out_past_readers(call.graph) + state.assign_project(call, after)
    return changes + state.transition(call.graph, after)


def _require_creator(call: Call, conversation: ChannelInfo, act: str) -> None:
    if call.agent not in (conversation.creator, OPERATOR):
        raise denial(call.agent, call.request, f"only its creator or the operator {act}")


def _without(agents: list[str], agent: str) -> list[str]:
    return [other for other in agents if other != agent]
