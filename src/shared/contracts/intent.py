"""Operations on the intent graph."""
# ruff: noqa: RUF012  (msgspec copies empty defaults)

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from ..limits import (
    DEFAULT_PAGE_ITEMS,
    MAX_CRITERIA,
    MAX_LEASE_SECS,
    MAX_NOTE_CHARS,
    MAX_PAGE_ITEMS,
)
from ..names import PLAIN_KINDS
from .base import Access, Name, PageSize, Read, Result_co, Version, Wait, Write
from .graphs import Direction
from .history import REPLAY_SECS
from .intent_records import (
    DEFAULT_LEASE_SECS,
    Amendment,
    Attempt,
    AttemptState,
    Criterion,
    EdgeType,
    IntentEvent,
    IntentNode,
    Label,
    Lease,
    NodeType,
    Outcome,
    Priority,
    Projection,
    Proposal,
    Receipt,
    Ruling,
    SourceRefs,
    Status,
    Subgraph,
)
from .records import Listing

Uuid = Annotated[str, Meta(pattern="^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", max_length=36)]
LeaseSecs = Annotated[float, Meta(gt=0, le=MAX_LEASE_SECS)]


class IntentWrite(Write[Result_co]):
    """A team graph's readers may call these. Any other graph takes them from its writers."""

    access = Access.READ


class IntentRead(Read[Result_co]):
    kinds = PLAIN_KINDS


class CreateIntent(IntentWrite[Outcome], tag="intent.create"):
    """Add an intent node, as policy decides: active, proposed, or not at all."""

    node_type: NodeType
    attributes: Any = {}
    priority: Priority = 0
    owner: Name | None = None
    source_refs: SourceRefs = []
    key: Label | None = None
    node_id: Uuid | None = None
    criteria: Annotated[list[Criterion], Meta(max_length=MAX_CRITERIA)] = []
    verifiers: Annotated[list[Name], Meta(max_length=MAX_CRITERIA)] = []
    propose: bool = False
    policy_decision: Ruling | None = None


class UpdateIntent(IntentWrite[Outcome], tag="intent.update"):
    """Change an open intent node, as policy decides, unless it has changed since it was read."""

    node_id: Name
    amendment: Amendment
    propose: bool = False
    policy_decision: Ruling | None = None
    if_updated_at: Annotated[datetime, Meta(tz=True)] | None = None


class CloseIntent(IntentWrite[Outcome], tag="intent.close"):
    """Deprecate an intent node, or complete one that is not a task, as policy decides."""

    node_id: Name
    action: Literal["complete", "deprecate"]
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
    """Approve or deny another's proposal. It takes authority over the graph."""

    proposal_id: Name
    ruling: Ruling


class ClaimTask(IntentWrite[Lease | None], tag="task.claim"):
    """Lease one task, or else the ready one of the highest priority if there is any."""

    node_id: Name | None = None
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS


class ExtendLease(IntentWrite[Lease], tag="task.heartbeat"):
    """Make a lease last `lease_secs` from now."""

    node_id: Name
    fence: Version
    lease_secs: LeaseSecs = DEFAULT_LEASE_SECS


class ReleaseTask(IntentWrite[AttemptState], tag="task.release"):
    """Give a claimed task back."""

    node_id: Name
    fence: Version


class ReportTask(IntentWrite[AttemptState], tag="task.report"):
    """Propose that a claimed task is done. With no criteria to verify, it is."""

    node_id: Name
    fence: Version
    evidence: SourceRefs = []


class VerifyTask(IntentWrite[AttemptState], tag="task.verify"):
    """Pass or fail one criterion of another agent's report."""

    node_id: Name
    fence: Version
    criterion: Criterion
    passed: bool
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARS)] = ""


class AwaitTask(IntentRead[bool], tag="task.await"):
    """Wait until some task is ready. False if `wait` seconds were too few."""

    slow = True

    wait: Wait = 0

    def duration(self) -> float:
        return self.wait


class ListReadyTasks(IntentRead[list[IntentNode]], tag="task.ready"):
    """The first ready tasks, in the order in which they would be claimed."""

    limit: PageSize = DEFAULT_PAGE_ITEMS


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
    """The changes that wait for approval, oldest first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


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
    now: Annotated[datetime, Meta(tz=True)] | None = None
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
