"""The board as people and agents read it: tasks with their states, and their notes."""

from collections.abc import Awaitable
from itertools import islice
from typing import get_args

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import (
    MAX_LISTED_BLOCKERS,
    MAX_PRIORITY,
    MAX_TASK_NOTES,
    IntentNode,
    Task,
    TaskNote,
    TaskState,
)
from ....shared.contracts.records import Listing
from ....shared.errors import InvalidRequest, LimitExceeded
from ....shared.limits import SLICE_ITEMS
from ....shared.properties import pack
from ...concurrency.steps import Steps
from ...graph.listing import parse_cursor
from ...graph.model import Graph
from ...graph.paging import Page
from ...runtime.call import Call, handler
from ...runtime.long_calls import run_steps
from . import stored
from .board import Board, Entry, board_of
from .listings import first_records
from .writer import IntentWriter

_PAGE_SECS = 0.1  # writes to the graph wait for a page, so it ends early if it takes this long


@handler
def list_ready(call: Call, request: ops.ListReadyTasks) -> list[IntentNode]:
    places = board_of(call).claimable(call.agent)
    return first_records(call.graph, (id for *_, id in places), request.limit)


@handler
def list_tasks(call: Call, request: ops.ListTasks) -> Listing[Task] | Awaitable[Listing[Task]]:
    return run_steps(call, lambda graph: _page(graph, board_of(call), request), Board)


@handler
def get_task(call: Call, request: ops.GetTask) -> Task | Awaitable[Task]:
    def steps(graph: Graph, board: Board) -> Steps[Task]:
        node = stored.read_node(graph, request.node_id)
        if node.node_type != "task":
            raise InvalidRequest(f"{node.node_id} is a {node.node_type}, not a task")
        entry = board.entries[stored.id_for(node)]
        return (yield from _describe(graph, board, entry, (yield from _ancestors(board, entry))))

    return run_steps(call, lambda graph: steps(graph, board_of(call)), Board)


@handler
def add_note(call: Call, request: ops.AddTaskNote) -> int:
    writer = IntentWriter(call)
    node = stored.read_node(writer.graph, request.node_id)
    number = writer.board.entries[stored.id_for(node)].notes + 1
    if number > MAX_TASK_NOTES:
        raise LimitExceeded(f"a node has at most {MAX_TASK_NOTES} notes")
    writer.write([TaskNote(node.node_id, number, call.agent, request.text, writer.now)], number)
    return number


@handler
def list_notes(call: Call, request: ops.ListTaskNotes) -> Listing[TaskNote]:
    graph, (after,) = call.graph, parse_cursor(request.cursor, 1)
    node = stored.read_node(graph, request.node_id)
    numbers = range(after + 1, board_of(call).entries[stored.id_for(node)].notes + 1)
    # A note that has been purged leaves a gap.
    ids = {id: n for n in numbers if (id := stored.note_id(node.node_id, n)) in graph.slots}
    page = first_records(graph, ids, request.limit)
    return Listing(page, str([*ids.values()][len(page) - 1]) if len(page) < len(ids) else None)


def _page(graph: Graph, board: Board, request: ops.ListTasks) -> Steps[Listing[Task]]:
    """A cursor is the last place that was looked at, shifted so that it is not negative."""
    if request.goal is not None and request.no_goal:
        raise InvalidRequest("give `goal` or `no_goal`, not both")
    goal = None if request.goal is None else stored.id_for(stored.read_node(graph, request.goal))
    rank, serial = parse_cursor(request.cursor, 2)
    states = request.states or get_args(TaskState)
    is_filtered = goal or request.no_goal or request.agent is not None
    most = SLICE_ITEMS if is_filtered else min(request.limit, SLICE_ITEMS)
    # Copied, as leases may end and reorder the queues between two steps.
    places = [*islice(board.in_states(states, (rank - MAX_PRIORITY, serial + 1, "")), most + 1)]

    page = Page[Task](request.limit, seconds=_PAGE_SECS)
    for done, (rank, serial, id) in enumerate(places, 1):
        entry = board.entries[id]
        if request.agent is None or request.agent in (board.holder_of(entry), entry.assignee):
            ancestors = yield from _ancestors(board, entry)
            has_goal = request.no_goal and _goals(board, ancestors)
            if (goal is None or goal in ancestors) and not has_goal:
                task = yield from _describe(graph, board, entry, ancestors)
                if task.state in states:
                    page.add(task, len(pack(task)))
        page.skip()
        if (page.is_full or done == most) and done < len(places):
            return page.listing(f"{rank + MAX_PRIORITY}:{serial}")
        yield
    return page.listing()


def _ancestors(board: Board, entry: Entry) -> Steps[dict[str, None]]:
    """Nearest first."""
    found = dict.fromkeys(entry.parents)
    pending = [*found]
    for id in pending:
        for parent in board.entries[id].parents:
            if parent not in found:
                found[parent] = None
                pending.append(parent)
        yield
    return found


def _goals(board: Board, ancestors: dict[str, None]) -> list[str]:
    return [stored.bare(id) for id in ancestors if board.entries[id].node_type == "goal"]


def _describe(graph: Graph, board: Board, entry: Entry, ancestors: dict[str, None]) -> Steps[Task]:
    id, blockers = entry.place[2], []
    if entry.slot in board.schedule.open:
        blockers = yield from board.schedule.blockers(entry.slot, MAX_LISTED_BLOCKERS)
    return Task(
        node=stored.unopened(graph, id),
        state=board.state_of(entry),
        holder=board.holder_of(entry),
        attempt=board.attempt(stored.bare(id)),
        blocked_by=[stored.bare(graph.ids[slot]) for slot in blockers],
        parents=[*map(stored.bare, entry.parents)],
        goals=_goals(board, ancestors),
        notes=entry.notes,
    )
