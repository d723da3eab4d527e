"""What a taxonomy is made of, and what its operations return."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from ..limits import (
    KIB,
    MAX_NOTE_CHARS,
)
from .base import Name
from .records import Record

MAX_TAXONOMY_NODES = 10_000  # looking through them all is one step on the event loop
MAX_TAXONOMY_LEVELS = 16  # and so the longest path
MAX_TAXONOMY_SCHEMA_BYTES = 64 * KIB  # it is in every prompt
MAX_TAXONOMY_RECORD_BYTES = 32 * KIB  # a node, or a line of the ledger less its message
MAX_AXES = 16  # of a level or a node
MAX_AXIS_VALUES = 256  # of an enum: the model is told them all
MAX_NAMED_PARTIES = 256  # in a policy's `open_to` or `reviewers`: each call looks through them
MAX_CLASSIFIED_CHARS = 65_536  # fingerprinting a message is one step on the event loop
MAX_COMPARED_BYTES = 1200  # the embedding model reads no further, so longer messages could differ
MAX_MESSAGES_WITH_MODELS = 1000  # of one agent: more than any model answers at once
MAX_TAUGHT_EXAMPLES = 5000  # of one call: decoding them is one step on the event loop
MAX_LEARNED_EXAMPLES = 4096  # a fit takes the cube of this in time, and the square in memory
MAX_LEARNED_EXAMPLES_PER_PATH = 100  # so that a few busy paths do not make every fit a full one
MAX_ADOPTED_ITEMS = 128  # a peer's nodes or messages in one call, which is one step
MAX_ADOPTED_LINES = 8  # of one message's history, the latest

PREFIX = "@taxonomy/"
"""Begins the id of each graph node that belongs to a taxonomy."""
LEDGER_PREFIXES = f"{PREFIX}message/", f"{PREFIX}line/"
TAG_GRAPH, TAG_PATH = "taxonomy_graph", "taxonomy_path"
"""The properties of a tagged node: which taxonomy, and the path in it."""
DEFAULT_GRAPH = "taxonomy"
EVERYONE = "*"


Note = Annotated[str, Meta(max_length=MAX_NOTE_CHARS)]
MessageText = Annotated[str, Meta(max_length=MAX_CLASSIFIED_CHARS)]
Share = Annotated[float, Meta(ge=0, le=1)]
Moment = Annotated[datetime, Meta(tz=True)]
IdPath = Annotated[list[Name], Meta(max_length=MAX_TAXONOMY_LEVELS)]
Axes = Annotated[dict[Name, Note], Meta(max_length=MAX_AXES)]
PathAxes = Annotated[dict[Name, Axes], Meta(max_length=MAX_TAXONOMY_LEVELS)]
Parties = Annotated[list[Name], Meta(max_length=MAX_NAMED_PARTIES)]

Approval = Literal["strict", "extend-leaves", "any"]
ReviewStatus = Literal["pending", "approved", "rejected"]


class Axis(Record):
    name: Name
    type: Literal["enum", "free", "ref"]
    values: Annotated[list[Name], Meta(max_length=MAX_AXIS_VALUES)] | None = None
    ref_level: Name | None = None
    optional: bool = False
    description: Note | None = None


class TaxonomyLevel(Record):
    id: Name
    axes: Annotated[list[Axis], Meta(max_length=MAX_AXES)] = field(default_factory=list)
    description: Note | None = None


class TaxonomySchema(Record):
    levels: Annotated[list[TaxonomyLevel], Meta(min_length=1, max_length=MAX_TAXONOMY_LEVELS)]
    version: Annotated[int, Meta(ge=0, le=2**31)] = 1
    leaf_input: Axis | None = None
    leaf_output: Axis | None = None


class TaxonomyPolicy(Record):
    approval: Approval = "extend-leaves"
    confidence: Share = 1.0
    """A model's confidence that approves any valid path. At 1, none does."""
    precision: Annotated[float, Meta(ge=0.5, le=1)] = 0.98
    """What the similarity cache calibrates itself for. At 1 it is off."""
    graph_weight: Share = 0.6
    bm25_weight: Share = 0.4
    open_to: Parties = field(default_factory=list)
    """Who may classify without reading the graph: `agent:<id>`, `team:<name>` or `*`."""
    reviewers: Parties = field(default_factory=list)
    """Which of the graph's readers may review the proposals of others."""


class TaxonomySetup(Record):
    schema: TaxonomySchema
    policy: TaxonomyPolicy


class TaxonomyNode(Record):
    id: Name
    level: Name
    parent_id: Name | None = None
    axes: Axes = field(default_factory=dict)
    created_at: Moment | None = None
    created_by: Name | None = None


class Example(Record):
    """A message, and the path that it belongs to."""

    text: MessageText
    path: IdPath
    axes: PathAxes = field(default_factory=dict)
    """By id, for nodes that the path adds."""
    channel: Name | None = None
    sender: Name | None = None


class LedgerEntry(Record, kw_only=True):
    """A line of the ledger. Of those with one fingerprint, the last counts."""

    fingerprint: Name
    time: Moment
    path: IdPath
    source: Literal["llm", "user", "cache"]
    status: ReviewStatus
    axes: PathAxes = field(default_factory=dict)
    confidence: Share | None = None
    agent: Name | None = None
    """Who proposed or taught it."""
    channel: Name | None = None
    sender: Name | None = None
    leaf: Axes = field(default_factory=dict)
    """AgentX's `input` and `output`."""
    reviewer: Name | None = None
    reason: Note | None = None
    text: MessageText | None = None
    """The whole message, or as much of it as a peer gave."""


class PendingClassification(Record):
    entry: LedgerEntry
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
    path: list[str]
    source: Literal["cache", "similar", "llm", "keywords"]
    status: Literal["approved", "pending", "unclassified"]
    confidence: float | None = None
    tags: list[str] = field(default_factory=list)
    """From keywords, when there is no path."""
    note: str | None = None
    """Why it is not approved."""


class Brief(Record):
    """What a model needs in order to classify one message."""

    schema: TaxonomySchema
    nodes: list[TaxonomyNode]
    """The nearest, and those above them. Parents come first."""


class Tally(Record):
    added: int = 0
    present: int = 0
    failed: int = 0
    problems: list[str] = field(default_factory=list)
    """Why some failed."""


class Affinity(Record):
    """How much a tag counts in a search from some path."""

    ancestry: dict[str, float]
    """By the last id of the tag, merged ids included. Zeros are left out."""
    graph_weight: float
    bm25_weight: float
