"""What the intent graph holds, and what its operations return."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import MAX_ID_CHARS, MAX_NOTE_CHARS, MAX_PRIORITY, MAX_SOURCE_REFS
from ..rules import Decision
from .base import Name
from .records import Record

DEFAULT_LEASE_SECS = 60

PREFIX = "@intent/"
"""Starts the id, in the graph, of everything that only intent operations may write."""

NodeType = Literal["intent", "task", "goal", "decision", "plan", "artifact", "memory"]
Status = Literal["proposed", "active", "completed", "deprecated"]
EdgeType = Literal["depends_on", "blocks", "part_of", "implements", "context_for"]
Action = Literal["create", "update", "complete", "deprecate", "link", "unlink"]
"""The changes that policy rules on."""
WorkAction = Literal["claim", "heartbeat", "release", "report", "verify"]
Ruling = Literal["approved", "denied"]
AttemptState = Literal["leased", "released", "reported", "failed", "completed"]

Priority = Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)]
Label = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARS)]
Criterion = Annotated[str, Meta(min_length=1, max_length=MAX_NOTE_CHARS)]


class SourceRef(Record):
    """Where a piece of information came from."""

    kind: Label
    locator: Label
    excerpt: str | None = None
    hash: Name | None = None


SourceRefs = Annotated[list[SourceRef], Meta(max_length=MAX_SOURCE_REFS)]


class IntentNode(Record, tag_field="record", tag="intent_node"):
    node_id: str
    node_type: NodeType
    status: Status
    priority: int
    owner: str
    source_refs: list[SourceRef]
    attributes: Any
    created_at: datetime
    updated_at: datetime
    key: str | None
    criteria: list[str]
    """What verifiers must pass before a task is completed."""
    verifiers: list[str]
    """Who may do so. If empty, anyone who could have claimed it, except its worker."""


class IntentEdge(Record):
    edge_id: str
    from_node_id: str
    to_node_id: str
    edge_type: EdgeType
    metadata: Any
    created_at: datetime


class Amendment(Record):
    """What an update replaces. None leaves a field as it is, and `source_refs` are added."""

    priority: Priority | None = None
    owner: Name | None = None
    attributes: Any = None
    source_refs: SourceRefs = []


class Outcome(Record):
    """What became of a change."""

    id: str
    """The node's, or the edge's."""
    decision: Decision
    rule: str
    receipt: int | None
    """Its number. None if nothing was to change."""
    proposal_id: str | None = None
    """Set if the change waits for approval. For a new node, it is the node's id."""


class Proposal(Record, tag_field="record", tag="intent_proposal"):
    proposal_id: str
    action: Action
    proposer: str
    created_at: datetime
    node_id: str
    """The node to change, or the edge's source."""
    amendment: Amendment | None = None
    edge: IntentEdge | None = None
    state: Literal["waiting", "approved", "denied"] = "waiting"


class Lease(Record):
    node_id: str
    holder: str
    fence: int
    """Greater than that of every earlier claim in the graph."""
    expires_at: datetime


class Verdict(Record):
    criterion: str
    verifier: str
    passed: bool
    note: str


class Attempt(Lease, tag_field="record", tag="intent_attempt"):
    """The latest claim of a task, and what came of it. Earlier ones are in its events."""

    number: int
    state: AttemptState
    last_action: WorkAction
    evidence: list[SourceRef] = []
    verdicts: list[Verdict] = []


class Receipt(Record, tag_field="record", tag="intent_receipt"):
    """A signed decision. It holds none of users' content, so a purge leaves the chain whole."""

    graph: str
    number: int
    time: str
    actor: str
    action: str
    target: str
    decision: Decision
    rule: str
    log_hash: str
    """The hash of the graph's event before this decision, which fixes what was decided on."""
    previous: str
    """SHA-256 of what the receipt before this one signed. Empty in the first."""
    signature: str = ""


class IntentEvent(Record):
    event_id: int
    """The graph's version that it made."""
    timestamp: datetime
    actor: str
    action: str
    target: str
    before_state: dict[str, Any] | None
    after_state: dict[str, Any] | None
    policy_decision: Decision
    rule: str
    cause: str | None


class Subgraph(Record):
    nodes: list[IntentNode]
    """The root first, then by distance."""
    edges: list[IntentEdge]
    complete: bool
    """False if a limit cut it short."""


class Bucket(Record):
    count: int
    nodes: list[IntentNode]
    """By priority. There are fewer than `count` if a limit cut them short."""


class Projection(Record):
    now: Bucket
    next: Bucket
    later: Bucket
