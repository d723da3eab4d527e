"""A graph as a list of byte strings: a header, then its nodes in parts of bounded size.

Each part holds flat columns, so that C does the work per edge. Both directions are generators,
which lets their callers give the event loop a turn between parts.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import accumulate, chain, count, pairwise
from operator import itemgetter
from typing import Any, TypeVar

import msgspec

from ...shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...shared.parts import PREFIXES
from .adjacency import FEW_EDGES, MANY_SOURCES, PairEdges, Sources, shared
from .model import Graph

T = TypeVar("T")

_EDGES_PER_ITEM = 8  # an edge costs about an eighth of a node


class _Header(msgspec.Struct):
    version: int
    head: bytes
    time: datetime
    marks: dict[str, Any]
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
    targets: list[int]
    link_numbers: list[int]
    links: list[PairEdges]
    in_degrees: list[int]
    sources: list[int]


_encode = msgspec.msgpack.Encoder().encode
_decode_header = msgspec.msgpack.Decoder(_Header).decode
_decode_part = msgspec.msgpack.Decoder(_Part).decode


def dump(graph: Graph) -> Iterator[bytes]:
    """The graph must not change until this is exhausted."""
    yield _encode(
        _Header(
            graph.version,
            graph.head,
            graph.time,
            graph.marks,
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
            part.targets = list(map(renumbered.__getitem__, part.targets))
            part.sources = list(map(renumbered.__getitem__, part.sources))
        yield _encode(part)


def version_of(parts: Sequence[bytes]) -> int:
    return _decode_header(parts[0]).version


def restore(graph: Graph, parts: Sequence[bytes]) -> Iterator[None]:
    """Fill an empty graph, yielding after each part."""
    header = _decode_header(parts[0])
    graph.version, graph.head, graph.time = header.version, header.head, header.time
    graph.set_marks(header.marks)
    graph.last_serial = header.last_serial
    graph.content_bytes = header.node_bytes
    graph.edges.count, graph.edges.content_bytes = header.edges, header.edge_bytes
    numbers = list(range(header.nodes))  # one int object per node, shared by all of its edges
    for part in parts[1:]:
        _restore_part(graph, _decode_part(part), numbers)
        yield
    if len(graph.slots) != header.nodes:
        raise ValueError("a part is missing")


def _cut(graph: Graph) -> Iterator[list[int]]:
    edges = graph.edges
    bytes_per_edge = edges.content_bytes // max(edges.count, 1)
    bytes_per_vector = graph.vector_bytes
    slots: list[int] = []
    size = degrees = 0
    for slot in graph.slots.values():
        slots.append(slot)
        out_degree = len(edges.targets[slot])
        size += len(graph.packed[slot]) + bytes_per_vector + out_degree * bytes_per_edge
        degrees += out_degree + len(edges.sources[slot])
        if size > SLICE_BYTES or len(slots) + degrees // _EDGES_PER_ITEM > SLICE_ITEMS:
            yield slots
            slots, size, degrees = [], 0, 0
    if slots:
        yield slots


def _dump_part(graph: Graph, slots: list[int]) -> _Part:
    def column(values: Sequence[T]) -> list[T]:
        return list(map(values.__getitem__, slots))

    ids = column(graph.ids)
    targets, sources = column(graph.edges.targets), column(graph.edges.sources)
    links = list(chain.from_iterable(map(graph.edges.links_from, slots)))
    distinct = dict(zip(map(id, links), links, strict=True))
    link_numbers = dict(zip(distinct, count()))
    return _Part(
        ids=ids,
        packed=column(graph.packed),
        versions=column(graph.versions),
        serials=column(graph.serials),
        vectors={id: graph.vectors[id] for id in filter(graph.vectors.__contains__, ids)},
        out_degrees=list(map(len, targets)),
        targets=list(chain.from_iterable(targets)),
        link_numbers=list(map(link_numbers.__getitem__, map(id, links))),
        links=list(distinct.values()),
        in_degrees=list(map(len, sources)),
        sources=list(chain.from_iterable(sources)),
    )


def _restore_part(graph: Graph, part: _Part, numbers: list[int]) -> None:
    first = len(graph.ids)
    graph.slots.update(zip(part.ids, numbers[first : first + len(part.ids)], strict=True))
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
    targets = _rows(numbers, part.targets, part.out_degrees)
    edges.targets += targets
    if isinstance(only := shared(part.links), bytes):
        edges.links += [only if degree else b"" for degree in part.out_degrees]
    else:
        edges.links += map(shared, _rows(part.links, part.link_numbers, part.out_degrees))
    for at in _past_few(part.out_degrees):
        slot = first + at
        edges.targets[slot] = dict(zip(targets[at], edges.links_from(slot), strict=True))
        edges.links[slot] = b""
    sources = _rows(numbers, part.sources, part.in_degrees)
    edges.sources += sources
    for at in _past_few(part.in_degrees):
        edges.sources[first + at] = _many(sources[at])


def _rows(values: list[T], indexes: list[int], lengths: list[int]) -> list[tuple[T, ...]]:
    """The values at these indexes, cut into rows of these lengths."""
    if not indexes:
        return [()] * len(lengths)
    # `itemgetter` is the quickest way, and the extra index makes it give a tuple for one too.
    found = itemgetter(*indexes, 0)(values)
    return [found[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]


def _past_few(degrees: list[int]) -> list[int]:
    return [at for at, degree in enumerate(degrees) if degree > FEW_EDGES]


def _many(sources: tuple[int, ...]) -> Sources:
    return dict.fromkeys(sources) if len(sources) > MANY_SOURCES else list(sources)
