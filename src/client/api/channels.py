"""Conversations between agents."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from math import inf
from operator import attrgetter
from time import monotonic

from ...shared.contracts import channels as ops
from ...shared.contracts.channels import ChannelInfo, ConversationRecord, Message
from ...shared.contracts.records import Written
from ...shared.errors import InvalidRequest, NotFound
from ...shared.limits import DEFAULT_PAGE_ITEMS, MAX_WAIT_SECS
from ...shared.names import (
    HUMAN,
    OPERATOR,
    check_agent_id,
    check_id,
    direct_channel_name,
    group_channel_name,
    reusable_group_prefix,
    team_channel_name,
)
from ...shared.times import When, parse_time
from .batch import Given, names, packed
from .elements import GraphHandle
from .modes import Handle, Mode, either
from .streams import Follower, Page, partial_page, read_page, read_reachable


class Channel(GraphHandle[Mode]):
    @either
    async def send(
        self,
        text: str,
        data: Given = None,
        *,
        at: When | None = None,
        reply_to: int | None = None,
        conversation: int | None = None,
    ) -> int:
        """Send a message, and return its id.

        `at` is when it was said, if that was not now. `reply_to` is the id of the message that it
        answers. With `conversation`, it is refused if the channel has moved on to a later one.
        """
        request = ops.Send(
            self.name, text, packed(data), parse_time(at), reply_to, None, conversation
        )
        return await self._link.call(request)

    @either
    async def ask(self, text: str, choices: Iterable[str] = ()) -> int:
        """Send a question, and return its id. It stays open until someone replies to it."""
        return await self._link.call(ops.Send(self.name, text, choices=[*names(choices)]))

    @either
    async def answer_to(self, question: int, *, timeout: float | None = None) -> Message | None:
        """Wait for another's first reply to a message, and return it.

        Returns None after `timeout` seconds, or once the conversation is closed.
        """
        deadline = inf if timeout is None else monotonic() + timeout
        asked = await self._link.call(ops.ReadMessages(self.name, question - 1, limit=1))
        if not asked.items or asked.items[0].id != question:
            raise NotFound(f"message {question} of {self.name!r} not found")
        request = ops.ReadMessages(self.name, question, conversation=asked.items[0].conversation)
        while True:
            request.wait = min(max(deadline - monotonic(), 0), MAX_WAIT_SECS)
            feed = await self._link.call(request)
            for message in feed.items:
                if message.reply_to == question and message.sender != self._router.agent:
                    return message
            if feed.ended or not (feed.items or monotonic() < deadline):
                return None
            request.after = feed.cursor

    @either
    async def messages(
        self, after: int = 0, *, limit: int = DEFAULT_PAGE_ITEMS, conversation: int | None = None
    ) -> list[Message]:
        """Return a page of the messages after an id. It is empty only when there are none."""
        request = ops.ReadMessages(self.name, after, limit=limit, conversation=conversation)
        return (await self._link.call(request)).items

    def follow(self, after: int = 0) -> Follower[Message]:
        """Iterate over the latest conversation's messages, past and future, until it is closed."""
        return Follower(
            self._router,
            ops.DescribeChannel(self.name),
            lambda info: ops.ReadMessages(self.name, after, conversation=info.conversation),
        )

    @either
    async def acknowledge(self, message: int) -> Written:
        """Mark the messages up to this id as read, which takes them out of the caller's inbox."""
        return await self._link.call(ops.Acknowledge(self.name, message))

    @either
    async def subscribe(self) -> Written:
        """Start putting new messages in the calling session's inbox. This must be its project's
        channel.
        """
        return await self._link.call(ops.Subscribe(self.name))

    @either
    async def cursor(self) -> int:
        """Return the id of the last message that the caller acknowledged."""
        return await self._link.call(ops.GetCursor(self.name))

    @either
    async def info(self) -> ChannelInfo:
        """Returns the channel's topic and members."""
        return await self._link.call(ops.DescribeChannel(self.name))

    @either
    async def invite(self, agent: str) -> Written:
        """Lets an agent join this group."""
        return await self._link.call(ops.Invite(self.name, agent))

    @either
    async def remove_member(self, agent: str) -> Written:
        """Remove an agent from a group, after which it can read none of it. For the creator or
        operator.
        """
        return await self._link.call(ops.RemoveMember(self.name, agent))

    @either
    async def leave(self) -> Written:
        """Leave the channel. The caller cannot read what a group says later, and the last to leave
        closes it.
        """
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
        """Return a closed conversation's record, by default the latest."""
        return await self._link.call(ops.GetRecord(self.name, conversation))


class Channels(Handle[Mode]):
    def get(self, name: str) -> Channel[Mode]:
        """Return a handle on a channel, open or closed, without contacting the daemon."""
        return Channel(self._router, name)

    @either
    async def direct(self, agent: str, *, topic: str = "") -> Channel[Mode]:
        """Return the caller's channel with another agent, and start a conversation if none is
        going on. The person in charge is `@operator`, or `human` unless an agent has that id."""
        if agent == HUMAN:
            with suppress(NotFound):
                return await self._direct(agent, topic)
            agent = OPERATOR
        return await self._direct(agent, topic)

    async def _direct(self, agent: str, topic: str) -> Channel[Mode]:
        if agent == self._router.agent:
            raise InvalidRequest(f"a direct channel needs two different agents: you are {agent}")
        other = agent if agent == OPERATOR else check_agent_id(agent)
        name = direct_channel_name(self._router.agent, other)
        await self._router.call(ops.OpenDirect(name, topic))
        return self.get(name)

    @either
    async def group(
        self,
        members: Iterable[str] = (),
        *,
        topic: str = "",
        open: bool = False,
        reuse: bool = False,
    ) -> Channel[Mode]:
        """Start a group of the caller and `members`. If it is `open`, any agent may join.

        With `reuse`, return the group that exactly these agents already have for this topic, if
        any.
        """
        if reuse and open:
            raise InvalidRequest("a reused group is for exactly its members, and cannot be open")
        if reuse:
            others = names(members)
            prefix = reusable_group_prefix({self._router.agent} - {OPERATOR} | {*others}, topic)
            for number in count(1):
                if await self._router.call(ops.ReuseGroup(f"{prefix}{number}", others, topic)):
                    return self.get(f"{prefix}{number}")
        import uuid  # slow to import, for the many programs that start no group

        name = group_channel_name(str(uuid.uuid4()))
        await self._router.call(ops.CreateGroup(name, names(members), topic, open))
        return self.get(name)

    @either
    async def team(self, name: str) -> Channel[Mode]:
        """Return a team's channel. Its members are always the team's members and manager."""
        channel = self.get(team_channel_name(check_id(name, "team")))
        await self._router.call(ops.DescribeChannel(channel.name))
        return channel

    @either
    async def join(self, name: str) -> Channel[Mode]:
        """Joins a group that is open, or to which the caller was invited."""
        await self._router.call(ops.Join(name))
        return self.get(name)

    @either
    async def list(self) -> Page[str]:
        """Return the names of the channels in which the caller has a conversation going on."""
        return await read_reachable(self._router, ops.ListChannels(), str)

    @either
    async def invitations(self) -> Page[str]:
        """Return the names of the groups that have invited the caller."""
        return await read_reachable(self._router, ops.ListChannels(invited=True), str)

    @either
    async def records(self) -> Page[ConversationRecord]:
        """Return the records of the caller's closed conversations, oldest first."""
        return await read_reachable(self._router, ops.ListRecords(), attrgetter("closed_at"))

    @either
    async def closed(
        self, *, limit: int = DEFAULT_PAGE_ITEMS, cursor: str | None = None
    ) -> Page[ConversationRecord]:
        """Return a page of the records of the caller's closed conversations, the latest first."""
        router, request = self._router, ops.ListClosed()
        pages, missing = await router.whole(
            lambda: router.reachable([read_page(it, request, limit, cursor) for it in router.links])
        )
        records = sorted(chain(*pages), key=attrgetter("position"), reverse=True)
        page = partial_page(records[:limit], chain(missing, *(it.missing for it in pages)))
        if len(records) > limit or any(it.cursor for it in pages):
            page.cursor = page[-1].position
        return page
