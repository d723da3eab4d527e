"""Pages of a graph's nodes and edges.

A cursor holds nodes' serial numbers, so it stays valid across writes, evictions and restarts.
Whatever exists for the whole of a listing appears in it exactly once. Items that a filter rejects
count towards a page's size too, so that each page is a bounded amount of work.
"""

import heapq
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Generator, Iterable, Sequence
from itertools import islice

from ...shared.contracts.events import PutVector
from ...shared.contracts.records import Edge, Listing, Node
from ...shared.errors import InvalidRequest
from ...shared.filters import matcher
from ...shared.limits import SLICE_ITEMS
from ...shared.properties import unopened
from .adjacency import edges_of, keyed_edges
from .model import Graph
from .paging import Page

_CURSOR_NUMBER = re.compile(r"[0-9]{1,19}")
_ITEM_BYTES = 400  # what looking at an item counts for, besides its content
_MAX_FILTER_BYTES = 4096  # a filter's size counts for each item too, but lists of values are quick


def page_of_nodes(
    graph: Graph, where: bytes, limit: int, cursor: str | None, slots: Sequence[int] | None = None
) -> Listing[Node]:
    """Return a page of the nodes that match a filter, in the order in which they were created.

    If `slots` is given, in ascending order, only those nodes are looked at.
    """
    matches, effort = matcher(where), _ITEM_BYTES + min(len(where), _MAX_FILTER_BYTES)
    page = Page[Node](limit)
    for slot in _slots_after(graph, cursor, slots):
        if page.is_full:
            return page.listing(str(graph.serials[slot - 1]))
        packed = graph.packed[slot]
        if matches(packed):
            node = Node(graph.ids[slot], unopened(packed), graph.versions[slot])
            page.add(node, effort + len(packed))
        else:
            page.skip(effort + len(packed))
    return page.listing()


def page_of_vectors(graph: Graph, limit: int, cursor: str | None) -> Listing[PutVector]:
    """Return a page of the vectors that callers have stored on nodes."""
    page = Page[PutVector](limit)
    for slot in _slots_after(graph, cursor) if graph.vectors else ():
        if page.is_full:
            return page.listing(str(graph.serials[slot - 1]))
        if vector := graph.vectors.get(graph.ids[slot]):
            page.add(PutVector(graph.ids[slot], vector), _ITEM_BYTES + len(vector))
        else:
            page.skip(_ITEM_BYTES)
    return page.listing()


def _slots_after(
    graph: Graph, cursor: str | None, slots: Sequence[int] | None = None
) -> Sequence[int]:
    (after,) = parse_cursor(cursor, 1)
    slots = range(len(graph.ids)) if slots is None else slots
    return slots[bisect_right(slots, after, key=graph.serials.__getitem__) :]


def page_of_edges(
    graph: Graph,
    source: str | None,
    target: str | None,
    where: bytes,
    limit: int,
    cursor: str | None,
) -> Generator[None, None, Listing[Edge]]:
    """Return a page of the edges that match a filter, by source and then by target.

    The parallel edges between two nodes stay on one page, even if that exceeds `limit`. Only if
    they alone would overfill a page are they sorted and split, and then the cursor names the next
    one.
    """
    matches, effort = matcher(where), _ITEM_BYTES + min(len(where), _MAX_FILTER_BYTES)
    serials, _, label = (cursor or "").partition("/")
    resumed = parse_cursor(None if cursor is None else serials, 2)
    page = Page[Edge](limit)
    for pair in _pairs(graph, source, target, *resumed):
        if pair is None:
            yield
            continue
        start, end = pair
        position = [graph.serials[start], graph.serials[end] if end >= 0 else 0]
        if page.is_full:
            return page.listing("{}:{}".format(*position))
        link = graph.edges.link(start, end)
        if type(link) is bytes and not label:
            if matches(link):
                page.add(Edge(graph.ids[start], graph.ids[end], unopened(link)), effort + len(link))
            else:
                page.skip(effort + len(link))
            continue
        first = label if position == resumed else ""
        labelled = [(f"{len(kind)}/{kind}{key}", key, it) for kind, key, it in keyed_edges(link)]
        size = effort * len(labelled) + sum(map(len, edges_of(link)))
        if is_split := bool(first) or not Page.fits(size):
            labelled = sorted(edge for edge in labelled if edge[0] >= first)
        for name, key, packed in labelled:
            if is_split and page.is_full:
                return page.listing("{}:{}/{}".format(*position, name))
            if matches(packed):
                edge = Edge(graph.ids[start], graph.ids[end], unopened(packed), key)
                page.add(edge, effort + len(packed))
            else:
                page.skip(effort + len(packed))
        page.skip(effort)
    return page.listing()


def _pairs(
    graph: Graph, source: str | None, target: str | None, source_serial: int, target_serial: int
) -> Generator[tuple[int, int] | None, None, None]:
    """Yield the source and target slots of each link, from the given serial numbers on.

    It also yields None wherever the caller may pause. A node with no edges gives the target -1.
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
    """Return the slots from `least` on, sorted. Very many are sorted in steps and merged lazily."""
    if len(slots) <= SLICE_ITEMS:
        return sorted(filter(least.__le__, slots))
    rest, runs = iter(slots), []
    while run := list(islice(rest, SLICE_ITEMS)):
        runs.append(sorted(filter(least.__le__, run)))
        yield
    return heapq.merge(*runs)


def parse_cursor(cursor: str | None, count: int) -> list[int]:
    """Return the `count` numbers in a cursor, or zeros if there is no cursor."""
    if cursor is None:
        return [0] * count
    parts = cursor.split(":")
    if len(parts) != count or not all(
        _CURSOR_NUMBER.fullmatch(it) and int(it) < 2**63 for it in parts
    ):
        raise InvalidRequest(f"{cursor[:80]!r} is not a cursor from this listing")
    return list(map(int, parts))
