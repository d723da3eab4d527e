"""The engine's connection, and its calls on nodes and edges."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar, Unpack

from ...shared.epistemic.batch import read_operations
from ...shared.errors import NotFound
from ...shared.names import BUS
from ...shared.properties import Properties
from ..api.batch import Given
from ..api.client import Options, connect_sync
from .values import plain
from .views import Data, EdgeRow, EdgeView, NodeView

R = TypeVar("R")


def unless_missing(default: R, read: Callable[..., R], *arguments: object) -> R:
    """Call `read`, and return `default` if the node is missing, as epistemic-graph does."""
    try:
        return read(*arguments)
    except NotFound:
        return default


class Elements:
    def __init__(
        self,
        graph_name: str | None = None,
        *,
        tenant: str | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Connect to a graph. The default is `__bus__`, or the tenant's own bus."""
        if graph_name is None:
            graph_name = f"tenant__{tenant}__{BUS}" if tenant else BUS
        self.graph_name = graph_name
        self.client = connect_sync(**options)
        self.handle = self.client.graph(graph_name)
        self.nodes = NodeView(self.handle)
        self.edges = EdgeView(self.handle)
        try:
            if self.handle.info() is None:  # one who may only read the graph may not create it
                self.handle.create()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.graph_name!r}>"

    # Writes. If the ids are given by position, a keyword `id=` or `source=` is an ordinary
    # property.

    def add_node(self, id: str | None = None, /, properties: Given = None, **more: Any) -> None:
        """Add a node, or replace its properties."""
        id = _id(id, "id", more)
        self.handle.add_node(id, _merged(properties, more))

    def add_edge(
        self,
        source: str | None = None,
        target: str | None = None,
        /,
        properties: Given = None,
        **more: Any,
    ) -> None:
        """Make this the only edge from `source` to `target`, and create ends that are missing."""
        source, target = _id(source, "source", more), _id(target, "target", more)
        with self.handle.batch() as batch:
            batch.ensure_node(source)
            batch.ensure_node(target)
            batch.remove_edge(source, target)
            batch.add_edge(source, target, _merged(properties, more))

    def remove_node(self, id: str) -> None:
        self.handle.remove_node(id)

    def remove_edge(self, source: str, target: str, key: int | str | None = None) -> None:
        """Remove every edge from `source` to `target`, or the one with this key or type."""
        if isinstance(key, int):
            edges = dict(enumerate(self.handle.iter_edges(source=source, target=target)))
            if edge := edges.get(key):
                label = edge.properties.get("type") or ""
                self.handle.remove_edge(source, target, label, key=edge.key)
        else:
            self.handle.remove_edge(source, target, key)

    def batch_update(self, operations: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
        """Apply maps such as `{"op": "add_node", "id": "a"}`, all or nothing, and count them."""
        edits, counts = read_operations(plain(list(operations)))
        with self.handle.batch() as batch:
            batch.extend(edits)
        return {**counts, "errors": []}

    bulk_mutate = batch_update

    # Reads

    def has_node(self, id: str) -> bool:
        return id in self.nodes

    def has_edge(self, source: str, target: str) -> bool:
        return self.handle.has_edge(source, target)

    def node_count(self) -> int:
        return self.handle.node_count()

    def edge_count(self) -> int:
        return self.handle.edge_count()

    def node_ids(self) -> list[str]:
        return list(iter(self.nodes))  # given the view itself, `list` would ask for its length

    def in_degree(self, id: str) -> int:
        return unless_missing(0, self.handle.degree, id, "in")

    def out_degree(self, id: str) -> int:
        return unless_missing(0, self.handle.degree, id, "out")

    def get_predecessors(self, id: str) -> list[str]:
        return unless_missing([], self.handle.predecessors, id)

    def get_successors(self, id: str) -> list[str]:
        return unless_missing([], self.handle.successors, id)

    def get_neighbors(self, id: str) -> list[str]:
        """Return the nodes that have an edge to or from this one."""
        return unless_missing([], self.handle.neighbours, id)

    # The same calls under networkx's names

    number_of_nodes = node_count
    number_of_edges = edge_count
    predecessors = get_predecessors
    successors = get_successors
    neighbors = get_neighbors
    __contains__ = has_node

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    def __getitem__(self, id: str) -> Properties:
        """Return a node's properties. networkx would return its neighbours here."""
        return self.nodes[id]

    def degree(self, id: str) -> int:
        return unless_missing(0, self.handle.degree, id)

    def in_edges(
        self, id: str | None = None, data: Data = False, keys: bool = False, default: object = None
    ) -> list[EdgeRow]:
        return self.edges(None, data, keys, default, target=id)

    def out_edges(
        self, id: str | None = None, data: Data = False, keys: bool = False, default: object = None
    ) -> list[EdgeRow]:
        return self.edges(id, data, keys, default)

    def get_edge_data(
        self, source: str, target: str, key: int | None = None, default: object = None
    ) -> Any:
        """Return the edges between two nodes by key, or the one with `key`, or `default`."""
        edges = self.edges.between(source, target)
        return (edges or default) if key is None else edges.get(key, default)


def _id(positional: str | None, name: str, keywords: Properties) -> str:
    id = keywords.pop(name, None) if positional is None else positional
    if id is None:
        raise TypeError(f"the argument {name!r} is missing")
    return id


def _merged(properties: Given, more: Properties) -> Properties:
    return {**plain(properties or {}), **plain(more)}
