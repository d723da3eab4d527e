"""Operations on the intent graph."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import DEFAULT_PAGE_ITEMS, MAX_NOTE_CHARS, MAX_PAGE_ITEMS
from ..names import PLAIN_KINDS
from .base import Access, LeaseSecs, Name, PageSize, Read, Result_co, Time, Version, Wait, Write
from .graphs import Direction, Edits
from .history import REPLAY_SECS
from .intent_records import (
    DEFAULT_LEASE_SECS,
    MAX_NEW_DEPENDENCIES,
    MAX_NOTICES,
    MAX_TASK_NOTE_CHARS,
    NODE_ID_PATTERN,
    Amendment,
    Attempt,
    AttemptState,
    BoardImported,
    Criteria,
    Criterion,
    EdgeType,
    IntentEvent,
    IntentNode,
    Label,
    Lease,
    NodeType,
    Notice,
    Outcome,
    Priority,
    Projection,
    Proposal,
    Receipt,
    Ruling,
    SourceRefs,
    Status,
    Subgraph,
    Task,
    TaskNote,
    TaskState,
    Verifiers,
)
from .records import Listing, Written

NewNodeId = Annotated[str, Meta(pattern=f"^{NODE_ID_PATTERN}$")]
NoticeIds = Annotated[list[Name], Meta(max_length=4 * MAX_NOTICES)]


class IntentWrite(Write[Result_co]):
    """A change to a board. Any member may make one in a team's graph, and elsewhere only
    writers."""

    access = Access.READ


class IntentRead(Read[Result_co]):
    kinds = PLAIN_KINDS


class CreateIntent(IntentWrite[Outcome], tag="intent.create"):
    """Add an intent node with its first edges, as policy decides: active, proposed or not."""

    node_type: NodeType
    """What kind of node it is."""
    attributes: Any = {}
    """Any JSON, usually an object with a `title`, a `description` and `labels`."""
    priority: Priority = 0
    """A higher priority is claimed first."""
    owner: Name | None = None
    """Who is responsible for it. By default, the caller."""
    source_refs: SourceRefs = []
    """Where the information came from."""
    key: Label | None = None
    """A name that no other node of the board may have."""
    node_id: NewNodeId | None = None
    """Its id. By default, the daemon makes a short one."""
    criteria: Criteria = []
    """What another agent must verify before the task is completed."""
    verifiers: Verifiers = []
    """The agents who may verify it. `human` stands for the operator."""
    propose: bool = False
    """Make the change wait for approval, whatever policy says."""
    policy_decision: Ruling | None = None
    """The caller's own ruling. Only one with authority may approve, and anyone may deny."""
    assignee: Name | None = None
    """The only agent who may claim the task."""
    parent: Name | None = None
    """The node that it is a part of."""
    depends_on: Annotated[list[Name], Meta(max_length=MAX_NEW_DEPENDENCIES)] = []
    """The nodes that must be closed before it can start."""


class UpdateIntent(IntentWrite[Outcome], tag="intent.update"):
    """Change an open intent node, as policy decides, unless it has changed since it was read."""

    node_id: Name
    """The node's id."""
    amendment: Amendment
    """The fields to change."""
    propose: bool = False
    """Make the change wait for approval, whatever policy says."""
    policy_decision: Ruling | None = None
    """The caller's own ruling. Only one with authority may approve, and anyone may deny."""
    if_updated_at: Time | None = None
    """Refuse the change unless the node's `updated_at` is still this."""


class CloseIntent(IntentWrite[Outcome], tag="intent.close"):
    """Deprecate or reopen an intent node, or complete one that is not a task, as policy decides."""

    node_id: Name
    """The node's id."""
    action: Literal["complete", "deprecate", "reopen"]
    """What to do with the node."""
    source_refs: SourceRefs = []
    """Where the information came from."""
    propose: bool = False
    """Make the change wait for approval, whatever policy says."""
    policy_decision: Ruling | None = None
    """The caller's own ruling. Only one with authority may approve, and anyone may deny."""


class LinkIntents(IntentWrite[Outcome], tag="intent.link"):
    """Add an edge between two intent nodes, as policy decides, unless it would close a cycle."""

    from_node_id: Name
    """The node that the edge leads from."""
    to_node_id: Name
    """The node that the edge leads to."""
    edge_type: EdgeType
    """How the first node relates to the second."""
    metadata: Any = {}
    """Any JSON to keep with the edge."""
    propose: bool = False
    """Make the change wait for approval, whatever policy says."""
    policy_decision: Ruling | None = None
    """The caller's own ruling. Only one with authority may approve, and anyone may deny."""


class UnlinkIntents(IntentWrite[Outcome], tag="intent.unlink"):
    """Remove an edge between two intent nodes, as policy decides."""

    from_node_id: Name
    """The node that the edge leads from."""
    to_node_id: Name
    """The node that the edge leads to."""
    edge_type: EdgeType
    """How the first node relates to the second."""
    propose: bool = False
    """Make the change wait for approval, whatever policy says."""
    policy_decision: Ruling | None = None
    """The caller's own ruling. Only one with authority may approve, and anyone may deny."""


class DecideProposal(IntentWrite[Outcome], tag="intent.decide"):
    """Approve or deny another's proposal. The call's `cause` is kept as the reason."""

    proposal_id: Name
    """The proposal's id."""
    ruling: Ruling
    """Whether the proposal is approved or denied."""
    if_updated_at: Time | None = None
    """The node's `updated_at` as the caller read it. Give it to approve a proposal although the
    node has changed since it was made.
    """


class ImportBoard(IntentWrite[BoardImported], tag="intent.import"):
    """Apply a batch whose `@intent/` nodes and edges become a working board, as policy decides."""

    access = Access.WRITE

    edits: Edits
    """The edits, or the last of them if others were staged."""
    upload: Name = ""
    """The name under which earlier edits were staged."""
    parts: Version = 0
    """How many parts were staged."""

    def duration(self) -> float:
        return self.parts


class AddTaskNote(IntentWrite[int], tag="task.note"):
    """Add a note to a task or another intent node, and return its number."""

    node_id: Name
    """The id of the task or other node."""
    text: Annotated[str, Meta(min_length=1, max_length=MAX_TASK_NOTE_CHARS)]
    """The note."""


class ClaimTask(IntentWrite[Lease | None], tag="task.claim"):
    """Lease one task, or else the ready one of the highest priority if there is any."""

    node_id: Name | None = None
    """The task to claim. By default, the ready one with the highest priority."""
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS
    """How long the claim lasts. A session's claim lasts as long as the session instead."""


class ExtendLease(IntentWrite[Lease], tag="task.heartbeat"):
    """Make a lease last `lease_secs` from now."""

    node_id: Name
    """The task's id."""
    fence: Version | None = None
    """The claim's fence. If it is given, the call is refused once a later claim has replaced it."""
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS
    """How long the claim lasts. A session's claim lasts as long as the session instead."""


class ReleaseTask(IntentWrite[AttemptState], tag="task.release"):
    """Give a claimed task back."""

    node_id: Name
    """The task's id."""
    fence: Version | None = None
    """The claim's fence. If it is given, the call is refused once a later claim has replaced it."""


class TakeBackTask(IntentWrite[AttemptState], tag="task.take_back"):
    """End another's claim of a task. It takes authority, unless the holder is an idle session."""

    node_id: Name
    """The task's id."""
    fence: Version | None = None
    """The claim's fence. If it is given, the call is refused once a later claim has replaced it."""


class HandOverTasks(IntentWrite[int], tag="task.hand_over"):
    """Pass a batch of one agent's open nodes to another, and return how many there were.

    Repeat it until it returns 0. It takes authority over the graph.
    """

    old: Name
    """The agent that is leaving."""
    new: Name
    """The agent that takes its place."""


class ReportTask(IntentWrite[AttemptState], tag="task.report"):
    """Report that a claimed task is done. It is completed at once unless it has criteria to
    verify."""

    node_id: Name
    """The task's id."""
    fence: Version | None = None
    """The claim's fence. If it is given, the call is refused once a later claim has replaced it."""
    evidence: SourceRefs = []
    """What shows that the task is done, such as a commit."""


class VerifyTask(IntentWrite[AttemptState], tag="task.verify"):
    """Pass or fail another agent's report, on one criterion or on all that have no verdict yet."""

    node_id: Name
    """The task's id."""
    fence: Version | None = None
    """The claim's fence. If it is given, the call is refused once a later claim has replaced it."""
    criterion: Criterion | None = None
    """The criterion to judge. By default, all that have no verdict yet."""
    passed: bool | None = None
    """The verdict. It must be given."""
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARS)] = ""
    """The reason for the verdict, which the worker is shown."""


class AwaitTask(IntentRead[bool], tag="task.await"):
    """Wait until the caller could claim a task. Returns false if `wait` seconds pass first."""

    slow = True

    wait: Wait = 0
    """How many seconds to wait."""

    def duration(self) -> float:
        return self.wait


class ListReadyTasks(IntentRead[list[IntentNode]], tag="task.ready"):
    """List the first tasks that the caller could claim, in the order in which it would get them."""

    limit: PageSize = DEFAULT_PAGE_ITEMS


class ListTasks(IntentRead[Listing[Task]], tag="task.list"):
    """List tasks by priority and then age, each with its state, its holder and what blocks it."""

    states: Annotated[list[TaskState], Meta(min_length=1, max_length=16)] | None = None
    """Only the tasks in these states."""
    agent: Name | None = None
    """Only those that this agent holds or is assigned."""
    goal: Name | None = None
    """Only those below this node, by `part_of` and `implements` edges."""
    no_goal: bool = False
    """Only the tasks that are below no goal."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    text: Name | None = None
    """Only the tasks that have all of these words in their id or their text attributes."""
    label: Name | None = None
    """Only the tasks that have this in their `labels` attribute."""
    newest_first: bool = False
    """Sort by the time of the last change, the latest first."""


class ListNotices(IntentRead[list[Notice]], tag="task.notices"):
    """List the board's notices for the caller that it has not acknowledged."""

    slow = True

    wait: Wait = 0
    """How many seconds to wait."""
    seen: NoticeIds = []
    """The ids of more notices to leave out."""
    include_read: bool = False
    """Whether to include the notices that were acknowledged and still hold."""

    def duration(self) -> float:
        return self.wait


class AcknowledgeNotices(IntentWrite[Written], tag="task.acknowledge"):
    """Mark notices as read, so that the caller does not get them again."""

    ids: NoticeIds
    """The ids of the notices."""


class GetTask(IntentRead[Task], tag="task.get"):
    """Get a task with its state, its holder and what blocks it."""

    node_id: Name
    """The task's id."""


class ListTaskNotes(IntentRead[Listing[TaskNote]], tag="task.notes"):
    """List a node's notes, oldest first."""

    node_id: Name
    """The id of the task or other node."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetAttempt(IntentRead[Attempt | None], tag="task.attempt"):
    """Get a task's latest claim, with its evidence and verdicts."""

    node_id: Name
    """The task's id."""


class ListReports(IntentRead[Listing[Attempt]], tag="task.reports"):
    """List the attempts that wait for verifiers."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetIntent(IntentRead[IntentNode], tag="intent.get"):
    """Get an intent node."""

    node_id: Name
    """The node's id."""


class FindIntents(IntentRead[Listing[IntentNode]], tag="intent.find"):
    """Find intent nodes by type, owner, status and key, oldest first."""

    node_type: NodeType | None = None
    """Only nodes of this type."""
    owner: Name | None = None
    """Only nodes with this owner."""
    status: Status | None = None
    """Only nodes with this status."""
    key: Label | None = None
    """Only the node with this key."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ListProposals(IntentRead[Listing[Proposal]], tag="intent.proposals"):
    """List the changes that wait for approval, oldest first, or the decided ones, latest first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    decided: bool = False
    """List the decided proposals in place of those that wait."""


class GetProposal(IntentRead[Proposal], tag="intent.proposal"):
    """Get a proposal, with who decided it and why, if anyone has."""

    proposal_id: Name
    """The proposal's id."""


class ReadSubgraph(IntentRead[Subgraph], tag="intent.subgraph"):
    """Get the intent nodes within `depth` edges of a root, and the edges that were followed."""

    root_node_id: Name
    """The node to start from."""
    depth: Version = 1
    """How many edges to follow from the root."""
    direction: Direction = "out"
    """Which way to follow edges."""
    edge_types: Annotated[list[EdgeType], Meta(max_length=16)] | None = None
    """Follow only edges of these types."""
    limit: PageSize = MAX_PAGE_ITEMS


class Project(IntentRead[Projection], tag="intent.project"):
    """Sort the open nodes that are connected to a root into now, next and later."""

    root_node_id: Name
    """The node to start from."""
    now: Time | None = None
    """The time to compute it for. By default, the present."""
    limit: PageSize = DEFAULT_PAGE_ITEMS


class ListIntentEvents(IntentRead[Listing[IntentEvent]], tag="intent.events"):
    """List the history of the board, oldest first."""

    slow = True

    node_id: Name | None = None
    """Only what was done to this node."""
    actor: Name | None = None
    """Only what this agent did."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None

    def duration(self) -> float:
        return REPLAY_SECS


class ListReceipts(IntentRead[Listing[Receipt]], tag="receipt.list"):
    """List the graph's receipts, in order. A cursor is the number of the last one that was read."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetReceiptKey(IntentRead[str], tag="receipt.key"):
    """Get the Ed25519 public key that receipts are checked with, in hex."""
