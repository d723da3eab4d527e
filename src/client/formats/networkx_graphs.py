"""Nodes and edges to and from networkx graphs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...shared.contracts.records import Edge, Node
from ...shared.errors import InvalidRequest
from .items import IdNames, Item, Repeats, arcs, multigraph_edge, multigraph_key, quote

if TYPE_CHECKING:
    import networkx


def to_networkx(nodes: Iterable[Node], edges: Iterable[Edge]) -> networkx.MultiDiGraph[str]:
    """Returns a multigraph whose edge keys are the type, `TYPE#KEY` if keyed, or else 0."""
    import networkx

    graph: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    graph.add_nodes_from((node.id, node.properties) for node in nodes)
    for edge in edges:
        key: Any = multigraph_key(edge) or 0
        graph.add_edge(edge.source, edge.target, key)
        graph[edge.source][edge.target][key].update(edge.properties)
    return graph


def from_networkx(graph: networkx.Graph[Any]) -> Iterator[Item]:
    """Yield the nodes, then the edges. An undirected edge gives one in each direction."""
    repeats = Repeats()
    try:
        yield from (item for item in _items(graph) if repeats.is_new(item, multigraph=True))
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


def _items(graph: Any) -> Iterator[Item]:
    names = IdNames()
    for node, attributes in graph.nodes(data=True):
        yield Node(names(node), _properties(attributes))
    options = {"keys": True} if graph.is_multigraph() else {}
    for source, target, *key, attributes in graph.edges(data=True, **options):
        ends, given = (names(source), names(target)), key[0] if key else None
        yield from arcs(multigraph_edge(*ends, given, _properties(attributes)), graph.is_directed())


def _properties(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    for name in attributes:
        if not isinstance(name, str):
            raise ValueError(f"a property's name must be a string, not {quote(name)}")
    # Graphs that were built from data frames hold NumPy values, which `tolist` makes plain.
    return {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in attributes.items()
    }
