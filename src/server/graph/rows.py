"""Rows: for each node, the numbers of its targets or sources, in the order of insertion.

A short row is a bytes object with four bytes for each number. Reading it touches one object, where
a tuple would touch every int, and cache misses are most of what a traversal or a load costs. The
garbage collector ignores bytes too. A long row is a dict, so that changing it does not copy it.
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
    """Return the index of a number in a packed row, or -1."""
    wanted = pack_number(number)
    at = row.find(wanted)
    while at > 0 and at % NUMBER_BYTES:  # the match straddles two numbers
        at = row.find(wanted, at + 1)
    return at // NUMBER_BYTES


def without(row: bytes, position: int) -> bytes:
    return row[: position * NUMBER_BYTES] + row[(position + 1) * NUMBER_BYTES :]


class Rows(Generic[V]):
    """A row for each node. Indexing gives its numbers, whichever way it is stored."""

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
        """Return several nodes' rows concatenated, or None if that is over `most` numbers."""
        rows = [*map(self.stored.__getitem__, nodes)]
        try:
            flat = b"".join(rows)  # type: ignore[arg-type]
        except TypeError:  # one of them is long
            if sum(map(self.count, nodes)) > most:
                return None
            flat = b"".join(self.packed(nodes))
        return unpack(flat) if len(flat) <= most * NUMBER_BYTES else None

    def packed(self, nodes: Iterable[int]) -> list[bytes]:
        """Return several nodes' rows, each as bytes."""
        rows = map(self.stored.__getitem__, nodes)
        return [row if isinstance(row, bytes) else pack(row) for row in rows]
