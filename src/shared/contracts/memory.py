"""Operations on facts, which know when they were true."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, field

from ..limits import DEFAULT_PAGE_ITEMS, MAX_ID_CHARS, MAX_NAME_CHARS
from ..names import PLAIN_KINDS
from .base import Name, NodeId, PageSize, Read, Time, Write
from .records import Listing, Record, Written

MAX_FACT_CHARS = 4096  # a longer text is a document
MAX_NAMED_NODES = 32  # in `about`, `mentions` or `replaces`: each is followed in the same step
MAX_REPEATS = 32  # the latest times at which a fact was told again, which its node keeps
MAX_SIMILAR_FACTS = 5  # few enough to show to a model after every write

FACT_PREFIX = "fact:"  # of a fact's id

FactText = Annotated[str, Meta(min_length=1, max_length=MAX_FACT_CHARS)]
FactKey = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
NamedNodes = Annotated[tuple[NodeId, ...], Meta(max_length=MAX_NAMED_NODES)]
SourceText = Annotated[str, Meta(max_length=MAX_ID_CHARS)]
FactSource = SourceText | Annotated[dict[Name, SourceText | int], Meta(max_length=8)]
"""A node's id, any text, or a few fields such as a file and a line."""


class Fact(Record):
    id: str
    text: str
    about: list[str]
    key: str | None
    at: datetime
    """When it began to hold."""
    until: datetime | None
    """When it stopped, which is the `at` of the fact `replaced_by`."""
    replaced_by: str | None
    source: FactSource | None
    mentions: list[str]


class Told(Written):
    """If the reply was lost and the client recovered it, it holds only `id` and `repeat`."""

    id: str
    repeat: bool
    """Whether the graph already had this fact."""
    fact: Fact | None = None
    ended: list[Fact] = field(default_factory=list)
    """The facts that it has just ended."""
    similar: list[Fact] = field(default_factory=list)
    """Current facts that resemble it, and so may contradict it. The closest comes first."""


class Retracted(Written):
    restored: list[Fact] = field(default_factory=list)
    """The facts that it had ended, as they now are. Empty in a reply that was recovered."""


class Remember(Write[Told], tag="fact.remember"):
    """Add a fact that holds from `at`, by default from now. Of the facts that share a subject
    and a `key`, or that `replaces` joins, each ends the one before it in the order of `at`."""

    text: FactText
    about: NamedNodes = ()
    key: FactKey | None = None
    at: Time | None = None
    source: FactSource | None = None
    replaces: NamedNodes = ()
    mentions: NamedNodes = ()


class ListFacts(Read[Listing[Fact]], tag="fact.list"):
    """The facts that hold at a time, by default now, oldest first. With `history`, all of them."""

    kinds = PLAIN_KINDS

    about: NodeId | None = None
    at: Time | None = None
    key: FactKey | None = None
    history: bool = False
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    newest_first: bool = False
    ids: NamedNodes | None = None
    """Only those among these."""


class Correct(Write[Told], tag="fact.correct"):
    """Put a fact's text right. It keeps its subjects, key, dates and links."""

    id: NodeId
    text: FactText


class Retract(Write[Retracted], tag="fact.retract"):
    """Remove a fact that was never true, so that what it ended holds on."""

    id: NodeId
