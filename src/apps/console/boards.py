"""Boards: the goals of each graph, and the tasks under one by state."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from ...client.api.streams import read_page
from ...shared.contracts import intent as ops
from ...shared.contracts.base import Name
from ...shared.contracts.graphs import GetRights, HasNode, Rights
from ...shared.contracts.intent_records import PREFIX, IntentNode, Task, TaskState
from ...shared.contracts.reservations import ListReservations, Reservation
from ...shared.errors import NotFound
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import intent_label
from .pages import API
from .scan import CardLimit, Found, Scan, scan

MAX_GOALS = 200  # of one type, from one graph

_COLUMNS: dict[str, list[TaskState]] = {
    "proposed": ["proposed"],
    "blocked": ["blocked"],
    "ready": ["ready", "lease_expired"],
    "in_progress": ["in_progress"],
    "awaiting_verification": ["awaiting_verification"],
    "done": ["done"],
    "cancelled": ["cancelled"],
}


async def has_board(caller: Caller, graph: str) -> bool:
    """The first intent write leaves this node. Finding any other could take a scan."""
    return await caller.router.call(HasNode(graph, f"{PREFIX}receipt/1"))


async def find_node(caller: Caller, graph: str, id: str) -> IntentNode | None:
    """None if it has been purged."""
    with suppress(NotFound):
        return await caller.router.call(ops.GetIntent(graph, id))
    return None


class Goals(Struct):
    graph: str
    goals: list[IntentNode]


@endpoint("POST", API + "boards", slow=True)
async def boards(caller: Caller, body: Scan) -> Found[Goals]:
    """The graphs that have intent or reserved files, each with its open goals and intents."""

    async def ask(graph: str) -> list[Goals]:
        if not await has_board(caller, graph):
            return [Goals(graph, [])] if await caller.router.call(ListReservations(graph)) else []
        goals: list[IntentNode] = []
        for node_type in ("goal", "intent"):
            request = ops.FindIntents(graph, node_type, status="active")
            goals += await read_page(caller.router.route(graph), request, MAX_GOALS)
        return [Goals(graph, goals)]

    return await scan(caller, body, ask)


class ReadBoard(Body, kw_only=True):
    graph: str
    root: Name | None = None
    no_goal: bool = False
    limit: CardLimit


class Column(Struct):
    tasks: list[Task]
    cut: bool


class Board(Struct):
    columns: dict[str, Column]
    labels: dict[str, str]
    """By id, of the root, the tasks, and what blocks them."""
    reservations: list[Reservation]
    rights: Rights


@endpoint("POST", API + "board", slow=True)
async def board(caller: Caller, body: ReadBoard) -> Board:
    """The tasks below `root`, those with no goal, or else all."""
    graph, call = body.graph, caller.router.call
    columns = {}
    for name, states in _COLUMNS.items():
        request = ops.ListTasks(graph, states, goal=body.root, no_goal=body.no_goal)
        page = await read_page(caller.router.route(graph), request, body.limit + 1)
        columns[name] = Column(page[: body.limit], len(page) > body.limit)
    tasks = [task for column in columns.values() for task in column.tasks]
    nodes: list[IntentNode | None] = [task.node for task in tasks]
    others = {id for task in tasks for id in task.blocked_by} | {*filter(None, [body.root])}
    others -= {task.node.node_id for task in tasks}
    nodes += await asyncio.gather(*(find_node(caller, graph, id) for id in sorted(others)))
    labels = {it.node_id: intent_label(it.attributes) or it.node_id for it in nodes if it}
    return Board(columns, labels, await call(ListReservations(graph)), await call(GetRights(graph)))
