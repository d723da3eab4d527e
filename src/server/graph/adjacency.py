"""Edges between numbered nodes.

A node's neighbours are a tuple while they are few and a dict once they are many. A tuple is a
quarter of the size; a dict keeps changes to a hub O(1). Both iterate in the order of insertion,
and traversals need nothing else. Neither is walked by the cyclic collector for long, as they
hold only numbers and bytes.
"""

from collections.abc import Collection, Iterable

from .payloads import PAYLOADS, edge_type

FEW = 16

Link = bytes | dict[str, bytes]
"""What joins two nodes: one edge's packed properties, or those of several by type."""


def edges_of(link: Link | None) -> Collection[bytes]:
    if link is None:
        return ()
    return (link,) if isinstance(link, bytes) else link.values()


def by_type(link: Link | None) -> dict[str, bytes]:
    if link is None:
        return {}
    return {edge_type(link): link} if isinstance(link, bytes) else link


class Adjacency:
    __slots__ = ("content_bytes", "count", "links", "sources", "targets")

    def __init__(self) -> None:
        self.targets: list[tuple[int, ...] | dict[int, Link]] = []
        self.links: list[tuple[Link, ...]] = []  # beside each tuple of targets
        self.sources: list[tuple[int, ...] | dict[int, None]] = []
        self.count = 0
        self.content_bytes = 0

    def add_node(self) -> None:
        self.targets.append(())
        self.links.append(())
        self.sources.append(())

    def link(self, source: int, target: int) -> Link | None:
        targets = self.targets[source]
        if isinstance(targets, dict):
            return targets.get(target)
        return self.links[source][targets.index(target)] if target in targets else None

    def links_from(self, source: int) -> Iterable[Link]:
        """In the order of `targets[source]`."""
        targets = self.targets[source]
        return targets.values() if isinstance(targets, dict) else self.links[source]

    def put(self, source: int, target: int, packed: bytes) -> bool:
        packed, type = PAYLOADS[packed]
        targets = self.targets[source]
        if target in targets:
            return self._put_beside(source, target, type, packed)
        if isinstance(targets, dict):
            targets[target] = packed
        elif len(targets) < FEW:
            self.targets[source] = targets + (target,)
            self.links[source] += (packed,)
        else:
            pairs = zip(targets, self.links[source], strict=True)
            self.targets[source] = dict(pairs) | {target: packed}
            self.links[source] = ()
        sources = self.sources[target]
        if isinstance(sources, dict):
            sources[source] = None
        elif len(sources) < FEW:
            self.sources[target] = sources + (source,)
        else:
            self.sources[target] = dict.fromkeys((*sources, source))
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
            at, links = targets.index(target), self.links[source]
            self.links[source] = (*links[:at], link, *links[at + 1 :])
        return True

    def _unlink(self, source: int, target: int) -> None:
        targets = self.targets[source]
        if isinstance(targets, dict):
            del targets[target]
        else:
            at, links = targets.index(target), self.links[source]
            self.targets[source] = targets[:at] + targets[at + 1 :]
            self.links[source] = links[:at] + links[at + 1 :]
        sources = self.sources[target]
        if isinstance(sources, dict):
            del sources[source]
        else:
            self.sources[target] = tuple(other for other in sources if other != source)
