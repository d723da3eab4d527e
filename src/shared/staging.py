"""Sending a batch that one request cannot hold."""

import os
from collections.abc import Awaitable, Callable, Iterator

from .contracts.events import Edit
from .contracts.graphs import StageEdits


async def stage_pieces(
    send: Callable[[StageEdits], Awaitable[None]], graph: str, pieces: Iterator[list[Edit]]
) -> tuple[str, int, list[Edit]]:
    """Upload all but the last piece. Return the upload's name, its part count and that piece."""
    upload, parts, last = os.urandom(12).hex(), 0, next(pieces, [])
    for piece in pieces:
        await send(StageEdits(graph, upload, parts, last))
        parts, last = parts + 1, piece
    return upload, parts, last
