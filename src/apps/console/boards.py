"""The pages of boards: the goals of each graph, their tasks by state, and one task."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest

from msgspec import Struct

from ...client.api.streams import read_page
from ...shared.contracts import intent as ops
from ...shared.contracts.base import Name
from ...shared.contracts.graphs import GetRights, HasNode, Rights
from ...shared.contracts.intent_records import (
    PREFIX,
    IntentEvent,
    IntentNode,
    Task,
    TaskNote,
    TaskState,
)
from ...shared.contracts.reservations import ListReservations, Reservation
from ...shared.errors import NotFound
from ..forms import Body
from ..http.endpoints import endpoint
from ..http.pool import Caller
from .drawings import intent_label
from .pages import API
from .scan import CardLimit, Found, Scan, scan

MAX_GOALS = 200  # of one type, from one graph

_WORK = ("claim", "release", "report", "verify", "take_back")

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
    """Returns whether a graph has a board. Its first write always makes this receipt."""
    return await caller.router.call(HasNode(graph, f"{PREFIX}receipt/1"))


async def find_node(caller: Caller, graph: str, id: str) -> IntentNode | None:
    """Returns an intent node, or None if it has been purged."""
    with suppress(NotFound):
        return await caller.router.call(ops.GetIntent(graph, id))
    return None


class Goals(Struct):
    graph: str
    goals: list[IntentNode]


@endpoint("POST", API + "boards", slow=True)
async def boards(caller: Caller, body: Scan) -> Found[Goals]:
    """Lists the graphs with a board or reserved files, each with its open and finished goals."""

    async def ask(graph: str) -> list[Goals]:
        if not await has_board(caller, graph):
            return [Goals(graph, [])] if await caller.router.call(ListReservations(graph)) else []
        link = caller.router.route(graph)
        goals: list[IntentNode] = []
        for node_type in ("goal", "intent"):
            request = ops.FindIntents(graph, node_type, status="active")
            goals += await read_page(link, request, MAX_GOALS)
        finished = await read_page(link, ops.FindIntents(graph, "goal", status="completed"), None)
        goals += nlargest(MAX_GOALS, finished, key=lambda goal: goal.updated_at)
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
    """The titles of the root, the tasks and what blocks them, by id."""
    reservations: list[Reservation]
    rights: Rights


@endpoint("POST", API + "board", slow=True)
async def board(caller: Caller, body: ReadBoard) -> Board:
    """Returns the tasks below `root`, those with no goal, or else all, in columns by state."""
    graph, call = body.graph, caller.router.call
    columns = {}
    for name, states in _COLUMNS.items():
        request = ops.ListTasks(
            graph,
            states,
            goal=body.root,
            no_goal=body.no_goal,
            newest_first=name in ("done", "cancelled"),
        )
        page = await read_page(caller.router.route(graph), request, body.limit + 1)
        columns[name] = Column(page[: body.limit], len(page) > body.limit)
    tasks = [task for column in columns.values() for task in column.tasks]
    nodes: list[IntentNode | None] = [task.node for task in tasks]
    others = {id for task in tasks for id in task.blocked_by} | {*filter(None, [body.root])}
    others -= {task.node.node_id for task in tasks}
    nodes += await asyncio.gather(*(find_node(caller, graph, id) for id in sorted(others)))
    reservations = await call(ListReservations(graph))
    return Board(columns, _labels(nodes), reservations, await call(GetRights(graph)))


class ReadTask(Body, kw_only=True):
    graph: str
    id: Name


class TaskPage(Struct):
    task: Task
    labels: dict[str, str]
    """The titles of the task, its parents and what blocks it, by id."""
    notes: list[TaskNote]
    work: list[IntentEvent]
    """Every claim of the task and what came of it, oldest first. Renewals are left out."""
    rights: Rights


@endpoint("POST", API + "task", slow=True)
async def task(caller: Caller, body: ReadTask) -> TaskPage:
    graph, link = body.graph, caller.router.route(body.graph)
    found = await link.call(ops.GetTask(graph, body.id))
    others = [await find_node(caller, graph, id) for id in [*found.parents, *found.blocked_by]]
    events = await read_page(link, ops.ListIntentEvents(graph, body.id), None)
    return TaskPage(
        found,
        _labels([found.node, *others]),
        await read_page(link, ops.ListTaskNotes(graph, body.id), None),
        [event for event in events if event.action in _WORK],
        await link.call(GetRights(graph)),
    )


def _labels(nodes: Sequence[IntentNode | None]) -> dict[str, str]:
    return {it.node_id: intent_label(it.attributes) or it.node_id for it in nodes if it}
