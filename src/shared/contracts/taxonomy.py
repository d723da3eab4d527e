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
    """For the graph's readers, and for those whom its policy is open to. It shows no message."""

    access = Access.NONE


class TaxonomyWrite(Write[Result_co]):
    """No other kind of write may touch a taxonomy."""

    access = Access.FULL


class CreateTaxonomy(TaxonomyWrite[Written], tag="taxonomy.init"):
    """Give a graph a taxonomy, with no nodes. It changes nothing if one with this schema exists."""

    schema: TaxonomySchema
    policy: TaxonomyPolicy


class ConfigureTaxonomy(TaxonomyWrite[Written], tag="taxonomy.configure"):
    """Replace the policy."""

    policy: TaxonomyPolicy


class DescribeTaxonomy(OpenRead[TaxonomySetup], tag="taxonomy.describe"):
    """The schema and the policy."""


class ListTaxonomyNodes(OpenRead[Listing[TaxonomyNode]], tag="taxonomy.nodes"):
    """The nodes, oldest first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Classify(OpenRead[Classification], tag="taxonomy.classify"):
    """A message's path from the caches, or else its keyword tags. It asks no model, and waits up
    to `wait` seconds for a similarity cache that has learned nothing yet."""

    slow = True

    text: MessageText
    channel: Name | None = None
    sender: Name | None = None
    wait: Wait = LEARNING_WAIT_SECS

    def duration(self) -> float:
        return self.wait


class ClaimMessage(OpenRead[Brief | None], tag="taxonomy.claim"):
    """Take the turn to ask a model about a message, for `seconds`. If another caller has it, wait
    for that one to finish and get null: then classify the message again."""

    slow = True

    text: MessageText
    channel: Name | None = None
    sender: Name | None = None
    seconds: Wait = MAX_MODEL_SECS

    def duration(self) -> float:
        return self.seconds


class ReleaseMessage(OpenRead[None], tag="taxonomy.release"):
    """Give up a claim without a proposal."""

    fingerprint: Name


class OfferSibling(OpenRead[list[str] | None], tag="taxonomy.offer"):
    """An existing path that seems to mean the same as one that would add a node."""

    path: IdPath
    axes: PathAxes = field(default_factory=dict)


class ProposePath(TaxonomyWrite[ReviewStatus], tag="taxonomy.propose"):
    """Record a model's answer, which the policy approves or leaves pending. A message that is
    approved or pending already stays as it is."""

    access = Access.NONE

    example: Example
    confidence: float | None = None


class ListPending(TaxonomyRead[Listing[PendingClassification]], tag="taxonomy.pending"):
    """The classifications that wait for review, oldest first, each with its whole message."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class ReviewClassification(TaxonomyWrite[Written], tag="taxonomy.review"):
    """Approve a classification, under `path` if that is given, or reject it. It takes full access,
    or being one of the policy's reviewers and not its proposer."""

    access = Access.READ

    fingerprint: Name
    decision: Literal["approve", "reject"]
    reason: Note | None = None
    path: IdPath | None = None
    axes: PathAxes | None = None
    if_time: Moment | None = None
    """Of the line that was reviewed. It is a conflict if there has been another since."""


class Teach(TaxonomyWrite[Written], tag="taxonomy.teach"):
    """Approve labelled examples, and add the nodes of their paths: all of them or none."""

    examples: Annotated[list[Example], Meta(max_length=MAX_TAUGHT_EXAMPLES)]


class AwaitLearning(OpenRead[bool], tag="taxonomy.await_learning"):
    """Wait until the similarity cache knows all that is approved. False if `wait` was too short."""

    slow = True

    wait: Wait

    def duration(self) -> float:
        return self.wait


class ReadLedger(TaxonomyRead[Listing[LedgerEntry]], tag="taxonomy.ledger"):
    """Every line of the ledger, or with `status` the lines that count and have it."""

    status: ReviewStatus | None = None
    newest_first: bool = False
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class MergeTaxonomyNodes(TaxonomyWrite[Written], tag="taxonomy.merge"):
    """Move a node's messages, children and references to another of its level, and remove it."""

    source: Name
    target: Name


class RemoveTaxonomyNode(TaxonomyWrite[Written], tag="taxonomy.remove"):
    """Remove a node and all below it, and reject the classifications that lead through it."""

    id: Name


class AdoptSchema(TaxonomyWrite[Written], tag="taxonomy.adopt_schema"):
    """Check that a peer's schema has the same level ids. A taxonomy with no nodes and no ledger
    takes it instead, and a graph with no taxonomy gets one, with `policy`."""

    schema: TaxonomySchema
    policy: TaxonomyPolicy


class AdoptNodes(TaxonomyWrite[Tally], tag="taxonomy.adopt_nodes"):
    """Add a peer's nodes, given in dependency order. Local ones win, as do merges and removals."""

    nodes: Annotated[list[TaxonomyNode], Meta(max_length=MAX_ADOPTED_ITEMS)]


class AdoptMessages(TaxonomyWrite[Tally], tag="taxonomy.adopt_messages"):
    """Add a peer's classifications, each as its lines, oldest first. Local ones win."""

    messages: Annotated[
        list[Annotated[list[LedgerEntry], Meta(min_length=1, max_length=MAX_ADOPTED_LINES)]],
        Meta(max_length=MAX_ADOPTED_ITEMS),
    ]


class ResolveIds(OpenRead[dict[str, list[str]]], tag="taxonomy.resolve"):
    """The present path of each id. A merged one has its successor's, and an unknown one none."""

    ids: Annotated[list[Name], Meta(max_length=MAX_ADOPTED_ITEMS)]


class MeasureAffinity(OpenRead[Affinity], tag="taxonomy.affinity"):
    """What search.query needs in order to prefer the subtree of a node, or of none."""

    id: Name | None
