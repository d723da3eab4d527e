"""Edges between numbered nodes.

A node's targets are a dict, and its sources a list until they are so many that removing one
needs a dict too. A node with one target, as in every chain, has a tuple instead, at a fifth of
the size. All of them iterate in the order of insertion, and traversals need nothing else.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from .payloads import PAYLOADS, edge_type

MANY_SOURCES = 256
_KEY_BYTES = 150  # what CPython spends on a key besides its text, rounded up

Label = str | tuple[str, str]
"""An edge's type and key, or only its type if the key is empty."""
PairEdges = bytes | dict[Label, bytes]
"""The packed properties of the edges from one node to another. A lone edge with no key, which
is the usual case, needs no dict."""

Targets = dict[int, PairEdges] | tuple[int, ...]
Sources = list[int] | dict[int, None] | tuple[()]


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


def _label(type: str, key: str) -> Label:
    return (type, key) if key else type


def _key_bytes(label: Label) -> int:
    return 0 if isinstance(label, str) else _KEY_BYTES + len(label[1])


def _by_label(link: PairEdges | None) -> dict[Label, bytes]:
    if link is None:
        return {}
    return {edge_type(link): link} if isinstance(link, bytes) else link


class Adjacency:
    __slots__ = ("content_bytes", "count", "has_parallels", "only_links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: list[Targets] = []
        self.only_links: list[PairEdges] = []  # where `targets` holds a tuple of one
        self.sources: list[Sources] = []
        self.has_parallels = False  # until then, every link is one edge, as bytes
        self.count = 0
        self.content_bytes = 0

    def add_node(self) -> None:
        self.targets.append(())
        self.only_links.append(b"")
        self.sources.append(())

    def link(self, source: int, target: int) -> PairEdges | None:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.get(target)
        return self.only_links[source] if target in targets else None

    def links_from(self, source: int) -> Iterable[PairEdges]:
        """In the order of `targets[source]`."""
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.values()
        return (self.only_links[source],) if targets else ()

    def put(self, edges: Iterable[tuple[int, int, bytes, str]]) -> bool:
        """Add or replace edges, each given as its source, target, packed properties and key."""
        all_targets, all_sources, only_links = self.targets, self.sources, self.only_links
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
            elif targets:
                (only,) = targets
                all_targets[source] = {only: only_links[source], target: link}
                only_links[source] = b""
            else:
                all_targets[source] = (target,)
                only_links[source] = link
            sources = all_sources[target]
            if type(sources) is list:
                sources.append(source)
                if len(sources) > MANY_SOURCES:
                    all_sources[target] = dict.fromkeys(sources)
            elif type(sources) is dict:
                sources[source] = None
            else:
                all_sources[target] = [source]
            added += 1
            added_bytes += len(packed)
        self.count += added
        self.content_bytes += added_bytes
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
        self.drop(node, node)
        dropped = [*self.links_from(node)]
        for target in self.targets[node]:
            self._drop_source(node, target)
        dropped += [self._drop_target(source, node) for source in self.sources[node]]
        self.targets[node] = self.sources[node] = ()
        self.only_links[node] = b""
        self._discount(dropped)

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
            self.only_links[source] = link
        return True

    def _drop_target(self, source: int, target: int) -> PairEdges:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.pop(target)
        link, self.targets[source], self.only_links[source] = self.only_links[source], (), b""
        return link

    def _drop_source(self, source: int, target: int) -> None:
        sources = self.sources[target]
        if isinstance(sources, dict):
            del sources[source]
        elif isinstance(sources, list):
            sources.remove(source)
