"""Operations on nodes, edges and whole graphs."""

from typing import Annotated, Literal

from msgspec import Meta

from ..errors import InvalidRequest
from ..limits import DEFAULT_PAGE_ITEMS, MAX_EVENT_CHANGES, MAX_NAME_CHARS
from ..names import CHANNEL_KINDS, PLAIN_KINDS
from ..properties import EMPTY, Properties
from .base import Access, Name, NodeId, Packed, PageSize, Read, ShardOperation, Version, Write
from .events import Edit, PutVector
from .records import Edge, GraphInfo, Listing, Node, Record, Written

MAX_EDGE_TYPES = 256

Direction = Literal["out", "in", "both"]
EdgeTypes = Name | Annotated[list[Name], Meta(min_length=1, max_length=MAX_EDGE_TYPES)] | None
"""The only types of edge to follow. None stands for all."""
Level = Literal["read", "write"]
EdgeCursor = Annotated[str, Meta(max_length=4 * MAX_NAME_CHARS)]  # it may hold a type and a key
Edits = Annotated[list[Edit], Meta(max_length=MAX_EVENT_CHANGES)]


class GetNode(Read[Properties | None], tag="node.get"):
    """A node's properties."""

    id: str

    def only_node(self) -> str:
        return self.id


class ReadNode(Read[Node | None], tag="node.read"):
    """A node with its version, for a compare-and-set."""

    id: str

    def only_node(self) -> str:
        return self.id


class ReadNodes(Read[list[Node | None]], tag="node.read_many"):
    """Nodes in the order asked for. The list stops short once it fills a page: ask for the rest."""

    ids: Annotated[list[str], Meta(max_length=DEFAULT_PAGE_ITEMS)]


class HasNode(Read[bool], tag="node.has"):
    """Whether a node exists."""

    id: str

    def only_node(self) -> str:
        return self.id


class CountNodes(Read[int], tag="node.count"):
    """The number of nodes."""


class ListNodes(Read[Listing[Node]], tag="node.list"):
    """Nodes whose properties pass the filter `where`, oldest first."""

    where: Packed = EMPTY
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    part_of: str | None = None
    """Lists only the parts of this node."""


class ScanNodes(Read[Listing[Node]], tag="node.scan"):
    """Nodes whose ids start with `prefix`, sorted by id, at a cost that others do not add to.
    Of those whose ids agree up to the next `delimiter` after it, only the first is listed."""

    prefix: str = ""
    delimiter: Name = ""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: NodeId | None = None
    descending: bool = False


class ListNeighbours(Read[list[str]], tag="node.neighbours"):
    """The nodes one edge away, each once."""

    id: str
    direction: Direction = "both"
    type: EdgeTypes = None


class CountDegree(Read[int], tag="node.degree"):
    """The number of a node's edges."""

    id: str
    direction: Direction = "both"
    type: EdgeTypes = None


class AddNode(Write[Written], tag="node.add"):
    """Add a node, or replace its properties."""

    id: NodeId
    properties: Packed = EMPTY
    if_version: Version | None = None


class UpdateNode(Write[Written], tag="node.update"):
    """Merge properties into a node."""

    id: NodeId
    properties: Packed = EMPTY
    unset: tuple[str, ...] = ()
    append: Packed = EMPTY
    if_version: Version | None = None


class RemoveNode(Write[Written], tag="node.remove"):
    """Remove a node, with its edges and its parts."""

    id: NodeId
    if_version: Version | None = None


class ListVectors(Read[Listing[PutVector]], tag="vector.list"):
    """The vectors that callers gave, in the order of their nodes."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetEdges(Read[list[Properties]], tag="edge.get"):
    """The properties of each edge from one node to another."""

    source: str
    target: str
    type: Name | None = None
    key: Name | None = None
    limit: PageSize | None = None


class CountEdges(Read[int], tag="edge.count"):
    """The number of edges."""


class ListEdges(Read[Listing[Edge]], tag="edge.list"):
    """Edges whose properties pass the filter `where`, by source and then target."""

    source: str | None = None
    target: str | None = None
    where: Packed = EMPTY
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: EdgeCursor | None = None


class AddEdge(Write[Written], tag="edge.add"):
    """Add an edge, or replace the properties of the one with the same ends, type and key."""

    source: NodeId
    target: NodeId
    properties: Packed = EMPTY
    key: Name = ""


class UpdateEdge(Write[Written], tag="edge.update"):
    """Merge properties into an edge."""

    source: NodeId
    target: NodeId
    type: Name | None = None
    properties: Packed = EMPTY
    unset: tuple[str, ...] = ()
    key: Name | None = None


class RemoveEdge(Write[Written], tag="edge.remove"):
    """Remove the edges from one node to another, or only those with a type or a key."""

    source: NodeId
    target: NodeId
    type: Name | None = None
    key: Name | None = None


class StageEdits(Write[None], tag="batch.stage"):
    """Keep one part of a large batch until `batch.apply` names it."""

    upload: Name
    part: Version
    edits: Edits


class ApplyBatch(Write[Written], tag="batch.apply"):
    """Apply the staged parts and then `edits`, all or nothing."""

    edits: Edits
    if_version: Version | None = None
    upload: Name = ""
    parts: Version = 0

    def duration(self) -> float:
        return self.parts


class DescribeGraph(Read[GraphInfo | None], tag="graph.info"):
    """A graph's version and size."""


class GetVersion(Read[int], tag="graph.version"):
    """The number of events in a graph's log."""


class CreateGraph(Write[Written], tag="graph.create"):
    """Create an empty graph, unless it exists."""


class ClearGraph(Write[Written], tag="graph.clear"):
    """Remove every node and edge, and keep the grants."""


class DeleteGraph(Write[Written], tag="graph.delete"):
    """Remove a graph with its grants. Its log stays."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS


class ListGraphs(ShardOperation[Listing[str]], tag="graph.list"):
    """The names of this shard's graphs that the caller may read, sorted."""

    access = Access.NONE
    spans_shards = True

    prefix: Name = ""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class SetGrant(Write[Written], tag="grant.set"):
    """Give `agent:<id>` or `team:<name>` access to a graph, or take it back."""

    access = Access.FULL

    grantee: Name
    level: Level | None


class ListGrants(Read[dict[str, Level]], tag="grant.list"):
    """The grants on a graph."""

    access = Access.FULL


class Rights(Record):
    """What the caller may do with a graph that it reads. In a mirror, it may do none of these."""

    write: bool
    """Change nodes, edges and facts. Nobody may in a channel, which has operations of its own."""
    full: bool
    """Grant access, purge and delete."""
    work: bool
    """Change or propose intent as policy allows, claim tasks and reserve files."""
    decide: bool
    """Approve or deny proposals."""
    authority: bool
    """Take back another's task or reservation, and purge intent."""


class GetRights(Read[Rights], tag="graph.rights"):
    """What the caller may do with a graph."""


def several_edges(source: str, target: str, type: str | None) -> InvalidRequest:
    needed = "a type, and a key if they share it" if type is None else "a key"
    return InvalidRequest(f"several edges lead from {source!r} to {target!r}: give {needed}")
