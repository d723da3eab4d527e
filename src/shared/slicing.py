"""Cutting many edits or changes into pieces that fit a frame, an event or a turn of the loop."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from .properties import pack

T = TypeVar("T")

_BLOCK_ITEMS = 32


def cut(items: Iterable[T], max_items: int, max_bytes: int) -> Iterator[list[T]]:
    """Yield the items in lists of limited length and packed size.

    An item that is larger than `max_bytes` gets a list of its own.
    """
    piece: list[T] = []
    size, rest, count = 0, iter(items), 1
    while block := list(islice(rest, count)):
        # Small items are measured a block at a time, which is several times faster.
        block_size = len(pack(block)) - (1 if len(block) < 16 else 3)  # less the array's header
        count = _BLOCK_ITEMS if block_size * _BLOCK_ITEMS < max_bytes * len(block) // 4 else 1
        if len(piece) + len(block) <= max_items and size + block_size <= max_bytes:
            piece += block
            size += block_size
            continue
        for item in block:
            item_size = len(pack(item))
            if piece and (len(piece) == max_items or size + item_size > max_bytes):
                yield piece
                piece, size = [], 0
            piece.append(item)
            size += item_size
    if piece:
        yield piece
