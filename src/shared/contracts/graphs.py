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
"""One edge type or a list of them, to follow only such edges. None follows all."""
Level = Literal["read", "write"]
EdgeCursor = Annotated[str, Meta(max_length=4 * MAX_NAME_CHARS)]  # it may hold a type and a key
Edits = Annotated[list[Edit], Meta(max_length=MAX_EVENT_CHANGES)]


class GetNode(Read[Properties | None], tag="node.get"):
    """Return a node's properties, or null if there is no such node."""

    id: str
    """The node's id."""

    def only_node(self) -> str:
        return self.id


class ReadNode(Read[Node | None], tag="node.read"):
    """Return a node with its version, which a later write can pass as `if_version`."""

    id: str
    """The node's id."""

    def only_node(self) -> str:
        return self.id


class ReadNodes(Read[list[Node | None]], tag="node.read_many"):
    """Return several nodes in the order asked for, with null for each that does not exist.

    The list ends early if it fills a page. Ask again for the rest.
    """

    ids: Annotated[list[str], Meta(max_length=DEFAULT_PAGE_ITEMS)]
    """The ids of the nodes."""


class HasNode(Read[bool], tag="node.has"):
    """Return whether a node exists."""

    id: str
    """The node's id."""

    def only_node(self) -> str:
        return self.id


class CountNodes(Read[int], tag="node.count"):
    """Return the number of nodes."""


class ListNodes(Read[Listing[Node]], tag="node.list"):
    """List the nodes that match a filter, oldest first."""

    where: Packed = EMPTY
    """A filter on properties, such as {"type": "Service"}. Empty matches every node."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None
    part_of: str | None = None
    """List only the parts of the node with this id."""


class ScanNodes(Read[Listing[Node]], tag="node.scan"):
    """List the nodes whose ids start with a prefix, sorted by id.

    It uses an index, so the graph's other nodes do not slow it down.
    """

    prefix: str = ""
    """What the ids must start with."""
    delimiter: Name = ""
    """Lists only the first of the nodes whose ids are equal up to the next occurrence of this text
    after the prefix, like a listing of folders."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: NodeId | None = None
    descending: bool = False
    """Whether to list the greatest id first."""


class ListNeighbours(Read[list[str]], tag="node.neighbours"):
    """Return the ids of the nodes that are one edge away, each once."""

    id: str
    """The node to start from."""
    direction: Direction = "both"
    """Whether to follow the edges out of the node, into it, or both."""
    type: EdgeTypes = None
    """Follow only edges of this type, or of these types."""


class CountDegree(Read[int], tag="node.degree"):
    """Return the number of a node's edges."""

    id: str
    """The node's id."""
    direction: Direction = "both"
    """Whether to count the edges out of the node, into it, or both."""
    type: EdgeTypes = None
    """Count only edges of this type, or of these types."""


class AddNode(Write[Written], tag="node.add"):
    """Add a node, or replace its properties."""

    id: NodeId
    """The node's id. Ids are case-sensitive."""
    properties: Packed = EMPTY
    """All of the node's properties."""
    if_version: Version | None = None
    """Fail with a conflict if the node has changed since this version.

    0 means that it must not exist.
    """


class UpdateNode(Write[Written], tag="node.update"):
    """Change some of a node's properties, and keep the others."""

    id: NodeId
    """The id of a node that exists."""
    properties: Packed = EMPTY
    """The properties to set."""
    unset: tuple[str, ...] = ()
    """The names of the properties to remove."""
    append: Packed = EMPTY
    """For each named list property, the items to add at its end."""
    if_version: Version | None = None
    """Fail with a conflict if the node has changed since this version."""


class RemoveNode(Write[Written], tag="node.remove"):
    """Remove a node, with its edges and its parts."""

    id: NodeId
    """The node's id."""
    if_version: Version | None = None
    """Fail with a conflict if the node has changed since this version."""


class ListVectors(Read[Listing[PutVector]], tag="vector.list"):
    """List the vectors that callers have stored on nodes, oldest node first."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class GetEdges(Read[list[Properties]], tag="edge.get"):
    """Return the properties of each edge from one node to another."""

    source: str
    """The id of the node that the edges start at."""
    target: str
    """The id of the node that the edges point at."""
    type: Name | None = None
    """Return only edges of this type."""
    key: Name | None = None
    """Return only edges with this key."""
    limit: PageSize | None = None


class CountEdges(Read[int], tag="edge.count"):
    """Return the number of edges."""


class ListEdges(Read[Listing[Edge]], tag="edge.list"):
    """List the edges that match a filter, ordered by source and then by target."""

    source: str | None = None
    """List only the edges that start at this node."""
    target: str | None = None
    """List only the edges that point at this node."""
    where: Packed = EMPTY
    """A filter on properties, such as {"type": "depends_on"}. Empty matches every edge."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: EdgeCursor | None = None


class AddEdge(Write[Written], tag="edge.add"):
    """Add an edge, or replace the properties of the one with the same ends, type and key."""

    source: NodeId
    """The id of the node that the edge starts at. It must exist."""
    target: NodeId
    """The id of the node that the edge points at. It must exist."""
    properties: Packed = EMPTY
    """All of the edge's properties. The one named `type` is the edge's type."""
    key: Name = ""
    """Tells this edge apart from others with the same ends and type."""


class UpdateEdge(Write[Written], tag="edge.update"):
    """Change some of an edge's properties, and keep the others."""

    source: NodeId
    """The id of the node that the edge starts at."""
    target: NodeId
    """The id of the node that the edge points at."""
    type: Name | None = None
    """The edge's type. It is needed only if several edges join the two nodes."""
    properties: Packed = EMPTY
    """The properties to set."""
    unset: tuple[str, ...] = ()
    """The names of the properties to remove."""
    key: Name | None = None
    """The edge's key. It is needed only if several edges have the same ends and type."""


class RemoveEdge(Write[Written], tag="edge.remove"):
    """Remove the edges from one node to another, or only those with a type or a key."""

    source: NodeId
    """The id of the node that the edges start at."""
    target: NodeId
    """The id of the node that the edges point at."""
    type: Name | None = None
    """Remove only edges of this type."""
    key: Name | None = None
    """Remove only edges with this key."""


class StageEdits(Write[None], tag="batch.stage"):
    """Upload one part of a batch that is too large for one call. `batch.apply` applies it."""

    upload: Name
    """A name that the caller makes up for the batch, the same for all its parts."""
    part: Version
    """The number of this part, from 0."""
    edits: Edits
    """The edits in this part, in order."""


class ApplyBatch(Write[Written], tag="batch.apply"):
    """Apply a list of edits, all or nothing, after any parts that were uploaded for it."""

    edits: Edits
    """The edits, in order. Each sees the effect of those before it."""
    if_version: Version | None = None
    """Fail with a conflict unless the whole graph is at this version."""
    upload: Name = ""
    """The name under which `batch.stage` was given the earlier parts, if any."""
    parts: Version = 0
    """How many parts were uploaded."""

    def duration(self) -> float:
        return self.parts


class DescribeGraph(Read[GraphInfo | None], tag="graph.info"):
    """Return a graph's version and size, or null if it does not exist."""


class GetVersion(Read[int], tag="graph.version"):
    """Return a graph's version, which is the number of events that it has had."""


class CreateGraph(Write[Written], tag="graph.create"):
    """Create an empty graph, unless it exists."""


class ClearGraph(Write[Written], tag="graph.clear"):
    """Remove every node and edge, and keep the grants."""


class DeleteGraph(Write[Written], tag="graph.delete"):
    """Remove a graph and its grants. Its history is kept until it is purged."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS


class ListGraphs(ShardOperation[Listing[str]], tag="graph.list"):
    """List the names of this shard's graphs that the caller may read, sorted."""

    access = Access.NONE
    spans_shards = True

    prefix: Name = ""
    """List only the names that start with this."""
    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class SetGrant(Write[Written], tag="grant.set"):
    """Give an agent or a team access to a graph, or take it back."""

    access = Access.FULL

    grantee: Name
    """Who gets the access, as `agent:<id>` or `team:<name>`."""
    level: Level | None
    """The access to give, or null to take the grant back."""


class ListGrants(Read[dict[str, Level]], tag="grant.list"):
    """Return the level of access that has been granted to each agent and team."""

    access = Access.FULL


class Rights(Record):
    """What the caller may do with a graph besides reading it. In a mirror, all are false."""

    write: bool
    """Whether it may change nodes, edges and facts. In a channel nobody may."""
    full: bool
    """Whether it may grant access, purge and delete."""
    work: bool
    """Whether it may claim tasks, reserve files, and change or propose intent as policy allows."""
    decide: bool
    """Whether it may approve or deny proposals."""
    authority: bool
    """Whether it may take back another agent's task or reservation, and purge intent."""


class GetRights(Read[Rights], tag="graph.rights"):
    """Return what the caller may do with a graph."""


def several_edges(source: str, target: str, type: str | None) -> InvalidRequest:
    """Return the error for a request that must pick out one edge and matches several."""
    needed = "a type, and a key if they share it" if type is None else "a key"
    return InvalidRequest(f"several edges lead from {source!r} to {target!r}: give {needed}")
