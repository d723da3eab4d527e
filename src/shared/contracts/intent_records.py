"""What the intent graph holds, and what its operations return."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import KIB, MAX_ID_CHARS, MAX_NOTE_CHARS, MIB
from ..rules import Decision
from .base import Name
from .records import Record

MAX_INTENT_BYTES = 256 * KIB  # a node, edge, proposal or attempt; each change stores it again
MAX_SOURCE_REFS = 256
MAX_CRITERIA = 64  # also the most verifiers that a task can name
MAX_NEW_DEPENDENCIES = 256  # of a node as it is created; more can be linked afterwards
MAX_LISTED_BLOCKERS = 32  # so that a list of tasks stays small
MAX_TASK_NOTES = 1000  # on one node, as mere readers may add them
MAX_TASK_NOTE_CHARS = 65_536
MAX_NOTICES = 100  # about one agent's own tasks, and as many about reports to verify
MAX_PRIORITY = 2**31 - 1  # either way from zero
MAX_PROJECTION_BYTES = 8 * MIB  # encoding the reply is one step on the event loop
MAX_POLICY_BYTES = 64 * KIB  # about a thousand rules, and each change is held against them all

DEFAULT_LEASE_SECS = 60

NODE_ID_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,127}"

PREFIX = "@intent/"
"""Starts the id, in the graph, of everything that only intent operations may write."""

BEADS, BEADS_STATUS, BEADS_TYPES = "beads", "beads_status", "beads_types"
"""What an import from beads leaves: a kind of source, a node's attribute and an edge's metadata."""

HAS_BOARD = "board"
"""An indexed mark, by which a shard finds the graphs with a board without loading them."""

NodeType = Literal["intent", "task", "goal", "decision", "plan", "artifact", "memory"]
Status = Literal["proposed", "active", "completed", "deprecated"]
EdgeType = Literal["depends_on", "blocks", "part_of", "implements", "context_for"]
Action = Literal["create", "update", "complete", "deprecate", "reopen", "link", "unlink"]
"""The changes that policy rules on."""
WorkAction = Literal["claim", "heartbeat", "release", "report", "verify", "take_back"]
Ruling = Literal["approved", "denied"]
AttemptState = Literal["leased", "released", "reported", "failed", "completed"]
NoticeKind = Literal["assigned", "unblocked", "verify", "failed", "lost", "cancelled"]
TaskState = Literal[
    "proposed",
    "ready",
    "in_progress",
    "lease_expired",
    "blocked",
    "awaiting_verification",
    "done",
    "cancelled",
]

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
Criteria = Annotated[list[Criterion], Meta(max_length=MAX_CRITERIA)]
Verifiers = Annotated[list[Name], Meta(max_length=MAX_CRITERIA)]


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
    """Who may do so. If empty, the others who work on the board, but not the worker's reports."""
    assignee: str | None = None
    """The one agent who may claim the task."""

    @property
    def title(self) -> str:
        """Its `title` attribute, or an empty text."""
        return str(self.attributes.get("title", "")) if isinstance(self.attributes, dict) else ""

    @property
    def labels(self) -> list[str]:
        """Its `labels` attribute, as a list."""
        labels = self.attributes.get("labels") if isinstance(self.attributes, dict) else None
        return [*map(str, labels)] if isinstance(labels, list) else [str(labels)] * bool(labels)


class IntentEdge(Record):
    edge_id: str
    from_node_id: str
    to_node_id: str
    edge_type: EdgeType
    metadata: Any
    created_at: datetime


class Amendment(Record):
    """What an update changes. None leaves a field as it is, and `source_refs` are added."""

    priority: Priority | None = None
    owner: Name | None = None
    attributes: Any = None
    """An object is merged into the node's, key by key. Any other value replaces them."""
    source_refs: SourceRefs = []
    unset: Annotated[list[Label], Meta(max_length=MAX_SOURCE_REFS)] = []
    """The attributes to remove."""
    assignee: Name | None = None
    """An empty name leaves the task to anyone."""
    criteria: Criteria | None = None
    verifiers: Verifiers | None = None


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
    edges: list[IntentEdge] = []
    """Those that a new node gets once it is approved."""
    before: dict[str, Any] | None = None
    """The fields and attributes that it would change, as they were when it was proposed."""
    after: dict[str, Any] | None = None
    """The same, as it would leave them. An attribute that it removes is missing."""
    reason: str | None = None
    """The `cause` that the proposer gave."""
    decided_by: str | None = None
    decided_at: datetime | None = None
    decision_reason: str | None = None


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
    failure: Verdict | None = None
    """The latest verdict that failed the task, in this attempt or an earlier one."""
    lost: dict[str, int] = {}
    """The agents whose claim of the task was ended by another, each with that claim's fence."""


class Notice(Record):
    """Something that the board has to tell one agent."""

    id: str
    """What to acknowledge it by."""
    kind: NoticeKind
    """What happened: the task was assigned to the agent, is no longer blocked, awaits its verdict,
    failed a check, was taken from it, or was cancelled while it held it."""
    node_id: str
    """The task."""
    title: str
    """The start of the task's title."""
    by: str | None
    """The agent that reported the task, failed it or now holds it, if any."""
    detail: str
    """For a failed check, the criterion and the verifier's note."""


class TaskNote(Record, tag_field="record", tag="intent_note"):
    node_id: str
    number: int
    author: str
    text: str
    created_at: datetime


class Task(Record):
    """A task as a board shows it."""

    node: IntentNode
    state: TaskState
    holder: str | None
    """Who has claimed it, even if the lease has run out or its report waits."""
    attempt: Attempt | None
    blocked_by: list[str]
    """The first of the open nodes that it waits for: dependencies, its parents' too, and parts."""
    parents: list[str]
    """What it is part of, or implements."""
    goals: list[str]
    """The goals among its parents, their parents, and so on."""
    notes: int
    last_note: TaskNote | None = None
    """Its latest note, with at most the first 1,000 characters of the text."""


class BoardImported(Record):
    version: int
    changed: bool
    proposed: int
    """The imported nodes that wait for approval."""
    kept: int
    """Nodes that the graph had already and that differ in the file. They were left as they are."""
    left_out: int
    """Proposed changes to nodes and edges. They were asked of another graph's authority."""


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
