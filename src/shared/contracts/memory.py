"""Operations on a graph's facts and chat messages, and on the keys that name users' graphs."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from ..limits import DEFAULT_PAGE_ITEMS, MAX_ID_CHARS, MAX_NAME_CHARS
from ..names import PLAIN_KINDS, Kind
from ..properties import EMPTY
from .base import Access, Name, NodeId, Packed, PageSize, Read, Time, Version, Write
from .records import Listing, Record, Written

MAX_FACT_CHARS = 4096  # a longer text is a document
MAX_NAMED_NODES = 32  # in `about`, `mentions` or `replaces`: each is followed in the same step
MAX_REPEATS = 1000  # the times at which a fact was stated again, all of which its node holds
MAX_SIMILAR_FACTS = 5  # few enough to show to a model after every write
MAX_SHOWN_KEYS = 40  # likewise
MAX_TURNS = 500  # of one request, which is handled in one step

FACT_PREFIX = "fact:"  # of a fact's id
MESSAGE_PREFIX = "message:"  # of a chat message's id
ALIASES = "aliases"  # the property that lists a node's other names
USER = "user"  # the id of the user's node in that user's memory, and the sender of their messages

FactText = Annotated[str, Meta(min_length=1, max_length=MAX_FACT_CHARS)]
FactKey = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
NamedNodes = Annotated[tuple[NodeId, ...], Meta(max_length=MAX_NAMED_NODES)]
SourceText = Annotated[str, Meta(max_length=MAX_ID_CHARS)]
FactSource = SourceText | Annotated[dict[Name, SourceText | int], Meta(max_length=8)]
"""A node's id, any text, or a few fields such as a file and a line."""
Role = Literal["user", "assistant", "system", "tool"]


class Fact(Record):
    """A statement, with the time during which it was true."""

    id: str
    """The id of the fact's node."""
    text: str
    """What it says."""
    about: list[str]
    """Who or what it is about, as node ids."""
    key: str | None
    """Which attribute of its subjects it gives, such as `home`."""
    at: datetime
    """When it happened, or began to hold."""
    until: datetime | None
    """When it stopped or will stop holding. If you asked about one subject, for that subject."""
    replaced_by: str | None
    """The fact that ended it, if one did."""
    source: FactSource | None
    """Where it came from."""
    mentions: list[str]
    """Other nodes that it names."""
    pinned: bool = False
    """Whether it leads every context while it holds."""
    ended_for: dict[str, datetime] = field(default_factory=dict)
    """The subjects for which it ended earlier than for the others, each with the time."""
    repeated_at: list[datetime] = field(default_factory=list)
    """The last 32 times at which it was stated again."""
    other_sources: list[FactSource] = field(default_factory=list)
    """The last 32 sources that those repeats gave."""
    version: int = 0
    """The graph's version when the fact was last written. Pass it as `if_version`."""
    told_at: datetime | None = None
    """When it was first stored."""
    told_by: str | None = None
    """The agent that first stored it, if that is known."""


class Remembered(Written):
    """What a write of a fact did. A reply that was recovered has only `id` and `repeat`."""

    id: str
    """The id of the fact."""
    repeat: bool
    """Whether the graph already had this fact."""
    fact: Fact | None = None
    """The fact as it now is."""
    ended: list[Fact] = field(default_factory=list)
    """The facts that it has just ended."""
    similar: list[Fact] = field(default_factory=list)
    """Current facts that share words with it, and so may contradict it. The closest is first."""
    keys: list[str] = field(default_factory=list)
    """The keys that its subjects' facts have. Reuse one to update that fact."""
    undo: str | None = None
    """If it ended a fact, a sentence that says how to undo that."""


class Retracted(Written):
    """What the retraction of a fact did."""

    restored: list[Fact] = field(default_factory=list)
    """The facts that it had ended, as they now are. Empty in a reply that was recovered."""


class ChatTurn(Record, omit_defaults=True):
    """One message of a chat."""

    role: Role
    """Which side of the chat it comes from."""
    sender: Name
    """The name of its sender, which is often the role."""
    text: str
    """What was said."""
    at: Time | None = None
    """When it was said. Two turns with different times are never taken for the same."""
    id: Name | None = None
    """The caller's own id for it. Two turns with different ids are never taken for the same."""
    data: Packed = EMPTY
    """Anything else to keep with it."""


class MessagesAdded(Written):
    """Where a chat's turns are stored."""

    ids: list[str]
    """The id of each turn's node, in the order of the turns."""
    new: list[int]
    """The positions of the turns that were not stored before."""


class Remember(Write[Remembered], tag="fact.remember"):
    """Add a fact. It ends the earlier fact with the same subject and key."""

    text: FactText
    """What is true, as one sentence."""
    about: NamedNodes = ()
    """Who or what it is about, by id or alias in any letter case. A new name becomes an entity."""
    key: FactKey | None = None
    """An attribute of which a subject has only one at a time, such as home or employer."""
    at: Time | None = None
    """When it happened or began to hold. By default, now."""
    source: FactSource | None = None
    """Where it comes from: a node's id, any text, or a few fields."""
    replaces: NamedNodes = ()
    """The ids of facts that it makes untrue."""
    mentions: NamedNodes = ()
    """Other nodes to link it to, such as the employer."""
    until: Time | None = None
    """When it stops holding, if that is known."""
    pinned: bool | None = None
    """Whether it leads every context. By default, only if a fact that it repeats or ends does."""


class ListFacts(Read[Listing[Fact]], tag="fact.list"):
    """List the facts that hold now, at a time or in a range, oldest first."""

    kinds = PLAIN_KINDS

    about: NodeId | None = None
    """Only facts that are about this node or mention it, by id or alias in any letter case."""
    at: Time | None = None
    """The time at which they held. By default, now."""
    key: FactKey | None = None
    """Only facts with this key, in any letter case."""
    history: bool = False
    """List all facts, whenever they held."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    """The most facts to return."""
    cursor: Name | None = None
    """Where the previous page ended."""
    newest_first: bool = False
    """List the latest facts first."""
    ids: NamedNodes | None = None
    """Only the facts with these ids."""
    since: Time | None = None
    """The start of a range in which they happened or held."""
    until: Time | None = None
    """The end of that range, which is not part of it."""
    pinned: bool | None = None
    """Only the facts that are pinned, or only those that are not."""
    told_since: Time | None = None
    """List the facts that were first stored after this time, in the order of their storing."""


class ListRetracted(Read[list[Fact]], tag="fact.list_retracted"):
    """List the facts about a node that were retracted or removed, the last stored first."""

    kinds = PLAIN_KINDS

    about: NodeId
    """The node that they were about or mentioned."""
    limit: PageSize = 100
    """The most facts to return."""


class Correct(Write[Remembered], tag="fact.correct"):
    """Change a fact's text. It keeps its subjects, key, dates and links."""

    id: NodeId
    """The id of the fact."""
    text: FactText
    """What it should say."""
    if_version: Version | None = None
    """Refuse if the fact has been written since this version."""


class Retract(Write[Retracted], tag="fact.retract"):
    """Remove a fact that was never true. The fact that it ended becomes current again."""

    id: NodeId
    """The id of the fact."""
    if_version: Version | None = None
    """Refuse if the fact has been written since this version."""


class Restore(Write[Remembered], tag="fact.restore"):
    """Bring back a fact that was retracted, or make an ended one hold beside its successor."""

    id: NodeId
    """The id of the fact."""


class AddMessages(Write[MessagesAdded], tag="memory.add"):
    """Store a chat's turns as `Message` nodes. A turn that is sent again is stored once."""

    turns: Annotated[list[ChatTurn], Meta(max_length=MAX_TURNS)]
    """The turns, oldest first."""
    at: Time | None = None
    """When the new turns were said, unless they have their own times. By default, now."""
    conversation: Name = ""
    """The caller's name for the conversation."""


class GetUserKey(Write[str], tag="memory.user_key"):
    """Return the caller's own key for naming its users' graphs. The first call makes it."""

    access = Access.NONE
    kinds = frozenset({Kind.KEYS})


class PassUserKey(Write[bool], tag="memory.pass_user_key"):
    """Give an agent's key for naming users' graphs to its successor, unless that has one.

    Returns whether the two now have the same key.
    """

    access = Access.OPERATOR
    kinds = frozenset({Kind.KEYS})

    old: Name
    """The agent that hands over."""
    new: Name
    """Its successor."""
