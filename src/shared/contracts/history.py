"""A graph's past, and erasing some of it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw

from ..limits import DEFAULT_PAGE_ITEMS
from ..names import CHANNEL_KINDS, PLAIN_KINDS, Kind
from ..properties import EMPTY, Properties
from .base import (
    Access,
    Name,
    NodeId,
    Packed,
    PageSize,
    Read,
    Result_co,
    ShardOperation,
    Time,
    Version,
    Write,
)
from .records import Listing, Record, Written

REPLAY_SECS = 600
"""What an operation that reads a graph's whole log may take."""
MAX_PURGED_NODES = 10_000
"""By name, in one call. A prefix may cover any number."""
MAX_RETENTION_DAYS = 365_000


class _Keyed(Record, kw_only=True, omit_defaults=True):
    key: str = ""
    """The edge's key."""


class Difference(_Keyed):
    """One node, or one edge, in two states."""

    id: str
    """The node, or the edge's source."""
    target: str | None
    """None for a node."""
    before: Properties | None
    after: Properties | None


class Revision(Difference):
    """What one event did to a node or an edge."""

    version: int
    time: datetime
    actor: str
    cause: str | None


class ReadPast(Read[Result_co]):
    kinds = PLAIN_KINDS | CHANNEL_KINDS
    slow = True

    def duration(self) -> float:
        return REPLAY_SECS


class ReadHistory(ReadPast[Listing[Revision]], tag="history.read"):
    """The revisions of a node or, with `target`, of the edges from it to another. Oldest first."""

    id: str
    target: str | None = None
    type: Name | None = None
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    newest_first: bool = False


class FindVersion(ReadPast[int], tag="history.version_at"):
    """The graph's version at a time."""

    time: Time


class ReadAsOf(ReadPast[Raw], tag="history.as_of"):
    """The result that a read of nodes, edges or paths had at a version."""

    version: Version
    request: Annotated[bytes, Meta(description="That read, as MessagePack")]


class ListDifferences(ReadPast[Listing[Difference]], tag="history.diff"):
    """The nodes and edges that differ between two versions."""

    old: Version
    new: Version
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Revert(Write[Written], tag="history.revert"):
    """Make the graph, or one node's properties, as they were at a version, by a new event."""

    version: Version
    node: NodeId | None = None
    if_version: Version | None = None
    """Fail with `Conflict` unless the node is at this version, where 0 means that it is absent.
    Without `node`, the graph must be at this version."""

    def duration(self) -> float:
        return REPLAY_SECS


class SupersedeNode(Write[Written], tag="node.supersede"):
    """Rename a node, or merge it into one that exists. Its edges and parts go with it."""

    old: NodeId
    new: NodeId
    properties: Packed = EMPTY


class SupersedeEdge(Write[Written], tag="edge.supersede"):
    """Replace an edge with one of the same type to another target."""

    source: NodeId
    old_target: NodeId
    new_target: NodeId
    type: Name | None = None
    properties: Packed = EMPTY
    key: Name | None = None


class PurgeContent(Write[Written], tag="history.purge"):
    """Erase a node with its edges, or else the whole graph, from the present and the past.

    On the bus, `node` is the version of a message.
    """

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS | {Kind.TOPICS}

    node: NodeId | None = None
    if_version: Version | None = None
    """Fail with `Conflict` unless the node is at this version, where 0 means that it is absent.
    Without `node`, the graph must be at this version."""

    def duration(self) -> float:
        return REPLAY_SECS


class PurgeNodes(Write[Written], tag="history.purge_nodes"):
    """Erase some nodes, and every node whose id has ever had a prefix, in one step."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS

    nodes: Annotated[tuple[NodeId, ...], Meta(max_length=MAX_PURGED_NODES)] = ()
    prefix: NodeId | None = None

    def duration(self) -> float:
        return REPLAY_SECS


class EraseGraph(Write[Written], tag="history.erase_graph"):
    """Purge a whole graph, and then forget its name and version, as if it had never existed."""

    access = Access.FULL

    def duration(self) -> float:
        return REPLAY_SECS


class Horizon(Record):
    """Where a graph's history begins, and how long it is kept."""

    version: int
    """The earliest that can be read. 0 if nothing was compacted."""
    time: datetime | None
    keep_days: float | None
    """The graph's own policy, or else the daemon's. None keeps everything."""


class GetHorizon(Read[Horizon], tag="history.horizon"):
    """Where the graph's history begins, and how long it is kept."""

    kinds = PLAIN_KINDS | CHANNEL_KINDS


class Compact(Read[Horizon], tag="history.compact"):
    """Drop the events up to a version or a time, and keep the graph as it was then."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS
    slow = True

    version: Version | None = None
    time: Time | None = None

    def duration(self) -> float:
        return REPLAY_SECS


class SetRetention(Write[Written], tag="history.set_retention"):
    """Have events compacted away once they are so many days old. Nil follows the daemon."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS

    days: Annotated[float, Meta(gt=0, le=MAX_RETENTION_DAYS)] | None


class GraphUsage(Record):
    """In bytes."""

    graph: str
    memory: int
    """An estimate. 0 while the graph is not loaded."""
    history: int
    checkpoint: int
    index: int
    """What search keeps of it on disk."""
    metrics_id: str
    """What the metrics call the graph, since they show no names."""


class ListUsage(ShardOperation[Listing[GraphUsage]], tag="store.usage"):
    """What each graph that the caller may read takes, in order of name."""

    access = Access.NONE

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Repaired(Record):
    graph: str
    lost: list[tuple[int, int]]
    """The first and the last version of each range of events that could not be read."""
    present_is_whole: bool
    """Whether the graph as it is now was recovered, so that only history is lost."""
    emptied_nodes: list[str]
    """If not, the nodes that are known only by their edges, and have lost their properties."""
    version: int


class Repairs(Record):
    checked: int
    """How many graphs' logs were read."""
    repaired: list[Repaired]


class Repair(ShardOperation[Repairs], tag="store.repair"):
    """Check one graph's log, or all, and make each damaged one usable again."""

    access = Access.OPERATOR
    slow = True

    name: Name | None = None

    def duration(self) -> float:
        return 24 * 3600
