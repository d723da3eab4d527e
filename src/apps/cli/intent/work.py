"""Commands for working on tasks: finding, claiming, reporting and verifying."""

from typing import Any

import click
import msgspec

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import (
    Attempt,
    SourceRef,
    Task,
)
from ....shared.errors import NotFound
from ....shared.names import project_of, short_name, team_name
from ..options import wants_json
from ..output import show
from .board import (
    Board,
    fields_of,
    limit_option,
    node_argument,
    node_rows,
    on_board,
    source_option,
)

commands = click.Group()


def _task_row(task: Task) -> dict[str, object]:
    node = task.node
    return {
        "node_id": node.node_id,
        "state": task.state,
        "priority": node.priority,
        "assignee": node.assignee and short_name(node.assignee),
        "holder": task.holder and short_name(task.holder),
        "blocked_by": task.blocked_by,
        "title": node.title or node.attributes,
    }


def _claim(board: Board, node_id: str, fence: int | None) -> Attempt | str:
    """Return a task's claim with the caller's fence, which the daemon compares with its own."""
    if fence is None:
        return node_id
    if attempt := board.attempt(node_id):
        return msgspec.structs.replace(attempt, fence=fence)
    raise NotFound(f"{node_id} has not been claimed")


@on_board(commands, "ready team:core")
def ready(board: Board) -> object:
    """List the first tasks that you could claim."""
    return node_rows(board.ready())


@on_board(commands, "tasks team:core --state in_progress --state blocked")
@fields_of(ops.ListTasks, "limit", states="--state")
@limit_option
def tasks(board: Board, **fields: Any) -> object:
    """List tasks with their states, their holders and what blocks them."""
    found = board.tasks(**fields)
    return found if wants_json() else [*map(_task_row, found)]


@on_board(commands, "notices team:core --ack --as coder")
@fields_of(ops.ListNotices, "seen")
@click.option("--ack", is_flag=True, help="Mark what is shown as read.")
def notices(board: Board, ack: bool, **fields: Any) -> None:
    """Show what the board has to tell you, such as a task that was assigned to you."""
    found = board.notices(**fields)
    show(found, wants_json())
    if ack:  # only once they have been printed
        board.acknowledge(found)


@on_board(commands, "task team:core NODE_ID")
@node_argument
def task(board: Board, node_id: str) -> object:
    """Show a task with its state, its latest claim and what blocks it."""
    return board.task(node_id)


@on_board(commands, "note team:core NODE_ID 'The retry test is flaky'")
@node_argument
@click.argument("text")
def note(board: Board, node_id: str, text: str) -> object:
    """Add a note to a task."""
    return {"number": board.add_note(node_id, text)}


@on_board(commands, "notes team:core NODE_ID")
@node_argument
def notes(board: Board, node_id: str) -> object:
    """List a task's notes."""
    found = board.notes(node_id)
    shown = ("number", "created_at", "author", "text")
    return found if wants_json() else [{key: getattr(it, key) for key in shown} for it in found]


@on_board(commands, "claim team:core --wait 30")
@fields_of(ops.ClaimTask, "cause", positional=("node_id",))
@click.option("--wait", type=float, default=0, metavar="SECONDS", help="How long to wait for one.")
def claim(board: Board, **fields: Any) -> object:
    """Lease one task, or the best ready one."""
    if not (lease := board.claim(**fields)):
        raise NotFound("no task is ready: try again, or give --wait")
    project = project_of(lease.holder)
    if project and team_name(project) == board.name and not wants_json():
        return msgspec.structs.asdict(lease) | {"expires_at": "with its session"}
    return lease


@on_board(commands, "heartbeat team:core NODE_ID")
@fields_of(ops.ExtendLease, "cause", positional=("fence",))
def heartbeat(board: Board, lease_secs: float, node_id: str, fence: int | None) -> object:
    """Extend a lease."""
    return board.heartbeat(_claim(board, node_id, fence), lease_secs=lease_secs)


@on_board(commands, "release team:core NODE_ID")
@fields_of(ops.ReleaseTask, positional=("fence",))
def release(board: Board, node_id: str, fence: int | None, cause: str | None) -> object:
    """Give a task back."""
    return board.release(_claim(board, node_id, fence), cause=cause)


@on_board(commands, "take-back team:core NODE_ID --fence 12 --cause 'Its worker is stuck'")
@fields_of(ops.TakeBackTask)
def take_back(board: Board, **fields: Any) -> object:
    """End another agent's claim of a task."""
    return board.take_back(**fields)


@on_board(commands, "hand-over team:core OLD NEW")
@fields_of(ops.HandOverTasks)
def hand_over(board: Board, **fields: Any) -> object:
    """Pass one agent's open tasks to another, with authority."""
    return {"changed": board.hand_over(**fields)}


@on_board(commands, "report team:core NODE_ID --source commit:4f2a")
@fields_of(ops.ReportTask, "evidence", "cause", positional=("fence",))
@source_option
def report(board: Board, node_id: str, fence: int | None, source_refs: list[SourceRef]) -> object:
    """Report that a task is done, with sources as evidence."""
    return board.report(_claim(board, node_id, fence), source_refs)


@on_board(commands, "reports team:core")
def reports(board: Board) -> object:
    """List the reports that wait for verifiers."""
    return board.reports()


@on_board(commands, "verify team:core NODE_ID pass")
@fields_of(ops.VerifyTask, "passed", "cause")
@click.argument("words", nargs=-1, required=True, metavar="[FENCE CRITERION] pass|fail")
def verify(
    board: Board,
    node_id: str,
    words: tuple[str, ...],
    fence: int | None,
    criterion: str | None,
    note: str | None,
) -> object:
    """Pass or fail a report, by default on all of its criteria."""
    *first, verdict = words
    if len(first) == 2 and first[0].isdecimal():
        fence, criterion, first = int(first[0]), first[1], []
    if first or verdict.lower() not in ("pass", "fail"):
        raise click.UsageError("give the task's id, and then pass or fail")
    passed = verdict.lower() == "pass"
    return board.verify(_claim(board, node_id, fence), criterion, passed, note=note or "")
