"""A whole graph in epistemic-graph's JSON."""

from collections.abc import Iterator

import msgspec

from ..contracts.base import Name, NodeId
from ..contracts.records import Edge, Node
from ..errors import InvalidRequest
from ..properties import Properties


class JsonNode(msgspec.Struct, forbid_unknown_fields=True):
    id: NodeId
    properties: Properties | None = None


class JsonEdge(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    source: NodeId
    target: NodeId
    properties: Properties | None = None
    key: Name = ""


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """`nodes` is required, so that a wrong document cannot pass for an empty graph."""

    nodes: list[msgspec.Raw]
    edges: list[msgspec.Raw] = []


def read_graph(text: str | bytes) -> Iterator[Node | Edge]:
    """Yield the nodes and then the edges of a graph in JSON.

    They are decoded one at a time, so that the daemon can serve other calls in between.
    """
    try:
        document = msgspec.json.decode(text, type=_Document)
        for node in map(msgspec.json.Decoder(JsonNode).decode, document.nodes):
            yield Node(node.id, node.properties or {})
        for edge in map(msgspec.json.Decoder(JsonEdge).decode, document.edges):
            yield Edge(edge.source, edge.target, edge.properties or {}, edge.key)
    except (ValueError, RecursionError) as error:
        raise not_a_graph(error) from None


def not_a_graph(error: Exception) -> InvalidRequest:
    return InvalidRequest(
        'not a graph in JSON, which is {"nodes": [{id, properties}], "edges": [{source, target,'
        f" properties}}]}}: {error!s:.200}"
    )
