"""Operations on a graph's taxonomy."""

from typing import Annotated, Literal

from msgspec import Meta, field

from ..limits import DEFAULT_PAGE_ITEMS, MAX_MODEL_SECS
from ..names import PLAIN_KINDS
from .base import Access, Name, PageSize, Read, Result_co, Wait, Write
from .records import Listing, Written
from .taxonomy_records import (
    MAX_ADOPTED_ITEMS,
    MAX_ADOPTED_LINES,
    MAX_TAUGHT_EXAMPLES,
    Affinity,
    Brief,
    Classification,
    Example,
    IdPath,
    LedgerEntry,
    MessageText,
    Moment,
    Note,
    PathAxes,
    PendingClassification,
    ReviewStatus,
    Tally,
    TaxonomyNode,
    TaxonomyPolicy,
    TaxonomySchema,
    TaxonomySetup,
)

LEARNING_WAIT_SECS = 10  # enough to embed a few thousand examples after a restart


class TaxonomyRead(Read[Result_co]):
    kinds = PLAIN_KINDS


class OpenRead(TaxonomyRead[Result_co]):
    """A read that shows no message, so the policy's `open_to` may call it as well as readers."""

    access = Access.NONE


class TaxonomyWrite(Write[Result_co]):
    """A write to a taxonomy. No other operation may change its nodes."""

    access = Access.FULL


class CreateTaxonomy(TaxonomyWrite[Written], tag="taxonomy.init"):
    """Give a graph a taxonomy, with no nodes. It changes nothing if one with this schema exists."""

    schema: TaxonomySchema
    """The levels of the tree, and their axes."""
    policy: TaxonomyPolicy
    """What is approved without review, and who may classify and review."""


class ConfigureTaxonomy(TaxonomyWrite[Written], tag="taxonomy.configure"):
    """Replace the policy."""

    policy: TaxonomyPolicy
    """The whole new policy."""


class DescribeTaxonomy(OpenRead[TaxonomySetup], tag="taxonomy.describe"):
    """Get a taxonomy's schema and policy."""


class ListTaxonomyNodes(OpenRead[Listing[TaxonomyNode]], tag="taxonomy.nodes"):
    """List a taxonomy's nodes, oldest first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Classify(OpenRead[Classification], tag="taxonomy.classify"):
    """Classify a message from the caches, or else tag it by keywords. It calls no language
    model."""

    slow = True

    text: MessageText
    """The message."""
    channel: Name | None = None
    """Where the message was sent, such as `slack`. It is part of the fingerprint."""
    sender: Name | None = None
    """Who sent the message. It is part of the fingerprint."""
    wait: Wait = LEARNING_WAIT_SECS
    """How many seconds to wait if the similarity cache has not learned anything yet."""

    def duration(self) -> float:
        return self.wait


class ClaimMessage(OpenRead[Brief | None], tag="taxonomy.claim"):
    """Claim a message before asking a model about it, and get what the model needs.

    If another caller has claimed it, this waits for that one to finish and returns null. Then
    classify the message again.
    """

    slow = True

    text: MessageText
    """The message."""
    channel: Name | None = None
    """Where the message was sent."""
    sender: Name | None = None
    """Who sent the message."""
    seconds: Wait = MAX_MODEL_SECS
    """How long the claim lasts, and how long to wait for another caller's."""

    def duration(self) -> float:
        return self.seconds


class ReleaseMessage(OpenRead[None], tag="taxonomy.release"):
    """Give up a claim without a proposal."""

    fingerprint: Name
    """The fingerprint of the claimed message."""


class OfferSibling(OpenRead[list[str] | None], tag="taxonomy.offer"):
    """Find an existing path that seems to mean the same as a proposed new one."""

    path: IdPath
    """The proposed path, as ids from the root."""
    axes: PathAxes = field(default_factory=dict)
    """The axes of the nodes that it would add, by id."""


class ProposePath(TaxonomyWrite[ReviewStatus], tag="taxonomy.propose"):
    """Record a model's answer, which the policy approves or leaves pending.

    A message that is already approved or pending is not changed.
    """

    access = Access.NONE

    example: Example
    """The message, and the path that the model chose."""
    confidence: float | None = None
    """The model's confidence, from 0 to 1. Any other value is ignored."""


class ListPending(TaxonomyRead[Listing[PendingClassification]], tag="taxonomy.pending"):
    """List the classifications that wait for review, oldest first, with their messages."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ReviewClassification(TaxonomyWrite[Written], tag="taxonomy.review"):
    """Approve or reject a classification.

    The caller needs full access, or must be one of the policy's reviewers and not the proposer.
    """

    access = Access.READ

    fingerprint: Name
    """The fingerprint of the classified message."""
    decision: Literal["approve", "reject"]
    """Whether to approve or reject it."""
    reason: Note | None = None
    """Why, for the ledger."""
    path: IdPath | None = None
    """A path to approve in place of the proposed one."""
    axes: PathAxes | None = None
    """Corrections to the axes of the nodes that it adds, by id."""
    if_time: Moment | None = None
    """The time of the entry that was reviewed. If it has changed since, the call fails."""


class Teach(TaxonomyWrite[Written], tag="taxonomy.teach"):
    """Approve labelled examples, and add the nodes of their paths: all of them or none."""

    examples: Annotated[list[Example], Meta(max_length=MAX_TAUGHT_EXAMPLES)]
    """The messages, each with its path."""


class AwaitLearning(OpenRead[bool], tag="taxonomy.await_learning"):
    """Wait until the similarity cache knows all that is approved. False if `wait` was too short."""

    slow = True

    wait: Wait
    """The most seconds to wait."""

    def duration(self) -> float:
        return self.wait


class ReadLedger(TaxonomyRead[Listing[LedgerEntry]], tag="taxonomy.ledger"):
    """List the lines of the ledger, which records every classification and review."""

    status: ReviewStatus | None = None
    """List only each message's last line, and only if it has this status."""
    newest_first: bool = False
    """Whether to start with the newest line."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class MergeTaxonomyNodes(TaxonomyWrite[Written], tag="taxonomy.merge"):
    """Move a node's messages, children and references to another of its level, and remove it."""

    source: Name
    """The id of the node to remove."""
    target: Name
    """The id of the node that takes over from it."""


class RemoveTaxonomyNode(TaxonomyWrite[Written], tag="taxonomy.remove"):
    """Remove a node and all below it, and reject the classifications that lead through it."""

    id: Name
    """The id of the node to remove."""


class AdoptSchema(TaxonomyWrite[Written], tag="taxonomy.adopt_schema"):
    """Check that a peer's schema has the same level ids, before an import.

    An empty taxonomy takes the peer's schema instead, and a graph with no taxonomy gets one.
    """

    schema: TaxonomySchema
    """The peer's schema."""
    policy: TaxonomyPolicy
    """The policy to use if the graph has no taxonomy yet."""


class AdoptNodes(TaxonomyWrite[Tally], tag="taxonomy.adopt_nodes"):
    """Add a peer's nodes. Local nodes, merges and removals take precedence."""

    nodes: Annotated[list[TaxonomyNode], Meta(max_length=MAX_ADOPTED_ITEMS)]
    """The nodes. Those that they refer to must exist, or be in the same call."""


class AdoptMessages(TaxonomyWrite[Tally], tag="taxonomy.adopt_messages"):
    """Add a peer's classifications. A message that is already in the ledger is left as it is."""

    messages: Annotated[
        list[Annotated[list[LedgerEntry], Meta(min_length=1, max_length=MAX_ADOPTED_LINES)]],
        Meta(max_length=MAX_ADOPTED_ITEMS),
    ]
    """For each message, its ledger lines, oldest first."""


class ResolveIds(OpenRead[dict[str, list[str]]], tag="taxonomy.resolve"):
    """Get the current path of each id: its successor's if it was merged, and empty if unknown."""

    ids: Annotated[list[Name], Meta(max_length=MAX_ADOPTED_ITEMS)]
    """The ids of taxonomy nodes."""


class MeasureAffinity(OpenRead[Affinity], tag="taxonomy.affinity"):
    """Get the weights with which a search prefers the nodes that are tagged near one node."""

    id: Name | None
    """The node to prefer, or null to get only the policy's weights."""
