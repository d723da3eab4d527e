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
from ...concurrency.waiting import when_ready
from ...runtime.call import Call, handler
from . import stored
from .board import Board, board_of
from .writer import Effect, IntentWriter


@handler
def claim(call: Call, request: ops.ClaimTask) -> Lease | None:
    writer = IntentWriter(call)
    node_id = request.node_id
    if node_id is not None:
        _check_ready(writer, node_id)
    elif ready := writer.board.ready(writer.now.timestamp()):
        node_id = stored.bare(ready[0][2])
    else:
        return None
    last = stored.read(writer.graph, Attempt, node_id)
    attempt = Attempt(
        node_id=node_id,
        holder=call.agent,
        fence=writer.graph.version + 1,
        expires_at=writer.now + timedelta(seconds=request.lease_secs),
        number=last.number + 1 if last else 1,
        state="leased",
        last_action="claim",
    )
    return _lease(writer, attempt)


@handler
def heartbeat(call: Call, request: ops.ExtendLease) -> Lease:
    writer = IntentWriter(call)
    _, attempt = _own_attempt(writer, request, "leased")
    expires_at = writer.now + timedelta(seconds=request.lease_secs)
    return _lease(writer, replace(attempt, expires_at=expires_at, last_action="heartbeat"))


@handler
def release(call: Call, request: ops.ReleaseTask) -> AttemptState:
    writer = IntentWriter(call)
    _, attempt = _own_attempt(writer, request, "leased", "reported")
    writer.write([replace(attempt, state="released", last_action="release")], "released")
    return "released"


@handler
def report(call: Call, request: ops.ReportTask) -> AttemptState:
    writer = IntentWriter(call)
    task, attempt = _own_attempt(writer, request, "leased")
    attempt = replace(attempt, evidence=request.evidence, last_action="report")
    stored.check_content(attempt)
    return _settle(writer, task, attempt)


@handler
def verify(call: Call, request: ops.VerifyTask) -> AttemptState:
    writer = IntentWriter(call)
    task, attempt = _current_attempt(writer, request.node_id, request.fence, ("reported",))
    if call.agent == attempt.holder:
        raise AccessDenied("a worker may not verify its own report: ask another agent")
    if task.verifiers and call.agent not in task.verifiers and writer.role != "authority":
        raise AccessDenied(f"this task's verifiers are {', '.join(task.verifiers)}: ask one")
    if request.criterion not in task.criteria:
        raise NotFound(f"{request.criterion[:80]!r} is not one of this task's criteria: read them")
    verdicts = [verdict for verdict in attempt.verdicts if verdict.criterion != request.criterion]
    verdicts.append(Verdict(request.criterion, call.agent, request.passed, request.note))
    return _settle(writer, task, replace(attempt, verdicts=verdicts, last_action="verify"))


@handler
async def await_task(call: Call, request: ops.AwaitTask) -> bool:
    def look() -> Board:
        call.core.gate.admit(call)
        return board_of(call)

    deadline = monotonic() + request.wait
    while not (board := await when_ready(look)).ready(time()):
        remaining = deadline - monotonic()
        if remaining <= 0:
            return False
        patience = min(remaining, board.next_expiry - time())
        with call.core.watch.listen(request.graph, patience) as changed:
            await changed
    return True


def _lease(writer: IntentWriter, attempt: Attempt) -> Lease:
    lease = Lease(attempt.node_id, attempt.holder, attempt.fence, attempt.expires_at)
    writer.write([attempt], lease)
    return lease


def _settle(writer: IntentWriter, task: IntentNode, attempt: Attempt) -> AttemptState:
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
        effects.insert(0, replace(task, status="completed", updated_at=writer.now))
    receipt = writer.receipt(attempt.last_action, task.node_id, judgement)
    writer.write([*effects, receipt], attempt.state)
    return attempt.state


def _check_ready(writer: IntentWriter, node_id: str) -> None:
    task = stored.read_node(writer.graph, node_id)
    entry = writer.board.entries[PREFIX + node_id]
    if entry.is_ready(writer.now.timestamp()):
        return
    if not entry.is_active_task:
        raise Conflict(
            f"only an active task can be claimed: this {task.node_type} is {task.status}"
        )
    attempt = stored.read(writer.graph, Attempt, node_id)
    if attempt is None or entry.held_until <= writer.now.timestamp():
        raise Conflict(f"task {node_id} still waits for {entry.unmet} of its dependencies")
    until = "it is verified" if attempt.state == "reported" else attempt.expires_at.isoformat()
    raise Conflict(f"task {node_id} is held by {attempt.holder} until {until}")


def _own_attempt(
    writer: IntentWriter,
    request: ops.ExtendLease | ops.ReleaseTask | ops.ReportTask,
    *states: AttemptState,
) -> tuple[IntentNode, Attempt]:
    task, attempt = _current_attempt(writer, request.node_id, request.fence, states)
    if attempt.holder != writer.call.agent:
        raise AccessDenied(f"that lease is {attempt.holder}'s: claim a task of your own")
    return task, attempt


def _current_attempt(
    writer: IntentWriter, node_id: str, fence: int, states: tuple[AttemptState, ...]
) -> tuple[IntentNode, Attempt]:
    task = stored.read_node(writer.graph, node_id)
    attempt = stored.read(writer.graph, Attempt, node_id)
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
