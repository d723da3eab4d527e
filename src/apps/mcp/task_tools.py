"""Working on a board's tasks: finding, claiming, completing and verifying them."""

from datetime import UTC, datetime
from time import monotonic
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from ...shared.contracts import intent_records as records
from ...shared.contracts.base import LeaseSecs
from ...shared.contracts.intent_records import IntentNode, Lease, SourceRef, TaskState, Verdict
from ...shared.errors import Conflict, InvalidRequest
from ...shared.limits import MAX_ID_CHARS, MAX_PAGE_ITEMS
from .agent import Agent
from .news import Mail, notice_lines, wait_for_news
from .tool import Effect, Group, WaitSeconds, indented

TOOLS = Group()

_DEFAULT_LEASE_SECS = 900  # a model renews only between its steps, which can take minutes
_DEFAULT_TASKS = 20  # a page for a model to read
_NOTES_PER_PAGE = 50
_TASKS_OF_A_GOAL = 100
_GOAL_STATES = {"completed": "done", "deprecated": "cancelled"}
_NEWS_CHECK_SECS = 0.5  # how long a message or notice may take to end a wait for a task

_OPEN = [state for state in get_args(TaskState) if state not in ("done", "cancelled")]

Status = Literal[TaskState, "all"]


class Task(Struct, rename="camel", omit_defaults=True):
    task_id: str
    priority: int
    attributes: Any
    criteria: list[str]
    sources: list[SourceRef]
    status: str | None = None
    holder: str | None = None
    expires_at: datetime | None = None
    fence: int | None = None
    """Only its holder sees it."""
    assignee: str | None = None
    blocked_by: list[str] = []
    parents: list[str] = []
    evidence: list[SourceRef] = []
    failure: Verdict | None = None
    note_count: int = 0


class Proposal(Struct, rename="camel", omit_defaults=True):
    proposal_id: str
    proposer: str
    action: str
    task_id: str
    reason: str | None = None
    before: Any = None
    after: Any = None


class Tasks(Struct, omit_defaults=True):
    tasks: list[Task]
    others: list[Task] = []
    goals: list[Task] = []
    proposals: list[Proposal] = []
    more: str | None = None
    cursor: str | None = None


class Note(Struct):
    author: str
    at: datetime
    text: str


class Details(Struct, omit_defaults=True):
    task: Task
    verdicts: list[Verdict]
    notes: list[Note]
    cursor: str | None = None
    tasks: list[Task] = []
    """For a goal, the tasks below it."""


class Claim(Struct, rename="camel", omit_defaults=True):
    graph: str
    task: Task
    fence: int | None = None
    """A session needs neither a fence nor an expiry."""
    expires_at: datetime | None = None


class Claimed(Struct, rename="camel", omit_defaults=True):
    claim: Claim | None
    new_messages: int = 0
    notices: list[str] = []


class Renewed(Struct, rename="camel"):
    expires_at: datetime


class Outcome(Struct, omit_defaults=True):
    state: str
    next: str | None = None


@TOOLS.tool(Effect.READS, indented)
async def list_tasks(
    agent: Agent,
    status: Status | None = None,
    text: str = "",
    label: str = "",
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ITEMS)] = _DEFAULT_TASKS,
    graph: str = "",
    cursor: str = "",
) -> Tasks:
    """Tasks, most urgent first. By default those that you can claim, then other open ones, goals
    and proposals."""
    board = agent.board(graph).intent
    if status or text or label:
        page = await board.tasks(
            None if status in ("all", None) else [status],
            text=text or None,
            label=label or None,
            limit=limit,
            cursor=cursor or None,
        )
        return Tasks([_shown(agent, task, graph) for task in page], cursor=page.cursor)
    if cursor:
        raise InvalidRequest("with a cursor, repeat the status, text or label that gave it")
    ready = await board.ready(limit=limit)
    page = await board.tasks(_OPEN, limit=min(2 * limit, MAX_PAGE_ITEMS))
    shown = {task.node.node_id: _shown(agent, task, graph) for task in page}
    tasks = [shown.pop(node.node_id, _task(node)) for node in ready]
    goals = await board.find(node_type="goal", status="active", limit=limit)
    proposals = [_proposal(agent, it) for it in await board.proposals(limit=limit)]
    more = "give a status to list the rest" if page.cursor else None
    return Tasks(tasks, [*shown.values()], [*map(_task, goals)], proposals, more)


@TOOLS.tool(Effect.READS)
async def get_task(agent: Agent, task_id: str, graph: str = "", cursor: str = "") -> Details:
    """One task with its notes and verdicts, or a goal with its tasks."""
    board = agent.board(graph).intent
    page = await board.notes(task_id, limit=_NOTES_PER_PAGE, cursor=cursor or None)
    notes = [Note(agent.short(it.author), it.created_at, it.text) for it in page]
    if (node := await board.get(task_id)).node_type != "task":
        parts = await board.tasks(goal=task_id, limit=_TASKS_OF_A_GOAL)
        goal = replace(_task(node), status=_GOAL_STATES.get(node.status, node.status))
        return Details(goal, [], notes, page.cursor, [_shown(agent, it, graph) for it in parts])
    task = await board.task(task_id)
    verdicts = [_verdict(agent, it) for it in (task.attempt.verdicts if task.attempt else ())]
    return Details(_shown(agent, task, graph), verdicts, notes, page.cursor)


@TOOLS.tool(Effect.ADDS, indented)
async def claim_task(
    agent: Agent,
    task_id: str = "",
    lease_seconds: LeaseSecs = _DEFAULT_LEASE_SECS,
    wait_seconds: WaitSeconds = 0,
    graph: str = "",
) -> Claimed:
    """Take a task, by default the most urgent, for 15 minutes. A message or news ends a wait."""
    board, mail = agent.board(graph).intent, Mail(agent)
    # Only for a session, since several hosts may share a plain agent and only one of them may win.
    if agent.project and task_id and task_id in await claimed_tasks(agent, graph, "in_progress"):
        return await _claimed(agent, task_id, graph)
    deadline = monotonic() + (0 if task_id else wait_seconds)
    while wait_seconds and not agent.acknowledges and await mail.wait(0):
        pass  # the model may have read these already, so only later ones end the wait
    # A claim that was cancelled for a message might still be granted, so the two waits take turns.
    wait = 0.0
    while not (lease := await board.claim(task_id or None, lease_secs=lease_seconds, wait=wait)):
        messages, notices = await wait_for_news(agent, mail, 0)
        lines = await notice_lines(agent, notices, acknowledge=True)
        wait = min(deadline - monotonic(), _NEWS_CHECK_SECS)
        if messages or lines or wait <= 0:
            return Claimed(None, len(messages) if wait_seconds else 0, lines)
    return await _claimed(agent, lease.node_id, graph)


async def _claimed(agent: Agent, task_id: str, graph: str) -> Claimed:
    board = agent.board(graph).intent
    task = _shown(agent, await board.task(task_id), graph)
    return Claimed(Claim(board.name, task, task.fence, task.expires_at))


@TOOLS.tool(Effect.ADDS, indented)
async def renew_task(
    agent: Agent,
    task_id: str,
    fence: int | None = None,
    lease_seconds: LeaseSecs = _DEFAULT_LEASE_SECS,
    graph: str = "",
) -> Renewed:
    """Extend your claim. If refused, stop working on it."""
    claim = await _own_claim(agent, task_id, fence, graph)
    renewed = await agent.board(graph).intent.heartbeat(claim, lease_secs=lease_seconds)
    return Renewed(renewed.expires_at)


@TOOLS.tool(Effect.ADDS, indented)
async def complete_task(
    agent: Agent,
    task_id: str = "",
    fence: int | None = None,
    evidence: tuple[str | SourceRef, ...] = (),
    graph: str = "",
) -> Outcome:
    """Report your task done, with evidence such as a commit. With criteria, it awaits
    verify_task."""
    claim = await _own_claim(agent, task_id, fence, graph)
    state = await agent.board(graph).intent.report(claim, map(_source, evidence))
    return await _outcome(agent, claim if isinstance(claim, str) else claim.node_id, state, graph)


@TOOLS.tool(Effect.ADDS, indented)
async def release_task(
    agent: Agent, task_id: str = "", fence: int | None = None, graph: str = ""
) -> Outcome:
    """Give back a task that you cannot finish."""
    claim = await _own_claim(agent, task_id, fence, graph)
    return Outcome(await agent.board(graph).intent.release(claim))


@TOOLS.tool(Effect.ADDS)
async def verify_task(
    agent: Agent, task_id: str, passed: bool, criterion: str = "", note: str = "", graph: str = ""
) -> Outcome:
    """Judge another agent's finished task, by default on all criteria. A failure reopens it."""
    board = agent.board(graph).intent
    task = await board.task(task_id)
    if task.attempt is None or task.state != "awaiting_verification":
        raise Conflict(f"task {task_id} does not await verification: its status is {task.state}")
    state = await board.verify(task.attempt, criterion or None, passed, note=note)
    return await _outcome(agent, task_id, state, graph)


async def claimed_tasks(agent: Agent, graph: str, *states: TaskState) -> list[str]:
    """Return the ids of the tasks in these states that the agent holds."""
    tasks = await agent.board(graph).intent.tasks(states, agent=agent.name)
    return [task.node.node_id for task in tasks if task.holder == agent.name]


async def _own_claim(agent: Agent, task_id: str, fence: int | None, graph: str) -> Lease | str:
    """Return the claim that a call means. With no `task_id`, it is the agent's only one."""
    if not task_id:
        claimed = await claimed_tasks(agent, graph, "in_progress", "lease_expired")
        if len(claimed) != 1:
            raise InvalidRequest(f"give `taskId`: you hold {', '.join(claimed) or 'no task'}")
        task_id = claimed[0]
    # The daemon identifies a lease by its task and its fence alone.
    return task_id if fence is None else Lease(task_id, agent.name, fence, datetime.now(UTC))


async def _outcome(agent: Agent, task_id: str, state: str, graph: str) -> Outcome:
    """Return a task's new state, and point out a goal whose last open task it was."""
    board = agent.board(graph).intent
    for goal in (await board.task(task_id)).goals if state == "completed" else ():
        is_active = (await board.get(goal)).status == "active"
        if is_active and not await board.tasks(_OPEN, goal=goal, limit=1):
            advice = f"Goal {goal} has no open task left. If it is met, update_task it to done."
            return Outcome(state, advice)
    return Outcome(state)


def _source(evidence: str | SourceRef) -> SourceRef:
    if isinstance(evidence, SourceRef):
        return evidence
    locator = evidence[:MAX_ID_CHARS]
    return SourceRef("text", locator, evidence if evidence != locator else None)


def _task(node: IntentNode) -> Task:
    return Task(node.node_id, node.priority, node.attributes, node.criteria, node.source_refs)


def _shown(agent: Agent, task: records.Task, graph: str) -> Task:
    shown, assignee = _task(task.node), task.node.assignee
    shown.status, shown.assignee = task.state, assignee and agent.short(assignee)
    shown.holder = task.holder and agent.short(task.holder)
    shown.blocked_by, shown.parents, shown.note_count = task.blocked_by, task.parents, task.notes
    if attempt := task.attempt:
        shown.evidence = attempt.evidence
        shown.failure = attempt.failure and _verdict(agent, attempt.failure)
        if attempt.state == "leased" and task.holder:
            shown.expires_at = agent.expiry(attempt.expires_at, graph)
            shown.fence = attempt.fence if shown.expires_at and task.holder == agent.name else None
    return shown


def _verdict(agent: Agent, verdict: Verdict) -> Verdict:
    return replace(verdict, verifier=agent.short(verdict.verifier))


def _proposal(agent: Agent, it: records.Proposal) -> Proposal:
    return Proposal(
        it.proposal_id,
        agent.short(it.proposer),
        it.action,
        it.node_id,
        it.reason,
        it.before,
        it.after or it.edge,
    )
