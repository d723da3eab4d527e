"""The list of conversations. Describing one loads its channel, so only so many are described."""

import asyncio
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ...shared.contracts.channels import DescribeChannel, ListRecords
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import MAX_LABEL_CHARS
from .pages import API

MAX_DESCRIBED = 200  # live channels, and records on each shard
MAX_PARTICIPANTS = 8  # no more fit a line of the list


class Conversation(Struct):
    state: Literal["live", "closed"]
    channel: str
    topic: str = ""
    participants: list[str] = []
    conversation: int | None = None
    """None stands for the channel's latest."""

    def __post_init__(self) -> None:
        self.topic = self.topic[:MAX_LABEL_CHARS]
        self.participants = self.participants[:MAX_PARTICIPANTS]


@endpoint("POST", API + "conversations", slow=True)
async def conversations(caller: Caller) -> list[Conversation]:
    """Every channel that the caller may read: the live ones, then the latest records first."""
    router = caller.router
    live = await caller.client.channels.list()
    infos = await asyncio.gather(*map(router.call, map(DescribeChannel, live[:MAX_DESCRIBED])))
    pages = await router.everywhere(ListRecords(limit=MAX_DESCRIBED))
    records = [record for page in pages for record in page.items]
    records.sort(key=attrgetter("closed_at"), reverse=True)
    listed = {*live, *(record.channel for record in records)}
    rest = [name for name in await caller.client.graphs("channel:") if name not in listed]
    return [
        *(Conversation("live", it.name, it.topic, it.participants) for it in infos),
        *(Conversation("live", name) for name in live[MAX_DESCRIBED:]),
        *(
            Conversation("closed", it.channel, it.topic, it.participants, it.conversation)
            for it in records
        ),
        *(Conversation("closed", name) for name in rest),
    ]
