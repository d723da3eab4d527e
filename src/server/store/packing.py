"""Segments made small, and indexed by what they mention.

A segment's index lists the ids of the nodes that its changes name, and a few other things. A
purge or a node's history then opens only the segments that concern it. One with no index yet
may mention anything.
"""

import sys
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, TypeVar

from ...shared import parts
from ...shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Mark,
    Purge,
    PutEdge,
    PutNode,
    PutVector,
)
from ...shared.limits import SLICE_ITEMS
from . import chain
from .blobs import decrypt
from .chain import Run, Segment

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Sortable = TypeVar("Sortable", str, int)

# The index names of changes that name no node. A node with such an id only causes a wasted read.
CLEAR = "\0clear"
PURGE = "\0purge"

_QUICK_LEVEL = 1  # the compression level for a flush, which delays commits
_COLD_LEVEL = 3  # the level for background packing and purges
_HOPELESS_RATIO = 0.75  # data that shrinks less, such as vectors, is not worth the slower level

_OF_EDGES, _OF_NODES = (PutEdge, DropEdge), (PutNode, PutVector, DropNode)


class Packed(NamedTuple):
    segment: Segment
    body: bytes
    names: bytes | None


def metadata_name(key: str) -> str:
    return f"\0mark {key}"


def parts_name(owner_key: str) -> str:
    return f"\0parts {owner_key}"


def pack_quickly(segment: Segment) -> Packed:
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: _QUICK_LEVEL,
        zstd.CompressionParameter.window_log: 20,  # this level's default is under a segment
    }
    return Packed(segment, zstd.compress(segment.body, options=options), None)


def pack(segment: Segment, runs: Iterable[Run] | None = None) -> Packed:
    """Compress and index a segment. Without `runs` it is opened, which may raise `Damaged`."""
    body = pack_quickly(segment).body
    if could_shrink(len(segment.body), len(body)):
        body = zstd.compress(segment.body, _COLD_LEVEL)
    return Packed(segment, body, index_of(segment, runs))


def could_shrink(size: int, quickly_packed_size: int) -> bool:
    return quickly_packed_size < _HOPELESS_RATIO * size


def index_of(segment: Segment, runs: Iterable[Run] | None = None) -> bytes:
    names = names_in(it for run in runs or chain.open_segment(segment) for it in run.changes())
    return zstd.compress(chain.encode(sorted_in_pieces(names)))


def sorted_in_pieces(items: Iterable[Sortable]) -> list[Sortable]:
    """Return the items in order, without holding the GIL for as long as `sorted` would.

    The event loop can run between the pieces, and joining sorted pieces is quick.
    """
    result: list[Sortable] = []
    unsorted = iter(items)
    while piece := sorted(islice(unsorted, SLICE_ITEMS)):
        result += piece
    result.sort()
    return result


def unpack(secret: bytes, data: bytes) -> bytes:
    """Decrypt and decompress a stored body or index. Returns empty bytes if it is damaged."""
    compressed = decrypt(secret, data)
    return zstd.decompress(compressed) if compressed else b""


def names_in(changes: Iterable[Change]) -> set[str]:
    names: set[str] = set()
    for change in changes:
        if isinstance(change, _OF_EDGES):
            names.add(change.source)
            names.add(change.target)
        elif isinstance(change, _OF_NODES):
            names.add(change.id)
        elif isinstance(change, Mark):
            names.add(metadata_name(change.key))
        elif isinstance(change, Clear | Purge):
            names.add(CLEAR if isinstance(change, Clear) else PURGE)
    for id in [name for name in names if name.startswith(parts.PREFIXES)]:
        names.update(map(parts_name, parts.owner_keys(id)))
    return names


def has_any(data: bytes, patterns: Iterable[bytes]) -> bool:
    return any(map(data.__contains__, patterns))
