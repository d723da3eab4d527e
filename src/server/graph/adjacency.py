"""Stores the edges of a graph whose nodes are numbered.

Each node has a *row* of its targets and a row of its sources (see `rows.py`), in the order of
insertion. A *link* is all the edges from one node to one other, as their packed properties.

A short row of targets has its links in `Adjacency.links`, stored once if they are all equal. A long
row is a dict from each target to its link.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

from ...shared.contracts.events import PutEdge
from .payloads import PAYLOADS, edge_type
from .rows import NUMBER_BYTES, Rows, pack_number, position, unpack, without

FEW_TARGETS = 32
FEW_SOURCES = 1024  # larger, since adding a source copies no links
_FEW_TARGETS_BYTES, _FEW_SOURCES_BYTES = FEW_TARGETS * NUMBER_BYTES, FEW_SOURCES * NUMBER_BYTES
_DROPS_PER_STEP = 256
_KEY_BYTES = 150  # what CPython spends on a key besides its text, rounded up

Label = str | tuple[str, str]
"""What identifies an edge within a link: its type and key, or only its type if the key is empty."""
PairEdges = bytes | dict[Label, bytes]
"""A link: the packed properties of each edge from one node to another, by label.

The usual case of one edge with no key is stored as just its bytes.
"""

Links = bytes | tuple[PairEdges, ...]
"""The links of a short row of targets: one for each target, or a single one that all share."""


def edges_of(link: PairEdges | None) -> Collection[bytes]:
    """Return the packed properties of each edge in a link."""
    if link is None:
        return ()
    return (link,) if isinstance(link, bytes) else link.values()


def keyed_edges(link: PairEdges | None) -> Iterator[tuple[str, str, bytes]]:
    """Yield the type, key and packed properties of each edge in a link, oldest first."""
    for label, packed in _by_label(link).items():
        yield (label, "", packed) if isinstance(label, str) else (*label, packed)


def find_edge(link: PairEdges | None, type: str, key: str = "") -> bytes | None:
    return _by_label(link).get(_label(type, key))


def select_edges(
    link: PairEdges | None, type: str | None, key: str | None
) -> Iterable[tuple[str, str, bytes]]:
    """Like `keyed_edges`, but only for the edges with this type and key. None matches any."""
    if type is None or key is None:
        return (it for it in keyed_edges(link) if type in (None, it[0]) and key in (None, it[1]))
    packed = find_edge(link, type, key)
    return () if packed is None else [(type, key, packed)]


def by_type(link: PairEdges | None) -> dict[str, bytes]:
    """Return the packed properties of a link's edges that have no key, by type."""
    return {type: packed for type, key, packed in keyed_edges(link) if not key}


def shared(links: Sequence[PairEdges]) -> Links:
    """Return the links of a short row in their stored form."""
    first = links[0] if links else b""
    return first if isinstance(first, bytes) and links.count(first) == len(links) else tuple(links)


def _label(type: str, key: str) -> Label:
    return (type, key) if key else type


def _key_bytes(label: Label) -> int:
    return 0 if isinstance(label, str) else _KEY_BYTES + len(label[1])


def _by_label(link: PairEdges | None) -> dict[Label, bytes]:
    if link is None:
        return {}
    return {edge_type(link): link} if isinstance(link, bytes) else link


class Adjacency:
    """All the edges of one graph."""

    __slots__ = ("content_bytes", "count", "has_parallels", "links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: Rows[PairEdges] = Rows([])
        self.links: list[Links] = []
        self.sources: Rows[None] = Rows([])
        self.has_parallels = False
        """Whether any link has ever been a dict. Until then, each link is exactly one edge."""
        self.count = 0
        self.content_bytes = 0

    def add_node(self) -> None:
        self.targets.stored.append(b"")
        self.links.append(b"")
        self.sources.stored.append(b"")

    def link(self, source: int, target: int) -> PairEdges | None:
        """Return the edges from one node to another, or None."""
        targets = self.targets.stored[source]
        if isinstance(targets, dict):
            return targets.get(target)
        if (at := position(targets, target)) < 0:
            return None
        links = self.links[source]
        return links if isinstance(links, bytes) else links[at]

    def links_from(self, source: int) -> Iterable[PairEdges]:
        """Return a node's outgoing links, in the order of `targets[source]`."""
        targets = self.targets.stored[source]
        if isinstance(targets, dict):
            return targets.values()
        links = self.links[source]
        return (links,) * (len(targets) // NUMBER_BYTES) if isinstance(links, bytes) else links

    def degree(self, node: int) -> int:
        """Return the number of a node's links in both directions. Parallel edges count once."""
        return self.targets.count(node) + self.sources.count(node)

    def put(self, starts: Sequence[int], ends: Sequence[int], edges: Iterable[PutEdge]) -> bool:
        """Add or replace edges, given the numbers of their ends.

        Return whether anything changed.
        """
        all_targets, all_sources, all_links = self.targets.stored, self.sources.stored, self.links
        # One tight loop loads the rows into the processor's cache, many at a time. The loop below
        # would wait for each in turn, which is most of what a bulk load costs.
        at_starts = itemgetter(*starts)
        at_starts(all_targets), at_starts(all_links), itemgetter(*ends)(all_sources)
        changed, added, added_bytes = False, 0, 0
        packed, label = b"", ""
        for source, target, edge in zip(starts, ends, edges, strict=True):
            if edge.packed != packed:
                packed, label = PAYLOADS[edge.packed]
            targets, sources, number = all_targets[source], all_sources[target], pack_number(target)
            # The usual case: a new edge with no key, in short rows, like its source's other edges.
            if (
                type(targets) is bytes
                and type(sources) is bytes
                and (all_links[source] is packed or not targets)
                and not edge.key
                and len(targets) < _FEW_TARGETS_BYTES
                and len(sources) < _FEW_SOURCES_BYTES
                and not targets.partition(number)[1]  # twice as fast as `in`
            ):
                all_links[source] = packed
                all_targets[source] = targets + number
                all_sources[target] = sources + pack_number(source)
            elif self.link(source, target) is not None:
                changed |= self._put_beside(source, target, _label(label, edge.key), packed)
                continue
            else:
                self._add_link(source, target, _label(label, edge.key), packed)
            added += 1
            added_bytes += len(packed)
        self.count += added
        self.content_bytes += added_bytes
        return changed or added > 0

    def _add_link(self, source: int, target: int, label: Label, packed: bytes) -> None:
        """Add the first edge from one node to another, to rows of any form."""
        link: PairEdges = packed
        if not isinstance(label, str):
            link, self.has_parallels = {label: packed}, True
            self.content_bytes += _key_bytes(label)
        targets, sources = self.targets.stored[source], self.sources.stored[target]
        if isinstance(targets, dict):
            targets[target] = link
        elif len(targets) < _FEW_TARGETS_BYTES:
            if self.links[source] != link:
                is_alone = not targets and link is packed
                self.links[source] = packed if is_alone else (*self.links_from(source), link)
            self.targets.stored[source] = targets + pack_number(target)
        else:
            self.lengthen_targets(source)[target] = link
        if isinstance(sources, dict):
            sources[source] = None
        elif len(sources) < _FEW_SOURCES_BYTES:
            self.sources.stored[target] = sources + pack_number(source)
        else:
            self.lengthen_sources(target)[source] = None

    def lengthen_targets(self, source: int) -> dict[int, PairEdges]:
        """Convert a node's short row of targets to a dict, and return that."""
        row = dict(zip(self.targets[source], self.links_from(source), strict=True))
        self.targets.stored[source], self.links[source] = row, b""
        return row

    def lengthen_sources(self, target: int) -> dict[int, None]:
        row = self.sources.stored[target] = dict.fromkeys(self.sources[target])
        return row

    def drop(
        self, source: int, target: int, type: str | None = None, key: str | None = None
    ) -> bool:
        """Drop the edges with this type and key, where None matches any.

        Return whether any existed.
        """
        link = self.link(source, target)
        labels = [_label(*edge[:2]) for edge in select_edges(link, type, key)]
        if not labels:
            return False
        if isinstance(link, dict) and len(labels) < len(link):
            self._discount([{label: link.pop(label) for label in labels}])
        else:
            self._discount([self._drop_target(source, target)])
            self._drop_source(source, target)
        return True

    def isolate(self, node: int) -> None:
        for _ in self.isolate_in_steps(node):
            pass

    def isolate_in_steps(self, node: int) -> Iterator[None]:
        """Drop all of a node's edges. Nothing may read the graph until the steps have ended."""
        self.drop(node, node)
        targets, links = iter(self.targets[node]), iter(self.links_from(node))
        sources = iter(self.sources[node])
        self.targets.stored[node] = self.sources.stored[node] = self.links[node] = b""
        while run := list(islice(targets, _DROPS_PER_STEP)):
            for target in run:
                self._drop_source(node, target)
            self._discount(list(islice(links, len(run))))
            yield
        while run := list(islice(sources, _DROPS_PER_STEP)):
            self._discount([self._drop_target(source, node) for source in run])
            yield

    def _discount(self, links: list[PairEdges]) -> None:
        """Subtract dropped links from the count of edges and from their size."""
        edges: Collection[PairEdges] = links
        if self.has_parallels:
            edges = list(chain.from_iterable(map(edges_of, links)))
            labels = chain.from_iterable(link for link in links if isinstance(link, dict))
            self.content_bytes -= sum(map(_key_bytes, labels))
        self.count -= len(edges)
        self.content_bytes -= sum(map(len, edges))

    def _put_beside(self, source: int, target: int, label: Label, packed: bytes) -> bool:
        """Add or replace an edge between two nodes that are linked already."""
        edges = _by_label(self.link(source, target))
        before = edges.get(label)
        if before == packed:
            return False
        edges[label] = packed
        self.count += before is None
        self.content_bytes += len(packed) + (_key_bytes(label) if before is None else -len(before))
        link = packed if len(edges) == 1 and isinstance(label, str) else edges
        self.has_parallels |= link is edges
        targets = self.targets.stored[source]
        if isinstance(targets, dict):
            targets[target] = link
        else:
            pairs = zip(unpack(targets), self.links_from(source), strict=True)
            self.links[source] = shared([link if end == target else old for end, old in pairs])
        return True

    def _drop_target(self, source: int, target: int) -> PairEdges:
        targets = self.targets.stored[source]
        if isinstance(targets, dict):
            return targets.pop(target)
        at, links = position(targets, target), self.links[source]
        self.targets.stored[source] = rest = without(targets, at)
        if isinstance(links, bytes):
            self.links[source] = links if rest else b""  # a purge must leave no copy
            return links
        self.links[source] = shared(links[:at] + links[at + 1 :])
        return links[at]

    def _drop_source(self, source: int, target: int) -> None:
        sources = self.sources.stored[target]
        if isinstance(sources, dict):
            del sources[source]
        else:
            self.sources.stored[target] = without(sources, position(sources, source))
