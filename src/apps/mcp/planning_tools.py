"""Shaping a board: creating and changing tasks, and the decisions that take authority."""

from typing import Literal

from msgspec import Struct

from ...shared.contracts.intent_records import Outcome
from ...shared.errors import EpigraphError, InvalidRequest
from .agent import Agent
from .tool import Effect, Group, NonEmpty

TOOLS = Group()


class Changed(Struct, rename="camel", omit_defaults=True):
    task_id: str
    awaiting_approval: list[str] = []
    """The proposals that the change became, where policy asks for approval."""


class Noted(Struct):
    number: int


class Decided(Struct):
    approved: bool


class TakenBack(Struct):
    tasks: list[str]
    files: list[str]


@TOOLS.tool(Effect.ADDS)
async def create_task(
    agent: Agent,
    title: NonEmpty,
    description: str = "",
    type: Literal["task", "goal"] = "task",
    parent: str = "",
    depends_on: tuple[str, ...] = (),
    criteria: tuple[str, ...] = (),
    assignee: str = "",
    priority: int = 0,
    labels: tuple[str, ...] = (),
    graph: str = "",
) -> Changed:
    """Add a task, or a goal as a parent of tasks. Another agent must verify its criteria. Only an
    assignee may claim it. A higher priority goes first."""
    created = await agent.board(graph).intent.create(
        type,
        {"title": title} | _given(description=description, labels=[*labels]),
        parent=parent or None,
        depends_on=depends_on,
        criteria=criteria,
        assignee=await agent.resolve(assignee) or None,
        priority=priority,
    )
    return _changed(created.id, [created])


# Codex without a terminal cancels any tool that is marked destructive, and this one can be undone.
@TOOLS.tool(Effect.ADDS)
async def update_task(
    agent: Agent,
    task_id: str,
    title: str = "",
    description: str = "",
    criteria: tuple[str, ...] | None = None,
    assignee: str | None = None,
    priority: int | None = None,
    depends_on: tuple[str, ...] = (),
    remove_depends_on: tuple[str, ...] = (),
    status: Literal["open", "cancelled", "done"] | None = None,
    labels: tuple[str, ...] | None = None,
    graph: str = "",
) -> Changed:
    """Change only the given fields. dependsOn adds. An empty assignee clears it. done is for
    goals, and open reopens."""
    board = agent.board(graph).intent
    if status == "done" and (await board.get(task_id)).node_type == "task":
        raise InvalidRequest(f"{task_id} is a task: finish it with claim_task and complete_task")
    assignee = assignee and await agent.resolve(assignee)
    texts = _given(title=title, description=description)
    if labels is not None:
        texts["labels"] = [*labels]
    done: dict[str, Outcome] = {}
    try:
        if status == "open":  # first, since a closed task cannot be changed
            done["status"] = await board.reopen(task_id)
        for other in depends_on:
            done[f"dependsOn {other}"] = await board.link(task_id, other, "depends_on")
        for other in remove_depends_on:
            done[f"removeDependsOn {other}"] = await board.unlink(task_id, other, "depends_on")
        if texts or (criteria, assignee, priority) != (None, None, None):
            done["the fields"] = await board.update(
                task_id, texts or None, criteria=criteria, assignee=assignee, priority=priority
            )
        if status in ("cancelled", "done"):
            done["status"] = await (board.complete if status == "done" else board.deprecate)(
                task_id
            )
    except EpigraphError as error:
        if done:
            raise type(error)(f"{error}. Changed before that: {', '.join(done)}") from None
        raise
    if not done:
        raise InvalidRequest("give at least one field to change")
    return _changed(task_id, [*done.values()])


@TOOLS.tool(Effect.ADDS)
async def add_note(agent: Agent, task_id: str, text: str, graph: str = "") -> Noted:
    """Note progress on a task, for whoever works on it next."""
    return Noted(await agent.board(graph).intent.add_note(task_id, text))


@TOOLS.tool(Effect.CHANGES)
async def decide_proposal(
    agent: Agent, proposal_id: str, approve: bool, reason: str = "", graph: str = ""
) -> Decided:
    """Approve or reject another agent's proposed change."""
    board = agent.board(graph).intent
    await (board.approve if approve else board.deny)(proposal_id, cause=reason or None)
    return Decided(approve)


@TOOLS.tool(Effect.DELETES)
async def take_back(agent: Agent, holder: str, reason: str, graph: str = "") -> TakenBack:
    """Free all tasks and files held by an agent that has stopped."""
    board, holder = agent.board(graph), await agent.resolve(holder)
    files = [it.pattern for it in await board.reservations(holder=holder)]
    await board.release(holder=holder, cause=reason)
    held = await board.intent.tasks(["in_progress", "lease_expired"], agent=holder)
    attempts = [task.attempt for task in held if task.attempt and task.holder == holder]
    for attempt in attempts:
        await board.intent.take_back(attempt, cause=reason)
    return TakenBack([attempt.node_id for attempt in attempts], files)


def _given(**attributes: object) -> dict[str, object]:
    return {name: value for name, value in attributes.items() if value}


def _changed(task_id: str, outcomes: list[Outcome]) -> Changed:
    proposals = [it.proposal_id for it in outcomes if it.decision == "ask" and it.proposal_id]
    return Changed(task_id, proposals)
