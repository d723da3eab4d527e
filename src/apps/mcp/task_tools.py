"""Claiming and completing the tasks of an intent graph."""

from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Struct

from ...client.api.intent import Intent
from ...client.api.modes import Async
from ...shared.contracts.intent_records import IntentNode, Lease, SourceRef
from ...shared.limits import MAX_LEASE_SECS, MAX_PAGE_ITEMS
from .agent import Agent
from .tool import Effect, Toolbox, WaitSeconds, about

TOOLS = Toolbox()

_DEFAULT_LEASE_SECS = 900  # a model renews only between its steps, which can take minutes
_DEFAULT_TASKS = 20  # a page for a model to read

Board = Annotated[str, about("The graph with the tasks, such as team:core. By default, your own.")]
TaskId = Annotated[str, about("The task's id.")]
Fence = Annotated[int, about("The number that claim_task gave you.", ge=0)]
LeaseSeconds = Annotated[
    float, about("How long from now the task is yours alone.", gt=0, le=MAX_LEASE_SECS)
]


class Task(Struct, rename="camel"):
    task_id: str
    priority: int
    attributes: Annotated[Any, about("What is to be done.")]
    criteria: Annotated[list[str], about("What verifiers will check.")]
    sources: Annotated[list[SourceRef], about("Where the task came from.")]


class Tasks(Struct):
    tasks: list[Task]


class Claim(Struct, rename="camel"):
    graph: str
    task: Task
    fence: int
    expires_at: datetime


class Claimed(Struct):
    claim: Annotated[Claim | None, about("Null if no task was ready.")]


class Renewed(Struct, rename="camel"):
    expires_at: datetime


class Outcome(Struct):
    state: Annotated[str, about("completed, released, or reported if verifiers must decide.")]


@TOOLS.tool(Effect.READS)
async def list_tasks(
    agent: Agent,
    graph: Board = "",
    limit: Annotated[int, about("The most to return.", ge=1, le=MAX_PAGE_ITEMS)] = _DEFAULT_TASKS,
) -> Tasks:
    """The tasks that are ready to be claimed, most urgent first."""
    return Tasks([*map(_task, await _board(agent, graph).ready(limit=limit))])


@TOOLS.tool(Effect.ADDS)
async def claim_task(
    agent: Agent,
    graph: Board = "",
    task_id: Annotated[str, about("By default, the most urgent that is ready.")] = "",
    lease_seconds: LeaseSeconds = _DEFAULT_LEASE_SECS,
    wait_seconds: WaitSeconds = 0,
) -> Claimed:
    """Take a task, so that no other agent works on it. Keep its taskId and fence for
    complete_task. Once the lease runs out another agent may take it: see renew_task."""
    board = _board(agent, graph)
    lease = await board.claim(task_id or None, lease_secs=lease_seconds, wait=wait_seconds)
    if lease is None:
        return Claimed(None)
    task = _task(await board.get(lease.node_id))
    return Claimed(Claim(board.name, task, lease.fence, lease.expires_at))


@TOOLS.tool(Effect.ADDS)
async def renew_task(
    agent: Agent,
    task_id: TaskId,
    fence: Fence,
    graph: Board = "",
    lease_seconds: LeaseSeconds = _DEFAULT_LEASE_SECS,
) -> Renewed:
    """Keep a task that you have claimed for longer. If this fails because another agent has
    taken it, stop working on it."""
    lease = _lease(agent, task_id, fence)
    renewed = await _board(agent, graph).heartbeat(lease, lease_secs=lease_seconds)
    return Renewed(renewed.expires_at)


@TOOLS.tool(Effect.ADDS)
async def complete_task(
    agent: Agent,
    task_id: TaskId,
    fence: Fence,
    graph: Board = "",
    evidence: Annotated[
        tuple[SourceRef, ...], about('What shows it, as {"kind": "commit", "locator": "4f2a"}.')
    ] = (),
) -> Outcome:
    """Report that a task you have claimed is done. One with criteria then waits for verifiers.
    It is refused if another agent has claimed the task since."""
    return Outcome(await _board(agent, graph).report(_lease(agent, task_id, fence), evidence))


@TOOLS.tool(Effect.ADDS)
async def release_task(agent: Agent, task_id: TaskId, fence: Fence, graph: Board = "") -> Outcome:
    """Give back a task that you have claimed and cannot finish, for another agent to take."""
    return Outcome(await _board(agent, graph).release(_lease(agent, task_id, fence)))


def _board(agent: Agent, graph: str) -> Intent[Async]:
    return (agent.client.graph(graph) if graph else agent.graph).intent


def _task(node: IntentNode) -> Task:
    return Task(node.node_id, node.priority, node.attributes, node.criteria, node.source_refs)


def _lease(agent: Agent, task_id: str, fence: int) -> Lease:
    """The daemon knows a lease by its task and its fence alone."""
    return Lease(task_id, agent.client.agent, fence, datetime.now(UTC))
