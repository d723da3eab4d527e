"""Graph algorithms. All of them only read."""

from typing import Annotated

from msgspec import Meta

from .base import Name, Read
from .graphs import Direction


class GetNeighbourhood(Read[list[list[str]]], tag="algorithm.neighbourhood"):
    """The other nodes within `hops` of one: a list for each distance, from 1 on."""

    id: str
    hops: Annotated[int, Meta(ge=0)] = 1
    direction: Direction = "out"
    type: Name | None = None


class GetShortestPath(Read[list[str] | None], tag="algorithm.shortest_path"):
    """A path with the fewest edges, with both of its ends."""

    source: str
    target: str
    direction: Direction = "out"
    type: Name | None = None
