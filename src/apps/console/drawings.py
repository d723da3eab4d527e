"""Chooses the nodes and edges that the console draws.

A drawing has a bounded size, however large the graph, a node's degree or its properties are.
"""

import asyncio
from collections import Counter
from collections.abc import Iterable
from itertools import compress, islice
from typing import Annotated

from msgspec import Meta, Struct

from ...shared.contracts.algorithms import GetSubgraph
from ...shared.contracts.base import NodeId
from ...shared.contracts.graphs import HasNode
from ...shared.contracts.records import Edge, Node
from ...shared.errors import LimitExceeded
from ..forms import Body
from ..http.pool import Caller

MAX_NODES = 100  # past this, labels cannot be read and a layout takes a noticeable time
MAX_EDGES = 300  # more would hide the nodes
MAX_LABEL_CHARS = 120


class DrawnNode(Struct):
    id: str
    label: str
    type: str


class DrawnEdge(Struct, frozen=True):
    source: str
    target: str
    type: str
    key: str


class Drawing(Struct):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    edge_count: int | None
    """How many edges join these nodes. None if the nodes are too large to be read in one call."""


class DrawingRequest(Body, kw_only=True):
    graph: str
    drawn: Annotated[tuple[NodeId, ...], Meta(max_length=MAX_NODES)] = ()
    """The nodes on the screen. They stay if they still exist and there is room."""


async def draw(
    caller: Caller, request: DrawingRequest, ids: Iterable[str], first: Iterable[Edge] = ()
) -> Drawing:
    """Draws some nodes and the edges among them. If not all edges fit, those in `first` win."""
    graph, call = request.graph, caller.router.call
    wanted = [*islice(dict.fromkeys([*ids, *request.drawn]), MAX_NODES)]
    edges = [drawn_edge(it) for it in first if it.source in wanted and it.target in wanted]
    try:
        found = await call(GetSubgraph(graph, wanted))
    except LimitExceeded:
        exist = await asyncio.gather(*(call(HasNode(graph, id)) for id in wanted))
        nodes = [drawn_node(Node(id, {})) for id in compress(wanted, exist)]
        return Drawing(nodes, [*dict.fromkeys(edges)][:MAX_EDGES], None)
    every = [*map(drawn_edge, found.edges)]
    existing = set(every)
    edges = [*dict.fromkeys([*filter(existing.__contains__, edges), *_fairly(every)])]
    return Drawing([*map(drawn_node, found.nodes)], edges[:MAX_EDGES], len(every))


async def draw_exactly(caller: Caller, graph: str, elements: list[Node | Edge]) -> Drawing:
    """Draws these nodes and edges, and the ends of the edges. No other edge is added."""
    edges = [*dict.fromkeys(drawn_edge(it) for it in elements if isinstance(it, Edge))]
    ids = (
        id
        for it in elements
        for id in ((it.id,) if isinstance(it, Node) else (it.source, it.target))
    )
    nodes = (await draw(caller, DrawingRequest(graph=graph), ids)).nodes
    drawn = {node.id for node in nodes}
    among = [edge for edge in edges if edge.source in drawn and edge.target in drawn]
    return Drawing(nodes, among[:MAX_EDGES], len(among))


def _fairly(edges: list[DrawnEdge]) -> list[DrawnEdge]:
    """Sorts edges so that each node's first comes before any node's second.

    Cutting the list short then leaves no node without an edge.
    """
    seen: Counter[str] = Counter()
    ranks = {}
    for edge in sorted(edges, key=lambda it: (it.source == it.target, it.source, it.target)):
        ranks[edge] = min(seen[edge.source], seen[edge.target])
        seen.update((edge.source, edge.target))
    return sorted(ranks, key=ranks.__getitem__)


def drawn_node(node: Node) -> DrawnNode:
    properties = node.properties
    label = (
        intent_label(properties.get("attributes") if "node_type" in properties else None)
        or _text(properties, "title", "name", "label", "topic")
        or (properties.get("type") in ("Fact", "Message", "Passage") and _text(properties, "text"))
        or node.id[:MAX_LABEL_CHARS]
    )
    return DrawnNode(node.id, label, _text(properties, "node_type", "type"))


def drawn_edge(edge: Edge) -> DrawnEdge:
    type = edge.properties.get("type")
    return DrawnEdge(edge.source, edge.target, type if isinstance(type, str) else "", edge.key)


def intent_label(attributes: object) -> str:
    if isinstance(attributes, str):
        return attributes[:MAX_LABEL_CHARS]
    return _text(attributes, "title", "name", "description")


def _text(properties: object, *keys: str) -> str:
    values = map(properties.get, keys) if isinstance(properties, dict) else ()
    return next((it[:MAX_LABEL_CHARS] for it in values if it and isinstance(it, str)), "")
