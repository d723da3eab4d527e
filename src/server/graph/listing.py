"""Pages of nodes and edges.

A cursor holds serials, so it stays good across writes, evictions and restarts: whatever exists
for the whole of a listing appears in it exactly once. A page ends when it is full or when it has
had its share of the event loop.
"""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from ...shared.contracts.events import PutVector
from ...shared.contracts.records import Edge, Listing, Node
from ...shared.errors import InvalidRequest
from ...shared.filters import matcher
from ...shared.limits import MAX_PAGE_BYTES, SLICE_ITEMS
from ...shared.properties import unopened
from .adjacency import edges_of, keyed_edges
from .model import Graph

T = TypeVar("T")

_CURSOR_NUMBER = re.compile(r"[0-9]{1,19}")
_ITEM_BYTES = 400  # what looking at an item counts for, besides its content
_MAX_FILTER_BYTES = 4096  # a filter's size counts for each item too, but lists of values are quick


def page_of_nodes(
    graph: Graph, where: bytes, limit: int, cursor: str | None, slots: Sequence[int] | None = None
) -> Listing[Node]:
    """`slots`, in ascending order, are the only ones to look at."""
    matches, effort = matcher(where), min(len(where), _MAX_FILTER_BYTES)

    def look(slot: int) -> tuple[Node | None, int]:
        packed = graph.packed[slot]
        if not matches(packed):
            return None, effort + len(packed)
        return Node(graph.ids[slot], unopened(packed), graph.versions[slot]), effort + len(packed)

    return _page_of_slots(graph, look, limit, cursor, slots)


def page_of_vectors(graph: Graph, limit: int, cursor: str | None) -> Listing[PutVector]:
    def look(slot: int) -> tuple[PutVector | None, int]:
        vector = graph.vectors.get(graph.ids[slot], b"")
        return PutVector(graph.ids[slot], vector) if vector else None, len(vector)

    return _page_of_slots(graph, look, limit, cursor) if graph.vectors else Listing([], None)


def _page_of_slots(
    graph: Graph,
    look: Callable[[int], tuple[T | None, int]],
    limit: int,
    cursor: str | None,
    slots: Sequence[int] | None = None,
) -> Listing[T]:
    """`look` gives a slot's item, if it has one, and the bytes that it looked at."""
    (after,) = parse_cursor(cursor, 1)
    items: list[T] = []
    spent = 0
    slots = range(len(graph.ids)) if slots is None else slots
    for slot in slots[bisect_right(slots, after, key=graph.serials.__getitem__) :]:
        if len(items) >= limit or spent > MAX_PAGE_BYTES:
            return Listing(items, str(graph.serials[slot - 1]))
        item, size = look(slot)
        spent += _ITEM_BYTES + size
        if item is not None:
            items.append(item)
    return Listing(items, None)


def page_of_edges(
    graph: Graph,
    source: str | None,
    target: str | None,
    where: bytes,
    limit: int,
    cursor: str | None,
) -> Generator[None, None, Listing[Edge]]:
    """The edges between two nodes stay on one page, which may take it past `limit`.

    If they alone would overfill one, they are sorted, and the cursor names the next of them.
    """
    matches, effort = matcher(where), _ITEM_BYTES + min(len(where), _MAX_FILTER_BYTES)
    serials, _, label = (cursor or "").partition("/")
    resumed = parse_cursor(None if cursor is None else serials, 2)
    edges: list[Edge] = []
    spent = 0
    for pair in _pairs(graph, source, target, *resumed):
        if pair is None:
            yield
            continue
        start, end = pair
        place = [graph.serials[start], graph.serials[end] if end >= 0 else 0]
        if len(edges) >= limit or spent > MAX_PAGE_BYTES:
            return Listing(edges, "{}:{}".format(*place))
        spent += effort
        link = graph.edges.link(start, end)
        if type(link) is bytes and not label:
            spent += len(link)
            if matches(link):
                edges.append(Edge(graph.ids[start], graph.ids[end], unopened(link)))
            continue
        first = label if place == resumed else ""
        labelled = [(f"{len(kind)}/{kind}{key}", key, it) for kind, key, it in keyed_edges(link)]
        size = effort * len(labelled) + sum(map(len, edges_of(link)))
        if is_split := bool(first) or size > MAX_PAGE_BYTES:
            labelled = sorted(edge for edge in labelled if edge[0] >= first)
        for name, key, packed in labelled:
            if is_split and (len(edges) >= limit or spent > MAX_PAGE_BYTES):
                return Listing(edges, "{}:{}/{}".format(*place, name))
            spent += effort + len(packed)
            if matches(packed):
                edges.append(Edge(graph.ids[start], graph.ids[end], unopened(packed), key))
    return Listing(edges, None)


def _pairs(
    graph: Graph, source: str | None, target: str | None, source_serial: int, target_serial: int
) -> Generator[tuple[int, int] | None, None, None]:
    """Pairs of slots from the given serials on, and None wherever the caller may pause.

    A node with no edges gives the target -1.
    """
    if any(id is not None and id not in graph.slots for id in (source, target)):
        return
    first = bisect_left(graph.serials, source_serial)
    starts: Iterable[int] = range(first, len(graph.ids))
    if source is not None:
        starts = yield from _ascending([graph.slots[source]], first)
    elif target is not None:
        starts = yield from _ascending(graph.edges.sources[graph.slots[target]], first)
    for start in starts:
        is_resumed = graph.serials[start] == source_serial
        ends = graph.edges.targets[start] if target is None else [graph.slots[target]]
        least = bisect_left(graph.serials, target_serial) if is_resumed else 0
        for end in (yield from _ascending(ends, least)) if ends else [-1]:
            yield start, end


def _ascending(slots: Collection[int], least: int) -> Generator[None, None, Iterable[int]]:
    """Those from `least` on. A hub's are sorted in runs, which are merged only as they are read."""
    if len(slots) <= SLICE_ITEMS:
        return sorted(filter(least.__le__, slots))
    rest, runs = iter(slots), []
    while run := list(islice(rest, SLICE_ITEMS)):
        runs.append(sorted(filter(least.__le__, run)))
        yield
    return heapq.merge(*runs)


def parse_cursor(cursor: str | None, count: int) -> list[int]:
    """A cursor of `count` numbers. With none, they are zero."""
    if cursor is None:
        return [0] * count
    parts = cursor.split(":")
    if len(parts) != count or not all(
        _CURSOR_NUMBER.fullmatch(it) and int(it) < 2**63 for it in parts
    ):
        raise InvalidRequest(f"{cursor[:80]!r} is not a cursor from this listing")
    return list(map(int, parts))
