"""What a taxonomy is made of, and what its operations return."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from ..limits import (
    KIB,
    MAX_NOTE_CHARS,
)
from .base import Name, Share
from .records import Record

MAX_TAXONOMY_NODES = 10_000  # scanning them all must fit one step on the event loop
MAX_TAXONOMY_LEVELS = 16  # this is also the length of the longest path
MAX_TAXONOMY_SCHEMA_BYTES = 64 * KIB  # the schema is sent in every prompt
MAX_TAXONOMY_RECORD_BYTES = 32 * KIB  # a node, or a ledger line without its message
MAX_AXES = 16  # of a level or a node
MAX_AXIS_VALUES = 256  # of an enum: the model is told them all
MAX_NAMED_PARTIES = 256  # in `open_to` or `reviewers`, which every call scans
MAX_CLASSIFIED_CHARS = 65_536  # fingerprinting a message is one step on the event loop
MAX_COMPARED_BYTES = 1200  # the embedding model reads no further than this
MAX_MESSAGES_WITH_MODELS = 1000  # claims by one agent at a time
MAX_TAUGHT_EXAMPLES = 5000  # in one call, so that decoding fits one step on the event loop
MAX_LEARNED_EXAMPLES = 4096  # training time is cubic in this, and its memory quadratic
MAX_LEARNED_EXAMPLES_PER_PATH = 100  # so that a few busy paths do not fill the whole sample
MAX_ADOPTED_ITEMS = 128  # a peer's nodes or messages in one call
MAX_ADOPTED_LINES = 8  # how many of a message's latest ledger lines are imported

PREFIX = "@taxonomy/"
"""The prefix of the ids of the graph nodes that store a taxonomy."""
LEDGER_PREFIXES = f"{PREFIX}message/", f"{PREFIX}line/"
TAG_GRAPH, TAG_PATH = "taxonomy_graph", "taxonomy_path"
"""The properties that tag a node: the name of the taxonomy's graph, and a path in it."""
DEFAULT_GRAPH = "taxonomy"
EVERYONE = "*"


Note = Annotated[str, Meta(max_length=MAX_NOTE_CHARS)]
MessageText = Annotated[str, Meta(max_length=MAX_CLASSIFIED_CHARS)]
Moment = Annotated[datetime, Meta(tz=True)]
IdPath = Annotated[list[Name], Meta(max_length=MAX_TAXONOMY_LEVELS)]
Axes = Annotated[dict[Name, Note], Meta(max_length=MAX_AXES)]
PathAxes = Annotated[dict[Name, Axes], Meta(max_length=MAX_TAXONOMY_LEVELS)]
Parties = Annotated[list[Name], Meta(max_length=MAX_NAMED_PARTIES)]

Approval = Literal["strict", "extend-leaves", "any"]
ReviewStatus = Literal["pending", "approved", "rejected"]


class Axis(Record):
    """An attribute that the nodes of one level have."""

    name: Name
    """The attribute's name."""
    type: Literal["enum", "free", "ref"]
    """Whether a value is one of `values`, free text, or the id of another node."""
    values: Annotated[list[Name], Meta(max_length=MAX_AXIS_VALUES)] | None = None
    """The allowed values of an `enum` axis."""
    ref_level: Name | None = None
    """The level of the nodes that a `ref` axis may name."""
    optional: bool = False
    """Whether a node may lack it."""
    description: Note | None = None
    """What it means, for the model."""


class TaxonomyLevel(Record):
    id: Name
    """The level's name, such as `category`."""
    axes: Annotated[list[Axis], Meta(max_length=MAX_AXES)] = field(default_factory=list)
    """The attributes of the nodes at this level."""
    description: Note | None = None
    """What the level means, for the model."""


class TaxonomySchema(Record):
    levels: Annotated[list[TaxonomyLevel], Meta(min_length=1, max_length=MAX_TAXONOMY_LEVELS)]
    """The levels of the tree, from the root down."""
    version: Annotated[int, Meta(ge=0, le=2**31)] = 1
    """AgentX's version of the schema. With 1, exported ids have dashes for dots."""
    leaf_input: Axis | None = None
    """AgentX's axis for where a message came from."""
    leaf_output: Axis | None = None
    """AgentX's axis for what a message led to."""


class TaxonomyPolicy(Record):
    approval: Approval = "extend-leaves"
    """Which proposals need no review: none, those that add at most a leaf, or all."""
    confidence: Share = 1.0
    """A valid proposal with at least this confidence is approved. 1 turns that off."""
    precision: Annotated[float, Meta(ge=0.5, le=1)] = 0.98
    """The share of right answers that the similarity cache aims for. 1 turns the cache off."""
    graph_weight: Share = 0.6
    """In a search, the weight of how near a node's tag is to the query's path."""
    bm25_weight: Share = 0.4
    """In a search, the weight of the match of the text."""
    open_to: Parties = field(default_factory=list)
    """Who may classify without reading the graph: `agent:<id>`, `team:<name>` or `*`."""
    reviewers: Parties = field(default_factory=list)
    """Which of the graph's readers may review the proposals of others."""


class TaxonomySetup(Record):
    schema: TaxonomySchema
    """The levels of the tree, and their axes."""
    policy: TaxonomyPolicy
    """What is approved without review, and who may classify and review."""


class TaxonomyNode(Record):
    id: Name
    """Its id, which is unique in the taxonomy."""
    level: Name
    """The id of its level."""
    parent_id: Name | None = None
    """Its parent's id, or null for a root."""
    axes: Axes = field(default_factory=dict)
    """The values of its level's axes, by name."""
    created_at: Moment | None = None
    """When it was added."""
    created_by: Name | None = None
    """Who added it."""


class Example(Record):
    """A message, and the path that it belongs to."""

    text: MessageText
    """The message."""
    path: IdPath
    """Its path, as ids from the root."""
    axes: PathAxes = field(default_factory=dict)
    """The axes of the nodes that the path adds, by id."""
    channel: Name | None = None
    """Where the message was sent."""
    sender: Name | None = None
    """Who sent the message."""


class LedgerEntry(Record, kw_only=True):
    """A line of the ledger. A message's last line is the one that is in effect."""

    fingerprint: Name
    """The hash that identifies the message."""
    time: Moment
    """When the line was written."""
    path: IdPath
    """The message's path, as ids from the root."""
    source: Literal["llm", "user", "cache"]
    """Whether a model chose the path, a person did, or it came from a peer's cache."""
    status: ReviewStatus
    """Whether the path is pending, approved or rejected."""
    axes: PathAxes = field(default_factory=dict)
    """The axes that were proposed for new nodes, by id."""
    confidence: Share | None = None
    """The model's confidence, from 0 to 1."""
    agent: Name | None = None
    """Who proposed or taught it."""
    channel: Name | None = None
    """Where the message was sent."""
    sender: Name | None = None
    """Who sent the message."""
    leaf: Axes = field(default_factory=dict)
    """AgentX's `input` and `output`."""
    reviewer: Name | None = None
    """Who reviewed it."""
    reason: Note | None = None
    """Why the reviewer decided as they did."""
    text: MessageText | None = None
    """The whole message, or as much of it as a peer gave."""


class PendingClassification(Record):
    entry: LedgerEntry
    """The ledger line that waits for review."""
    new_nodes: list[TaxonomyNode]
    """What approving it would add."""
    problem: str | None
    """Why it cannot be approved as it stands."""
    offered: list[str] | None
    """An existing path that seems to mean the same."""
    may_review: bool = False
    """Whether the caller may approve or reject it."""


class Classification(Record):
    fingerprint: str
    """The hash that identifies the message."""
    path: list[str]
    """Its path, as ids from the root. Empty if it is unclassified."""
    source: Literal["cache", "similar", "llm", "keywords"]
    """Whether the exact cache, the similarity cache, a model or keywords answered."""
    status: Literal["approved", "pending", "unclassified"]
    """Whether the path is approved or waits for review, or there is none."""
    confidence: float | None = None
    """The model's confidence, or the cosine with the most similar example."""
    tags: list[str] = field(default_factory=list)
    """Tags from keywords, which are given when there is no path."""
    note: str | None = None
    """Why it is not approved."""


class Brief(Record):
    """What a model needs in order to classify one message."""

    schema: TaxonomySchema
    """The levels of the tree, and their axes."""
    nodes: list[TaxonomyNode]
    """The nodes nearest to the message, and their ancestors. Parents come first."""


class Tally(Record):
    """The counts of one kind of item in an import."""

    added: int = 0
    """How many were added."""
    present: int = 0
    """How many the taxonomy already had."""
    failed: int = 0
    """How many were invalid."""
    problems: list[str] = field(default_factory=list)
    """Why some failed."""


class Affinity(Record):
    """How much each tag counts in a search that prefers one node."""

    ancestry: dict[str, float]
    """For each node id, the share of its path that it has in common with that node's, if any."""
    graph_weight: float
    """The policy's weight for `ancestry`."""
    bm25_weight: float
    """The policy's weight for the match of the text."""
