"""Rules for nodes and edges that hold whatever they are read from."""

import reprlib
from collections.abc import Hashable, Iterator
from typing import Any

import msgspec

from ...shared.contracts.records import Edge, Node

Item = Node | Edge
EdgeKey = tuple[str, str, str]
EdgeIdentity = tuple[str, str, str, str]
"""An edge's source, target, type and key."""

_QUOTER = reprlib.Repr()
_QUOTER.maxstring = _QUOTER.maxother = 60
quote = _QUOTER.repr


def describe(item: Item) -> str:
    if isinstance(item, Node):
        return f"node {quote(item.id)}"
    return f"edge {quote(item.source)} -> {quote(item.target)}"


def edge_key(edge: Edge) -> EdgeKey:
    """An edge's ends and type. The type of an untyped one is empty."""
    if edge.properties.get("type") is None:
        return edge.source, edge.target, ""
    return edge.source, edge.target, check_type(edge)


def identity_of(edge: Edge) -> EdgeIdentity:
    return *edge_key(edge), edge.key


def check_type(item: Item) -> str:
    label = item.properties.get("type", "")
    if not isinstance(label, str):
        raise ValueError(f"the 'type' of {describe(item)} must be a string, not {quote(label)}")
    return label


def arcs(source: str, target: str, properties: dict[str, Any], directed: bool) -> Iterator[Edge]:
    """The directed edges that stand for one edge of a directed or undirected graph."""
    yield Edge(source, target, properties)
    if not directed and source != target:
        yield Edge(target, source, dict(properties))


def keep_edge_key(key: object, properties: dict[str, Any]) -> None:
    """A multigraph's key is a counter, unless it is text: then it names the edge."""
    if isinstance(key, str) and properties.setdefault("type", key) != key:
        properties.setdefault("key", key)


class IdNames:
    """Turns ids of any type into strings, and refuses to make one node out of two."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._owners: dict[str, Hashable] = {}

    def __call__(self, original: Hashable) -> str:
        name = self._names.get(original)
        if name is None:
            name = self._names[original] = str(original)
            owner = self._owners.setdefault(name, original)
            if owner is not original:
                raise ValueError(
                    f"the ids {quote(owner)} and {quote(original)} would both become {quote(name)}"
                )
        return name


class Repeats:
    """Lets each node and edge through once, and refuses a repeat that would overwrite it."""

    def __init__(self) -> None:
        self.count = 0
        self._seen: dict[Hashable, tuple[bytes, int | None]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._seen

    def is_new(self, item: Item, line: int | None = None) -> bool:
        identity = item.id if isinstance(item, Node) else edge_key(item)
        try:
            packed = msgspec.msgpack.encode(item.properties)
        except (TypeError, OverflowError) as error:
            raise ValueError(f"{describe(item)} has a value that cannot be kept: {error}") from None
        current = (packed, line)
        first = self._seen.setdefault(identity, current)
        if first is current:
            return True
        earlier, earlier_line = first
        if earlier != packed and msgspec.msgpack.decode(earlier) != item.properties:
            place = "" if earlier_line is None else f" than on line {earlier_line}"
            fix = "id" if isinstance(item, Node) else "'type'"
            raise ValueError(
                f"{describe(item)} occurs again with other properties{place}; "
                f"merge the two or give each its own {fix}"
            )
        self.count += 1
        return False
