"""For each node, the numbers of some others, in the order in which they were added.

A short row is bytes, four for each number. Reading or copying it touches one object, where a tuple
would touch every int, and cache misses are most of what a traversal or a load costs. The garbage
collector ignores it too. A long row is a dict, so that a change to it does not cost its length.
"""

import struct
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Generic, TypeVar

V = TypeVar("V")

NUMBER_BYTES = 4

pack_number = struct.Struct("<i").pack


def pack(numbers: Collection[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def unpack(row: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(row) // NUMBER_BYTES}i", row)


@cache
def _unpacker(size: int) -> Callable[[bytes], tuple[int, ...]]:
    return struct.Struct(f"<{size // NUMBER_BYTES}i").unpack


def counts(rows: list[bytes]) -> list[int]:
    return [len(row) // NUMBER_BYTES for row in rows]


def position(row: bytes, number: int) -> int:
    """Where a number is in a packed row, or -1."""
    wanted = pack_number(number)
    at = row.find(wanted)
    while at > 0 and at % NUMBER_BYTES:  # the ends of two neighbours can look like it
        at = row.find(wanted, at + 1)
    return at // NUMBER_BYTES


def without(row: bytes, position: int) -> bytes:
    return row[: position * NUMBER_BYTES] + row[(position + 1) * NUMBER_BYTES :]


class Rows(Generic[V]):
    __slots__ = ("stored",)

    def __init__(self, stored: list[bytes | dict[int, V]]) -> None:
        self.stored = stored

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, node: int) -> Collection[int]:
        row = self.stored[node]
        return _unpacker(len(row))(row) if isinstance(row, bytes) else row

    def count(self, node: int) -> int:
        row = self.stored[node]
        return len(row) // NUMBER_BYTES if isinstance(row, bytes) else len(row)

    def joined(self, nodes: Collection[int], most: int) -> tuple[int, ...] | None:
        """The rows of some nodes, one after another. None if that is more than `most`."""
        rows = [*map(self.stored.__getitem__, nodes)]
        try:
            flat = b"".join(rows)  # type: ignore[arg-type]
        except TypeError:  # one of them is long
            if sum(map(self.count, nodes)) > most:
                return None
            flat = b"".join(self.packed(nodes))
        return unpack(flat) if len(flat) <= most * NUMBER_BYTES else None

    def packed(self, nodes: Iterable[int]) -> list[bytes]:
        rows = map(self.stored.__getitem__, nodes)
        return [row if isinstance(row, bytes) else pack(row) for row in rows]
