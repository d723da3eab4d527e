"""Conversations between agents."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from datetime import UTC, datetime

from ...shared.contracts import channels as ops
from ...shared.contracts.channels import ChannelInfo, ConversationRecord, Message
from ...shared.contracts.records import Written
from ...shared.errors import InvalidRequest, NotFound
from ...shared.limits import DEFAULT_PAGE_ITEMS
from ...shared.names import OPERATOR, check_id, direct_channel_name, group_channel_name
from .batch import Given, names, packed
from .elements import GraphHandle
from .modes import Handle, Mode, either
from .streams import Follower, read_everywhere


class Channel(GraphHandle[Mode]):
    @either
    async def send(
        self,
        text: str,
        data: Given = None,
        *,
        at: datetime | None = None,
        reply_to: int | None = None,
    ) -> int:
        """Returns the message's id. `at` is when it was said, if that was not now; with no zone,
        it is local time. `reply_to` is the id of the message that it answers."""
        request = ops.Send(self.name, text, packed(data), at and at.astimezone(UTC), reply_to)
        return await self._link.call(request)

    @either
    async def messages(
        self, after: int = 0, *, limit: int = DEFAULT_PAGE_ITEMS, conversation: int | None = None
    ) -> list[Message]:
        """A page of the messages after an id. It is empty only when there are none."""
        request = ops.ReadMessages(self.name, after, limit=limit, conversation=conversation)
        return (await self._link.call(request)).items

    def follow(self, after: int = 0) -> Follower[Message]:
        """The latest conversation's messages, past and to come. It ends when that is closed."""
        return Follower(
            self._router,
            ops.DescribeChannel(self.name),
            lambda info: ops.ReadMessages(self.name, after, conversation=info.conversation),
        )

    @either
    async def acknowledge(self, message: int) -> Written:
        """Move the caller's read cursor up to a message, which takes them out of its inbox."""
        return await self._link.call(ops.Acknowledge(self.name, message))

    @either
    async def cursor(self) -> int:
        """The id of the last message that the caller acknowledged."""
        return await self._link.call(ops.GetCursor(self.name))

    @either
    async def info(self) -> ChannelInfo:
        return await self._link.call(ops.DescribeChannel(self.name))

    @either
    async def invite(self, agent: str) -> Written:
        return await self._link.call(ops.Invite(self.name, agent))

    @either
    async def leave(self) -> Written:
        """The caller stays a participant, and can still read. The last to leave closes."""
        return await self._link.call(ops.Leave(self.name))

    @either
    async def close(
        self, summary: str | None = None, *, embedding: Iterable[float] | None = None
    ) -> ConversationRecord:
        """End the conversation. By default the daemon extracts the summary and embeds it."""
        vector = None if embedding is None else list(map(float, embedding))
        number = await self._link.call(ops.Close(self.name, summary, vector))
        record = await self._link.call(ops.GetRecord(self.name, number))
        if record is None:
            raise NotFound(f"{self.name!r} was closed, and its record has been removed since")
        return record

    @either
    async def record(self, conversation: int | None = None) -> ConversationRecord | None:
        """A closed conversation's record, by default the latest."""
        return await self._link.call(ops.GetRecord(self.name, conversation))


class Channels(Handle[Mode]):
    def get(self, name: str) -> Channel[Mode]:
        """A handle on a channel as it is, open or closed."""
        return Channel(self._router, name)

    @either
    async def direct(self, agent: str, *, topic: str = "") -> Channel[Mode]:
        """The caller's channel with another agent, with a new conversation if none is going on."""
        if self._router.agent == OPERATOR:
            raise InvalidRequest("a direct channel is between two agents: connect as one of them")
        if agent == self._router.agent:
            raise InvalidRequest(f"a direct channel needs two different agents: you are {agent}")
        name = direct_channel_name(self._router.agent, check_id(agent))
        await self._router.call(ops.OpenDirect(name, topic))
        return self.get(name)

    @either
    async def group(
        self, members: Iterable[str] = (), *, topic: str = "", open: bool = False
    ) -> Channel[Mode]:
        """A new group of the caller and `members`. If it is `open`, any agent may join."""
        import uuid  # slow to import, for the many programs that start no group

        name = group_channel_name(str(uuid.uuid4()))
        await self._router.call(ops.CreateGroup(name, names(members), topic, open))
        return self.get(name)

    @either
    async def join(self, name: str) -> Channel[Mode]:
        await self._router.call(ops.Join(name))
        return self.get(name)

    @either
    async def list(self) -> builtins.list[str]:
        """The channels in which the caller has a conversation going on."""
        return sorted(await read_everywhere(self._router, ops.ListChannels()))

    @either
    async def invitations(self) -> builtins.list[str]:
        """The groups that have invited the caller."""
        return sorted(await read_everywhere(self._router, ops.ListChannels(invited=True)))

    @either
    async def records(self) -> builtins.list[ConversationRecord]:
        """The caller's closed conversations, oldest first."""
        records = await read_everywhere(self._router, ops.ListRecords())
        return sorted(records, key=lambda record: record.closed_at)
