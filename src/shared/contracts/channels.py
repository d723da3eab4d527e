"""Operations on channels, the inbox and the records of closed conversations."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, field

from .. import limits
from ..names import CHANNEL_KINDS, Kind
from ..properties import EMPTY, Properties
from .base import (
    Access,
    GraphOperation,
    Name,
    Packed,
    PageSize,
    Read,
    Result_co,
    ShardOperation,
    Time,
    Version,
    Wait,
)
from .feeds import Feed, Poll
from .records import Listing, Record, Written

MAX_CHANNEL_PARTICIPANTS = 1024  # a message touches each member's inbox
MAX_SUMMARY_CHARS = 16_384
MAX_CHOICES = 32
MAX_OPEN_QUESTIONS = 256  # for one agent in one channel

EMBEDDING_WAIT_SECS = 20
"""How long closing a conversation waits for the model. After that, the vector is made later."""

Agents = Annotated[tuple[Name, ...], Meta(max_length=MAX_CHANNEL_PARTICIPANTS)]
Choices = Annotated[list[Name], Meta(max_length=MAX_CHOICES)]
Summary = Annotated[str, Meta(max_length=MAX_SUMMARY_CHARS)]
Vector = Annotated[list[float], Meta(min_length=1, max_length=limits.MAX_VECTOR_DIMENSIONS)]


def sortable_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds")


class Message(Record, omit_defaults=True):
    channel: str
    """The channel's name."""
    id: int
    """Its number in the channel, from 1, counted across all conversations."""
    conversation: int
    """The conversation's number in the channel, from 1."""
    sender: str
    """The agent that sent it. The person in charge is `@operator`."""
    sent_at: datetime
    """When the daemon received it."""
    text: str
    """The message."""
    data: Properties
    """Properties for programs to read."""
    at: datetime | None = None
    """When it was said, if its sender gave a time. `sent_at` is when the daemon took it."""
    reply_to: int | None = None
    """The message of the same channel that it answers."""
    epoch: int = 0
    """A number that changes when the channel is restored from a backup, since ids may then be used
    again.
    """
    choices: list[str] | None = None
    """Set if the message is a question: the answers that it offers, which may be none."""


class ChannelInfo(Record):
    """A channel's latest conversation."""

    name: str
    """The channel's name."""
    conversation: int
    """The conversation's number in the channel, from 1."""
    topic: str
    """What the conversation is about."""
    creator: str
    """The agent that began the conversation."""
    opened_at: datetime
    """When the conversation began."""
    first_message: int
    """The id of the conversation's first message."""
    open: bool
    """Whether any agent may join."""
    members: list[str]
    """The agents that take part now."""
    participants: list[str]
    """Everyone who is or was a member."""
    invited: list[str]
    """The agents that may join and have not yet."""
    closed: bool = False
    """Whether the conversation has ended."""
    last_message: int = 0
    """The id of the channel's latest message, or 0 if it has none."""


class ConversationRecord(Record):
    """The permanent record of a closed conversation."""

    channel: str
    """The channel's name."""
    conversation: int
    """The conversation's number in the channel, from 1."""
    topic: str
    """What the conversation is about."""
    summary: str
    """What was said, in short."""
    participants: list[str]
    """Everyone who is or was a member."""
    opened_at: datetime
    """When the conversation began."""
    closed_at: datetime
    """When the conversation ended."""
    closed_by: str
    """The agent that ended it."""
    first_message: int
    """The id of the conversation's first message."""
    message_count: int
    """How many messages it had."""
    embedding: list[float] | None = None
    """The summary's vector. It is null until a model has computed it."""
    model: str | None = None
    """The model that made the embedding, or None if the caller supplied it."""

    @property
    def position(self) -> str:
        """Sorts by the time of closing, and is the cursor of `channel.closed`."""
        return f"{sortable_time(self.closed_at)} {self.conversation:020} {self.channel}"


class ChannelWrite(GraphOperation[Result_co]):
    """A change to a channel. The gate admits anyone who may read it, and handlers check the
    rest."""

    access = Access.READ
    kinds = CHANNEL_KINDS
    writes = True
    quota_factor = 1.1  # a full channel can still be closed, which adds its record


class OpenDirect(ChannelWrite[Written], tag="channel.direct"):
    """Start a conversation between the two agents in the name, unless one is going on."""

    kinds = frozenset({Kind.DIRECT})

    topic: Name = ""
    """What the conversation is about."""


class CreateGroup(ChannelWrite[Written], tag="channel.group"):
    """Start a group of the caller and `members`."""

    access = Access.NONE
    kinds = frozenset({Kind.GROUP})

    members: Agents = ()
    """The other members."""
    topic: Name = ""
    """What the conversation is about."""
    open: bool = False
    """Let any agent join."""


class ReuseGroup(ChannelWrite[Written | None], tag="channel.reuse"):
    """Start a conversation of exactly the caller and `members` about `topic`, unless one is going
    on.

    Returns null if this group's members have changed. The caller then tries the next name.
    """

    access = Access.NONE
    kinds = frozenset({Kind.GROUP})

    members: Agents = ()
    """The other members."""
    topic: Name = ""
    """What the conversation is about."""


class Invite(ChannelWrite[Written], tag="channel.invite"):
    """Let an agent join a group."""

    kinds = frozenset({Kind.GROUP})

    agent: Name
    """The agent to invite."""


class Join(ChannelWrite[Written], tag="channel.join"):
    """Become a member of a group that is open, or that invited the caller."""

    access = Access.NONE
    kinds = frozenset({Kind.GROUP})


class RemoveMember(ChannelWrite[Written], tag="channel.remove_member"):
    """Put an agent out of a group, or withdraw its invitation. For the creator or the operator."""

    kinds = frozenset({Kind.GROUP})

    agent: Name
    """The agent to remove."""


class Leave(ChannelWrite[Written], tag="channel.leave"):
    """Stop being a member. The last to leave closes the conversation."""

    admits_past_readers = True

    def duration(self) -> float:
        return EMBEDDING_WAIT_SECS


class Send(ChannelWrite[int], tag="channel.send"):
    """Send a message as the caller. Returns its id."""

    quota_factor = 1

    text: str
    """The message."""
    data: Packed = EMPTY
    """Properties for programs to read."""
    at: Time | None = None
    """When it was said, if that was not now."""
    reply_to: Version | None = None
    """The id of the message that it answers."""
    choices: Choices | None = None
    """Makes the message a question, which stays open until someone replies to it. The list holds
    the answers that it offers, and may be empty."""
    conversation: Version | None = None
    """The conversation that the caller is looking at. If another has begun, the call is refused."""


class Subscribe(ChannelWrite[Written], tag="channel.subscribe"):
    """From now on, put the messages of its project's channel in the calling session's inbox."""

    kinds = frozenset({Kind.GROUP})


class Acknowledge(ChannelWrite[Written], tag="channel.acknowledge"):
    """Move the caller's read cursor forward to a message."""

    admits_past_readers = True

    message: Version
    """The id of the last message that was read."""
    epoch: Version | None = None
    """The message's epoch. If the channel has been restored since, the cursor does not move."""


class Close(ChannelWrite[int], tag="channel.close"):
    """End the conversation and write its record. Returns the conversation's number."""

    summary: Summary | None = None
    """What was said, in short. By default it is extracted from the messages."""
    embedding: Vector | None = None
    """The summary's vector. By default the daemon's model computes it."""

    def duration(self) -> float:
        return EMBEDDING_WAIT_SECS


class DescribeChannel(Read[ChannelInfo], tag="channel.info"):
    """Get a channel's topic, members and state."""

    kinds = CHANNEL_KINDS


class GetCursor(Read[int], tag="channel.cursor"):
    """Get the id of the last message that the caller acknowledged."""

    kinds = CHANNEL_KINDS
    admits_past_readers = True


class ReadMessages(Poll[Feed[Message]], tag="channel.messages"):
    """Get the messages after an id. With `conversation`, the feed ends where that one was
    closed."""

    kinds = CHANNEL_KINDS
    admits_past_readers = True

    conversation: Version | None = None
    """Only the messages of the conversation with this number."""


class GetRecord(Read[ConversationRecord | None], tag="channel.record"):
    """Get the record of one closed conversation, by default the latest."""

    kinds = CHANNEL_KINDS
    admits_past_readers = True

    conversation: Version | None = None
    """The conversation's number. By default, the latest that was closed."""


class ListChannels(ShardOperation[Listing[str]], tag="channel.list"):
    """List the open channels that the caller is a member of, or else is invited to."""

    access = Access.NONE
    spans_shards = True

    invited: bool = False
    """List the groups that have invited the caller instead."""
    limit: PageSize = limits.DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ListRecords(ShardOperation[Listing[ConversationRecord]], tag="channel.records"):
    """List the records of the conversations that the caller took part in."""

    access = Access.NONE
    spans_shards = True

    limit: PageSize = limits.DEFAULT_PAGE_ITEMS
    cursor: str | None = None


class ListClosed(ShardOperation[Listing[ConversationRecord]], tag="channel.closed"):
    """List the same records as `channel.records`, the latest closed first. A cursor suits any
    shard.
    """

    access = Access.NONE
    spans_shards = True
    slow = True

    limit: PageSize = limits.DEFAULT_PAGE_ITEMS
    cursor: str | None = None


class HandOverChannels(ShardOperation[list[str]], tag="channel.hand_over"):
    """Let `new` read what `old` may read of its channels so far. Returns their names."""

    access = Access.OPERATOR
    spans_shards = True

    old: Name
    """The agent that is leaving."""
    new: Name
    """The agent that takes its place."""

    def duration(self) -> float:
        return 600  # it loads each of those channels


class ListQuestions(ShardOperation[Listing[Message]], tag="inbox.questions"):
    """List the unanswered questions to the caller, whether or not it has read them."""

    access = Access.NONE
    spans_shards = True

    limit: PageSize = limits.DEFAULT_PAGE_ITEMS
    """The most questions to return."""
    cursor: str | None = None
    """Where the previous page ended."""


class InboxRead(ShardOperation[Result_co]):
    access = Access.NONE
    spans_shards = True
    slow = True

    seen: dict[str, Version] = field(default_factory=dict)
    """By channel, the id of the last message to leave out."""
    wait: Wait = 0
    """How many seconds to wait if there is no message."""
    limit: PageSize = limits.DEFAULT_PAGE_ITEMS
    epochs: dict[str, Version] = field(default_factory=dict)
    """By channel, the epoch of the message in `seen`, unless it is 0. If the channel's epoch has
    changed since, its entry in `seen` is ignored.
    """

    def duration(self) -> float:
        return self.wait


class ReadInbox(InboxRead[list[Message]], tag="inbox.read"):
    """Get others' messages that the caller has not acknowledged, past those that it has `seen`."""


class ReadInboxPage(InboxRead[Listing[Message]], tag="inbox.page"):
    """Get the same messages as `inbox.read`, and which damaged channels were left out."""
