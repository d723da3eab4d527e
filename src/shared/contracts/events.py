"""Events, the changes that they hold, and the edits that callers ask for.

An edit is what a caller requests, and it may be refused. A change is what the log records, and
applying it cannot fail. Most types serve as both. The daemon turns the other edits into changes
before it writes the event.
"""

from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct

from ..parts import owner_keys
from ..properties import EMPTY, Properties, unpack
from .base import Name, NodeId, Packed, Tagged, Version


class PutNode(Tagged, tag="node"):
    """Adds a node, or replaces all of its properties."""

    id: NodeId
    """The node's id."""
    packed: Packed
    """The node's properties."""

    @property
    def properties(self) -> Properties:
        return unpack(self.packed)


class PutEdge(Tagged, tag="edge"):
    """Adds an edge, or replaces the properties of the one with the same ends, type and key."""

    source: NodeId
    """The id of the node that the edge starts at."""
    target: NodeId
    """The id of the node that the edge points at."""
    packed: Packed
    """The edge's properties. The one named `type` is the edge's type."""
    key: Name = ""
    """Tells apart parallel edges, which have the same ends and type."""

    @property
    def properties(self) -> Properties:
        return unpack(self.packed)


class PutVector(Tagged, tag="vector"):
    """Stores the caller's own vector on a node, for search. It stays until the node is dropped."""

    id: NodeId
    """The node's id."""
    vector: bytes
    """Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it."""


class DropNode(Tagged, tag="drop_node"):
    """Removes a node and its edges. The daemon adds such a change for each of its parts."""

    id: NodeId
    """The node's id."""


class DropEdge(Tagged, tag="drop_edge"):
    """Removes the edges from one node to another."""

    source: NodeId
    """The id of the node that the edges start at."""
    target: NodeId
    """The id of the node that the edges point at."""
    type: Name | None = None
    """Remove only edges of this type. An empty string means the edges with no type."""
    key: Name | None = None
    """Remove only edges with this key."""


class Clear(Tagged, tag="clear"):
    """Removes every node and edge, and keeps the graph's metadata."""


class Mark(Tagged, tag="mark"):
    """Sets one entry of the graph's metadata, such as a grant or a read cursor."""

    key: str
    """The entry's key."""
    value: Any
    """The entry's new value, or null to remove it."""
    indexed: bool = False
    """Whether the store can find the graphs that carry this key without loading them."""


class Announce(Tagged, tag="announce"):
    """A message on the bus. It lives in the log and changes no state."""

    topic: str
    """The topic that the message was published on."""
    packed: Packed
    """The message's content."""


class Purge(Tagged, tag="purge"):
    """Records that a node, or the whole graph, has been erased from all earlier events."""

    node_hash: bytes
    """SHA-256 of `salt` and the node's id, as the id itself is erased.

    Empty for the whole graph.
    """
    salt: bytes
    """Random bytes that go into `node_hash`."""
    proof: bytes
    """SHA-256 of the proofs of the events that the purge redacted, in order.

    In an event with several of these changes, only the last has it.
    """
    prefix_length: int = 0
    """If not 0, every node with a certain prefix of this length was erased, and `node_hash` is the
    hash of that prefix."""

    def concerns(self, id: str) -> bool:
        """Whether a follower that keeps its own copy must erase this node from it."""
        ids = (each[: self.prefix_length or None] for each in (id, *owner_keys(id)))
        hashes = (sha256(self.salt + each.encode()).digest() for each in ids)
        return not self.node_hash or self.node_hash in hashes


class MergeNode(Tagged, tag="merge_node"):
    """Changes some of a node's properties, and keeps the others."""

    id: NodeId
    """The id of a node that exists."""
    packed: Packed = EMPTY
    """The properties to set."""
    unset: tuple[str, ...] = ()
    """The names of the properties to remove."""
    append: Packed = EMPTY
    """For each named list property, the items to add at its end."""


class ReplaceNode(Tagged, tag="replace_node"):
    """Adds a node or replaces its properties, but carries some of the old values over."""

    id: NodeId
    """The node's id."""
    packed: Packed
    """The node's new properties."""
    carried: tuple[tuple[str, str], ...] = ()
    """Pairs of an old property's name and a new one's.

    If the old exists, the new gets its value.
    """


class EnsureNode(Tagged, tag="ensure_node"):
    """Adds the node, with no properties, unless it exists."""

    id: NodeId
    """The node's id."""


class ExpectNode(Tagged, tag="expect_node"):
    """Makes the whole write fail with a conflict if a node has changed since a version."""

    id: NodeId
    """The node's id."""
    version: Version
    """The version at which the caller read the node. 0 means that it must not exist."""


Change = PutNode | PutEdge | PutVector | DropNode | DropEdge | Clear | Mark | Announce | Purge
Edit = (
    PutNode
    | PutEdge
    | PutVector
    | DropNode
    | DropEdge
    | Clear
    | MergeNode
    | ReplaceNode
    | EnsureNode
    | ExpectNode
)

ERASED_RESULT = {"erased": True}
"""What a purge leaves of a write's stored result, if that held text."""


class Event(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """One write to one graph, as its log records it."""

    graph: str
    """The graph's name."""
    version: int
    """The graph's version after this event."""
    time: datetime
    """When the event was committed."""
    actor: str
    """The agent that made the write."""
    cause: str | None
    """The reason that the writer gave, if any."""
    session: bytes
    """The id of the connection that the write came by."""
    call: int
    """The call's id on that connection.

    With `session`, it keeps a resent write from being applied twice.
    """
    result: Any
    """What the call returned, if that was more than the new version."""
    previous: bytes
    """The hash of the log before this event's commit. It is empty in a graph's first commit."""
    salt: Annotated[int, Meta(extra_json_schema={"minimum": 0, "maximum": 2**64 - 1})]
    """A random number in the hash.

    A purge erases it, so the hash cannot confirm a guess at what was erased.
    """
    changes: list[Change]
    """What the event changed, in order."""
