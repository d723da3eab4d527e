"""Packs a range of a graph's nodes, with their edges, into flat arrays for a worker."""

from array import array
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, cast

from msgspec import Raw

from ....shared.limits import SLICE_ITEMS
from ....shared.properties import pack
from ...concurrency.steps import Steps
from ...graph.adjacency import edges_of
from ...graph.model import Graph
from ...graph.neighbours import Types, count_edges
from ...graph.payloads import edge_type
from .job import PIECE_SLOTS, Piece
from .weights import weight_of


class PackedPiece(NamedTuple):
    packed: bytes
    weight: str | None
    """The property that its weights were read from."""
    types: Types
    """The types of the edges that it holds."""
    slot_counts: tuple[int, int]
    """The `slot_counts` of its range when it was packed."""


def count_pieces(graph: Graph) -> int:
    return -(-len(graph.ids) // PIECE_SLOTS)


def slots_in(graph: Graph, index: int) -> range:
    return range(len(graph.ids))[index * PIECE_SLOTS : (index + 1) * PIECE_SLOTS]


def slot_counts(graph: Graph, slots: range) -> tuple[int, int]:
    """Return the number of slots in a range, and how many of them are vacant.

    Both only ever rise, so equal counts mean that no node was added or dropped.
    """
    return len(slots), graph.ids[slots.start : slots.stop].count("")


def pack_piece(
    graph: Graph, index: int, weight: str | None, types: Types, payloads: list[bytes] | None = None
) -> Steps[PackedPiece]:
    """Pack one piece of a graph.

    Each edge's packed properties are added to `payloads`, if given.
    """
    slots = slots_in(graph, index)
    ids = graph.ids[slots.start : slots.stop]
    ends = chain.from_iterable(map(graph.edges.targets.__getitem__, slots))
    links = chain.from_iterable(map(graph.edges.links_from, slots))
    targets, counts, weights = array("i"), array("i"), array("d")
    edges = 0
    while run := list(islice(links, SLICE_ITEMS)):
        start = len(targets)
        targets.fromlist(list(islice(ends, len(run))))
        packed = cast("list[bytes]", run)
        if types is not None or dict in map(type, run):
            _pad(counts, start)
            counts.extend(map(partial(count_edges, types), run))
            packed = list(chain.from_iterable(map(edges_of, run)))
            if types is not None:
                packed = [edge for edge in packed if edge_type(edge) in types]
        if payloads is not None:
            payloads += packed
        if weight is not None and (unusual := (yield from _weigh(packed, weight))):
            _pad(weights, edges)
            weights.extend(map(unusual.get, packed, repeat(1.0)))
        edges += len(packed)
        yield
    if counts:
        _pad(counts, len(targets))
    if weights:
        _pad(weights, edges)
    piece = Piece(
        Raw(pack(ids)),
        [slot for slot, id in zip(slots, ids, strict=True) if not id],
        memoryview(array("i", map(graph.edges.targets.count, slots))),
        memoryview(targets),
        memoryview(counts),
        memoryview(weights),
    )
    return PackedPiece(pack(piece), weight, types, (len(slots), len(piece.vacant)))


def _weigh(payloads: Iterable[bytes], name: str) -> Steps[dict[bytes, float]]:
    """Return the weight for each distinct set of packed properties whose weight is not 1."""
    unusual = {}
    for packed in set(payloads):
        if (weight := weight_of(packed, name)) != 1:
            unusual[packed] = weight
        yield
    return unusual


def _pad(values: "array[Any]", length: int) -> None:
    """Extend an array with ones to this length."""
    values.extend(array(values.typecode, [1]) * (length - len(values)))
