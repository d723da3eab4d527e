"""What operations on graphs return."""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct

from ..properties import Properties

Item = TypeVar("Item")


class Record(Struct, forbid_unknown_fields=True):
    """The base class of results. A record is encoded as a map from field names to values."""


class Written(Record, gc=False):
    """The outcome of a write."""

    version: int
    """The graph's version after the write."""
    changed: bool
    """False if the graph was already as asked, in which case no event was written."""


class Node(Record):
    """A node with its properties."""

    id: str
    """The node's id."""
    properties: Properties
    """The node's properties."""
    version: int = 0
    """The graph's version when this node was last written."""


class Edge(Record, omit_defaults=True):
    """An edge with its properties."""

    source: str
    """The id of the node that the edge starts at."""
    target: str
    """The id of the node that the edge points at."""
    properties: Properties
    """The edge's properties. The one named `type` is the edge's type."""
    key: str = ""
    """Tells apart parallel edges, which have the same ends and type."""


class Listing(Record, Generic[Item], omit_defaults=True):
    """One page of a long result. A page may be short, or empty, without being the last."""

    items: list[Item]
    """The items on this page."""
    cursor: str | None
    """Pass this as `cursor` to get the next page. It is null on the last page."""
    missing: list[str] = []
    """In a listing over many graphs, a sentence for each damaged graph that was left out."""


class GraphInfo(Record):
    """A graph's version and size."""

    name: str
    """The graph's name."""
    version: int
    """The number of events that the graph has had."""
    nodes: int
    """The number of nodes."""
    edges: int
    """The number of edges."""
    updated_at: datetime
    """When the graph was last written."""
