"""Reserving a repository's files, so that two agents do not edit one at once."""

from datetime import datetime

from msgspec import Struct

from ...shared.contracts.intent import LeaseSecs
from ...shared.contracts.reservations import DEFAULT_RESERVATION_SECS
from ...shared.errors import InvalidRequest
from ...shared.file_patterns import expand
from .agent import Agent
from .tool import Effect, Group

TOOLS = Group()


class Reserved(Struct, rename="camel"):
    patterns: list[str]
    expires_at: datetime


class Released(Struct):
    released: int


@TOOLS.tool(Effect.SETTLES)
async def reserve_files(
    agent: Agent,
    patterns: list[str],
    reason: str = "",
    task_id: str = "",
    shared: bool = False,
    lease_seconds: LeaseSecs = DEFAULT_RESERVATION_SECS,
    graph: str = "",
) -> Reserved:
    """Reserve paths or globs, relative to the repository's root, before you edit. They last an
    hour, or end with your task. A refusal names the holder."""
    if joined := [it for it in expand(patterns) if ", " in it]:  # which would protect no file
        raise InvalidRequest(
            f"{joined[0]!r} looks like several paths: give a list, or write `?` for a name's comma"
        )
    board = agent.board(graph)
    if not task_id:
        # Models seldom name their task, and its files must not outlast an agent that has died.
        tasks = await board.intent.tasks(["in_progress"], agent=agent.name)
        claimed = [task.node.node_id for task in tasks if task.holder == agent.name]
        task_id = claimed[0] if len(claimed) == 1 else ""
    held = await board.reserve(
        patterns, lease_secs=lease_seconds, shared=shared, reason=reason, task=task_id or None
    )
    return Reserved([it.pattern for it in held], held[0].expires_at)


@TOOLS.tool(Effect.SETTLES)
async def release_files(
    agent: Agent, patterns: list[str] | None = None, graph: str = ""
) -> Released:
    """End your reservations, by default all."""
    return Released(await agent.board(graph).release(patterns))
