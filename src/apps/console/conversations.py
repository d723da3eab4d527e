"""The list of conversations. Describing one loads its channel, so only so many are described."""

import asyncio
from datetime import datetime

from msgspec import Struct

from ...shared.contracts.channels import DescribeChannel
from ...shared.errors import AccessDenied, NotFound, ShardUnavailable, StorageError
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import MAX_LABEL_CHARS
from .pages import API
from .scan import CardLimit, Found

MAX_DESCRIBED = 200
MAX_PARTICIPANTS = 8  # no more fit a line of the list


class Conversation(Struct):
    channel: str
    topic: str = ""
    participants: list[str] = []
    conversation: int | None = None
    """None stands for the channel's latest."""
    closed_at: datetime | None = None

    def __post_init__(self) -> None:
        self.topic = self.topic[:MAX_LABEL_CHARS]
        self.participants = self.participants[:MAX_PARTICIPANTS]


class ListConversations(Body, kw_only=True):
    limit: CardLimit
    """Of the closed ones."""


@endpoint("POST", API + "conversations", slow=True)
async def conversations(caller: Caller, body: ListConversations) -> Found[Conversation]:
    """The live ones, then the closed ones, the latest first."""
    channels = caller.client.channels
    live, closed = await asyncio.gather(channels.list(), channels.closed(limit=body.limit))

    async def describe(name: str) -> Conversation:
        try:
            info = await caller.router.call(DescribeChannel(name))
        except (AccessDenied, NotFound, ShardUnavailable, StorageError):  # opening it says why
            return Conversation(name)
        return Conversation(name, info.topic, info.participants)

    items = [
        *await asyncio.gather(*map(describe, live[:MAX_DESCRIBED])),
        *map(Conversation, live[MAX_DESCRIBED:]),
        *(
            Conversation(it.channel, it.topic, it.participants, it.conversation, it.closed_at)
            for it in closed
        ),
    ]
    return Found(items, [*dict.fromkeys([*live.missing, *closed.missing])])
