"""Keeping a graph in step with another store: Reconcile brings its state in, and the ledger
carries changes out."""

from typing import Literal

from msgspec import field

from .base import Name, Read, Version, Write
from .graphs import Edits
from .records import Record, Written

MAX_LISTED_DIFFERENCES = 1000  # so that a report is small whatever the graph's size

Action = Literal["added", "changed", "removed"]


class Tally(Record):
    added: int = 0
    """How many were added."""
    changed: int = 0
    """How many got other properties."""
    removed: int = 0
    """How many were removed."""


class Difference(Record):
    action: Action
    """What was done to the node or edge."""
    key: tuple[str, ...]
    """A node's id, or an edge's source, target and type, and its key if it has one."""


class Reconciled(Written):
    """What was done or, in a dry run, would be. A dry run leaves `changed` false.

    If the reply was lost and the client recovered it, `differences` is empty.
    """

    nodes: Tally = field(default_factory=Tally)
    """The counts for nodes."""
    edges: Tally = field(default_factory=Tally)
    """The counts for edges."""
    differences: list[Difference] = field(default_factory=list)
    """The first 1,000 differences, nodes before edges."""


class Reconcile(Write[Reconciled], tag="graph.reconcile"):
    """Make the graph hold just the nodes and edges in the staged parts and in `edits`."""

    edits: Edits
    """The nodes and edges that the graph is to hold, after any uploaded parts."""
    dry_run: bool = False
    """Only report the differences, and write nothing."""
    upload: Name = ""
    """The name under which `batch.stage` was given the earlier parts, if any."""
    parts: Version = 0
    """How many parts were uploaded."""

    def duration(self) -> float:
        return 60 + self.parts  # even an empty request walks the whole graph


class LedgerPage(Record):
    lines: list[str]
    """A line for each change, oldest first."""
    restarts: bool
    """Whether the graph or its ledger was cleared, which voids the lines of earlier pages."""
    cursor: int | None
    """What to pass as `after` next, or None at the end."""


class ReadLedger(Read[LedgerPage], tag="ledger.read"):
    """List the changes to nodes and edges since the ledger was cleared, a line each."""

    after: Version = 0
    """Return only the changes after this version."""


class ClearLedger(Write[Written], tag="ledger.clear"):
    """Start the ledger afresh from here. The graph and its history stay."""
