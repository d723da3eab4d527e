"""The parts of a graph that the console draws.

A drawing's size does not depend on the graph's, on a node's degree, or on the size of properties.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from ...shared.contracts.algorithms import GetSubgraph
from ...shared.contracts.base import NodeId
from ...shared.contracts.graphs import CountDegree, ListEdges, ListNodes
from ...shared.contracts.intent_records import PREFIX as INTENT
from ...shared.contracts.records import Edge, Node
from ...shared.errors import LimitExceeded
from ...shared.properties import Properties
from ..http.endpoints import endpoint
from ..http.forms import Body
from ..http.pool import Caller
from .pages import API

OVERVIEW_NODES = 60  # as many as can be told apart on one screen
EDGES_PER_SIDE = 25  # likewise, of those into a node and of those out of it
MAX_DRAWN_EDGES = 200  # more would hide the nodes
MAX_LABEL_CHARS = 120

_LABELS = ("title", "name", "label", "topic")


class Dot(Struct):
    id: str
    label: str
    type: str


class Line(Struct):
    source: str
    target: str
    type: str


class Drawing(Struct):
    nodes: list[Dot]
    edges: list[Line]


class Overview(Struct):
    drawing: Drawing
    cursor: str | None


class Side(Struct):
    """A page of the edges that go one way."""

    degree: int
    edges: list[Line]
    cursor: str | None


class Neighbourhood(Struct):
    drawing: Drawing
    outgoing: Side
    incoming: Side


class ReadOverview(Body, kw_only=True):
    graph: str
    cursor: str | None = None


@endpoint("POST", API + "overview", slow=True)
async def overview(caller: Caller, body: ReadOverview) -> Overview:
    """A page of nodes, oldest first, less the intent graph's receipts, attempts and proposals."""
    page = await caller.router.call(ListNodes(body.graph, limit=OVERVIEW_NODES, cursor=body.cursor))
    ids = [node.id for node in page.items if not _is_paperwork(node.id)]
    return Overview(await _draw(caller, body.graph, ids, []), page.cursor)


class ReadNeighbourhood(Body, kw_only=True):
    graph: str
    id: NodeId
    outgoing: str | None = None
    incoming: str | None = None


@endpoint("POST", API + "neighbourhood", slow=True)
async def neighbourhood(caller: Caller, body: ReadNeighbourhood) -> Neighbourhood:
    """A node with a page of its edges each way. `outgoing` and `incoming` are their cursors."""
    outgoing = await _side(caller, body, "out", body.outgoing)
    incoming = await _side(caller, body, "in", body.incoming)
    own = outgoing.edges + incoming.edges
    ids = [body.id, *(end for edge in own for end in (edge.source, edge.target))]
    return Neighbourhood(await _draw(caller, body.graph, ids, own), outgoing, incoming)


async def _side(
    caller: Caller, node: ReadNeighbourhood, direction: Literal["in", "out"], cursor: str | None
) -> Side:
    source, target = (node.id, None) if direction == "out" else (None, node.id)
    call = caller.router.call
    page = await call(ListEdges(node.graph, source, target, limit=EDGES_PER_SIDE, cursor=cursor))
    degree = await call(CountDegree(node.graph, node.id, direction))
    return Side(degree, _lines(page.items[: MAX_DRAWN_EDGES // 2]), page.cursor)


async def _draw(caller: Caller, graph: str, ids: list[str], first: list[Line]) -> Drawing:
    """The nodes with the edges among them, of which those in `first` are sure to be drawn."""
    ids = list(dict.fromkeys(ids))
    try:
        found = await caller.router.call(GetSubgraph(graph, ids))
    except LimitExceeded:  # together they are too large to read, so their ids must do as labels
        return Drawing([Dot(id, id[:MAX_LABEL_CHARS], "") for id in ids], first)
    lines = {(it.source, it.target, it.type): it for it in first + _lines(found.edges)}
    return Drawing(list(map(_dot, found.nodes)), [*lines.values()][:MAX_DRAWN_EDGES])


def _is_paperwork(id: str) -> bool:
    return id.startswith(INTENT) and "/" in id.removeprefix(INTENT)


def _dot(node: Node) -> Dot:
    properties = node.properties
    label = _text(properties.get("attributes"), *_LABELS) or _text(properties, *_LABELS)
    return Dot(node.id, label or node.id[:MAX_LABEL_CHARS], _text(properties, "node_type", "type"))


def _lines(edges: Iterable[Edge]) -> list[Line]:
    return [Line(edge.source, edge.target, _text(edge.properties, "type")) for edge in edges]


def _text(properties: Properties | None, *keys: str) -> str:
    values = map(properties.get, keys) if isinstance(properties, dict) else ()
    return next((it[:MAX_LABEL_CHARS] for it in values if it and isinstance(it, str)), "")
