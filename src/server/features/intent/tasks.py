"""The board as people and agents read it: tasks with their states, and their notes."""

import heapq
from collections.abc import Awaitable, Collection
from itertools import islice
from typing import get_args

from msgspec.structs import replace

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
from .board import Board, BoardEntry, SortKey, board_of
from .listings import first_records
from .writer import IntentWriter, agent_called

_NOTE_CHARS = 1000
_LAST_MICROSECOND = 2**58  # after the year 9999. Counting down from it sorts the latest first.
_PAGE_SECS = 0.1  # writes to the graph wait for a page, so it ends early if it takes this long


@handler
def list_ready(call: Call, request: ops.ListReadyTasks) -> list[IntentNode]:
    sort_keys = board_of(call).claimable(call.agent)
    return first_records(call.graph, (id for *_, id in sort_keys), request.limit)


@handler
def list_tasks(call: Call, request: ops.ListTasks) -> Listing[Task] | Awaitable[Listing[Task]]:
    request = replace(request, agent=request.agent and agent_called(call, request.agent))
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
    """Return a page of tasks. The cursor is the sort key of the last task that was examined."""
    if request.goal is not None and request.no_goal:
        raise InvalidRequest("give `goal` or `no_goal`, not both")
    goal = None if request.goal is None else stored.id_for(stored.read_node(graph, request.goal))
    states = request.states or get_args(TaskState)
    is_filtered = (
        goal or request.no_goal or request.agent is not None or request.text or request.label
    )
    most = SLICE_ITEMS if is_filtered else min(request.limit, SLICE_ITEMS)
    order = _by_last_change if request.newest_first else _by_priority
    sort_keys = yield from order(board, states, request.cursor, most + 1)

    page = Page[Task](request.limit, seconds=_PAGE_SECS)
    for done, (rank, serial, id) in enumerate(sort_keys, 1):
        entry = board.entries[id]
        is_agents = request.agent is None or request.agent in (
            board.holder_of(entry),
            entry.assignee,
        )
        if is_agents and _matches(graph, entry, request):
            ancestors = yield from _ancestors(board, entry)
            has_goal = request.no_goal and _goals(board, ancestors)
            if (goal is None or goal in ancestors) and not has_goal:
                task = yield from _describe(graph, board, entry, ancestors)
                if task.state in states:
                    page.add(task, len(pack(task)))
        page.skip()
        if (page.is_full or done == most) and done < len(sort_keys):
            return page.listing(f"{rank}:{serial}")
        yield
    return page.listing()


def _by_priority(
    board: Board, states: Collection[TaskState], cursor: str | None, count: int
) -> Steps[list[SortKey]]:
    """Return the next sort keys after a cursor, shifted so that no number in them is negative."""
    rank, serial = parse_cursor(cursor, 2)
    yield
    # They are copied at once, since leases may end and reorder the queues between two steps.
    found = islice(board.in_states(states, (rank - MAX_PRIORITY, serial + 1, "")), count)
    return [(rank + MAX_PRIORITY, serial, id) for rank, serial, id in found]


def _by_last_change(
    board: Board, states: Collection[TaskState], cursor: str | None, count: int
) -> Steps[list[SortKey]]:
    after, found = parse_cursor(cursor, 2), []
    for entry in board.entries.values():
        if entry.queue and entry.queue[0] in states:
            position = (
                _LAST_MICROSECOND - int(entry.updated_at.timestamp() * 1e6),
                entry.sort_key[1],
            )
            if position > (*after,):
                found.append((*position, entry.id))
        yield
    return heapq.nsmallest(count, found)


def _last_note(graph: Graph, entry: BoardEntry) -> TaskNote | None:
    packed = graph.get(stored.note_id(stored.bare(entry.id), entry.notes))
    note = packed and stored.decode(packed)
    return replace(note, text=note.text[:_NOTE_CHARS]) if isinstance(note, TaskNote) else None


def _matches(graph: Graph, entry: BoardEntry, request: ops.ListTasks) -> bool:
    """Whether a task has the label and all the words that were asked for, in any letter case."""
    if not (request.text or request.label):
        return True
    task = stored.read_node(graph, stored.bare(entry.id))
    if request.label and request.label.casefold() not in map(str.casefold, task.labels):
        return False
    fields = task.attributes.values() if isinstance(task.attributes, dict) else [task.attributes]
    text = "\n".join([task.node_id, *(it for it in fields if isinstance(it, str))]).casefold()
    return all(word in text for word in (request.text or "").casefold().split())


def _ancestors(board: Board, entry: BoardEntry) -> Steps[dict[str, None]]:
    """Return a task's parents, their parents and so on, the nearest first."""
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


def _describe(
    graph: Graph, board: Board, entry: BoardEntry, ancestors: dict[str, None]
) -> Steps[Task]:
    id, blockers = entry.id, []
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
        last_note=_last_note(graph, entry),
    )
