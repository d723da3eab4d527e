"""`engine.nodes` and `engine.edges`, shaped like networkx's views of a multigraph.

A view holds no data. Iterating reads every page first, so a loop may change the graph.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

from ...shared.properties import Properties
from ..api.graph import Graph
from ..api.modes import Blocking
from .live import EdgeProperties, NodeProperties

Data = bool | str
"""True asks for the properties, and a name for that property's value."""
EdgeRow = tuple[Any, ...]


def _chosen(properties: Properties, data: Data, default: object) -> Any:
    return properties.get(data, default) if isinstance(data, str) else properties


class NodeView(Mapping[str, Properties]):
    def __init__(self, graph: Graph[Blocking]) -> None:
        self._graph = graph

    def __len__(self) -> int:
        return self._graph.node_count()

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._graph.has_node(id)

    def __iter__(self) -> Iterator[str]:
        return iter([node.id for node in self._graph.iter_nodes()])

    def __getitem__(self, id: str) -> Properties:
        properties = self._graph.get_node(id) if isinstance(id, str) else None
        if properties is None:
            raise KeyError(id)
        return NodeProperties(self._graph, id, properties)

    def __call__(self, data: Data = False, default: object = None) -> Any:
        if data is False:
            return self
        return [(id, _chosen(properties, data, default)) for id, properties in self.items()]

    def data(self, data: Data = True, default: object = None) -> Any:
        return self(data, default)

    # The inherited `items` and `values` would make a call for each node.

    def items(self) -> Any:
        return self._read().items()

    def values(self) -> Any:
        return self._read().values()

    def _read(self) -> dict[str, Properties]:
        graph = self._graph
        return {node.id: NodeProperties(graph, node.id, node.properties) for node in graph.find()}


class EdgeView:
    """The graph's edges. An edge's key is its index among those with the same ends."""

    def __init__(self, graph: Graph[Blocking]) -> None:
        self._graph = graph

    def __len__(self) -> int:
        return self._graph.edge_count()

    def __contains__(self, edge: object) -> bool:
        try:
            self[edge]
        except KeyError:
            return False
        return True

    def __iter__(self) -> Iterator[EdgeRow]:
        return iter(self())

    def __getitem__(self, edge: object) -> Properties:
        match edge:
            case (str(source), str(target)):
                return self[source, target, 0]
            case (str(source), str(target), int(key)):
                if (properties := self.between(source, target).get(key)) is not None:
                    return properties
        raise KeyError(edge)

    def __call__(
        self,
        source: str | None = None,
        data: Data = False,
        keys: bool = False,
        default: object = None,
        *,
        target: str | None = None,
    ) -> list[EdgeRow]:
        """Return `(source, target)` for each edge, followed by its key and data if those are asked
        for.
        """
        rows = []
        edges = self._graph.iter_edges(source=source, target=target)
        for ends, parallel in groupby(edges, attrgetter("source", "target")):
            for key, edge in enumerate(parallel):
                row: EdgeRow = (*ends, key) if keys else ends
                if data is not False:
                    row += (_chosen(EdgeProperties(self._graph, edge), data, default),)
                rows.append(row)
        return rows

    def data(self, data: Data = True, default: object = None, keys: bool = False) -> list[EdgeRow]:
        return self(None, data, keys, default)

    def between(self, source: str, target: str) -> dict[int, Properties]:
        """Return the properties of the edges from one node to another, by key."""
        return {key: found for *_, key, found in self(source, True, True, target=target)}
