"""epistemic-graph's methods on channels.

In this protocol any text can name a channel, and the name is free again once the channel closes. An
id that is a valid Epigraph channel name of the requested kind is used as it is. Any other id stands
for the latest of the groups `channel:group:eg:<quoted id>:<number>`, its *aliases*.

Anyone may join a "Group", so it becomes an open group. A "PeerToPeer" channel does not.
"""

from typing import Annotated, Literal
from urllib.parse import quote, unquote

from msgspec import Meta

from ...shared.contracts import channels as ops
from ...shared.contracts.channels import ChannelInfo
from ...shared.contracts.graphs import GetVersion, ListGraphs
from ...shared.errors import AccessDenied, Conflict, InvalidRequest, NotFound
from ...shared.names import OPERATOR, direct_channel_name, group_channel_name
from .agents import agent_of, name_of, registered
from .client import LocalClient
from .table import composite

_GROUP = group_channel_name("")
_ALIAS = group_channel_name("eg:")
_DIRECT = "channel:p2p:"


@composite("CreateChannel", on_graph=False)
async def create(
    client: LocalClient,
    channel_id: str,
    channel_type: Literal["Group", "PeerToPeer"] = "Group",
    creator: str = "",
    initial_members: ops.Agents = (),
) -> object:
    actor, is_group = _actor(client, creator), channel_type == "Group"
    names = sorted({creator, *initial_members} - {""})
    if not is_group and len(names) != 2:
        raise InvalidRequest("PeerToPeer channels require exactly 2 members")
    aliases = await _aliases(client, channel_id)
    if await _find(client, channel_id, aliases):
        raise Conflict(f"Channel {channel_id!r} already exists")
    members = tuple([await registered(client, name) for name in names])
    if not is_group and channel_id == direct_channel_name(*members):
        await client.call(ops.OpenDirect(channel_id), actor)
        return {"channel": channel_id}
    name = channel_id
    if not (is_group and _is_own_group(name)) or await client.call(GetVersion(name), OPERATOR) > 0:
        name = f"{_alias_prefix(channel_id)}{len(aliases) + 1:08}"
    await client.call(ops.CreateGroup(name, members, open=is_group), actor)
    return {"channel": channel_id}


@composite("JoinChannel", on_graph=False)
async def join(client: LocalClient, channel_id: str, agent_id: str) -> object:
    channel, actor = await _channel(client, channel_id), _actor(client, agent_id)
    if not channel.open and actor not in channel.invited:
        raise InvalidRequest("Cannot join a PeerToPeer channel after creation")
    await registered(client, agent_id)
    await client.call(ops.Join(channel.name), actor)
    return "joined"


@composite("LeaveChannel", on_graph=False)
async def leave(client: LocalClient, channel_id: str, agent_id: str) -> object:
    channel, actor = await _channel(client, channel_id), _actor(client, agent_id)
    if actor not in channel.members:
        return "left"
    await client.call(ops.Leave(channel.name), actor)
    record = await client.call(ops.GetRecord(channel.name, channel.conversation))
    return _record_of(channel, record, []) if record else "left"


@composite("CloseChannel", on_graph=False)
async def close(
    client: LocalClient,
    channel_id: str,
    summary_embedding: list[float] | None = None,
    topic_metadata: str | None = None,
) -> object:
    channel = await _channel(client, channel_id)
    number = await client.call(ops.Close(channel.name, topic_metadata, summary_embedding or None))
    record = await client.call(ops.GetRecord(channel.name, number))
    if record is None:  # the channel has just been deleted
        raise _not_found(channel_id)
    given = {"summary_embedding": summary_embedding, "topic_metadata": topic_metadata}
    return _record_of(channel, record, channel.members) | given


@composite("SendMessage", on_graph=False)
async def send(client: LocalClient, channel_id: str, sender: str, payload: str) -> object:
    channel, actor = await _channel(client, channel_id), _actor(client, sender)
    if client.agent == OPERATOR and actor not in (OPERATOR, *channel.members):
        raise AccessDenied(f"Agent {sender!r} is not a member of channel {channel_id!r}")
    await client.call(ops.Send(channel.name, payload), actor)
    return "sent"


@composite("GetChannelMessages", on_graph=False)
async def messages(
    client: LocalClient, channel_id: str, limit: Annotated[int, Meta(ge=0)] | None = None
) -> object:
    """Return the last `limit` messages of the channel's current conversation."""
    channel = await _channel(client, channel_id)
    found: list[object] = []
    after = 0
    while True:
        request = ops.ReadMessages(channel.name, after, conversation=channel.conversation)
        feed = await client.call(request)
        if not feed.items:
            return found
        found += (
            {
                "sender": name_of(m.sender),
                "payload": m.text,
                "timestamp": int(m.sent_at.timestamp()),
            }
            for m in feed.items
        )
        if limit is not None:
            del found[: max(len(found) - limit, 0)]
        after = feed.cursor


@composite("GetChannelMembers", on_graph=False)
async def members(client: LocalClient, channel_id: str) -> object:
    name = (await _channel(client, channel_id)).name
    return list(map(name_of, (await client.call(ops.DescribeChannel(name))).members))


@composite("ListChannels", on_graph=False)
async def list_channels(client: LocalClient) -> object:
    channels = [
        await client.call(ops.DescribeChannel(name))
        async for name in client.items(ops.ListChannels())
    ]
    return [{"id": _id_of(c), "type": _type_of(c), "members": len(c.members)} for c in channels]


def _actor(client: LocalClient, name: str) -> str:
    """Return the agent to act as.

    The operator may act for any agent, and an agent only for itself.
    """
    actor = agent_of(name) if name else client.agent
    if client.agent not in (OPERATOR, actor):
        raise AccessDenied(f"{client.agent} may not act for {name!r}")
    return actor


async def _channel(client: LocalClient, id: str) -> ChannelInfo:
    """Find the open channel with this id, as the operator. Later calls use the caller's rights."""
    channel = await _find(client, id, await _aliases(client, id))
    if channel is None:
        raise _not_found(id)
    return channel


async def _aliases(client: LocalClient, id: str) -> list[str]:
    return [name async for name in client.items(ListGraphs(_alias_prefix(id)), OPERATOR)]


async def _find(client: LocalClient, id: str, aliases: list[str]) -> ChannelInfo | None:
    for name in aliases[-1:] + ([id] if id.startswith(_DIRECT) or _is_own_group(id) else []):
        try:
            channel = await client.call(ops.DescribeChannel(name), OPERATOR)
        except (NotFound, InvalidRequest):  # an id may only look like a channel's name
            continue
        if not channel.closed:
            return channel
    return None


def _is_own_group(id: str) -> bool:
    return id.startswith(_GROUP) and id != _GROUP and not id.startswith(_ALIAS)


def _alias_prefix(id: str) -> str:
    return f"{_ALIAS}{quote(id)}:"


def _id_of(channel: ChannelInfo) -> str:
    if channel.name.startswith(_ALIAS):
        return unquote(channel.name.removeprefix(_ALIAS).partition(":")[0])
    return channel.name


def _type_of(channel: ChannelInfo) -> str:
    return "Group" if channel.open or _is_own_group(channel.name) else "PeerToPeer"


def _record_of(
    channel: ChannelInfo, record: ops.ConversationRecord, present: list[str]
) -> dict[str, object]:
    return {
        "channel_id": _id_of(channel),
        "channel_type": _type_of(channel),
        "creator": name_of(channel.creator),
        "participants": list(map(name_of, present)),
        "created_at": int(record.opened_at.timestamp()),
        "closed_at": int(record.closed_at.timestamp()),
        "message_count": record.message_count,
        "summary_embedding": None,
        "topic_metadata": None,
    }


def _not_found(id: str) -> NotFound:
    return NotFound(f"Channel {id!r} not found")
