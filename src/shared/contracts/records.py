"""What operations on graphs return."""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct

from ..properties import Properties

Item = TypeVar("Item")


class Record(Struct, forbid_unknown_fields=True):
    """Travels as a map."""


class Written(Record, gc=False):
    version: int
    """The graph's version after the write."""
    changed: bool
    """False if the graph was already as asked. Then no event was written."""


class Node(Record):
    id: str
    properties: Properties
    version: int = 0
    """The graph's version when this node was last written."""


class Edge(Record, omit_defaults=True):
    source: str
    target: str
    properties: Properties
    key: str = ""
    """Tells apart parallel edges, which have the same ends and type."""


class Listing(Record, Generic[Item], omit_defaults=True):
    """Part of a long result. It may be short, or empty, without being the last."""

    items: list[Item]
    cursor: str | None
    """Where to go on, or None at the end."""
    missing: list[str] = []
    """For a listing over many graphs: why each of those that are damaged was left out."""


class GraphInfo(Record):
    name: str
    version: int
    nodes: int
    edges: int
    updated_at: datetime
