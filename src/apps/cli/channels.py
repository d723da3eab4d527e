"""Commands for channels and the inbox."""

from collections.abc import Iterator
from typing import Any

import click

from ...client.api.channels import Channel
from ...client.api.modes import Blocking
from ...shared.contracts import channels as ops
from ...shared.contracts.channels import ConversationRecord, Message
from ...shared.errors import NotFound
from ...shared.names import HUMAN, OPERATOR, check_agent_id, direct_channel_name, short_name
from .common import BlockingClient, command, warn
from .declared import arguments_of
from .default_graph import current_project
from .options import wants_json
from .output import plain, show

channels = click.Group(
    "channels", help="Talk in channels. CHANNEL is a full name, team:NAME, an agent or human."
)

_channel_argument = click.argument("channel")
_after_option = click.option("--after", type=int, default=0, metavar="ID", help="Skip up to here.")


def _find(client: BlockingClient, channel: str) -> Channel[Blocking]:
    if channel.startswith("team:"):
        return client.channels.team(channel.removeprefix("team:"))
    if ":" in channel:
        return client.channels.get(channel)
    other = _agent_called(client, channel)
    found = client.channels.get(direct_channel_name(client.agent, other))
    if other == HUMAN:
        try:
            found.info()
        except NotFound:  # no agent has that id
            return client.channels.get(direct_channel_name(client.agent, OPERATOR))
    return found


def _open(client: BlockingClient, channel: str) -> Channel[Blocking]:
    """Return a channel to write in. With an agent, start a conversation if none is going on."""
    if ":" in channel:
        return _find(client, channel)
    return client.channels.direct(_agent_called(client, channel))


def _agent_called(client: BlockingClient, name: str) -> str:
    """Return the id of the agent with a name, which may be a session's short name."""
    project = current_project()
    if project and (id := client.sessions.resolve(name, project.team)) != name:
        return id
    return name if name == OPERATOR else check_agent_id(client.sessions.resolve(name))


def _brief(message: Message, *leading: str) -> object:
    if wants_json():
        return message
    fields = (*leading, "id", "sent_at", "sender", "text")
    fields += tuple(field for field in ("at", "reply_to", "choices") if getattr(message, field))
    row = {field: getattr(message, field) for field in fields}
    return row | {"sender": short_name(message.sender)}


def _readable(record: ConversationRecord) -> object:
    if wants_json():
        return record
    return plain(record) | {"embedding": record.embedding and f"{len(record.embedding)} numbers"}


@command(channels, "channels group reviewer lead --topic 'API port' --as coder")
@arguments_of(ops.CreateGroup, positional=["members"], omit=["graph", "cause"])
@click.option("--reuse", is_flag=True, help="Take the one that they have for this topic, if any.")
def group(
    client: BlockingClient, members: tuple[str, ...], topic: str, open: bool, reuse: bool
) -> object:
    """Start a group and print its name."""
    ids = [_agent_called(client, name) for name in members]
    return client.channels.group(ids, topic=topic, open=open, reuse=reuse).name


@command(channels, "channels direct reviewer --topic 'API port' --as coder")
@click.argument("other")
@arguments_of(ops.OpenDirect, omit=["graph", "cause"])
def direct(client: BlockingClient, other: str, topic: str) -> object:
    """Start a conversation with another agent and print the channel's name."""
    return client.channels.direct(_agent_called(client, other), topic=topic).name


@command(channels, "channels send reviewer 'Move the API to 9443?' --as coder")
@_channel_argument
@arguments_of(ops.Send, omit=["graph", "data", "choices", "cause"])
def send(client: BlockingClient, channel: str, **fields: Any) -> object:
    """Send a message. To an agent, this starts a conversation if none is going on."""
    chat = _open(client, channel)
    sent = {"channel": chat.name, "id": chat.send(**fields)}
    for question in () if fields["reply_to"] else client.inbox.questions():
        if question.channel == chat.name:
            warn(f"a question is still open here: answer it with --reply-to {question.id}")
    return sent


@command(channels, "channels ask human 'Which port?' --choice 8443 --choice 9443 --as coder")
@_channel_argument
@click.argument("text")
@click.option("--choice", "choices", multiple=True, help="An answer to offer.")
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for the answer, and show it.")
def ask(
    client: BlockingClient, channel: str, text: str, choices: tuple[str, ...], wait: float | None
) -> object:
    """Ask a question, which stays open until someone replies to it."""
    chat = _open(client, channel)
    id = chat.ask(text, choices)
    if wait is None:
        return {"channel": chat.name, "id": id}
    if answer := chat.answer_to(id, timeout=wait):
        return _brief(answer)
    raise NotFound(f"question {id} has no answer yet: `epigraph inbox` will show it")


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
    """Show your unread messages, and the questions that you have not answered."""
    questions = client.inbox.questions()
    unread = client.inbox.wait(0 if questions else wait or 0)
    waiting = [*(question for question in questions if question not in unread), *unread]
    show([_brief(message, "channel") for message in waiting], wants_json())
    if questions and not wants_json():
        advice = "To answer a question: epigraph channels send CHANNEL TEXT --reply-to ID"
        click.echo(advice, err=True)
    if ack:  # only once they have been printed
        client.inbox.acknowledge(unread)
