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
"""The seconds that an operation which reads a graph's whole log may take."""
MAX_PURGED_NODES = 10_000
"""The most nodes that one purge may name. A prefix may cover any number."""
MAX_RETENTION_DAYS = 365_000


class _Keyed(Record, kw_only=True, omit_defaults=True):
    key: str = ""
    """The edge's key."""


class Difference(_Keyed):
    """One node, or one edge, in two states."""

    id: str
    """The node's id, or the id of the edge's source."""
    target: str | None
    """The id of the edge's target, or null for a node."""
    before: Properties | None
    """The earlier properties, or null if it did not exist."""
    after: Properties | None
    """The later properties, or null if it no longer exists."""


class Revision(Difference):
    """What one event did to a node or an edge."""

    version: int
    """The version of the event."""
    time: datetime
    """When the event was written."""
    actor: str
    """The agent that wrote it."""
    cause: str | None
    """The reason that the writer gave, if any."""


class ReadPast(Read[Result_co]):
    kinds = PLAIN_KINDS | CHANNEL_KINDS
    slow = True

    def duration(self) -> float:
        return REPLAY_SECS


class ReadHistory(ReadPast[Listing[Revision]], tag="history.read"):
    """List the revisions of a node or, with `target`, of the edges from it to another, oldest
    first.
    """

    id: str
    """The node's id, or the id of the edges' source."""
    target: str | None = None
    """List the revisions of the edges to this node, not those of the node itself."""
    type: Name | None = None
    """List only the revisions of edges of this type."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    newest_first: bool = False
    """Whether to list the latest revision first."""


class FindVersion(ReadPast[int], tag="history.version_at"):
    """Get the graph's version at a time."""

    time: Time
    """The time to look up."""


class ReadAsOf(ReadPast[Raw], tag="history.as_of"):
    """Run a read of nodes, edges or paths on a past version of the graph."""

    version: Version
    """The version of the graph to read."""
    request: Annotated[bytes, Meta(description="That read, as MessagePack")]
    """The read to run, such as `node.get` or `query.read`, as MessagePack."""


class ListDifferences(ReadPast[Listing[Difference]], tag="history.diff"):
    """List the nodes and edges that differ between two versions."""

    old: Version
    """The version to compare from."""
    new: Version
    """The version to compare with."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Revert(Write[Written], tag="history.revert"):
    """Make the graph, or one node's properties, as they were at a version, by a new event."""

    version: Version
    """The version to go back to."""
    node: NodeId | None = None
    """Revert only this node and its parts, not the whole graph."""
    if_version: Version | None = None
    """Fail with `Conflict` unless the node is at this version, where 0 means that it is absent.
    Without `node`, the graph must be at this version."""

    def duration(self) -> float:
        return REPLAY_SECS


class SupersedeNode(Write[Written], tag="node.supersede"):
    """Rename a node, or merge it into one that exists. Its edges and parts go with it."""

    old: NodeId
    """The id of the node to rename or merge."""
    new: NodeId
    """The id that it gets. If that node exists, the two are merged."""
    properties: Packed = EMPTY
    """The properties of the new node. By default it keeps the old ones."""


class SupersedeEdge(Write[Written], tag="edge.supersede"):
    """Replace an edge with one of the same type to another target."""

    source: NodeId
    """The id of the node that the edge starts at."""
    old_target: NodeId
    """The id of the node that it points at now."""
    new_target: NodeId
    """The id of the node that it is to point at."""
    type: Name | None = None
    """The edge's type. It is needed only if several edges join the two nodes."""
    properties: Packed = EMPTY
    """The properties of the new edge. By default it keeps the old ones."""
    key: Name | None = None
    """The edge's key. It is needed only if several edges have the same type."""


class PurgeContent(Write[Written], tag="history.purge"):
    """Erase a node with its edges, or else the whole graph, from the present and the past.

    On the bus, `node` is the version of a message.
    """

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS | {Kind.TOPICS}

    node: NodeId | None = None
    """The id of the node to erase. Without it, the whole graph is erased."""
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
    """The ids of the nodes to erase."""
    prefix: NodeId | None = None
    """Also erase every node whose id has ever started with this."""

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
    """The earliest version that can be read. It is 0 if nothing was compacted."""
    time: datetime | None
    """When that version was written, or null if nothing was compacted."""
    keep_days: float | None
    """For how many days history is kept, by the graph's policy or the daemon's. Null keeps
    everything.
    """


class GetHorizon(Read[Horizon], tag="history.horizon"):
    """Get where the graph's history begins, and how long it is kept."""

    kinds = PLAIN_KINDS | CHANNEL_KINDS


class Compact(Read[Horizon], tag="history.compact"):
    """Drop the events up to a version or a time, and keep the graph as it was then."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS
    slow = True

    version: Version | None = None
    """Drop the events up to this version. Give either this or `time`."""
    time: Time | None = None
    """Drop the events up to this time."""

    def duration(self) -> float:
        return REPLAY_SECS


class SetRetention(Write[Written], tag="history.set_retention"):
    """Have events compacted away once they are so many days old. Null follows the daemon."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS

    days: Annotated[float, Meta(gt=0, le=MAX_RETENTION_DAYS)] | None
    """How many days of history to keep. Null follows the daemon's setting."""


class GraphUsage(Record):
    """The memory and disk that one graph takes, in bytes."""

    graph: str
    """The graph's name."""
    memory: int
    """The estimated bytes in memory. It is 0 while the graph is not loaded."""
    history: int
    """The bytes of its log on disk."""
    checkpoint: int
    """The bytes of its checkpoint on disk."""
    index: int
    """The bytes that search keeps for it on disk."""
    metrics_id: str
    """What the metrics call the graph, since they show no names."""


class ListUsage(ShardOperation[Listing[GraphUsage]], tag="store.usage"):
    """List the memory and disk that each readable graph takes, in order of name."""

    access = Access.NONE

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class Repaired(Record):
    graph: str
    """The graph's name."""
    lost: list[tuple[int, int]]
    """The first and the last version of each range of events that could not be read."""
    present_is_whole: bool
    """Whether the graph as it is now was recovered, so that only history is lost."""
    emptied_nodes: list[str]
    """The nodes that lost their properties, and are known only by their edges."""
    version: int
    """The graph's version after the repair."""


class Repairs(Record):
    checked: int
    """How many graphs' logs were read."""
    repaired: list[Repaired]
    """The graphs that were damaged, and what each has lost."""


class Repair(ShardOperation[Repairs], tag="store.repair"):
    """Check one graph's log, or all, and make each damaged one usable again."""

    access = Access.OPERATOR
    slow = True

    name: Name | None = None
    """The graph to check. By default, every graph is checked."""

    def duration(self) -> float:
        return 24 * 3600
