"""The pages of one graph: its latest changes, its nodes, one node and one edge."""

from collections.abc import AsyncIterator, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, Literal, get_args

from msgspec import Struct

from ...client.api.streams import read_page
from ...shared.contracts import graphs as ops
from ...shared.contracts.base import NodeId, Version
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
from ...shared.contracts.memory import Fact, ListFacts, ListRetracted
from ...shared.contracts.records import Edge, GraphInfo, Node
from ...shared.errors import NotFound
from ...shared.names import PLAIN_KINDS, parse_graph_name
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import Drawing, DrawingRequest, DrawnEdge, draw, drawn_edge
from .pages import API
from .scan import CardLimit

PAGE_NODES = 60  # as many as can be told apart on one screen
EDGES_PER_SIDE = 25  # listed at once, for each direction
MAX_EVENTS = 200  # the most that are read to fill one page of changes
CHANGES_PER_EVENT = 4  # the most that are listed under one event
MAX_FACTS = 50  # the most that are listed beside a node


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


class ReadLatest(DrawingRequest, kw_only=True):
    before: Version | None = None
    """Only events before this version. It is the last page's `earlier`."""


class Latest(Struct):
    info: GraphInfo | None
    events: list[LatestEvent]
    earlier: int | None
    """The `before` of the next page, or None if no earlier events are kept."""
    drawing: Drawing


@endpoint("POST", API + "latest", slow=True)
async def latest(caller: Caller, body: ReadLatest) -> Latest:
    """Returns a page of events, the latest first, and draws the nodes that they wrote.

    Older nodes fill the drawing up.
    """
    call = caller.router.call
    info = await call(ops.DescribeGraph(body.graph))
    horizon = (await call(GetHorizon(body.graph))).version
    newest = info.version if info else 0
    if body.before is not None:
        newest = min(newest, body.before - 1)
    reached = newest + 1
    events: list[LatestEvent] = []
    ids: dict[str, None] = {}
    async for event in _newest_first(caller, body.graph, newest, max(newest - MAX_EVENTS, horizon)):
        reached = event.version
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
    earlier = reached if reached > horizon + 1 else None
    return Latest(info, events, earlier, await draw(caller, body, islice(ids, PAGE_NODES)))


async def _newest_first(
    caller: Caller, graph: str, version: int, oldest: int
) -> AsyncIterator[Event]:
    """Yields the events from `version` back to the one after `oldest`.

    It reads ranges that double in size, because one large event may be enough to fill a page.
    """
    count = 1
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
    """Returns what an event did on the board, such as "claim", or None if it did nothing there."""
    # The record that says so is among the event's last changes.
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
    """Returns a page of nodes, oldest first."""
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
    """The latest facts about the node, including those that have ended."""
    retracted: list[Fact] = []
    outgoing: Side | None = None
    incoming: Side | None = None


@endpoint("POST", API + "node", slow=True)
async def node(caller: Caller, body: ReadNode) -> Neighbourhood:
    """Returns a node with a page of its edges each way. `outgoing` and `incoming` are cursors."""
    graph, id, call = body.graph, body.id, caller.router.call
    rights, found = await call(ops.GetRights(graph)), await call(ops.ReadNode(graph, id))
    has_facts = parse_graph_name(graph).kind in PLAIN_KINDS
    retracted = await call(ListRetracted(graph, id)) if has_facts else []
    if found is None:
        return Neighbourhood(await draw(caller, body, []), rights, retracted=retracted)
    own: list[Edge] = []

    async def side(direction: Literal["in", "out"], cursor: str | None) -> Side:
        source, target = (id, None) if direction == "out" else (None, id)
        page = await call(ops.ListEdges(graph, source, target, limit=EDGES_PER_SIDE, cursor=cursor))
        own.extend(page.items)
        degree = await call(ops.CountDegree(graph, id, direction))
        return Side(degree, [*map(drawn_edge, page.items)], page.cursor)

    async def facts(**filters: Any) -> list[Fact]:
        request = ListFacts(graph, history=True, newest_first=True, limit=MAX_FACTS, **filters)
        return (await call(request)).items if has_facts else []

    outgoing, incoming = await side("out", body.outgoing), await side("in", body.incoming)
    ids = [id, *(end for edge in own for end in (edge.source, edge.target))]
    drawing, fact = await draw(caller, body, ids, own), next(iter(await facts(ids=(id,))), None)
    about = await facts(about=id)
    return Neighbourhood(drawing, rights, found, fact, about, retracted, outgoing, incoming)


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
    """Returns the edges from one node to another."""
    request = ops.ListEdges(body.graph, body.source, body.target)
    try:
        page: list[Edge] = await read_page(caller.router.route(body.graph), request, body.limit + 1)
    except NotFound:  # one of the two nodes does not exist
        page = []
    drawing = await draw(caller, body, [body.source, body.target], page)
    return Edges(page[: body.limit], len(page) > body.limit, drawing)
