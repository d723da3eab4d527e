"""A graph's past, and erasing some of it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw

from ..limits import DEFAULT_PAGE_ITEMS
from ..names import CHANNEL_KINDS, PLAIN_KINDS
from ..properties import EMPTY, Properties
from .base import Access, Name, NodeId, Packed, PageSize, Read, Result_co, Version, Write
from .records import Listing, Record, Written

REPLAY_SECS = 600
"""What an operation that reads a graph's whole log may take."""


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


class FindVersion(ReadPast[int], tag="history.version_at"):
    """The graph's version at a time."""

    time: Annotated[datetime, Meta(tz=True)]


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
    """Erase a node with its edges and parts, or the whole graph, from the present and the past."""

    access = Access.FULL
    kinds = PLAIN_KINDS | CHANNEL_KINDS

    node: NodeId | None = None

    def duration(self) -> float:
        return REPLAY_SECS
