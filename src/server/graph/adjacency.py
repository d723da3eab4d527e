"""Edges between numbered nodes.

A node's targets are a dict, and its sources a list until they are so many that removing one
needs a dict too. A node with one target, as in every chain, has a tuple instead, at a fifth of
the size. All of them iterate in the order of insertion, and traversals need nothing else.
"""

from collections.abc import Collection, Iterable

from .payloads import PAYLOADS, edge_type

MANY_SOURCES = 256

Link = bytes | dict[str, bytes]
"""What joins two nodes: one edge's packed properties, or those of several by type."""

Targets = dict[int, Link] | tuple[int, ...]
Sources = list[int] | dict[int, None] | tuple[()]


def edges_of(link: Link | None) -> Collection[bytes]:
    if link is None:
        return ()
    return (link,) if isinstance(link, bytes) else link.values()


def by_type(link: Link | None) -> dict[str, bytes]:
    if link is None:
        return {}
    return {edge_type(link): link} if isinstance(link, bytes) else link


class Adjacency:
    __slots__ = ("content_bytes", "count", "only_links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: list[Targets] = []
        self.only_links: list[Link] = []  # where `targets` holds a tuple of one
        self.sources: list[Sources] = []
        self.count = 0
        self.content_bytes = 0

    def add_node(self) -> None:
        self.targets.append(())
        self.only_links.append(b"")
        self.sources.append(())

    def link(self, source: int, target: int) -> Link | None:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.get(target)
        return self.only_links[source] if target in targets else None

    def links_from(self, source: int) -> Iterable[Link]:
        """In the order of `targets[source]`."""
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.values()
        return (self.only_links[source],) if targets else ()

    def put(self, source: int, target: int, packed: bytes) -> bool:
        packed, label = PAYLOADS[packed]
        targets = self.targets[source]
        if target in targets:
            return self._put_beside(source, target, label, packed)
        if type(targets) is dict:
            targets[target] = packed
        elif targets:
            (only,) = targets
            self.targets[source] = {only: self.only_links[source], target: packed}
            self.only_links[source] = b""
        else:
            self.targets[source] = (target,)
            self.only_links[source] = packed
        sources = self.sources[target]
        if type(sources) is list:
            sources.append(source)
            if len(sources) > MANY_SOURCES:
                self.sources[target] = dict.fromkeys(sources)
        elif type(sources) is dict:
            sources[source] = None
        else:
            self.sources[target] = [source]
        self.count += 1
        self.content_bytes += len(packed)
        return True

    def drop(self, source: int, target: int, type: str | None = None) -> bool:
        """Drop the edge of one type, or those of every type."""
        link = self.link(source, target)
        if link is None or (type is not None and type not in by_type(link)):
            return False
        if type is not None and isinstance(link, dict) and len(link) > 1:
            dropped: Collection[bytes] = (link.pop(type),)
        else:
            dropped = edges_of(link)
            self._unlink(source, target)
        self.count -= len(dropped)
        self.content_bytes -= sum(map(len, dropped))
        return True

    def isolate(self, node: int) -> None:
        for target in tuple(self.targets[node]):
            self.drop(node, target)
        for source in tuple(self.sources[node]):
            self.drop(source, node)
        self.targets[node] = self.sources[node] = ()

    def _put_beside(self, source: int, target: int, type: str, packed: bytes) -> bool:
        edges = by_type(self.link(source, target))
        before = edges.get(type)
        if before == packed:
            return False
        edges[type] = packed
        self.count += before is None
        self.content_bytes += len(packed) - len(before or b"")
        link = edges if len(edges) > 1 else packed
        targets = self.targets[source]
        if isinstance(targets, dict):
            targets[target] = link
        else:
            self.only_links[source] = link
        return True

    def _unlink(self, source: int, target: int) -> None:
        targets, sources = self.targets[source], self.sources[target]
        if isinstance(targets, dict):
            del targets[target]
        else:
            self.targets[source], self.only_links[source] = (), b""
        if isinstance(sources, dict):
            del sources[source]
        elif isinstance(sources, list):
            sources.remove(source)
