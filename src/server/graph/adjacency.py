"""Edges between numbered nodes.

A node's targets are a dict, and its sources a list until they are so many that removing one
needs a dict too. A node with one target, as in every chain, has a tuple instead, at a fifth of
the size. All of them iterate in the order of insertion, and traversals need nothing else.
"""

from collections.abc import Collection, Iterable
from itertools import chain

from .payloads import PAYLOADS, edge_type

MANY_SOURCES = 256

PairEdges = bytes | dict[str, bytes]
"""What joins two nodes: one edge's packed properties, or those of several by type."""

Targets = dict[int, PairEdges] | tuple[int, ...]
Sources = list[int] | dict[int, None] | tuple[()]


def edges_of(link: PairEdges | None) -> Collection[bytes]:
    if link is None:
        return ()
    return (link,) if isinstance(link, bytes) else link.values()


def by_type(link: PairEdges | None) -> dict[str, bytes]:
    if link is None:
        return {}
    return {edge_type(link): link} if isinstance(link, bytes) else link


class Adjacency:
    __slots__ = ("content_bytes", "count", "has_parallels", "only_links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: list[Targets] = []
        self.only_links: list[PairEdges] = []  # where `targets` holds a tuple of one
        self.sources: list[Sources] = []
        self.has_parallels = False  # until then, every link is one edge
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

    def put(self, edges: Iterable[tuple[int, int, bytes]]) -> bool:
        """Add or replace edges, each given as its source, target and packed properties."""
        all_targets, all_sources, only_links = self.targets, self.sources, self.only_links
        changed, added, added_bytes = False, 0, 0
        for source, target, given in edges:
            packed, label = PAYLOADS[given]
            targets = all_targets[source]
            if target in targets:
                changed |= self._put_beside(source, target, label, packed)
                continue
            if type(targets) is dict:
                targets[target] = packed
            elif targets:
                (only,) = targets
                all_targets[source] = {only: only_links[source], target: packed}
                only_links[source] = b""
            else:
                all_targets[source] = (target,)
                only_links[source] = packed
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

    def drop(self, source: int, target: int, type: str | None = None) -> bool:
        """Drop the edge of one type, or those of every type."""
        link = self.link(source, target)
        if link is None or (type is not None and type not in by_type(link)):
            return False
        if type is not None and isinstance(link, dict) and len(link) > 1:
            dropped: Collection[bytes] = (link.pop(type),)
        else:
            dropped = edges_of(self._drop_target(source, target))
            self._drop_source(source, target)
        self.count -= len(dropped)
        self.content_bytes -= sum(map(len, dropped))
        return True

    def isolate(self, node: int) -> None:
        self.drop(node, node)
        dropped = [*self.links_from(node)]
        for target in self.targets[node]:
            self._drop_source(node, target)
        dropped += [self._drop_target(source, node) for source in self.sources[node]]
        self.targets[node] = self.sources[node] = ()
        self.only_links[node] = b""
        edges = list(chain.from_iterable(map(edges_of, dropped))) if self.has_parallels else dropped
        self.count -= len(edges)
        self.content_bytes -= sum(map(len, edges))

    def _put_beside(self, source: int, target: int, type: str, packed: bytes) -> bool:
        edges = by_type(self.link(source, target))
        before = edges.get(type)
        if before == packed:
            return False
        edges[type] = packed
        self.count += before is None
        self.content_bytes += len(packed) - len(before or b"")
        self.has_parallels |= len(edges) > 1
        link = edges if len(edges) > 1 else packed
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
