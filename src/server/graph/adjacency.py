"""Edges between numbered nodes.

Most nodes have few edges, so their targets and sources are tuples, at a third of a dict's size.
Where all of a node's edges have equal properties, it holds those once. A node with more edges has
a dict of its targets, and a list of its sources until removing one needs a dict too. All of these
iterate in the order of insertion, and traversals need nothing else.
"""

import gc
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

from .payloads import PAYLOADS, edge_type

FEW_EDGES = 16
MANY_SOURCES = 1024
_DROPS_PER_STEP = 256
_KEY_BYTES = 150  # what CPython spends on a key besides its text, rounded up

Label = str | tuple[str, str]
"""An edge's type and key, or only its type if the key is empty."""
PairEdges = bytes | dict[Label, bytes]
"""The packed properties of the edges from one node to another. A lone edge with no key, which
is the usual case, needs no dict."""

Targets = dict[int, PairEdges] | tuple[int, ...]
Sources = tuple[int, ...] | list[int] | dict[int, None]
Links = bytes | tuple[PairEdges, ...]
"""Beside a tuple of targets: the link to each, or the one link that they all have."""

_EDGES_PER_COLLECTION = 2000
_uncollected_edges = 0


def edges_of(link: PairEdges | None) -> Collection[bytes]:
    if link is None:
        return ()
    return (link,) if isinstance(link, bytes) else link.values()


def keyed_edges(link: PairEdges | None) -> Iterator[tuple[str, str, bytes]]:
    """Each edge's type, key and packed properties, oldest first."""
    for label, packed in _by_label(link).items():
        yield (label, "", packed) if isinstance(label, str) else (*label, packed)


def find_edge(link: PairEdges | None, type: str, key: str = "") -> bytes | None:
    return _by_label(link).get(_label(type, key))


def select_edges(
    link: PairEdges | None, type: str | None, key: str | None
) -> Iterable[tuple[str, str, bytes]]:
    """As `keyed_edges`, for the edges with this type and key. None stands for any."""
    if type is None or key is None:
        return (it for it in keyed_edges(link) if type in (None, it[0]) and key in (None, it[1]))
    packed = find_edge(link, type, key)
    return () if packed is None else [(type, key, packed)]


def by_type(link: PairEdges | None) -> dict[str, bytes]:
    """The edges that have no key."""
    return {type: packed for type, key, packed in keyed_edges(link) if not key}


def shared(links: Sequence[PairEdges]) -> Links:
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
    __slots__ = ("content_bytes", "count", "has_parallels", "links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: list[Targets] = []
        self.links: list[Links] = []
        self.sources: list[Sources] = []
        self.has_parallels = False  # until then, every link is one edge, as bytes
        self.count = 0
        self.content_bytes = 0

    def add_node(self) -> None:
        self.targets.append(())
        self.links.append(b"")
        self.sources.append(())

    def link(self, source: int, target: int) -> PairEdges | None:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.get(target)
        if target not in targets:
            return None
        links = self.links[source]
        return links if isinstance(links, bytes) else links[targets.index(target)]

    def links_from(self, source: int) -> Iterable[PairEdges]:
        """In the order of `targets[source]`."""
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.values()
        links = self.links[source]
        return (links,) * len(targets) if isinstance(links, bytes) else links

    def degree(self, node: int) -> int:
        """With the edges from one node to another counted once."""
        return len(self.targets[node]) + len(self.sources[node])

    def put(self, edges: Iterable[tuple[int, int, bytes, str]]) -> bool:
        """Add or replace edges, each given as its source, target, packed properties and key."""
        all_targets, all_sources, all_links = self.targets, self.sources, self.links
        changed, added, added_bytes = False, 0, 0
        for source, target, given, key in edges:
            packed, label = PAYLOADS[given]
            targets = all_targets[source]
            if target in targets:
                changed |= self._put_beside(source, target, _label(label, key), packed)
                continue
            link: PairEdges = packed
            if key:
                link, self.has_parallels = {(label, key): packed}, True
                added_bytes += _key_bytes((label, key))
            if type(targets) is dict:
                targets[target] = link
            elif len(targets) == FEW_EDGES:
                all_targets[source] = dict(zip(targets, self.links_from(source), strict=True)) | {
                    target: link
                }
                all_links[source] = b""
            else:
                if all_links[source] != link:
                    is_alone = not targets and not key
                    all_links[source] = packed if is_alone else (*self.links_from(source), link)
                all_targets[source] = targets + (target,)  # type: ignore[operator]
            sources = all_sources[target]
            if type(sources) is tuple:
                is_few = len(sources) < FEW_EDGES
                all_sources[target] = sources + (source,) if is_few else [*sources, source]
            elif type(sources) is list:
                sources.append(source)
                if len(sources) > MANY_SOURCES:
                    all_sources[target] = dict.fromkeys(sources)
            elif type(sources) is dict:
                sources[source] = None
            added += 1
            added_bytes += len(packed)
        self.count += added
        self.content_bytes += added_bytes
        _collect_new_tuples(added)
        return changed or added > 0

    def drop(
        self, source: int, target: int, type: str | None = None, key: str | None = None
    ) -> bool:
        """Drop the edges with this type and key. None stands for any."""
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
        self.targets[node] = self.sources[node] = ()
        self.links[node] = b""
        while run := list(islice(targets, _DROPS_PER_STEP)):
            for target in run:
                self._drop_source(node, target)
            self._discount(list(islice(links, len(run))))
            yield
        while run := list(islice(sources, _DROPS_PER_STEP)):
            self._discount([self._drop_target(source, node) for source in run])
            yield

    def _discount(self, links: list[PairEdges]) -> None:
        edges: Collection[PairEdges] = links
        if self.has_parallels:
            edges = list(chain.from_iterable(map(edges_of, links)))
            labels = chain.from_iterable(link for link in links if isinstance(link, dict))
            self.content_bytes -= sum(map(_key_bytes, labels))
        self.count -= len(edges)
        self.content_bytes -= sum(map(len, edges))

    def _put_beside(self, source: int, target: int, label: Label, packed: bytes) -> bool:
        edges = _by_label(self.link(source, target))
        before = edges.get(label)
        if before == packed:
            return False
        edges[label] = packed
        self.count += before is None
        self.content_bytes += len(packed) + (_key_bytes(label) if before is None else -len(before))
        link = packed if len(edges) == 1 and isinstance(label, str) else edges
        self.has_parallels |= link is edges
        targets = self.targets[source]
        if isinstance(targets, dict):
            targets[target] = link
        else:
            pairs = zip(targets, self.links_from(source), strict=True)
            self.links[source] = shared([link if end == target else old for end, old in pairs])
        return True

    def _drop_target(self, source: int, target: int) -> PairEdges:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.pop(target)
        at, links = targets.index(target), self.links[source]
        self.targets[source] = rest = targets[:at] + targets[at + 1 :]
        if isinstance(links, bytes):
            self.links[source] = links if rest else b""  # a purge must leave no copy
            return links
        self.links[source] = shared(links[:at] + links[at + 1 :])
        return links[at]

    def _drop_source(self, source: int, target: int) -> None:
        sources = self.sources[target]
        if isinstance(sources, dict):
            del sources[source]
        elif isinstance(sources, list):
            sources.remove(source)
        else:
            at = sources.index(source)
            self.sources[target] = sources[:at] + sources[at + 1 :]


def _collect_new_tuples(edges: int) -> None:
    """Python collects once enough more objects were made than freed. A tuple that replaces another
    does not count, so a large graph's would pile up and then all be visited in one long pause."""
    global _uncollected_edges
    _uncollected_edges += edges
    if _uncollected_edges >= _EDGES_PER_COLLECTION:
        _uncollected_edges = 0
        gc.collect(0)
