"""Events, the changes that they hold, and the edits that callers ask for.

A change is final and cannot fail. An edit is a request: most are changes as they stand, and the
daemon resolves the others into changes before it writes the event.
"""

from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct

from ..parts import owner_keys
from ..properties import EMPTY, Properties, unpack
from .base import Name, NodeId, Packed, Tagged, Version


class PutNode(Tagged, tag="node"):
    id: NodeId
    packed: Packed

    @property
    def properties(self) -> Properties:
        return unpack(self.packed)


class PutEdge(Tagged, tag="edge"):
    source: NodeId
    target: NodeId
    packed: Packed
    key: Name = ""
    """Tells apart parallel edges, which have the same ends and type."""

    @property
    def properties(self) -> Properties:
        return unpack(self.packed)


class PutVector(Tagged, tag="vector"):
    """Gives a node the caller's own vector, which stays until the node is dropped."""

    id: NodeId
    vector: bytes
    """Little-endian 32-bit floats, as many as the graph's other vectors have. Empty removes it."""


class DropNode(Tagged, tag="drop_node"):
    """Drops the node's edges too. The daemon adds such a change for each of its parts."""

    id: NodeId


class DropEdge(Tagged, tag="drop_edge"):
    source: NodeId
    target: NodeId
    type: Name | None = None
    """None drops every edge from source to target; an empty string, those with no type."""
    key: Name | None = None
    """None drops the edges of every key."""


class Clear(Tagged, tag="clear"):
    """Drops every node and edge, and keeps the marks."""


class Mark(Tagged, tag="mark"):
    """Sets a fact about the graph itself, such as a grant or a read cursor. None removes it."""

    key: str
    value: Any
    indexed: bool = False
    """Whether the store can find the graphs that carry this key without loading them."""


class Announce(Tagged, tag="announce"):
    """A message on the bus. It lives in the log and changes no state."""

    topic: str
    packed: Packed


class Purge(Tagged, tag="purge"):
    """Says that a node, or else the whole graph, has been erased from all earlier events."""

    node_hash: bytes
    """SHA-256 of `salt` and the node's id, which is erased too. Empty for the whole graph."""
    salt: bytes
    proof: bytes
    """SHA-256 of the proofs of the events that this purge redacted, in order. If it has several
    of these changes, only the last holds it."""
    prefix_length: int = 0
    """If not 0, `node_hash` is of so many first characters, which all the nodes' ids share."""

    def concerns(self, id: str) -> bool:
        """For a follower with its own copy: whether this node is to be erased."""
        ids = (each[: self.prefix_length or None] for each in (id, *owner_keys(id)))
        hashes = (sha256(self.salt + each.encode()).digest() for each in ids)
        return not self.node_hash or self.node_hash in hashes


class MergeNode(Tagged, tag="merge_node"):
    id: NodeId
    packed: Packed = EMPTY
    unset: tuple[str, ...] = ()
    append: Packed = EMPTY
    """Maps a property to the items that its list gains."""


class ReplaceNode(Tagged, tag="replace_node"):
    """Adds the node or replaces its properties, but for some that carry over."""

    id: NodeId
    packed: Packed
    carried: tuple[tuple[str, str], ...] = ()
    """Pairs of names. In turn, each old property that exists gives its value to the new one."""


class EnsureNode(Tagged, tag="ensure_node"):
    """Adds the node, with no properties, unless it exists."""

    id: NodeId


class ExpectNode(Tagged, tag="expect_node"):
    """Fails the write if the node has changed since `version`. Zero expects no such node."""

    id: NodeId
    version: Version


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
    graph: str
    version: int
    time: datetime
    actor: str
    cause: str | None
    session: bytes
    call: int
    """With `session`, names the request, so that resending it does not apply it again."""
    result: Any
    """What that request was answered, if not just this version."""
    previous: bytes
    """The hash of the log before this event's commit. Empty in a graph's first."""
    salt: Annotated[int, Meta(extra_json_schema={"minimum": 0, "maximum": 2**64 - 1})]
    """Random, and erased by a purge, so that the hash cannot confirm a guess at what was erased."""
    changes: list[Change]
