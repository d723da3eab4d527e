"""What the daemon sends a worker: a job, then the graph as attachments."""

from typing import Union

from msgspec import Raw, Struct

from ....shared.contracts import algorithms as ops

PIECE_SLOTS = 512
"""A write costs the next computation one piece of this many slots, and not the whole graph."""


class Piece(Struct, array_like=True, gc=False):
    """The nodes of a range of slots, and the edges from them. Bytes hold arrays of C ints."""

    ids: Raw
    """A packed list, with an empty string in a vacant slot."""
    vacant: list[int]
    """The slots of dropped nodes. Pieces that were packed earlier may still point at them."""
    degrees: memoryview
    """For each slot, how many of `targets` are its own."""
    targets: memoryview
    counts: memoryview
    """How many edges each place in `targets` stands for, or nothing if each stands for one."""
    weights: memoryview
    """A double for each edge, or nothing if all weigh 1."""


class Job(Struct):
    """Its attachments are `pieces` pieces, and then lists of payloads: the properties of `nodes`
    slots, followed by those of the edges or by the nodes' vectors. Most jobs need none."""

    request: Union[*ops.Computation.__subclasses__()]  # type: ignore[valid-type]
    pieces: int
    nodes: int
    seeds: dict[int, float]
    """By slot."""
