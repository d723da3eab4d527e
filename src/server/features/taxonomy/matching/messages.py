"""The messages between the daemon and its similarity worker. A `space` identifies one taxonomy."""

from msgspec import Struct

from .....shared.contracts.base import Tagged


class Keep(Tagged, tag="keep"):
    """Gives the worker some vectors, by number, for the next `Fit`."""

    space: int
    vectors: dict[int, bytes]


class Fit(Tagged, tag="fit"):
    """Starts training. The reply is False if the worker lacks one of the vectors.

    The previous model answers until the training is done.
    """

    space: int
    examples: list[tuple[str, str, int]]
    """For each example: its path's last id, its fingerprint and its vector's number."""
    nodes: list[tuple[str, int]]
    parents: set[str]
    precision: float


class IsFitted(Tagged, tag="fitted"):
    space: int


class Compare(Tagged, tag="compare"):
    """Asks about one vector. The reply is a `Comparison`, or None if nothing is trained yet."""

    space: int
    vector: bytes
    neighbours: int


class Match(Struct, array_like=True):
    id: str
    fingerprint: str
    cosine: float


class Comparison(Struct, array_like=True):
    match: Match | None
    likely: list[str]
    """The last ids of the paths whose examples are nearest."""
    nodes: dict[str, float]
    """The nodes whose names are nearest, with their cosines."""


Question = Keep | Fit | IsFitted | Compare
Exchange = tuple[list[int], Question]
"""One request: the spaces that are no longer needed, and the question."""
