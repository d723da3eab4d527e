"""Leases, reports and verdicts.

A fence is the graph's version at the claim, so none is ever used twice. A lease that has run out
stays good until another claim replaces it: finished work is not thrown away for being late.
"""

from datetime import timedelta
from time import monotonic, time

from msgspec.structs import replace

from ....shared.contracts import intent as ops
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    AttemptState,
    IntentNode,
    Lease,
    Verdict,
)
from ....shared.errors import AccessDenied, Conflict, NotFound
from ....shared.rules import Judgement
from ...concurrency.waiting import patiently
from ...runtime.call import Call, handler
from . import stored
from .board import Board
from .slicing import board_of
from .writer import Desk, Effect


@handler
def claim(call: Call, request: ops.ClaimTask) -> Lease | None:
    desk = Desk(call)
    node_id = request.node_id
    if node_id is not None:
        _check_ready(desk, node_id)
    elif ready := desk.board.ready(desk.now.timestamp()):
        node_id = stored.bare(ready[0][2])
    else:
        return None
    last = stored.read(desk.graph, Attempt, node_id)
    attempt = Attempt(
        node_id=node_id,
        holder=call.agent,
        fence=desk.graph.version + 1,
        expires_at=desk.now + timedelta(seconds=request.lease_secs),
        number=last.number + 1 if last else 1,
        state="leased",
        last_action="claim",
    )
    return _lease(desk, attempt)


@handler
def heartbeat(call: Call, request: ops.ExtendLease) -> Lease:
    desk = Desk(call)
    _, attempt = _own_attempt(desk, request, "leased")
    expires_at = desk.now + timedelta(seconds=request.lease_secs)
    return _lease(desk, replace(attempt, expires_at=expires_at, last_action="heartbeat"))


@handler
def release(call: Call, request: ops.ReleaseTask) -> AttemptState:
    desk = Desk(call)
    _, attempt = _own_attempt(desk, request, "leased", "reported")
    desk.write([replace(attempt, state="released", last_action="release")], "released")
    return "released"


@handler
def report(call: Call, request: ops.ReportTask) -> AttemptState:
    desk = Desk(call)
    task, attempt = _own_attempt(desk, request, "leased")
    attempt = replace(attempt, evidence=request.evidence, last_action="report")
    stored.check_content(attempt)
    return _settle(desk, task, attempt)


@handler
def verify(call: Call, request: ops.VerifyTask) -> AttemptState:
    desk = Desk(call)
    task, attempt = _current_attempt(desk, request.node_id, request.fence, ("reported",))
    if call.agent == attempt.holder:
        raise AccessDenied("a worker may not verify its own report: ask another agent")
    if task.verifiers and call.agent not in task.verifiers and desk.role != "authority":
        raise AccessDenied(f"this task's verifiers are {', '.join(task.verifiers)}: ask one")
    if request.criterion not in task.criteria:
        raise NotFound(f"{request.criterion[:80]!r} is not one of this task's criteria: read them")
    verdicts = [verdict for verdict in attempt.verdicts if verdict.criterion != request.criterion]
    verdicts.append(Verdict(request.criterion, call.agent, request.passed, request.note))
    return _settle(desk, task, replace(attempt, verdicts=verdicts, last_action="verify"))


@handler
async def await_task(call: Call, request: ops.AwaitTask) -> bool:
    def look() -> Board:
        call.shard.gate.admit(call)
        return board_of(call)

    deadline = monotonic() + request.wait
    while not (board := await patiently(look)).ready(time()):
        remaining = deadline - monotonic()
        if remaining <= 0:
            return False
        patience = min(remaining, board.next_expiry - time())
        with call.shard.watch.listen(request.graph, patience) as changed:
            await changed
    return True


def _lease(desk: Desk, attempt: Attempt) -> Lease:
    lease = Lease(attempt.node_id, attempt.holder, attempt.fence, attempt.expires_at)
    desk.write([attempt], lease)
    return lease


def _settle(desk: Desk, task: IntentNode, attempt: Attempt) -> AttemptState:
    """The system's decision on a report, by the verdicts so far."""
    passed = sum(verdict.passed for verdict in attempt.verdicts)
    tally = f"attempt {attempt.number} by {attempt.holder}: {passed} of {len(task.criteria)}"
    effects: list[Effect] = [attempt]
    if passed < len(attempt.verdicts):
        attempt.state, judgement = "failed", Judgement("deny", f"{tally} criteria passed, 1 failed")
    elif passed < len(task.criteria):
        attempt.state, judgement = "reported", Judgement("ask", f"{tally} criteria passed")
    else:
        attempt.state, judgement = "completed", Judgement("allow", f"{tally} criteria passed")
        effects.insert(0, replace(task, status="completed", updated_at=desk.now))
    receipt = desk.receipt(attempt.last_action, task.node_id, judgement)
    desk.write([*effects, receipt], attempt.state)
    return attempt.state


def _check_ready(desk: Desk, node_id: str) -> None:
    task = stored.read_node(desk.graph, node_id)
    entry = desk.board.entries[PREFIX + node_id]
    if entry.is_ready(desk.now.timestamp()):
        return
    if not entry.is_active_task:
        raise Conflict(
            f"only an active task can be claimed: this {task.node_type} is {task.status}"
        )
    attempt = stored.read(desk.graph, Attempt, node_id)
    if attempt is None or entry.held_until <= desk.now.timestamp():
        raise Conflict(f"task {node_id} still waits for {entry.unmet} of its dependencies")
    until = "it is verified" if attempt.state == "reported" else attempt.expires_at.isoformat()
    raise Conflict(f"task {node_id} is held by {attempt.holder} until {until}")


def _own_attempt(
    desk: Desk, request: ops.ExtendLease | ops.ReleaseTask | ops.ReportTask, *states: AttemptState
) -> tuple[IntentNode, Attempt]:
    task, attempt = _current_attempt(desk, request.node_id, request.fence, states)
    if attempt.holder != desk.call.agent:
        raise AccessDenied(f"that lease is {attempt.holder}'s: claim a task of your own")
    return task, attempt


def _current_attempt(
    desk: Desk, node_id: str, fence: int, states: tuple[AttemptState, ...]
) -> tuple[IntentNode, Attempt]:
    task = stored.read_node(desk.graph, node_id)
    attempt = stored.read(desk.graph, Attempt, node_id)
    if attempt is None:
        raise Conflict(f"{node_id} has not been claimed")
    if attempt.fence != fence:
        raise Conflict(
            f"task {node_id} was reclaimed by {attempt.holder}:"
            f" its fence is {attempt.fence}, not {fence}"
        )
    if task.status != "active":
        raise Conflict(f"task {node_id} is {task.status}")
    if attempt.state not in states:
        raise Conflict(f"that attempt at {node_id} is {attempt.state}, not {states[0]}")
    return task, attempt
