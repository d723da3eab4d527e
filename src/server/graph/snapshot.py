"""Encodes a graph as a list of byte strings, and decodes it: a header, then parts of bounded size.

Each part holds flat columns, so that the work for each edge is done in C. Both directions are
generators, which lets their callers give the event loop a turn between parts.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from io import BytesIO
from itertools import accumulate, chain, count, pairwise, repeat
from operator import mul
from typing import Any, TypeVar

import msgspec

from ...shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...shared.parts import PREFIXES
from . import rows
from .adjacency import FEW_SOURCES, FEW_TARGETS, PairEdges, shared
from .model import Graph

T = TypeVar("T")

_EDGES_PER_ITEM = 8  # an edge costs about an eighth of a node

_Numbers = bytes | list[int]
"""Packed rows, one after another. A store of format 1 has lists."""


class _Header(msgspec.Struct):
    version: int
    head: bytes
    time: datetime
    metadata: dict[str, Any] = msgspec.field(name="marks")
    last_serial: int
    nodes: int
    edges: int
    node_bytes: int
    edge_bytes: int


class _Part(msgspec.Struct, gc=False):
    ids: list[str]
    packed: list[bytes]
    versions: list[int]
    serials: list[int]
    vectors: dict[str, bytes]
    out_degrees: list[int]
    targets: _Numbers
    link_numbers: list[int]
    """One for each target, or none if there is only one link."""
    links: list[PairEdges]
    in_degrees: list[int]
    sources: _Numbers


_encode = msgspec.msgpack.Encoder().encode
_decode_header = msgspec.msgpack.Decoder(_Header).decode
_decode_part = msgspec.msgpack.Decoder(_Part).decode


def dump(graph: Graph) -> Iterator[bytes]:
    """Yield a graph's header and parts. The graph must not change until the last is taken."""
    yield _encode(
        _Header(
            graph.version,
            graph.head,
            graph.time,
            graph.metadata,
            graph.last_serial,
            len(graph.slots),
            graph.edges.count,
            graph.content_bytes,
            graph.edges.content_bytes,
        )
    )
    renumbered = None
    if len(graph.slots) < len(graph.ids):
        renumbered = list(accumulate(map(bool, graph.ids), initial=0))
    for slots in _cut(graph):
        part = _dump_part(graph, slots)
        if renumbered:
            part.targets, part.sources = (
                rows.pack([*map(renumbered.__getitem__, rows.unpack(_packed(numbers)))])
                for numbers in (part.targets, part.sources)
            )
        yield _encode(part)


def version_of(parts: Sequence[bytes]) -> int:
    return _decode_header(parts[0]).version


def restore(graph: Graph, parts: Sequence[bytes]) -> Iterator[None]:
    """Fill an empty graph, yielding after each part."""
    header = _decode_header(parts[0])
    graph.version, graph.head, graph.time = header.version, header.head, header.time
    graph.set_metadata(header.metadata)
    graph.last_serial = header.last_serial
    graph.content_bytes = header.node_bytes
    graph.edges.count, graph.edges.content_bytes = header.edges, header.edge_bytes
    for part in parts[1:]:
        _restore_part(graph, _decode_part(part))
        yield
    if len(graph.slots) != header.nodes:
        raise ValueError("a part is missing")


def _cut(graph: Graph) -> Iterator[list[int]]:
    """Yield the occupied slots in groups, each small enough to encode in one step."""
    edges = graph.edges
    bytes_per_edge = edges.content_bytes // max(edges.count, 1)
    bytes_per_vector = graph.vector_bytes
    slots: list[int] = []
    size = degrees = 0
    for slot in graph.slots.values():
        slots.append(slot)
        out_degree = edges.targets.count(slot)
        size += len(graph.packed[slot]) + bytes_per_vector + out_degree * bytes_per_edge
        degrees += out_degree + edges.sources.count(slot)
        if size > SLICE_BYTES or len(slots) + degrees // _EDGES_PER_ITEM > SLICE_ITEMS:
            yield slots
            slots, size, degrees = [], 0, 0
    if slots:
        yield slots


def _dump_part(graph: Graph, slots: list[int]) -> _Part:
    def column(values: Sequence[T]) -> list[T]:
        return list(map(values.__getitem__, slots))

    ids = column(graph.ids)
    targets, sources = graph.edges.targets.packed(slots), graph.edges.sources.packed(slots)
    links = list(chain.from_iterable(map(graph.edges.links_from, slots)))
    distinct = dict(zip(map(id, links), links, strict=True))
    numbers = dict(zip(distinct, count()))
    return _Part(
        ids=ids,
        packed=column(graph.packed),
        versions=column(graph.versions),
        serials=column(graph.serials),
        vectors={id: graph.vectors[id] for id in filter(graph.vectors.__contains__, ids)},
        out_degrees=rows.counts(targets),
        targets=b"".join(targets),
        link_numbers=list(map(numbers.__getitem__, map(id, links))) if len(distinct) > 1 else [],
        links=list(distinct.values()),
        in_degrees=rows.counts(sources),
        sources=b"".join(sources),
    )


def _restore_part(graph: Graph, part: _Part) -> None:
    first = len(graph.ids)
    graph.slots.update(zip(part.ids, count(first)))
    graph.ids += part.ids
    graph.packed += part.packed
    graph.versions.extend(part.versions)
    graph.serials.extend(part.serials)
    graph.vectors.update(part.vectors)
    if any(map("".join(part.ids).__contains__, PREFIXES)):
        for id in part.ids:
            graph.parts.add(id)

    edges = graph.edges
    edges.has_parallels |= dict in map(type, part.links)
    edges.targets.stored += _split_rows(part.targets, part.out_degrees)
    edges.sources.stored += _split_rows(part.sources, part.in_degrees)
    if isinstance(only := shared(part.links), bytes):
        edges.links += [only if degree else b"" for degree in part.out_degrees]
    else:
        links = [part.links[number] for number in part.link_numbers] or part.links
        ends = pairwise(accumulate(part.out_degrees, initial=0))
        edges.links += [shared(links[start:end]) for start, end in ends]
    for slot in _past(FEW_TARGETS, part.out_degrees, first):
        edges.lengthen_targets(slot)
    for slot in _past(FEW_SOURCES, part.in_degrees, first):
        edges.lengthen_sources(slot)


def _packed(numbers: _Numbers) -> bytes:
    return numbers if isinstance(numbers, bytes) else rows.pack(numbers)


def _split_rows(numbers: _Numbers, lengths: list[int]) -> Iterator[bytes]:
    """Cut packed rows apart, given how many numbers each has."""
    return map(BytesIO(_packed(numbers)).read, map(mul, lengths, repeat(rows.NUMBER_BYTES)))


def _past(most: int, degrees: list[int], first: int) -> list[int]:
    """Return the slots, counted from `first`, whose degree is greater than `most`."""
    if max(degrees) <= most:
        return []
    return [slot for slot, degree in enumerate(degrees, first) if degree > most]
