"""Claiming tasks, and reporting and verifying them.

A claim's fence is the graph's version at the claim plus the graph's epoch. A restore raises the
epoch, so no fence is ever used twice. An expired lease can still be used until another claim
replaces it, so that finished work is not thrown away for being late.
"""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from time import monotonic, time
from typing import TypeVar

from msgspec.structs import replace

from ....shared.contracts import intent as ops
from ....shared.contracts.events import Mark
from ....shared.contracts.intent_records import (
    PREFIX,
    Attempt,
    AttemptState,
    IntentNode,
    Lease,
    Verdict,
)
from ....shared.errors import AccessDenied, Conflict, InvalidRequest, NotFound
from ....shared.limits import SLICE_BYTES
from ....shared.names import DIRECTORY, Kind, account_of, is_session
from ....shared.rules import Judgement
from ...concurrency.steps import Steps, take_turn
from ...concurrency.waiting import when_ready
from ...runtime.call import Call, handler
from ...runtime.derived import updating
from ...runtime.long_calls import run_steps
from ..directory.roles import require_authority
from ..sessions.stored import is_away, session_of
from . import stored
from .board import Board, BoardEntry, board_of
from .conditions import SuperiorsConditions
from .writer import Effect, IntentWriter

T = TypeVar("T")

_NAMED_BLOCKERS = 5
_REMEMBERED_LOSSES = 16  # of one task
_SHELVED_NOTES = {"proposed": " (not yet approved)", "deprecated": " (cancelled)"}
# How many nodes one call hands over. Writing them is a single step on the event loop.
_HANDED_OVER_AT_ONCE = 64


@handler
def claim(call: Call, request: ops.ClaimTask) -> Lease | None:
    writer = IntentWriter(call)
    node_id = request.node_id
    if node_id is not None:
        _check_claimable(writer, node_id)
    elif sort_key := next(writer.board.claimable(call.agent), None):
        node_id = stored.bare(sort_key[2])
    else:
        return None
    last = writer.board.attempt(node_id)
    lost = {} if last is None else _with_loss(last) if last.state == "leased" else last.lost
    attempt = Attempt(
        node_id=node_id,
        holder=call.agent,
        fence=call.core.epoch(call.loaded) + writer.graph.version + 1,
        expires_at=writer.now + timedelta(seconds=request.lease_secs),
        number=last.number + 1 if last else 1,
        state="leased",
        last_action="claim",
        failure=last.failure if last else None,
        lost={agent: fence for agent, fence in lost.items() if agent != call.agent},
    )
    attempt = stored.extended(writer.graph, attempt)
    lease = Lease(node_id, attempt.holder, attempt.fence, attempt.expires_at)
    writer.write([attempt], lease)
    return lease


@handler
def heartbeat(call: Call, request: ops.ExtendLease) -> Lease:
    writer = IntentWriter(call)
    _, attempt = _own_attempt(writer, request, "leased")
    expires_at = writer.now + timedelta(seconds=request.lease_secs)
    renewal = Mark(stored.lease_key(attempt.node_id), [attempt.fence, expires_at.timestamp()])
    call.overwrite([renewal])
    with updating(call.loaded, writer.board):
        writer.board.note(stored.id_for(attempt), attempt)
    if expires_at < attempt.expires_at:
        # Wake those who wait for a task, since they expect this lease to end later than it now
        # will.
        call.core.watch.notify(request.graph)
    return Lease(attempt.node_id, attempt.holder, attempt.fence, expires_at)


@handler
def release(call: Call, request: ops.ReleaseTask) -> AttemptState:
    writer = IntentWriter(call)
    _, attempt = _own_attempt(writer, request, "leased", "reported")
    writer.write([replace(attempt, state="released", last_action="release")], "released")
    return "released"


@handler
def take_back(call: Call, request: ops.TakeBackTask) -> AttemptState:
    held = stored.read(call.graph, Attempt, request.node_id)
    if not (held and held.state == "leased" and is_away(call.graph, held.holder, time())):
        require_authority(call, "take a task back")
    writer = IntentWriter(call)
    _, attempt = _current_attempt(writer, request.node_id, request.fence, ("leased", "reported"))
    judgement = Judgement("allow", f"attempt {attempt.number} by {attempt.holder}")
    receipt = writer.receipt("take_back", request.node_id, judgement)
    writer.write([_taken_back(attempt), receipt], "released")
    return "released"


@handler
def hand_over(call: Call, request: ops.HandOverTasks) -> int | Awaitable[int]:
    require_authority(call, "hand tasks over")
    return run_steps(call, lambda _: _hand_over(IntentWriter(call), request), Board)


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
    check_verifier(writer, task, attempt.holder)
    if request.passed is None:
        raise InvalidRequest("give the verdict: `passed` is true or false")
    if request.criterion not in (None, *task.criteria):
        raise NotFound(f"{request.criterion!r:.80} is not one of this task's criteria: read them")
    judged = {verdict.criterion for verdict in attempt.verdicts}
    remaining = [it for it in task.criteria if it not in judged]
    criteria = [request.criterion] if request.criterion else remaining or task.criteria
    verdicts = [verdict for verdict in attempt.verdicts if verdict.criterion not in criteria]
    for criterion in criteria if request.passed else criteria[:1]:
        verdicts.append(Verdict(criterion, call.agent, request.passed, request.note))
    attempt = replace(attempt, verdicts=verdicts, last_action="verify")
    if not request.passed:
        attempt.failure = verdicts[-1]
    return _settle(writer, task, attempt)


@handler
async def await_task(call: Call, request: ops.AwaitTask) -> bool:
    return await wait_on_board(call, request.wait, lambda board: any(board.claimable(call.agent)))


async def wait_on_board(call: Call, seconds: float, find: Callable[[Board], T]) -> T:
    """Call `find` after each change of the board until it finds something, or time is up."""

    def look() -> tuple[T, float]:
        call.core.gate.admit(call)
        board = board_of(call)
        return find(board), board.next_expiry

    deadline = monotonic() + seconds
    while True:
        found, next_expiry = await when_ready(look)
        remaining = deadline - monotonic()
        if found or remaining <= 0:
            return found
        # Removing an agent frees its tasks, and writes only to the directory.
        graphs, timeout = [call.request.graph, DIRECTORY], min(remaining, next_expiry - time())
        with call.core.watch.listen_to_any(graphs, timeout) as changed:
            await changed


def _with_loss(attempt: Attempt) -> dict[str, int]:
    """Return who has lost a claim of the task, with this attempt's holder added."""
    return dict([*attempt.lost.items(), (attempt.holder, attempt.fence)][-_REMEMBERED_LOSSES:])


def _taken_back(attempt: Attempt) -> Attempt:
    return replace(attempt, state="released", last_action="take_back", lost=_with_loss(attempt))


def _settle(writer: IntentWriter, task: IntentNode, attempt: Attempt) -> AttemptState:
    """Fail, complete or keep waiting on a reported task, as its verdicts so far say, and write
    that.
    """
    passed = sum(verdict.passed for verdict in attempt.verdicts)
    tally = f"attempt {attempt.number} by {attempt.holder}: {passed} of {len(task.criteria)}"
    effects: list[Effect] = [attempt]
    if passed < len(attempt.verdicts):
        attempt.state, judgement = "failed", Judgement("deny", f"{tally} criteria passed, 1 failed")
    elif passed < len(task.criteria):
        attempt.state, judgement = "reported", Judgement("ask", f"{tally} criteria passed")
    else:
        _check_not_blocked(writer, writer.board.entries[stored.id_for(task)])
        attempt.state, judgement = "completed", Judgement("allow", f"{tally} criteria passed")
        effects.insert(0, replace(task, status="completed", updated_at=writer.now))
    receipt = writer.receipt(attempt.last_action, task.node_id, judgement)
    writer.write([*effects, receipt], attempt.state)
    return attempt.state


def _check_claimable(writer: IntentWriter, node_id: str) -> None:
    task, board = stored.read_node(writer.graph, node_id), writer.board
    entry = board.entries[PREFIX + node_id]
    if (task.node_type, task.status) != ("task", "active"):
        raise Conflict(
            f"only an active task can be claimed: this {task.node_type} is {task.status}"
        )
    if board.state_of(entry) in ("in_progress", "awaiting_verification"):
        attempt = board.attempt(node_id)
        assert attempt
        if attempt.state == "reported":
            raise Conflict(f"task {node_id} is held by {attempt.holder} until it is verified")
        if not is_away(writer.graph, attempt.holder, time()):
            if attempt.holder == writer.call.agent and is_session(attempt.holder):
                raise Conflict(f"you have already claimed task {node_id}: report or release it")
            is_live = session_of(writer.graph, attempt.holder)
            until = (
                "it ends or has been idle for an hour"
                if is_live
                else attempt.expires_at.isoformat()
            )
            raise Conflict(f"task {node_id} is held by {attempt.holder} until {until}")
    if board.assignee_of(entry) not in (None, writer.call.agent, account_of(writer.call.agent)):
        raise Conflict(f"task {node_id} is assigned to {task.assignee}, who alone may claim it")
    _check_not_blocked(writer, entry)


def _check_not_blocked(writer: IntentWriter, entry: BoardEntry) -> None:
    """Raise `Conflict`, naming the blockers, if a task is blocked.

    Completion is checked too, since a task may gain a dependency or a part after it was claimed.
    """
    schedule = writer.board.schedule
    if schedule.is_blocked(entry.slot):
        (slots,) = take_turn(schedule.blockers(entry.slot, _NAMED_BLOCKERS)) or ([],)
        blockers = (writer.board.entries[writer.graph.ids[slot]] for slot in slots)
        names = ", ".join(stored.bare(it.id) + _SHELVED_NOTES.get(it.status, "") for it in blockers)
        raise Conflict(f"task {stored.bare(entry.id)} still waits for {names or 'others'}")


def check_verifier(writer: IntentWriter, task: IntentNode, worker: str) -> None:
    call = writer.call
    if writer.is_own_work(worker):
        raise AccessDenied("a worker may not verify its own report: ask another agent")
    if writer.role == "authority" or {call.agent, account_of(call.agent)} & {*task.verifiers}:
        return
    if task.verifiers:
        raise AccessDenied(f"this task's verifiers are {', '.join(task.verifiers)}: ask one")
    if account_of(worker) in writer.directory.chain(writer.directory.manager(call.agent)):
        raise AccessDenied(f"{call.agent} reports to {worker}, so may not verify its work")
    # An agent chooses who may write its own graph, so none of those writers is an independent
    # verifier.
    if call.loaded.kind is Kind.AGENT and SuperiorsConditions(call, writer.board).is_superiors(
        task.node_id
    ):
        raise AccessDenied("a manager set this task and named no verifiers: ask a manager")


def _hand_over(writer: IntentWriter, request: ops.HandOverTasks) -> Steps[int]:
    old, new, graph = writer.address(request.old), writer.address(request.new), writer.graph
    if old == new or not new:
        raise InvalidRequest("name two different agents")
    writer.check_agent(new)
    effects: list[Effect] = []
    count = size = 0
    for slot in writer.board.schedule.open:
        yield
        entry = writer.board.entries[graph.ids[slot]]
        if entry.holder != old and old.encode() not in graph.packed[slot]:
            continue
        node = stored.read_node(graph, stored.bare(graph.ids[slot]))
        attempt = stored.read(graph, Attempt, node.node_id)
        leased = [attempt] if attempt and (attempt.holder, attempt.state) == (old, "leased") else []
        is_assigned = node.assignee == old or (leased and not node.assignee)
        after = replace(
            node,
            owner=new if node.owner == old else node.owner,
            assignee=new if is_assigned else node.assignee,
            verifiers=[*dict.fromkeys(new if name == old else name for name in node.verifiers)],
        )
        if leased or after != node:
            effects.append(replace(after, updated_at=writer.now))
            effects += map(_taken_back, leased)
            count, size = count + 1, size + len(graph.packed[slot])
        if count == _HANDED_OVER_AT_ONCE or size > SLICE_BYTES:
            break
    if count:
        receipt = writer.receipt("hand_over", new, Judgement("allow", f"{count} from {old}"))
        writer.write([*effects, receipt], count)
    return count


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
    writer: IntentWriter, node_id: str, fence: int | None, states: tuple[AttemptState, ...]
) -> tuple[IntentNode, Attempt]:
    task = stored.read_node(writer.graph, node_id)
    attempt = writer.board.attempt(node_id)
    if attempt is None:
        raise Conflict(f"{node_id} has not been claimed")
    if fence not in (None, attempt.fence):
        raise Conflict(
            f"task {node_id} was reclaimed by {attempt.holder}:"
            f" its fence is {attempt.fence}, not {fence}"
        )
    if task.status != "active":
        raise Conflict(f"task {node_id} is {task.status}")
    if attempt.last_action == "take_back":
        raise Conflict(f"that attempt at {node_id} was taken back")
    if attempt.state not in states:
        raise Conflict(f"that attempt at {node_id} is {attempt.state}, not {states[0]}")
    return task, attempt
