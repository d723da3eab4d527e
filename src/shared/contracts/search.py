"""Operations for search and context."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from ..limits import MIB
from ..properties import EMPTY, Properties
from .base import (
    Access,
    Name,
    NodeId,
    Packed,
    Read,
    Result_co,
    ShardOperation,
    Share,
    Version,
    Wait,
)
from .records import Record

MAX_QUERY_CHARS = 4096  # each distinct word is one pass over the nodes that hold it
MAX_HITS = 1000
MAX_HITS_BYTES = 8 * MIB  # the hits end with the one that takes their properties past this
MAX_NAMED_GRAPHS = 256  # access to all of them is checked in one step of the event loop
MAX_CONTEXT_ITEMS = 5000  # nodes, excerpts and edges in one ranking, over all its pages
MAX_CONTEXT_DEPTH = 8  # edges away from a hit or a root
MIN_CONTEXT_TOKENS = 32  # room for the line that says what was cut
MAX_EMBEDDED_TEXTS = 64  # in one call, so that it does not hold up the other callers for long
MAX_BONUSES = 50_000  # a full taxonomy, and the ids that were merged into its nodes
MAX_FIELDS = 64  # that a context shows
INDEXING_SECS = 300  # added to a client's timeout, as a graph's first search has to index it
MODEL_LOADING = "keywords only: the embedding model is still loading"

Mode = Literal["hybrid", "keywords"]
Method = Literal["keywords", "vectors"]
Moment = Annotated[datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
QueryText = Annotated[str, Meta(max_length=MAX_QUERY_CHARS)]


class Statistics(Record):
    """What BM25 needs to know of the searched nodes. Those of several shards add up."""

    nodes: Count
    """How many nodes are searched."""
    terms: Count
    """The sum of their lengths, in terms."""
    holders: dict[str, Count]
    """How many nodes hold each of the query's terms."""


class Subtree(Record):
    """Makes the score `text_factor` times the usual one, plus the bonus of the node's tag."""

    taxonomy: Name
    """The graph whose taxonomy the tags must name."""
    bonuses: Annotated[dict[Name, Share], Meta(max_length=MAX_BONUSES)]
    """What each tag adds to a score, by the last id of the tag's path."""
    text_factor: Annotated[float, Meta(ge=0, le=1e30)]
    """What the usual score is multiplied by."""


class Query(Record):
    """What to search for, and which nodes may be found."""

    text: QueryText = ""
    """Words or a question. It may name a time, such as "in July" or "last month"."""
    vector: bytes = b""
    """The caller's own vector. It is compared with callers' vectors, and the model is not used."""
    mode: Mode = "hybrid"
    """With "keywords", no vector is made or compared."""
    neighbours: bool = True
    """Whether the nodes and messages around a node count towards its score."""
    where: Packed = EMPTY
    """A filter on the nodes' properties."""
    since: Moment | None = None
    """Finds only what happened, held or was last written at or after this time."""
    until: Moment | None = None
    """Finds only what happened, held or was last written before this time."""
    statistics: Statistics | None = None
    """The statistics of all the searched shards together. By default, this shard's own."""
    subtree: Subtree | None = None
    """Prefers the nodes that are tagged under one part of a taxonomy."""
    now: Annotated[str, Meta(max_length=80)] | None = None
    """The present in ISO 8601, for words such as "yesterday". Days begin at its offset from UTC.
    By default, the daemon's local time."""


class Coverage(Record):
    """How a shard answered a query."""

    used: list[Method]
    """Whether keywords, vectors or both ranked the nodes."""
    pending: int
    """How many of the searched nodes the model has yet to embed."""
    dimensions: list[int]
    """The sizes of callers' vectors in the searched graphs, if the query had a vector."""
    notes: list[str]
    """What kept the search from doing all that was asked."""
    missing: list[str] = []  # noqa: RUF012
    """A sentence for each graph that could not be read."""


class CitingFact(Record):
    """A fact that matches a query, and is shown with the message that it came from."""

    graph: str
    """The graph that holds the fact."""
    id: str
    """The fact's id."""
    text: str
    """What the fact says."""
    at: Moment | None
    """When it happened or began to hold."""
    until: Moment | None
    """When it stopped holding, if it has."""


class Hit(Record):
    """A node that matches a query."""

    graph: str
    """The graph that holds the node."""
    id: str
    """The node's id."""
    score: float
    """How well it matches. A perfect match scores about 1."""
    properties: Properties
    """All of the node's properties."""
    version: int
    """The graph's version when the node was last written."""
    name: str = ""
    """Its `name`, `title`, `topic` or `sender`, or else its owner's, or else the id."""
    passage: str = ""
    """The text, list item or passage of it that matches best."""
    at: Moment | None = None
    """When it happened or began to hold, if it says."""
    until: Moment | None = None
    """When it stopped holding, if it says."""
    relevant: bool = True
    """False if it is merely the nearest thing to the query that there is."""
    facts: list[CitingFact] = []  # noqa: RUF012
    """For a message, the matching facts that came from it. They are not hits of their own."""


class Found(Record):
    """One shard's hits."""

    hits: list[Hit]
    """The hits, best first."""
    coverage: Coverage
    """How the shard answered."""


class Turn(Record):
    """Where a message stands in its conversation."""

    conversation: int | str
    """The conversation's number in its channel, or the name that it was stored under."""
    number: int
    """Orders the messages of the conversation."""
    sender: str
    """Who sent it."""


class Item(Record):
    """A node, an excerpt of a long node, or an edge."""

    position: int
    """Its index in the ranking, from which a later page can start."""
    graph: str
    """The graph that holds it."""
    id: str
    """The node's id, or the id of an edge's source."""
    target: str | None
    """The id of an edge's target. None for a node."""
    score: float
    """How useful it is for the query."""
    properties: Properties
    """The properties to show."""
    version: int
    """The graph's version when the node was last written. Zero for an edge."""
    partial: bool
    """Whether `properties` is only an excerpt."""
    at: Moment | None = None
    """When it happened or began to hold, if it says."""
    until: Moment | None = None
    """When it stopped holding, if it says."""
    turn: Turn | None = None
    """Set for a message."""
    duplicates: int = 0
    """How many other nodes say the same, and are left out."""
    also: tuple[str, ...] = ()
    """The ids of the first few of those that are in the same graph."""


class Gathered(Record):
    """One page of a shard's ranking for a context."""

    ranking: str
    """Names the ranking for its later pages."""
    items: list[Item]
    """The page's items, best first."""
    total: int
    """How many items have been ranked so far. A ranking grows as its pages are read."""
    complete: bool
    """False if more may be relevant than `total` counts."""
    coverage: Coverage
    """How the shard answered."""
    profile: list[Item] = []  # noqa: RUF012
    """On the first page, the pinned facts that hold and the user's standing instructions."""


class Embedded(Record):
    """The vectors of some texts."""

    model: str | None
    """The model's name. If it is None there are no vectors, and `note` says why."""
    vectors: list[bytes]
    """A unit vector of little-endian 32-bit floats for each text."""
    note: str = ""
    """Why there is no model."""


class Embed(Read[Embedded], tag="search.embed"):
    """Get a unit vector for each text, from the model of the graph's shard. Nothing is stored."""

    slow = True

    texts: Annotated[list[QueryText], Meta(min_length=1, max_length=MAX_EMBEDDED_TEXTS)]
    """The texts to embed."""

    def duration(self) -> float:
        return INDEXING_SECS


class OverGraphs(ShardOperation[Result_co]):
    """An operation on several graphs of one shard. Its handler checks access to each."""

    access = Access.NONE
    spans_shards = True
    slow = True

    graphs: Annotated[list[Name], Meta(max_length=MAX_NAMED_GRAPHS)] | None
    """The graphs to search. By default all that the caller may read, except users' memories."""

    def only_graphs(self) -> list[str] | None:
        return self.graphs

    def duration(self) -> float:
        return INDEXING_SECS


class Search(OverGraphs[Found], tag="search.query"):
    """Find the `k` nodes that best match a query."""

    query: Query
    """What to search for."""
    k: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10
    """How many hits to return."""


class CountTerms(OverGraphs[Statistics], tag="search.statistics"):
    """Get a shard's part of the statistics that make scores comparable across shards."""

    text: QueryText
    """The query whose terms are counted."""


class AwaitVectors(OverGraphs[bool], tag="search.await_vectors"):
    """Have the model embed these graphs' nodes. False if `wait` seconds were too few."""

    wait: Wait
    """How many seconds to wait at most."""


class Reembed(OverGraphs[int], tag="search.reembed"):
    """Discard the vectors that another model made, or for the operator all that any model made.
    Returns the number of graphs that had some."""


class Gather(OverGraphs[Gathered], tag="context.gather"):
    """Rank the nodes and edges around a query's hits, or around roots given as (graph, id)."""

    query: Query
    """What to search for."""
    roots: Annotated[list[tuple[Name, NodeId]], Meta(max_length=MAX_HITS)]
    """The nodes to start from in place of the query's hits, each as its graph and id."""
    depth: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_DEPTH)]
    """How many edges to follow from a hit or a root."""
    limit: Annotated[int, Meta(ge=1, le=MAX_CONTEXT_ITEMS)]
    fields: Annotated[list[Name], Meta(max_length=MAX_FIELDS)] | None = None
    """The only properties to show."""
    profile: bool = True
    """Whether to return the pinned facts and the user's standing instructions too."""


class GatherMore(OverGraphs[Gathered], tag="context.more"):
    """Get a later page of a ranking, without what has been removed or become unreadable since."""

    ranking: Name
    """The name that the first page gave."""
    position: Version
    """The position of the first item to return."""
    limit: Annotated[int, Meta(ge=1, le=MAX_CONTEXT_ITEMS)]
