"""Working on a board's tasks: finding, claiming, completing and verifying them."""

from datetime import UTC, datetime
from time import monotonic
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from ...client.api.inbox import Inbox
from ...client.api.modes import Async
from ...shared.contracts import intent_records as records
from ...shared.contracts.intent import LeaseSecs
from ...shared.contracts.intent_records import IntentNode, Lease, SourceRef, TaskState, Verdict
from ...shared.errors import Conflict
from ...shared.limits import MAX_PAGE_ITEMS
from .agent import Agent
from .tool import Effect, Group, WaitSeconds, indented

TOOLS = Group()

_DEFAULT_LEASE_SECS = 900  # a model renews only between its steps, which can take minutes
_DEFAULT_TASKS = 20  # a page for a model to read
_NOTES_PER_PAGE = 50
_MAIL_CHECK_SECS = 0.5  # how long a new message may take to end a wait for a task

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


class Claim(Struct, rename="camel"):
    graph: str
    task: Task
    fence: int
    expires_at: datetime


class Claimed(Struct, rename="camel", omit_defaults=True):
    claim: Claim | None
    new_messages: int = 0


class Renewed(Struct, rename="camel"):
    expires_at: datetime


class Outcome(Struct):
    state: str


@TOOLS.tool(Effect.READS, indented)
async def list_tasks(
    agent: Agent,
    status: Status | None = None,
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE_ITEMS)] = _DEFAULT_TASKS,
    graph: str = "",
    cursor: str = "",
) -> Tasks:
    """Tasks, most urgent first, with holders and blockers. By default those that you can claim,
    then other open ones and proposals."""
    board = agent.board(graph).intent
    if status:
        states = None if status == "all" else [status]
        page = await board.tasks(states, limit=limit, cursor=cursor or None)
        return Tasks([_shown(agent, task) for task in page], cursor=page.cursor)
    ready = await board.ready(limit=limit)
    page = await board.tasks(_OPEN, limit=min(2 * limit, MAX_PAGE_ITEMS))
    shown = {task.node.node_id: _shown(agent, task) for task in page}
    tasks = [shown.pop(node.node_id, _task(node)) for node in ready]
    proposals = await board.proposals(limit=limit)
    more = "give a status to list the rest" if page.cursor else None
    return Tasks(tasks, [*shown.values()], [*map(_proposal, proposals)], more)


@TOOLS.tool(Effect.READS)
async def get_task(agent: Agent, task_id: str, graph: str = "", cursor: str = "") -> Details:
    """One task with its notes and verdicts."""
    board = agent.board(graph).intent
    task = await board.task(task_id)
    page = await board.notes(task_id, limit=_NOTES_PER_PAGE, cursor=cursor or None)
    notes = [Note(it.author, it.created_at, it.text) for it in page]
    verdicts = task.attempt.verdicts if task.attempt else []
    return Details(_shown(agent, task), verdicts, notes, page.cursor)


@TOOLS.tool(Effect.ADDS, indented)
async def claim_task(
    agent: Agent,
    task_id: str = "",
    lease_seconds: LeaseSecs = _DEFAULT_LEASE_SECS,
    wait_seconds: WaitSeconds = 0,
    graph: str = "",
) -> Claimed:
    """Take a task, by default the most urgent, for 15 minutes. Keep its fence. A new message ends
    a wait."""
    board = agent.board(graph).intent
    inbox = Inbox[Async](agent.client.router)  # its own, so that read_inbox still gets them
    deadline = monotonic() + wait_seconds
    while wait_seconds and await inbox.wait(0):
        pass  # these were there before the wait
    # A claim that was cancelled for a message might have been granted, so they take turns.
    while True:
        wait = min(max(deadline - monotonic(), 0), _MAIL_CHECK_SECS)
        if lease := await board.claim(task_id or None, lease_secs=lease_seconds, wait=wait):
            task = _shown(agent, await board.task(lease.node_id))
            return Claimed(Claim(board.name, task, lease.fence, lease.expires_at))
        if monotonic() >= deadline:
            return Claimed(None)
        if messages := await inbox.wait(0):
            return Claimed(None, len(messages))


@TOOLS.tool(Effect.ADDS, indented)
async def renew_task(
    agent: Agent,
    task_id: str,
    fence: int,
    lease_seconds: LeaseSecs = _DEFAULT_LEASE_SECS,
    graph: str = "",
) -> Renewed:
    """Extend your claim. If refused, stop working on it."""
    lease = _lease(agent, task_id, fence)
    renewed = await agent.board(graph).intent.heartbeat(lease, lease_secs=lease_seconds)
    return Renewed(renewed.expires_at)


@TOOLS.tool(Effect.ADDS, indented)
async def complete_task(
    agent: Agent, task_id: str, fence: int, evidence: tuple[SourceRef, ...] = (), graph: str = ""
) -> Outcome:
    """Report your task done, with evidence such as kind commit, locator 4f2a. With criteria, it
    awaits verify_task."""
    return Outcome(await agent.board(graph).intent.report(_lease(agent, task_id, fence), evidence))


@TOOLS.tool(Effect.ADDS, indented)
async def release_task(agent: Agent, task_id: str, fence: int, graph: str = "") -> Outcome:
    """Give back a task that you cannot finish."""
    return Outcome(await agent.board(graph).intent.release(_lease(agent, task_id, fence)))


@TOOLS.tool(Effect.ADDS)
async def verify_task(
    agent: Agent, task_id: str, passed: bool, criterion: str = "", note: str = "", graph: str = ""
) -> Outcome:
    """Judge another agent's finished task, by default on all criteria. A failure reopens it."""
    board = agent.board(graph).intent
    task = await board.task(task_id)
    if task.attempt is None or task.state != "awaiting_verification":
        raise Conflict(f"task {task_id} does not await verification: its status is {task.state}")
    judged = {verdict.criterion for verdict in task.attempt.verdicts}
    state: str = task.attempt.state
    for each in [criterion] if criterion else [it for it in task.node.criteria if it not in judged]:
        state = await board.verify(task.attempt, each, passed, note=note)
        if not passed:
            break
    return Outcome(state)


def _task(node: IntentNode) -> Task:
    return Task(node.node_id, node.priority, node.attributes, node.criteria, node.source_refs)


def _shown(agent: Agent, task: records.Task) -> Task:
    shown = _task(task.node)
    shown.status, shown.holder, shown.assignee = task.state, task.holder, task.node.assignee
    shown.blocked_by, shown.parents, shown.note_count = task.blocked_by, task.parents, task.notes
    if attempt := task.attempt:
        shown.evidence, shown.failure = attempt.evidence, attempt.failure
        if attempt.state == "leased" and task.holder:
            shown.expires_at = attempt.expires_at
            shown.fence = attempt.fence if task.holder == agent.name else None
    return shown


def _proposal(it: records.Proposal) -> Proposal:
    return Proposal(
        it.proposal_id,
        it.proposer,
        it.action,
        it.node_id,
        it.reason,
        it.before,
        it.after or it.edge,
    )


def _lease(agent: Agent, task_id: str, fence: int) -> Lease:
    """The daemon knows a lease by its task and its fence alone."""
    return Lease(task_id, agent.name, fence, datetime.now(UTC))
