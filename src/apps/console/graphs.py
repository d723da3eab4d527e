"""The places in one graph: its latest changes, its nodes, a node, an edge, and a query."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, Literal, get_args

from msgspec import Struct

from ...client.api.query import Path, as_json
from ...client.api.streams import read_page
from ...shared.contracts import graphs as ops
from ...shared.contracts.base import NodeId
from ...shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Event,
    Purge,
    PutEdge,
    PutNode,
)
from ...shared.contracts.feeds import ReadEvents
from ...shared.contracts.history import GetHorizon
from ...shared.contracts.intent_records import PREFIX as INTENT
from ...shared.contracts.intent_records import Action
from ...shared.contracts.memory import Fact, ListFacts
from ...shared.contracts.query import Cypher
from ...shared.contracts.records import Edge, GraphInfo, Node
from ...shared.errors import NotFound
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import Drawing, DrawingRequest, DrawnEdge, draw, drawn_edge
from .pages import API
from .scan import CardLimit

PAGE_NODES = 60  # as many as can be told apart on one screen
EDGES_PER_SIDE = 25  # likewise, of those into a node and of those out of it
MAX_EVENTS = 200  # read in search of the latest changes
CHANGES_PER_EVENT = 4  # that are listed
MAX_FACTS = 50  # listed beside a node


class Summary(Struct, frozen=True):
    """What a change did to a node, to the edges from it to `target`, or to the whole graph."""

    verb: Literal["wrote", "removed", "purged", "cleared"]
    id: str | None = None
    target: str | None = None


class LatestEvent(Struct):
    version: int
    time: datetime
    actor: str
    cause: str | None
    action: str | None
    """What it did on the board, such as a claim, which its changes alone would not tell."""
    changes: list[Summary]
    cut: bool


class Latest(Struct):
    info: GraphInfo | None
    events: list[LatestEvent]
    drawing: Drawing


@endpoint("POST", API + "latest", slow=True)
async def latest(caller: Caller, body: DrawingRequest) -> Latest:
    """The latest events, and the nodes that they wrote. Older nodes fill the drawing up."""
    call = caller.router.call
    info = await call(ops.DescribeGraph(body.graph))
    events: list[LatestEvent] = []
    ids: dict[str, None] = {}
    async for event in _newest_first(caller, body.graph, info.version if info else 0):
        changes = [*islice(_summaries(event), 2 * PAGE_NODES)]
        if changes:
            listed, cut = changes[:CHANGES_PER_EVENT], len(changes) > CHANGES_PER_EVENT
            about = event.version, event.time, event.actor, event.cause, _action(event)
            events.append(LatestEvent(*about, listed, cut))
        ids |= dict.fromkeys(id for it in changes for id in (it.id, it.target) if id)
        if len(ids) >= PAGE_NODES or len(events) == PAGE_NODES:
            break
    else:
        page = await call(ops.ListNodes(body.graph, limit=PAGE_NODES))
        ids |= dict.fromkeys(it.id for it in page.items if not _is_bookkeeping(it.id))
    return Latest(info, events, await draw(caller, body, islice(ids, PAGE_NODES)))


async def _newest_first(caller: Caller, graph: str, version: int) -> AsyncIterator[Event]:
    """The log is read in ranges that double, since one event may be large and may be enough."""
    horizon = await caller.router.call(GetHorizon(graph))
    oldest, count = max(version - MAX_EVENTS, horizon.version), 1
    while version > oldest:
        start = after = max(version - count, oldest)
        events: list[Event] = []
        while after < version:
            feed = await caller.router.call(ReadEvents(graph, after, limit=version - after))
            events += (event for event in feed.items if event.version <= version)
            after = feed.cursor if feed.cursor > after else version
        for event in reversed(events):
            yield event
        version, count = start, 2 * count


def _action(event: Event) -> str | None:
    """A receipt comes last in its event, but for marks. A claim or a note has none."""
    for change in reversed(event.changes[-PAGE_NODES:]):
        if isinstance(change, PutNode) and _is_bookkeeping(change.id):
            match change.properties:
                case {"action": str(action), "decision": "ask"} if action in get_args(Action):
                    return f"proposed: {action}"
                case {"action": str(action)} | {"last_action": str(action)}:
                    return action
                case {"record": "intent_note"}:
                    return "note"
    return None


def _summaries(event: Event) -> Iterator[Summary]:
    seen = set()
    for summary in filter(None, map(_summary, event.changes)):
        if summary not in seen:
            seen.add(summary)
            yield summary


def _summary(change: Change) -> Summary | None:
    match change:
        case PutNode() if _is_bookkeeping(change.id):  # a claim, note or proposal names its node
            subject = change.properties.get("node_id")
            return Summary("wrote", INTENT + subject) if isinstance(subject, str) else None
        case PutNode():
            return Summary("wrote", change.id)
        case DropNode() if not _is_bookkeeping(change.id):
            return Summary("removed", change.id)
        case PutEdge():
            return Summary("wrote", change.source, change.target)
        case DropEdge():
            return Summary("removed", change.source, change.target)
        case Purge():
            return Summary("purged")
        case Clear():
            return Summary("cleared")
    return None


def _is_bookkeeping(id: str) -> bool:
    return id.startswith(INTENT) and "/" in id.removeprefix(INTENT)


class ListNodes(DrawingRequest, kw_only=True):
    cursor: str | None = None


class NodePage(Struct):
    info: GraphInfo | None
    ids: list[str]
    cursor: str | None
    drawing: Drawing


@endpoint("POST", API + "nodes", slow=True)
async def nodes(caller: Caller, body: ListNodes) -> NodePage:
    """A page of nodes, oldest first."""
    call = caller.router.call
    page = await call(ops.ListNodes(body.graph, limit=PAGE_NODES, cursor=body.cursor))
    ids = [node.id for node in page.items if not _is_bookkeeping(node.id)]
    info = await call(ops.DescribeGraph(body.graph))
    return NodePage(info, ids, page.cursor, await draw(caller, body, ids))


class ReadNode(DrawingRequest, kw_only=True):
    id: NodeId
    outgoing: str | None = None
    incoming: str | None = None


class Side(Struct):
    """A page of the edges that go one way."""

    degree: int
    edges: list[DrawnEdge]
    cursor: str | None


class Neighbourhood(Struct):
    drawing: Drawing
    rights: ops.Rights
    node: Node | None = None
    fact: Fact | None = None
    """The node, if it is a fact."""
    facts: list[Fact] = []
    """The latest about the node, with those that have ended."""
    outgoing: Side | None = None
    incoming: Side | None = None


@endpoint("POST", API + "node", slow=True)
async def node(caller: Caller, body: ReadNode) -> Neighbourhood:
    """A node with a page of its edges each way. `outgoing` and `incoming` are their cursors."""
    graph, id, call = body.graph, body.id, caller.router.call
    rights, found = await call(ops.GetRights(graph)), await call(ops.ReadNode(graph, id))
    if found is None:
        return Neighbourhood(await draw(caller, body, []), rights)
    own: list[Edge] = []

    async def side(direction: Literal["in", "out"], cursor: str | None) -> Side:
        source, target = (id, None) if direction == "out" else (None, id)
        page = await call(ops.ListEdges(graph, source, target, limit=EDGES_PER_SIDE, cursor=cursor))
        own.extend(page.items)
        degree = await call(ops.CountDegree(graph, id, direction))
        return Side(degree, [*map(drawn_edge, page.items)], page.cursor)

    async def facts(**filters: Any) -> list[Fact]:
        if parse_graph_name(graph).kind not in PLAIN_KINDS:
            return []
        request = ListFacts(graph, history=True, newest_first=True, limit=MAX_FACTS, **filters)
        return (await call(request)).items

    outgoing, incoming = await side("out", body.outgoing), await side("in", body.incoming)
    ids = [id, *(end for edge in own for end in (edge.source, edge.target))]
    drawing, fact = await draw(caller, body, ids, own), next(iter(await facts(ids=(id,))), None)
    return Neighbourhood(drawing, rights, found, fact, await facts(about=id), outgoing, incoming)


class ReadEdges(DrawingRequest, kw_only=True):
    source: NodeId
    target: NodeId
    limit: CardLimit


class Edges(Struct):
    edges: list[Edge]
    cut: bool
    drawing: Drawing


@endpoint("POST", API + "edges", slow=True)
async def edges(caller: Caller, body: ReadEdges) -> Edges:
    """The edges from one node to another."""
    request = ops.ListEdges(body.graph, body.source, body.target)
    try:
        page: list[Edge] = await read_page(caller.router.route(body.graph), request, body.limit + 1)
    except NotFound:  # one of the ends
        page = []
    drawing = await draw(caller, body, [body.source, body.target], page)
    return Edges(page[: body.limit], len(page) > body.limit, drawing)


class RunQuery(DrawingRequest, kw_only=True):
    query: Cypher
    limit: CardLimit


class Cell(Struct, omit_defaults=True):
    """A value, which is a `node` or an `edge` if it says so. A map may look like either."""

    value: Any
    kind: Literal["node", "edge"] | None = None


class Table(Struct):
    columns: list[str]
    rows: list[list[Cell]]
    row_count: int
    version: int
    drawing: Drawing


@endpoint("POST", API + "query", slow=True)
async def query(caller: Caller, body: RunQuery) -> Table:
    """The first rows of a query that only reads, and a drawing of their nodes and edges."""
    answer = await caller.client.graph(body.graph).query(body.query, read_only=True)
    rows = [[*row.values()] for row in answer[: body.limit]]
    elements = [*_elements_in(rows)]
    ids = (
        id
        for it in elements
        for id in ((it.id,) if isinstance(it, Node) else (it.source, it.target))
    )
    drawing = await draw(caller, body, ids, (it for it in elements if isinstance(it, Edge)))
    cells = [[_cell(value) for value in row] for row in rows]
    return Table(answer.columns, cells, len(answer), answer.version, drawing)


def _cell(value: object) -> Cell:
    if isinstance(value, Node):
        return Cell(as_json(value), "node")
    return Cell(as_json(value), "edge" if isinstance(value, Edge) else None)


def _elements_in(value: object) -> Iterator[Node | Edge]:
    match value:
        case Node() | Edge():
            yield value
        case Path():
            yield from _elements_in([value.nodes, value.edges])
        case list() | dict():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _elements_in(item)
