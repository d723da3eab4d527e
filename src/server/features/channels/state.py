"""How a channel is stored in its graph.

Each message is a node `message:<id>`, with an edge to the next one of its conversation. Each closed
conversation has a node `record:<number>`, with an edge to an `agent:<id>` for each participant.

The graph's metadata holds the latest conversation, the last message's id and each reader's cursor.
Some keys are indexed, so that the daemon can find an agent's channels without loading any.

A member that has left a group, or a member's successor, is a *past reader*. It keeps its grant
until something new is added. The event that adds it removes the grant, and records how far the
agent may still read.

The members of a team's channel, and which agents were removed, are read from the directory.

No message id is used twice, because readers' cursors are ids. No id is above the graph's version,
since each message is an event. So a channel that was deleted goes on counting from that version.
"""

from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ....shared.contracts.channels import ChannelInfo, Message
from ....shared.contracts.events import Change, Mark
from ....shared.errors import Conflict, NotFound, StorageError
from ....shared.names import DAEMON, OPERATOR, account_of, agent_name, project_of, team_name
from ....shared.properties import unpack
from ...concurrency.waiting import when_ready
from ...graph.inheritance import inherits
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.directory import TEAM
from ...runtime.gate import PROJECT_KEY, denial, grant, past_grant_key
from ...store.loaded_graph import LoadedGraph

CONVERSATION = "conversation"
LAST_MESSAGE = "last_message"
FIRST_MESSAGE = "first_message"  # This key is set only if the first id is not 1.
CURSOR = "cursor/"
PAST_READERS = "past_readers"  # The past readers that still have their grants.
READ_LIMIT = "read_limit/"  # the last message and the last record that a past reader may read
PUT_OUT = "put_out/"

# The keys below are indexed.
ONGOING = "ongoing"
UNREAD = "unread/"  # its value is the id of the first unread message
RECORDED = "recorded"  # when the latest record was closed, or 1 if release 0.1.0 wrote it
TOOK_PART = "took_part/"  # The same as RECORDED, for one participant.
MEMBER = "member/"
INVITED = "invited/"
QUESTIONS = "questions/"  # its value is the ids of the questions that the agent has not answered
UNEMBEDDED = "unembedded"
LEAVERS_LIMITED = "leavers_limited"  # a group that lacks it was made by release 0.1.0


def message_node(id: int) -> str:
    return f"message:{id}"


def record_node(conversation: int) -> str:
    return f"record:{conversation}"


def last_message(graph: Graph) -> int:
    return int(graph.metadata.get(LAST_MESSAGE, 0))


def first_message(graph: Graph) -> int:
    return int(graph.metadata.get(FIRST_MESSAGE, 1))


def awaited_keys(graph: Graph) -> list[str]:
    """Return the metadata keys whose listeners must be woken after a commit to this channel."""
    return [key for key in graph.metadata if key.startswith((UNREAD, UNEMBEDDED))]


def read_message(channel: str, graph: Graph, id: int, epoch: int = 0) -> Message | None:
    packed = graph.get(message_node(id))
    if packed is None:
        return None
    stored = unpack(packed)
    return Message(
        channel,
        id,
        stored["conversation"],
        stored["sender"],
        stored["sent_at"],
        stored["text"],
        stored.get("data", {}),
        stored.get("at"),
        stored.get("reply_to"),
        epoch,
        stored.get("choices"),
    )


def find_conversation(graph: Graph) -> ChannelInfo | None:
    stored = graph.metadata.get(CONVERSATION)
    return None if stored is None else msgspec.convert(stored, ChannelInfo)


def closed_count(graph: Graph) -> int:
    latest = graph.metadata.get(CONVERSATION)
    return latest["conversation"] - 1 + latest["closed"] if latest else 0


def participant_id(agent: str, graph: Graph) -> str:
    """Return the id under which an agent reads and answers in a channel.

    That is its own id, except for a session in a channel that was opened with its account.
    """
    participants = graph.metadata.get(CONVERSATION, {}).get("participants", ())
    account = account_of(agent)
    return account if account in participants and agent not in participants else agent


def team_of(call: Call) -> str | None:
    """Return the team whose channel this is, if any."""
    parent = call.loaded.parent
    return parent.removeprefix(TEAM) if parent and inherits(call.graph) else None


def conversation_of(call: Call) -> ChannelInfo:
    """Return the channel's latest conversation, with its current members.

    Raises `NotYet` while the directory is loading or changing.
    """
    gate, conversation = call.core.gate, find_conversation(call.graph)
    if name := team_of(call):
        directory = gate.directory()
        if conversation is None:
            directory.require(team_name(name))
            conversation = new_conversation(call, [], name)
        team = directory.team(name)
        members = sorted({*team.members, *filter(None, [team.manager])})
        return replace(conversation, creator=DAEMON, members=members, participants=members)
    if conversation is None:
        raise NotFound(f"channel {call.loaded.name!r} not found: start a conversation first")
    conversation.members = [
        it for it in conversation.members if it == OPERATOR or gate.is_active(it)
    ]
    conversation.invited = list(filter(gate.is_active, conversation.invited))
    return conversation


def new_conversation(call: Call, members: list[str], topic: str, open: bool = False) -> ChannelInfo:
    before = find_conversation(call.graph)
    return ChannelInfo(
        name=call.loaded.name,
        conversation=before.conversation + 1 if before else 1,
        topic=topic,
        creator=call.agent,
        opened_at=datetime.now(UTC),
        first_message=(last_message(call.graph) if before else call.graph.version) + 1,
        open=open,
        members=members,
        participants=members,
        invited=[],
    )


def refuse_team_channel(call: Call) -> None:
    if team := team_of(call):
        raise Conflict(
            f"{call.loaded.name!r} is always open to the members of team {team!r}, and to no one"
            " else: change the team instead"
        )


def unclosed(call: Call) -> ChannelInfo:
    conversation = conversation_of(call)
    if conversation.closed:
        raise Conflict(f"the conversation in {conversation.name!r} is closed: start another")
    return conversation


def ongoing(call: Call) -> ChannelInfo:
    """Return the current conversation. Raises if it is closed, or if the caller is no member."""
    conversation = unclosed(call)
    is_member = not {call.agent, account_of(call.agent)}.isdisjoint(conversation.members)
    if call.agent != OPERATOR and not is_member:
        raise denial(call.agent, call.request, "it has left, and must become a member again")
    return conversation


def transition(graph: Graph, after: ChannelInfo) -> list[Change]:
    """Return the metadata changes that make `after` the channel's conversation."""
    before = find_conversation(graph)
    fields = msgspec.structs.asdict(after)
    del fields["last_message"]  # it has a key of its own
    changes: list[Change] = [
        Mark(CONVERSATION, fields),
        Mark(ONGOING, None if after.closed else 1, True),
    ]
    if after.closed:  # a closed conversation can no longer be answered
        changes += (Mark(key, None, True) for key in graph.metadata if key.startswith(QUESTIONS))
    if before is None:
        changes.append(Mark(LEAVERS_LIMITED, 1, True))
        if (first := after.first_message) > 1:  # The channel was deleted and is being made again.
            changes += [Mark(FIRST_MESSAGE, first), Mark(LAST_MESSAGE, first - 1)]
    for prefix, old, new in (
        (MEMBER, before.members if before else [], after.members),
        (INVITED, before.invited if before else [], after.invited),
    ):
        changes += [Mark(prefix + agent, None, True) for agent in sorted({*old} - {*new})]
        changes += [Mark(prefix + agent, 1, True) for agent in sorted({*new} - {*old})]
    for agent in sorted({*after.members} - {*(before.members if before else ())}):
        changes.append(grant(agent_name(agent), "read"))
        if agent in past_readers(graph) or READ_LIMIT + agent in graph.metadata:
            changes += limit_reading(agent, None)
    return changes


def assign_project(call: Call, conversation: ChannelInfo) -> list[Change]:
    """Return the change that makes a channel belong to a project, if it has none yet.

    That is the project of the first session that takes part, or else the one team that all the
    participants share. Any event that adds content must include this change.
    """
    if PROJECT_KEY in call.graph.metadata or call.loaded.parent:
        return []
    agents = [it for it in conversation.participants if it != OPERATOR]
    project = next(filter(None, map(project_of, [call.agent, *agents])), None)
    if (
        project is None
        and len(agents) > 1
        and conversation.first_message > last_message(call.graph)
    ):
        teams = map(call.core.gate.directory().teams_served_by, agents)
        shared = set.intersection(*map(set, teams))
        project = shared.pop() if len(shared) == 1 else None
    return [Mark(PROJECT_KEY, project, True)] if project else []


def past_readers(graph: Graph) -> list[str]:
    readers: list[str] = graph.metadata.get(PAST_READERS, [])
    return readers


def add_past_reader(graph: Graph, agent: str) -> list[Change]:
    readers = sorted({*past_readers(graph), agent})
    return [Mark(PAST_READERS, readers), grant(agent_name(agent), "read")]


def shut_out_past_readers(graph: Graph, sparing: str = "") -> list[Change]:
    """Return the changes that limit past readers to what there is now.

    They must come first in any event that adds content.
    """
    readers = past_readers(graph)
    if not readers:
        return []
    changes: list[Change] = [Mark(PAST_READERS, [sparing] if sparing in readers else None)]
    limit = [last_message(graph), closed_count(graph)]
    for agent in readers:
        if agent != sparing:
            changes += [grant(agent_name(agent), None), *limit_reading(agent, limit)]
    return changes


def limit_reading(agent: str, limit: list[int] | None) -> list[Change]:
    admission = Mark(past_grant_key(agent), "read" if limit else None, True)
    return [Mark(READ_LIMIT + agent, limit), admission]


class Readable(NamedTuple):
    """How much of a channel the caller may read."""

    loaded: LoadedGraph
    whole: bool
    last_message: int
    last_record: int


def readable(call: Call, loaded: LoadedGraph) -> Readable:
    """Return how much of a channel the caller may read. Raises `NotYet` while that is changing."""
    graph = loaded.graph
    if call.core.gate.may_read(call.agent, loaded.name):
        return Readable(loaded, True, last_message(graph), closed_count(graph))
    return Readable(loaded, False, *graph.metadata.get(READ_LIMIT + call.agent, (0, 0)))


async def load(call: Call, channel: str, missing: set[str]) -> Readable | None:
    """Load one of the channels that a call covers. If it is damaged, add the reason to
    `missing`."""
    try:
        return await when_ready(lambda: readable(call, call.core.graphs.committed(channel)))
    except StorageError as error:
        missing.add(f"channel {channel!r} was left out: {error}")
        return None
