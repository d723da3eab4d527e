"""Commands for channels and the inbox."""

from collections.abc import Iterator

import click

from ...client.api.channels import Channel
from ...client.api.modes import Blocking
from ...shared.contracts.channels import ConversationRecord, Message
from ...shared.errors import InvalidRequest
from ...shared.names import OPERATOR, check_id, direct_channel_name
from .common import BlockingClient, command, wants_json
from .output import plain, show

channels = click.Group(
    "channels", help="Talk in channels. CHANNEL is a full name, team:NAME, or another agent."
)

_channel_argument = click.argument("channel")
_after_option = click.option("--after", type=int, default=0, metavar="ID", help="Skip up to here.")


def _find(client: BlockingClient, channel: str) -> Channel[Blocking]:
    if channel.startswith("team:"):
        return client.channels.team(channel.removeprefix("team:"))
    if ":" in channel:
        return client.channels.get(channel)
    if client.agent == OPERATOR:
        raise InvalidRequest(
            f"give the channel's full name, or act as a peer of {channel!r} with --as"
        )
    return client.channels.get(direct_channel_name(client.agent, check_id(channel)))


def _brief(message: Message, *leading: str) -> object:
    fields = (*leading, "id", "sent_at", "sender", "text")
    fields += tuple(field for field in ("at", "reply_to") if getattr(message, field))
    return message if wants_json() else {field: getattr(message, field) for field in fields}


def _readable(record: ConversationRecord) -> object:
    if wants_json():
        return record
    return plain(record) | {"embedding": record.embedding and f"{len(record.embedding)} numbers"}


@command(channels, "channels group reviewer lead --topic 'API port' --as coder")
@click.argument("members", nargs=-1)
@click.option("--topic", default="")
@click.option("--open", is_flag=True, help="Let any agent join.")
@click.option("--reuse", is_flag=True, help="Take the one that they have for this topic, if any.")
def group(
    client: BlockingClient, members: tuple[str, ...], topic: str, open: bool, reuse: bool
) -> object:
    """Start a group and print its name."""
    return client.channels.group(members, topic=topic, open=open, reuse=reuse).name


@command(channels, "channels direct reviewer --topic 'API port' --as coder")
@click.argument("other")
@click.option("--topic", default="")
def direct(client: BlockingClient, other: str, topic: str) -> object:
    """Start a conversation with another agent and print the channel's name."""
    return client.channels.direct(other, topic=topic).name


@command(channels, "channels send reviewer 'Move the API to 9443?' --as coder")
@_channel_argument
@click.argument("text")
@click.option("--at", metavar="TIME", help="When it was said, if not now.")
@click.option("--reply-to", type=int, metavar="ID", help="The message that it answers.")
def send(
    client: BlockingClient, channel: str, text: str, at: str | None, reply_to: int | None
) -> object:
    """Send a message. To an agent, this starts a conversation if none is going on."""
    chat = _find(client, channel)
    if ":" not in channel:
        client.channels.direct(channel)
    return {"channel": chat.name, "id": chat.send(text, at=at, reply_to=reply_to)}


@command(channels, "channels messages reviewer --as coder")
@_channel_argument
@_after_option
def messages(client: BlockingClient, channel: str, after: int) -> object:
    """List a channel's messages."""
    chat = _find(client, channel)
    found: list[object] = []
    while page := chat.messages(after):
        found += map(_brief, page)
        after = page[-1].id
    return found


@command(channels, "channels follow reviewer --as coder")
@_channel_argument
@_after_option
def follow(client: BlockingClient, channel: str, after: int) -> Iterator[object]:
    """Print a conversation's messages until it is closed."""
    return map(_brief, _find(client, channel).follow(after))


@command(channels, "channels info reviewer --as coder")
@_channel_argument
def info(client: BlockingClient, channel: str) -> object:
    """Show a channel's topic and members."""
    return _find(client, channel).info()


@command(channels, "channels list --as coder", "list")
@click.option("--invited", is_flag=True, help="List the groups that invited you instead.")
def list_channels(client: BlockingClient, invited: bool) -> object:
    """List your channels with a conversation going on."""
    return client.channels.invitations() if invited else client.channels.list()


@command(channels, "channels invite channel:group:ID tester --as coder")
@_channel_argument
@click.argument("guest")
def invite(client: BlockingClient, channel: str, guest: str) -> object:
    """Let an agent join a group."""
    return _find(client, channel).invite(guest)


@command(channels, "channels join channel:group:ID --as tester")
@_channel_argument
def join(client: BlockingClient, channel: str) -> object:
    """Join a group."""
    return client.channels.join(channel).info()


@command(channels, "channels remove-member channel:group:ID tester --as coder", "remove-member")
@_channel_argument
@click.argument("member")
def remove_member(client: BlockingClient, channel: str, member: str) -> object:
    """Put an agent out of a group that you created."""
    return _find(client, channel).remove_member(member)


@command(channels, "channels leave channel:group:ID --as tester")
@_channel_argument
def leave(client: BlockingClient, channel: str) -> object:
    """Leave a channel. The last to leave closes it."""
    return _find(client, channel).leave()


@command(channels, "channels close reviewer --as coder")
@_channel_argument
@click.option("--summary", help="By default, it is extracted from the messages.")
def close(client: BlockingClient, channel: str, summary: str | None) -> object:
    """End a conversation and show its record."""
    return _readable(_find(client, channel).close(summary))


@command(channels, "channels records --as coder")
@click.option("--latest", type=click.IntRange(1), metavar="N", help="Only so many, newest first.")
def records(client: BlockingClient, latest: int | None) -> object:
    """List your closed conversations."""
    found = client.channels.closed(limit=latest) if latest else client.channels.records()
    fields = ("channel", "conversation", "closed_at", "summary")
    return found if wants_json() else [{key: getattr(r, key) for key in fields} for r in found]


@command(None, "inbox --wait 60 --ack --as reviewer")
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for a message if there is none.")
@click.option("--ack", is_flag=True, help="Mark what is shown as read.")
def inbox(client: BlockingClient, wait: float | None, ack: bool) -> None:
    """Show your unread messages, over all channels."""
    if client.agent == OPERATOR:
        raise InvalidRequest("the operator has no inbox: name an agent with --as")
    unread = client.inbox.wait(wait or 0)
    show([_brief(message, "channel") for message in unread], wants_json())
    if ack:  # only once they have been printed
        client.inbox.acknowledge(unread)
