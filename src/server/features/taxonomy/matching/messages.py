"""What the daemon and its similarity worker say to each other. A space is one taxonomy's."""

from msgspec import Struct

from .....shared.contracts.base import Tagged


class Keep(Tagged, tag="keep"):
    """Vectors by number, for the next `Fit`."""

    space: int
    vectors: dict[int, bytes]


class Fit(Tagged, tag="fit"):
    """Begin to learn. False if some vector is not here. The last fit answers until it is done."""

    space: int
    examples: list[tuple[str, str, int]]
    """The last id of each one's path, its fingerprint and its vector's number."""
    nodes: list[tuple[str, int]]
    parents: set[str]
    precision: float


class IsFitted(Tagged, tag="fitted"):
    space: int


class Compare(Tagged, tag="compare"):
    """Answered by a `Comparison`, or by None if nothing has been fitted."""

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
    """Those whose names are nearest, with their cosines."""


Question = Keep | Fit | IsFitted | Compare
Exchange = tuple[list[int], Question]
"""The spaces to drop first, and the question."""
