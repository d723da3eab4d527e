"""Operations for search and context."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from ..limits import MIB
from ..properties import EMPTY, Properties
from .base import Access, Name, NodeId, Packed, Read, Result_co, ShardOperation, Version, Wait
from .records import Record
from .taxonomy_records import Share

MAX_QUERY_CHARS = 4096  # each distinct word is one pass over the nodes that hold it
MAX_HITS = 1000
MAX_HITS_BYTES = 8 * MIB  # hits end with the one whose properties pass this
MAX_NAMED_GRAPHS = 256  # each passes the gate in one step on the event loop
MAX_CONTEXT_ITEMS = 5000  # nodes, excerpts and edges in one ranking, over all its pages
MAX_CONTEXT_DEPTH = 8  # edges away from a hit or a root
MIN_CONTEXT_TOKENS = 32  # room for the line that says what was cut
MAX_EMBEDDED_TEXTS = 64  # of one call: a few runs of the model, which all callers share
MAX_BONUSES = 50_000  # a full taxonomy, and the ids that were merged into its nodes
MAX_FIELDS = 64  # that a context shows
INDEXING_SECS = 300  # what a client allows the first search of a graph, on top of its timeout
MODEL_LOADING = "keywords only: the embedding model is still loading"

Mode = Literal["hybrid", "keywords"]
Method = Literal["keywords", "vectors"]
Moment = Annotated[datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
QueryText = Annotated[str, Meta(max_length=MAX_QUERY_CHARS)]


class Statistics(Record):
    """What BM25 needs to know of the searched nodes. Those of several shards add up."""

    nodes: Count
    terms: Count
    holders: dict[str, Count]
    """How many nodes hold each of the query's terms."""


class Subtree(Record):
    """Makes the score `text_factor` times the usual one, plus the bonus of the node's tag."""

    taxonomy: Name
    """The graph whose taxonomy the tags must name."""
    bonuses: Annotated[dict[Name, Share], Meta(max_length=MAX_BONUSES)]
    """By the last id of a tag's path."""
    text_factor: Annotated[float, Meta(ge=0, le=1e30)]


class Query(Record):
    text: QueryText = ""
    vector: bytes = b""
    """The caller's own, to compare with callers' vectors in place of the model's."""
    mode: Mode = "hybrid"
    neighbours: bool = True
    where: Packed = EMPTY
    since: Moment | None = None
    until: Moment | None = None
    statistics: Statistics | None = None
    """Over every shard that is searched. By default, this one's."""
    subtree: Subtree | None = None


class Coverage(Record):
    """How a shard answered a query."""

    used: list[Method]
    pending: int
    """Searched nodes that the model has yet to embed."""
    dimensions: list[int]
    """Of callers' vectors in the searched graphs, if the query had one."""
    notes: list[str]
    missing: list[str] = []  # noqa: RUF012
    """A sentence for each graph that could not be read."""


class Hit(Record):
    graph: str
    id: str
    score: float
    properties: Properties
    version: int
    """The graph's version when the node was last written."""
    name: str = ""
    """Its `name`, `title`, `topic` or `sender`, or else its owner's, or else the id."""
    passage: str = ""
    """The text, list item or passage of it that matches best."""
    at: Moment | None = None
    until: Moment | None = None
    """When it happened or began to hold, and when it stopped holding, if it says."""
    relevant: bool = True
    """False if it is merely the nearest thing to the query that there is."""


class Found(Record):
    hits: list[Hit]
    coverage: Coverage


class Turn(Record):
    """A message's place in its channel."""

    conversation: int
    number: int
    sender: str


class Item(Record):
    """A node, an excerpt of a long node, or an edge."""

    position: int
    graph: str
    id: str
    target: str | None
    """Set for an edge, whose source is `id`."""
    score: float
    properties: Properties
    version: int
    partial: bool
    at: Moment | None = None
    until: Moment | None = None
    turn: Turn | None = None
    duplicates: int = 0
    """How many other nodes say the same, and are left out."""
    also: tuple[str, ...] = ()
    """The ids of the first few of those that are in the same graph."""


class Gathered(Record):
    ranking: str
    """Names the ranking for its later pages."""
    items: list[Item]
    total: int
    """The items that have been ranked so far. A ranking grows as its pages are read."""
    complete: bool
    """False if more may be relevant than `total` counts."""
    coverage: Coverage


class Embedded(Record):
    model: str | None
    """None if there is no model at hand. Then there are no vectors, and `note` says why."""
    vectors: list[bytes]
    note: str = ""


class Embed(Read[Embedded], tag="search.embed"):
    """A unit vector for each text, from the model of the graph's shard. Nothing is stored."""

    slow = True

    texts: Annotated[list[QueryText], Meta(min_length=1, max_length=MAX_EMBEDDED_TEXTS)]

    def duration(self) -> float:
        return INDEXING_SECS


class OverGraphs(ShardOperation[Result_co]):
    access = Access.NONE
    spans_shards = True
    slow = True

    graphs: Annotated[list[Name], Meta(max_length=MAX_NAMED_GRAPHS)] | None
    """None stands for all of the shard's graphs that the caller may read."""

    def only_graphs(self) -> list[str] | None:
        return self.graphs

    def duration(self) -> float:
        return INDEXING_SECS


class Search(OverGraphs[Found], tag="search.query"):
    """The `k` nodes that best match a query."""

    query: Query
    k: Annotated[int, Meta(ge=1, le=MAX_HITS)] = 10


class CountTerms(OverGraphs[Statistics], tag="search.statistics"):
    """A shard's part of the statistics that make scores comparable across shards."""

    text: QueryText


class AwaitVectors(OverGraphs[bool], tag="search.await_vectors"):
    """Have the model embed these graphs' nodes. False if `wait` seconds were too few."""

    wait: Wait


class Reembed(OverGraphs[int], tag="search.reembed"):
    """Discard the vectors that another model made, or for the operator all that any model made.
    Returns the number of graphs that had some."""


class Gather(OverGraphs[Gathered], tag="context.gather"):
    """Rank the nodes and edges around a query's hits, or around roots given as (graph, id)."""

    query: Query
    roots: Annotated[list[tuple[Name, NodeId]], Meta(max_length=MAX_HITS)]
    depth: Annotated[int, Meta(ge=0, le=MAX_CONTEXT_DEPTH)]
    limit: Annotated[int, Meta(ge=1, le=MAX_CONTEXT_ITEMS)]
    fields: Annotated[list[Name], Meta(max_length=MAX_FIELDS)] | None = None
    """The only properties to show."""


class GatherMore(OverGraphs[Gathered], tag="context.more"):
    """A later page of a ranking, less what has been removed or become unreadable since."""

    ranking: Name
    position: Version
    limit: Annotated[int, Meta(ge=1, le=MAX_CONTEXT_ITEMS)]
