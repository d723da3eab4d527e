"""What the intent graph holds, and what its operations return."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import KIB, MAX_ID_CHARS, MAX_NOTE_CHARS, MIB
from ..rules import Decision
from .base import Name
from .records import Record

# The most that one node, edge, proposal or attempt may hold. Each change stores it again.
MAX_INTENT_BYTES = 256 * KIB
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
"""The start of the graph id of every node that only intent operations may write."""

BEADS, BEADS_STATUS, BEADS_TYPES = "beads", "beads_status", "beads_types"
"""What an import from beads adds: a kind of source, an attribute, and a key of edges' metadata."""

HAS_BOARD = "board"
"""An indexed metadata key, by which a shard finds the graphs with a board without loading them."""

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
    """What kind of source it is, such as `commit` or `file`."""
    locator: Label
    """Where to find it, such as a hash or a path."""
    excerpt: str | None = None
    """A quotation from it."""
    hash: Name | None = None
    """A hash of its content."""


SourceRefs = Annotated[list[SourceRef], Meta(max_length=MAX_SOURCE_REFS)]
Criteria = Annotated[list[Criterion], Meta(max_length=MAX_CRITERIA)]
Verifiers = Annotated[list[Name], Meta(max_length=MAX_CRITERIA)]


class IntentNode(Record, tag_field="record", tag="intent_node"):
    node_id: str
    """Its id on the board."""
    node_type: NodeType
    """What kind of node it is."""
    status: Status
    """Whether it waits for approval, is open, was completed or was cancelled."""
    priority: int
    """A higher priority is claimed first."""
    owner: str
    """Who is responsible for it."""
    source_refs: list[SourceRef]
    """Where the information came from."""
    attributes: Any
    """Any JSON, usually an object with a `title`, a `description` and `labels`."""
    created_at: datetime
    """When it was created."""
    updated_at: datetime
    """When it was last changed."""
    key: str | None
    """A name that no other node of the board has."""
    criteria: list[str]
    """What verifiers must pass before a task is completed."""
    verifiers: list[str]
    """The agents who may verify it. If there are none, anyone who works on the board may, except
    for the worker and the agents that it manages.
    """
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
    """The edge's id."""
    from_node_id: str
    """The node that the edge leads from."""
    to_node_id: str
    """The node that the edge leads to."""
    edge_type: EdgeType
    """How the first node relates to the second."""
    metadata: Any
    """Any JSON that was given with the edge."""
    created_at: datetime
    """When it was created."""


class Amendment(Record):
    """What an update changes. None leaves a field as it is, and `source_refs` are added."""

    priority: Priority | None = None
    """The new priority."""
    owner: Name | None = None
    """The new owner."""
    attributes: Any = None
    """An object is merged into the node's, key by key. Any other value replaces them."""
    source_refs: SourceRefs = []
    """Sources to add."""
    unset: Annotated[list[Label], Meta(max_length=MAX_SOURCE_REFS)] = []
    """The attributes to remove."""
    assignee: Name | None = None
    """The only agent who may claim the task. An empty name leaves it to anyone."""
    criteria: Criteria | None = None
    """The criteria that replace the task's."""
    verifiers: Verifiers | None = None
    """The verifiers that replace the task's."""


class Outcome(Record):
    """What became of a change."""

    id: str
    """The id of the node or the edge."""
    decision: Decision
    """What policy decided."""
    rule: str
    """The rule that decided it."""
    receipt: int | None
    """The number of the decision's receipt, or null if nothing needed to change."""
    proposal_id: str | None = None
    """Set if the change waits for approval. For a new node, it is the node's id."""


class Proposal(Record, tag_field="record", tag="intent_proposal"):
    proposal_id: str
    """The proposal's id."""
    action: Action
    """The change that is proposed."""
    proposer: str
    """The agent that proposed it."""
    created_at: datetime
    """When it was created."""
    node_id: str
    """The node to change, or the edge's source."""
    amendment: Amendment | None = None
    """For a change to a node, the fields to change."""
    edge: IntentEdge | None = None
    """For a link or an unlink, the edge."""
    state: Literal["waiting", "approved", "denied"] = "waiting"
    """Whether it still waits, or how it was decided."""
    edges: list[IntentEdge] = []
    """The edges that a new node gets once it is approved."""
    before: dict[str, Any] | None = None
    """The fields and attributes that it would change, as they were when it was proposed."""
    after: dict[str, Any] | None = None
    """Those fields and attributes as it would leave them, without any that it removes."""
    reason: str | None = None
    """The `cause` that the proposer gave."""
    decided_by: str | None = None
    """Who approved or denied it."""
    decided_at: datetime | None = None
    """When it was decided."""
    decision_reason: str | None = None
    """The `cause` that was given with the decision."""


class Lease(Record):
    node_id: str
    """The task's id."""
    holder: str
    """The agent that claimed the task."""
    fence: int
    """A number that identifies this claim. It is greater than that of every earlier one."""
    expires_at: datetime
    """When the claim runs out, unless it is renewed."""


class Verdict(Record):
    criterion: str
    """The criterion that was judged."""
    verifier: str
    """The agent that judged it."""
    passed: bool
    """Whether the criterion was met."""
    note: str
    """The verifier's reason."""


class Attempt(Lease, tag_field="record", tag="intent_attempt"):
    """The latest claim of a task, and what came of it. Earlier ones are in its events."""

    number: int
    """How many times the task has been claimed, counting this time."""
    state: AttemptState
    """What has become of this claim."""
    last_action: WorkAction
    """The last thing that was done with it."""
    evidence: list[SourceRef] = []
    """What the worker gave with its report."""
    verdicts: list[Verdict] = []
    """The verdicts on the report so far."""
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
    """The id of the node that it is on."""
    number: int
    """Its position among the node's notes, from 1."""
    author: str
    """The agent that wrote it."""
    text: str
    """The note."""
    created_at: datetime
    """When it was created."""


class Task(Record):
    """A task as a board shows it."""

    node: IntentNode
    """The task's own fields."""
    state: TaskState
    """Where it stands on the board."""
    holder: str | None
    """Who has claimed it, even if the lease has run out or its report waits."""
    attempt: Attempt | None
    """Its latest claim, if it has had one."""
    blocked_by: list[str]
    """Some of the nodes that it waits for: its dependencies, its parents' dependencies, its parts,
    and a parent that is proposed or cancelled.
    """
    parents: list[str]
    """What it is part of, or implements."""
    goals: list[str]
    """The goals among its parents, their parents, and so on."""
    notes: int
    """How many notes it has."""
    last_note: TaskNote | None = None
    """Its latest note, with at most the first 1,000 characters of the text."""


class BoardImported(Record):
    version: int
    """The graph's version after the import."""
    changed: bool
    """Whether the import changed anything."""
    proposed: int
    """How many of the imported nodes wait for approval."""
    kept: int
    """How many nodes differ in the file, and were left as the graph had them."""
    left_out: int
    """How many of the file's proposed changes were not imported, because they were addressed to
    another graph's authority.
    """


class Receipt(Record, tag_field="record", tag="intent_receipt"):
    """A signed decision. It holds none of users' content, so a purge leaves the chain whole."""

    graph: str
    number: int
    """Its position in the graph's chain of receipts, from 1."""
    time: str
    """When the decision was made, in ISO 8601."""
    actor: str
    """The agent that did it."""
    action: str
    """What was done."""
    target: str
    """The id of the node or edge that it was done to."""
    decision: Decision
    """What policy decided."""
    rule: str
    """The rule that decided it."""
    log_hash: str
    """The hash of the graph's event before this decision, which fixes what was decided on."""
    previous: str
    """SHA-256 of what the receipt before this one signed. Empty in the first."""
    signature: str = ""
    """The daemon's Ed25519 signature, in hex."""


class IntentEvent(Record):
    event_id: int
    """The graph's version after the event."""
    timestamp: datetime
    """When it happened."""
    actor: str
    """The agent that did it."""
    action: str
    """What was done."""
    target: str
    """The id of the node or edge that it was done to."""
    before_state: dict[str, Any] | None
    """The changed record as it was before."""
    after_state: dict[str, Any] | None
    """The changed record as it was afterwards."""
    policy_decision: Decision
    """What policy decided."""
    rule: str
    """The rule that decided it."""
    cause: str | None


class Subgraph(Record):
    nodes: list[IntentNode]
    """The root first, then by distance."""
    edges: list[IntentEdge]
    """The edges that were followed."""
    complete: bool
    """False if a limit cut it short."""


class Bucket(Record):
    count: int
    """How many nodes belong here."""
    nodes: list[IntentNode]
    """By priority. There are fewer than `count` if a limit cut them short."""


class Projection(Record):
    now: Bucket
    """The root, and the nodes that are claimed or were changed in the last hour."""
    next: Bucket
    """The tasks that are ready."""
    later: Bucket
    """The other open nodes."""
