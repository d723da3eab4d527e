"""What the daemon sends a worker: a job, then the graph as attachments."""

from typing import Union

from msgspec import Raw, Struct

from ....shared.contracts import algorithms as ops

PIECE_SLOTS = 512
"""The nodes in a piece. After a write, only the pieces that it touched are packed again."""


class Piece(Struct, array_like=True, gc=False):
    """The nodes in a range of slots, and their outgoing edges. The memoryviews hold C arrays."""

    ids: Raw
    """The node ids as a packed list, with an empty string for a vacant slot."""
    vacant: list[int]
    """The slots of dropped nodes. Pieces that were packed earlier may still point at them."""
    degrees: memoryview
    """For each slot, how many consecutive entries of `targets` belong to it."""
    targets: memoryview
    counts: memoryview
    """How many edges each entry of `targets` stands for. Empty if each stands for one."""
    weights: memoryview
    """A double for each edge, or nothing if all weigh 1."""


class Job(Struct):
    """A computation for a worker, and the layout of the attachments that follow it.

    The first `pieces` attachments are pieces. The rest, which most jobs lack, are lists of byte
    strings: the properties of `nodes` slots, and then either the edges' properties or the vectors.
    """

    request: Union[*ops.Computation.__subclasses__()]  # type: ignore[valid-type]
    pieces: int
    nodes: int
    seeds: dict[int, float]
    """The shares of a personalised PageRank's seeds, by slot."""
