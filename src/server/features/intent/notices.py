"""Notices: what the board has to tell one agent, such as a task that was assigned to it.

No notice is stored. Each is derived from the board as it is now, so it is never out of date, and it
covers changes that no write announces, such as a task that another's completion unblocked. Only the
ids of those that an agent has read are stored.
"""

from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from time import time

from ....shared.contracts import intent as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.intent_records import (
    MAX_NOTICES,
    Attempt,
    IntentNode,
    Notice,
    NoticeKind,
)
from ....shared.contracts.records import Written
from ....shared.errors import AccessDenied
from ....shared.names import OPERATOR, account_of
from ...graph.model import Graph
from ...runtime.call import Call, handler
from ..directory.roles import is_worker
from ..sessions.stored import NOTICED, is_away
from . import stored
from .board import Board, board_of
from .work import check_verifier, wait_on_board
from .writer import IntentWriter

_TITLE_CHARS = 200


@handler
async def list_notices(call: Call, request: ops.ListNotices) -> list[Notice]:
    def unread(board: Board) -> list[Notice]:
        read = () if request.include_read else call.graph.metadata.get(NOTICED + call.agent, ())
        skipped = {*read, *request.seen}
        return [notice for notice in _notices(call, board) if notice.id not in skipped]

    return await wait_on_board(call, request.wait, unread)


@handler
def acknowledge_notices(call: Call, request: ops.AcknowledgeNotices) -> Written:
    read = {*call.graph.metadata.get(NOTICED + call.agent, ()), *request.ids}
    still_current = sorted(read & {notice.id for notice in _notices(call, board_of(call))})
    return call.overwrite([Mark(NOTICED + call.agent, still_current or None)])


def _notices(call: Call, board: Board) -> list[Notice]:
    found: dict[str, Notice] = {}
    for agent in dict.fromkeys([call.agent, account_of(call.agent)]):
        tasks = board.concerning.get(agent, {})
        for id in [*islice(reversed(tasks), MAX_NOTICES)]:
            if notice := _notice_about(call.graph, board, id, agent):
                found.setdefault(id, notice)
            elif board.entries[id].holder != agent:
                del tasks[id]
    return [*reversed(found.values()), *_reports_to_verify(call, board)]


def _notice_about(graph: Graph, board: Board, id: str, agent: str) -> Notice | None:
    entry, task = board.entries[id], stored.read_node(graph, stored.bare(id))
    attempt, state = board.attempt(task.node_id), board.state_of(entry)
    if attempt and agent in attempt.lost:
        taker = None if attempt.holder == agent else attempt.holder
        if task.assignee != agent or state != "ready":
            return _notice("lost", task, attempt.lost[agent], taker)
    if attempt and attempt.holder == agent:
        if state == "cancelled" and attempt.state in ("leased", "reported"):
            return _notice("cancelled", task, attempt.fence)
        if attempt.state == "failed" and attempt.failure and task.status == "active":
            verdict = attempt.failure
            detail = ": ".join(filter(None, [verdict.criterion, verdict.note]))
            return _notice("failed", task, attempt.fence, verdict.verifier, detail)
        if attempt.last_action == "take_back" and task.status == "active":
            return _notice("lost", task, attempt.fence)
    is_unblocked = state == "ready" and not attempt and board.schedule.has_prerequisites(entry.slot)
    if is_unblocked and agent == (task.assignee or task.owner):
        return _notice("unblocked", task, 0)
    if task.assignee == agent and state in ("ready", "blocked", "lease_expired"):
        is_own = attempt is not None and attempt.holder == agent
        detail = "it is blocked for now" if state == "blocked" else ""
        return (
            None
            if is_own
            else _notice("assigned", task, attempt.fence if attempt else 0, None, detail)
        )
    return None


def _reports_to_verify(call: Call, board: Board) -> Iterator[Notice]:
    """Yield the reports that await the caller.

    A report awaits the task's verifiers. If it names none, it awaits the agent that created the
    task, and if that is the worker, the operator or a session that is away, anyone who may verify.
    """
    if not (board.reports and is_worker(call)):
        return
    writer, names = IntentWriter(call), {call.agent, account_of(call.agent)}
    for _, id in board.reports.islice(-MAX_NOTICES):
        attempt = stored.read(call.graph, Attempt, stored.bare(id))
        assert attempt
        task = stored.read_node(call.graph, attempt.node_id)
        is_open_to_all = not task.verifiers and (
            task.owner in (attempt.holder, OPERATOR)
            or not call.core.gate.is_active(task.owner)
            or is_away(call.graph, task.owner, time())
        )
        if is_open_to_all or not names.isdisjoint(task.verifiers or [task.owner]):
            try:
                check_verifier(writer, task, attempt.holder)
            except AccessDenied:
                continue
            yield _notice("verify", task, attempt.fence, attempt.holder)


def _notice(
    kind: NoticeKind, task: IntentNode, fence: int, by: str | None = None, detail: str = ""
) -> Notice:
    """Make a notice. Its id is a hash, since ids are stored where a purge does not reach."""
    id = sha256(f"{kind} {task.node_id} {fence}".encode()).hexdigest()[:12]
    return Notice(id, kind, task.node_id, task.title[:_TITLE_CHARS], by, detail)
