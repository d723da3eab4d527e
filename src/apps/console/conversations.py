"""Lists conversations, with the last message of each live one."""

import asyncio
from datetime import datetime
from functools import partial

from msgspec import Struct

from ...client.api.streams import read_each
from ...shared.contracts.base import Name
from ...shared.contracts.channels import DescribeChannel, GetCursor, ReadMessages
from ...shared.names import short_name
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import MAX_LABEL_CHARS
from .pages import API
from .scan import CardLimit, Found

MAX_DESCRIBED = 1000  # describing a conversation loads its channel
MAX_PARTICIPANTS = 8  # no more fit a line of the list


class Conversation(Struct):
    channel: str
    topic: str = ""
    participants: list[str] = []
    conversation: int | None = None
    """The conversation's number. None stands for the channel's latest."""
    closed_at: datetime | None = None
    active_at: datetime | None = None
    """When a live one had its last message, or else when it was opened."""
    preview: str = ""
    """The sender and the start of the last message."""
    unread: bool = False

    def __post_init__(self) -> None:
        self.topic = self.topic[:MAX_LABEL_CHARS]
        self.participants = self.participants[:MAX_PARTICIPANTS]


class ListConversations(Body, kw_only=True):
    limit: CardLimit
    """The most closed conversations to list."""


@endpoint("POST", API + "conversations", slow=True)
async def conversations(caller: Caller, body: ListConversations) -> Found[Conversation]:
    """Lists the live conversations and then the closed ones, each with the latest first."""
    channels = caller.client.channels
    live, closed = await asyncio.gather(channels.list(), channels.closed(limit=body.limit))
    missing = [*live.missing, *closed.missing]
    answers = await read_each(
        caller.router, live[:MAX_DESCRIBED], partial(_describe, caller), missing
    )
    described = [answers.get(name) or Conversation(name) for name in live[:MAX_DESCRIBED]]
    described.sort(key=lambda it: it.active_at.timestamp() if it.active_at else 0, reverse=True)
    items = [
        *described,
        *map(Conversation, live[MAX_DESCRIBED:]),
        *(
            Conversation(it.channel, it.topic, it.participants, it.conversation, it.closed_at)
            for it in closed
        ),
    ]
    return Found(items, [*dict.fromkeys(missing)])


async def _describe(caller: Caller, name: str) -> Conversation:
    call = caller.router.call
    info = await call(DescribeChannel(name))
    found = Conversation(name, info.topic, info.participants, active_at=info.opened_at)
    if info.last_message >= info.first_message:
        for last in (await call(ReadMessages(name, info.last_message - 1, limit=1))).items:
            found.active_at = last.sent_at
            found.preview = f"{short_name(last.sender)}: {last.text[:MAX_LABEL_CHARS]}"
            is_own = last.sender == caller.client.agent
            found.unread = not is_own and await call(GetCursor(name)) < last.id
    return found


class StartConversation(Body, kw_only=True):
    agent: Name
    text: str


@endpoint("POST", API + "start-conversation")
async def start_conversation(caller: Caller, body: StartConversation) -> str:
    """Sends a first message to an agent, and returns the channel's name."""
    channel = await caller.client.channels.direct(body.agent)
    await channel.send(body.text)
    return channel.name
