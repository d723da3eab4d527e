"""Operations on the intent graph."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import DEFAULT_PAGE_ITEMS, MAX_LEASE_SECS, MAX_NOTE_CHARS, MAX_PAGE_ITEMS
from ..names import PLAIN_KINDS
from .base import Access, Name, PageSize, Read, Result_co, Time, Version, Wait, Write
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
LeaseSecs = Annotated[float, Meta(gt=0, le=MAX_LEASE_SECS)]


class IntentWrite(Write[Result_co]):
    """A team graph's readers may call these. Any other graph takes them from its writers."""

    access = Access.READ


class IntentRead(Read[Result_co]):
    kinds = PLAIN_KINDS


class CreateIntent(IntentWrite[Outcome], tag="intent.create"):
    """Add an intent node with its first edges, as policy decides: active, proposed or not."""

    node_type: NodeType
    attributes: Any = {}
    priority: Priority = 0
    owner: Name | None = None
    source_refs: SourceRefs = []
    key: Label | None = None
    node_id: NewNodeId | None = None
    criteria: Criteria = []
    verifiers: Verifiers = []
    propose: bool = False
    policy_decision: Ruling | None = None
    assignee: Name | None = None
    parent: Name | None = None
    depends_on: Annotated[list[Name], Meta(max_length=MAX_NEW_DEPENDENCIES)] = []


class UpdateIntent(IntentWrite[Outcome], tag="intent.update"):
    """Change an open intent node, as policy decides, unless it has changed since it was read."""

    node_id: Name
    amendment: Amendment
    propose: bool = False
    policy_decision: Ruling | None = None
    if_updated_at: Time | None = None


class CloseIntent(IntentWrite[Outcome], tag="intent.close"):
    """Deprecate or reopen an intent node, or complete one that is not a task, as policy decides."""

    node_id: Name
    action: Literal["complete", "deprecate", "reopen"]
    source_refs: SourceRefs = []
    propose: bool = False
    policy_decision: Ruling | None = None


class LinkIntents(IntentWrite[Outcome], tag="intent.link"):
    """Add an edge between two intent nodes, as policy decides, unless it would close a cycle."""

    from_node_id: Name
    to_node_id: Name
    edge_type: EdgeType
    metadata: Any = {}
    propose: bool = False
    policy_decision: Ruling | None = None


class UnlinkIntents(IntentWrite[Outcome], tag="intent.unlink"):
    """Remove an edge between two intent nodes, as policy decides."""

    from_node_id: Name
    to_node_id: Name
    edge_type: EdgeType
    propose: bool = False
    policy_decision: Ruling | None = None


class DecideProposal(IntentWrite[Outcome], tag="intent.decide"):
    """Approve or deny another's proposal. The call's `cause` is kept as the reason."""

    proposal_id: Name
    ruling: Ruling
    if_updated_at: Time | None = None
    """The node as the approver has read it. Without this, a later change is not overwritten."""


class ImportBoard(IntentWrite[BoardImported], tag="intent.import"):
    """Apply a batch whose `@intent/` nodes and edges become a working board, as policy decides."""

    access = Access.WRITE

    edits: Edits
    upload: Name = ""
    parts: Version = 0

    def duration(self) -> float:
        return self.parts


class AddTaskNote(IntentWrite[int], tag="task.note"):
    """Add a note to a task or another intent node, and return its number."""

    node_id: Name
    text: Annotated[str, Meta(min_length=1, max_length=MAX_TASK_NOTE_CHARS)]


class ClaimTask(IntentWrite[Lease | None], tag="task.claim"):
    """Lease one task, or else the ready one of the highest priority if there is any."""

    node_id: Name | None = None
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS


class ExtendLease(IntentWrite[Lease], tag="task.heartbeat"):
    """Make a lease last `lease_secs` from now."""

    node_id: Name
    fence: Version | None = None
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS


class ReleaseTask(IntentWrite[AttemptState], tag="task.release"):
    """Give a claimed task back."""

    node_id: Name
    fence: Version | None = None


class TakeBackTask(IntentWrite[AttemptState], tag="task.take_back"):
    """End another's claim of a task. It takes authority, unless the holder is an idle session."""

    node_id: Name
    fence: Version | None = None


class HandOverTasks(IntentWrite[int], tag="task.hand_over"):
    """Pass some of one agent's open nodes to another, and count them. Repeat it until none are
    left. It takes authority over the graph."""

    old: Name
    new: Name


class ReportTask(IntentWrite[AttemptState], tag="task.report"):
    """Propose that a claimed task is done. With no criteria to verify, it is."""

    node_id: Name
    fence: Version | None = None
    evidence: SourceRefs = []


class VerifyTask(IntentWrite[AttemptState], tag="task.verify"):
    """Pass or fail another agent's report, on one criterion or on all that have no verdict yet."""

    node_id: Name
    fence: Version | None = None
    criterion: Criterion | None = None
    passed: bool | None = None
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARS)] = ""


class AwaitTask(IntentRead[bool], tag="task.await"):
    """Wait until the caller could claim a task. False if `wait` seconds were too few."""

    slow = True

    wait: Wait = 0

    def duration(self) -> float:
        return self.wait


class ListReadyTasks(IntentRead[list[IntentNode]], tag="task.ready"):
    """The first tasks that the caller could claim, in that order."""

    limit: PageSize = DEFAULT_PAGE_ITEMS


class ListTasks(IntentRead[Listing[Task]], tag="task.list"):
    """Tasks by priority and then age, each with its state, its holder and what blocks it."""

    states: Annotated[list[TaskState], Meta(min_length=1, max_length=16)] | None = None
    agent: Name | None = None
    """Only those that this agent holds or is assigned."""
    goal: Name | None = None
    """Only those below this node, by `part_of` and `implements` edges."""
    no_goal: bool = False
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    text: Name | None = None
    label: Name | None = None
    newest_first: bool = False
    """Sort by the time of the last change, the latest first."""


class ListNotices(IntentRead[list[Notice]], tag="task.notices"):
    """What the board has to tell the caller, and it has not acknowledged."""

    slow = True

    wait: Wait = 0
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
    """A task with its state, its holder and what blocks it."""

    node_id: Name


class ListTaskNotes(IntentRead[Listing[TaskNote]], tag="task.notes"):
    """A node's notes, oldest first."""

    node_id: Name
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetAttempt(IntentRead[Attempt | None], tag="task.attempt"):
    """A task's latest claim, with its evidence and verdicts."""

    node_id: Name


class ListReports(IntentRead[Listing[Attempt]], tag="task.reports"):
    """The attempts that wait for verifiers."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetIntent(IntentRead[IntentNode], tag="intent.get"):
    """An intent node."""

    node_id: Name


class FindIntents(IntentRead[Listing[IntentNode]], tag="intent.find"):
    """Intent nodes by type, owner, status and key, oldest first."""

    node_type: NodeType | None = None
    owner: Name | None = None
    status: Status | None = None
    key: Label | None = None
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ListProposals(IntentRead[Listing[Proposal]], tag="intent.proposals"):
    """The changes that wait for approval, oldest first, or the decided ones, latest first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    decided: bool = False


class GetProposal(IntentRead[Proposal], tag="intent.proposal"):
    """A proposal, with who decided it and why, if anyone has."""

    proposal_id: Name


class ReadSubgraph(IntentRead[Subgraph], tag="intent.subgraph"):
    """The intent nodes within `depth` edges of a root, and the edges that were followed."""

    root_node_id: Name
    depth: Version = 1
    direction: Direction = "out"
    edge_types: Annotated[list[EdgeType], Meta(max_length=16)] | None = None
    limit: PageSize = MAX_PAGE_ITEMS


class Project(IntentRead[Projection], tag="intent.project"):
    """Now, next and later: the open nodes connected to a root. `now` stands in for the clock."""

    root_node_id: Name
    now: Time | None = None
    limit: PageSize = DEFAULT_PAGE_ITEMS


class ListIntentEvents(IntentRead[Listing[IntentEvent]], tag="intent.events"):
    """What intent operations did, oldest first: all of it, or to one node, or by one actor."""

    slow = True

    node_id: Name | None = None
    actor: Name | None = None
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None

    def duration(self) -> float:
        return REPLAY_SECS


class ListReceipts(IntentRead[Listing[Receipt]], tag="receipt.list"):
    """The graph's receipts, in order. A cursor is the number of the last one that was read."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetReceiptKey(IntentRead[str], tag="receipt.key"):
    """The Ed25519 public key that receipts are checked with, in hex."""
