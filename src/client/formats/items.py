"""The rules for nodes and edges that all formats share: ids, labels, directions and repeats."""

import reprlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from ...shared.contracts.records import Edge, Node
from ...shared.labels import with_labels

T = TypeVar("T")

Item = Node | Edge
EdgeIdentity = tuple[str, str, str, str]
"""An edge's source, target, type and key."""

KEY_FIELD = ":KEY"
"""The name under which an edge's key is written in formats that have no field for it."""

_QUOTER = reprlib.Repr()
_QUOTER.maxstring = _QUOTER.maxother = 60
quote = _QUOTER.repr


def describe(item: Item) -> str:
    if isinstance(item, Node):
        return f"node {quote(item.id)}"
    return f"edge {quote(item.source)} -> {quote(item.target)}"


def identity_of(edge: Edge) -> EdgeIdentity:
    """Returns what identifies an edge. An edge with no type has the empty string."""
    label = "" if edge.properties.get("type") is None else check_type(edge)
    return edge.source, edge.target, label, edge.key


def check_type(item: Item) -> str:
    label = item.properties.get("type", "")
    if not isinstance(label, str):
        raise ValueError(f"the 'type' of {describe(item)} must be a string, not {quote(label)}")
    return label


def arcs(edge: Edge, directed: bool) -> Iterator[Edge]:
    """Yields the directed edges for one edge of a file: two if it is undirected, and else one."""
    back = Edge(edge.target, edge.source, dict(edge.properties), edge.key)
    yield from [edge] if directed or edge.source == edge.target else [edge, back]


def labelled(properties: dict[str, Any], labels: Sequence[str]) -> dict[str, Any]:
    """Returns what is stored for an element that a file gives labels. See `shared.labels`."""
    if not labels:
        return properties
    repeats = with_labels({}, labels)  # as in a file that was exported with both
    own = {key: it for key, it in properties.items() if key not in repeats or it != repeats[key]}
    return with_labels(own, labels)


def multigraph_key(edge: Edge) -> str:
    """Returns the key that tells an edge from its parallel ones in networkx. It may be empty."""
    label = edge.properties.get("type") or ""
    return f"{label}#{edge.key}" if edge.key else label


def multigraph_edge(source: str, target: str, key: object, properties: dict[str, Any]) -> Edge:
    """Returns the edge for a networkx key, undoing `multigraph_key`.

    Any other text becomes the edge's type or, if it already has a type, its key. A key that is not
    text is just networkx's counter, and is ignored.
    """
    if not isinstance(key, str):
        return Edge(source, target, properties)
    ours = f"{properties.get('type') or ''}#"
    if key.startswith(ours) and key != ours:
        return Edge(source, target, properties, key.removeprefix(ours))
    return Edge(
        source, target, properties, "" if properties.setdefault("type", key) == key else key
    )


def whole(id: T) -> T | int:
    """Returns a whole float as an int, because pandas and JavaScript may write the id 10 as
    10.0."""
    return int(id) if isinstance(id, float) and id.is_integer() and abs(id) <= 2**53 else id


class IdNames:
    """Turns ids of any type into strings. Raises if two different ids would become equal."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._owners: dict[str, Hashable] = {}

    def __call__(self, original: Hashable) -> str:
        name = self._names.get(original)
        if name is None:
            name = self._names[original] = str(whole(original))
            owner = self._owners.setdefault(name, original)
            if owner is not original:
                raise ValueError(
                    f"the ids {quote(owner)} and {quote(original)} would both become {quote(name)}"
                )
        return name


class Repeats:
    """Detects nodes and edges that a file repeats.

    An exact repeat is skipped. An edge that is repeated with other properties is a parallel edge,
    and gets the next number as its key. A node or a keyed edge that is repeated with other
    properties is an error.
    """

    def __init__(self) -> None:
        self.count = 0
        self.parallel = 0
        self._seen: dict[Hashable, tuple[bytes, int | None]] = {}
        self._numbers: dict[Hashable, int] = {}
        self._numbered: set[tuple[Hashable, bytes]] = set()

    @property
    def is_empty(self) -> bool:
        return not self._seen

    def is_new(self, item: Item, line: int | None = None, multigraph: bool = False) -> bool:
        """Returns whether to keep the item. In a multigraph, even an exact repeat is a new edge."""
        identity = item.id if isinstance(item, Node) else identity_of(item)
        try:
            packed = msgspec.msgpack.encode(item.properties)
        except (TypeError, OverflowError) as error:
            raise ValueError(f"{describe(item)} has a value that cannot be kept: {error}") from None
        current = (packed, line)
        first = self._seen.setdefault(identity, current)
        if first is current:
            return True
        earlier, earlier_line = first
        is_exact = (
            earlier == packed
            or (identity, packed) in self._numbered
            or msgspec.msgpack.decode(earlier) == item.properties
        )
        if isinstance(item, Edge) and not item.key and (multigraph or not is_exact):
            while identity_of(item) in self._seen:
                self._numbers[identity] = self._numbers.get(identity, 0) + 1
                item.key = str(self._numbers[identity])
            self._seen[identity_of(item)] = current
            self._numbered.add((identity, packed))
            self.parallel += not multigraph
            return True
        if not is_exact:
            where = "" if earlier_line is None else f" than on line {earlier_line}"
            raise ValueError(
                f"{describe(item)} occurs again with other properties{where}; "
                f"merge the two or give each its own {'id' if isinstance(item, Node) else 'key'}"
            )
        self.count += 1
        return False
