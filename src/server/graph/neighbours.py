"""Finds and counts a node's edges by direction and type, in pieces that suit one step."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, compress, islice
from typing import TypeVar

from ...shared.contracts.graphs import Direction, EdgeTypes
from ...shared.limits import SLICE_ITEMS
from .adjacency import Adjacency, PairEdges, edges_of
from .payloads import edge_type

T = TypeVar("T")

Types = frozenset[str] | None
"""The edge types to follow, or None for all."""


def type_set(types: EdgeTypes) -> Types:
    return None if types is None else frozenset([types] if isinstance(types, str) else types)


def count_edges(types: Types, link: PairEdges | None) -> int:
    """Return how many of a link's edges have one of these types."""
    if types is None:
        return len(edges_of(link))
    if type(link) is bytes:
        return int(edge_type(link) in types)
    return sum(edge_type(packed) in types for packed in edges_of(link))


def neighbours(
    edges: Adjacency, slot: int, direction: Direction, types: Types
) -> Iterator[list[int]]:
    """Yield a node's neighbours in short lists, targets first. One linked both ways comes twice."""
    others = chain(*_sides(edges, slot, direction))
    counts = None if types is None else _counts(edges, slot, direction, types)
    while run := list(islice(others, SLICE_ITEMS)):
        yield run if counts is None else list(compress(run, islice(counts, len(run))))


def neighbours_of_all(
    edges: Adjacency, slots: list[int], direction: Direction, types: Types, most: int
) -> Collection[int] | None:
    """Return the `neighbours` of several nodes at once, or None if they have over `most` edges."""
    if types is None and direction != "both":
        return (edges.targets if direction == "out" else edges.sources).joined(slots, most)
    found: list[int] = []
    links = edges.links
    for slot in slots:
        targets, sources = _sides(edges, slot, direction)
        if (most := most - len(targets) - len(sources)) < 0:
            return None
        if types is None:
            found += targets
            found += sources
            continue
        # Most nodes' outgoing edges all have the same properties, and so the same type.
        if targets and type(link := links[slot]) is bytes and link:
            found += targets if edge_type(link) in types else ()
        elif targets:
            found += compress(targets, map(partial(count_edges, types), edges.links_from(slot)))
        for source in sources:
            if type(link := links[source]) is bytes and link:
                if edge_type(link) in types:
                    found.append(source)
            elif count_edges(types, edges.link(source, slot)):
                found.append(source)
    return found


def add_unseen(seen: set[T], items: Iterable[T]) -> list[T]:
    """Add items to a set, and return those that were new to it, in their order."""
    new = []
    for item in items:  # faster than any pipeline of builtins, which would hash each item thrice
        if item not in seen:
            seen.add(item)
            new.append(item)
    return new


def degrees(edges: Adjacency, slot: int, direction: Direction, types: Types) -> Iterator[int]:
    """Yield partial counts that add up to a node's degree, so the caller can pause between them."""
    if types is None and not edges.has_parallels:
        yield 0 if direction == "in" else edges.targets.count(slot)
        yield 0 if direction == "out" else edges.sources.count(slot)
        return
    counts = _counts(edges, slot, direction, types)
    while run := list(islice(counts, SLICE_ITEMS)):
        yield sum(run)


def _sides(
    edges: Adjacency, slot: int, direction: Direction
) -> tuple[Collection[int], Collection[int]]:
    """Return a node's targets and sources, leaving out those that the direction excludes."""
    return (
        () if direction == "in" else edges.targets[slot],
        () if direction == "out" else edges.sources[slot],
    )


def _counts(edges: Adjacency, slot: int, direction: Direction, types: Types) -> Iterator[int]:
    """Yield the number of matching edges for each node that `_sides` returns, in its order."""
    targets, sources = _sides(edges, slot, direction)
    outgoing = edges.links_from(slot) if targets else ()
    incoming = (edges.link(source, slot) for source in sources)
    return map(partial(count_edges, types), chain(outgoing, incoming))
