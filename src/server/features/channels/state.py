"""How a channel lies in its graph.

Nodes: `message:<id>`, each pointing at the next of its conversation; `record:<number>` for each
closed conversation, pointing at an `agent:<id>` for each participant.

Marks: the latest conversation, the last message's id, and a cursor for each reader. The indexed
ones let the daemon find an agent's channels without loading any.

No message id is used twice, as readers keep their places by id. Each message is an event, so no id
is above the graph's version, so a channel that was deleted counts on from there.
"""

import msgspec

from ....shared.contracts.channels import ChannelInfo, Message
from ....shared.contracts.events import Change, Mark
from ....shared.errors import Conflict, NotFound
from ....shared.names import OPERATOR, agent_name
from ....shared.properties import unpack
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.gate import denial, grant

CONVERSATION = "conversation"
LAST_MESSAGE = "last_message"
FIRST_MESSAGE = "first_message"  # only where that is not 1
CURSOR = "cursor/"

# Indexed
ONGOING = "ongoing"
RECORDED = "recorded"
MEMBER = "member/"
INVITED = "invited/"
UNREAD = "unread/"  # its value is the id of the first unread message
TOOK_PART = "took_part/"
UNEMBEDDED = "unembedded"


def message_node(id: int) -> str:
    return f"message:{id}"


def record_node(conversation: int) -> str:
    return f"record:{conversation}"


def last_message(graph: Graph) -> int:
    return int(graph.marks.get(LAST_MESSAGE, 0))


def first_message(graph: Graph) -> int:
    return int(graph.marks.get(FIRST_MESSAGE, 1))


def awaited_marks(graph: Graph) -> list[str]:
    """The marks whose listeners a commit to this channel wakes."""
    return [key for key in graph.marks if key.startswith((UNREAD, UNEMBEDDED))]


def read_message(channel: str, graph: Graph, id: int) -> Message | None:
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
    )


def find_conversation(graph: Graph) -> ChannelInfo | None:
    stored = graph.marks.get(CONVERSATION)
    return None if stored is None else msgspec.convert(stored, ChannelInfo)


def conversation_of(call: Call) -> ChannelInfo:
    conversation = find_conversation(call.graph)
    if conversation is None:
        raise NotFound(f"channel {call.loaded.name!r} not found: start a conversation first")
    return conversation


def unclosed(call: Call) -> ChannelInfo:
    conversation = conversation_of(call)
    if conversation.closed:
        raise Conflict(f"the conversation in {conversation.name!r} is closed: start another")
    return conversation


def ongoing(call: Call) -> ChannelInfo:
    """The conversation, if it is going on and the caller may act in it."""
    conversation = unclosed(call)
    if call.agent != OPERATOR and call.agent not in conversation.members:
        raise denial(call.agent, call.request, "it has left, and must become a member again")
    return conversation


def transition(before: ChannelInfo | None, after: ChannelInfo) -> list[Change]:
    """The marks that take a channel from one state to another, its indexed ones in step."""
    changes: list[Change] = [
        Mark(CONVERSATION, msgspec.structs.asdict(after)),
        Mark(ONGOING, None if after.closed else 1, True),
    ]
    for prefix, old, new in (
        (MEMBER, before.members if before else [], after.members),
        (INVITED, before.invited if before else [], after.invited),
    ):
        changes += [Mark(prefix + agent, None, True) for agent in sorted({*old} - {*new})]
        changes += [Mark(prefix + agent, 1, True) for agent in sorted({*new} - {*old})]
    newcomers = sorted({*after.participants} - {*(before.participants if before else ())})
    return changes + [grant(agent_name(agent), "read") for agent in newcomers]
