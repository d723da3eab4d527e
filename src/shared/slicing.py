"""Cutting many edits or changes into pieces that fit a frame, an event or a turn of the loop."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from .properties import pack

T = TypeVar("T")


def cut(items: Iterable[T], max_items: int, max_bytes: int) -> Iterator[list[T]]:
    """Only a piece of a single item can be past `max_bytes`."""
    piece: list[T] = []
    size = 0
    for item in items:
        item_size = len(pack(item))
        if piece and (len(piece) == max_items or size + item_size > max_bytes):
            yield piece
            piece, size = [], 0
        piece.append(item)
        size += item_size
    if piece:
        yield piece
