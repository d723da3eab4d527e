"""Reserving a repository's files, so that two agents do not edit one at once."""

from datetime import datetime

from msgspec import Struct

from ...shared.contracts.base import LeaseSecs
from ...shared.contracts.reservations import DEFAULT_RESERVATION_SECS
from ...shared.errors import InvalidRequest
from ...shared.file_patterns import expand
from ..hosts.project import patterns_from_root
from .agent import Agent
from .task_tools import claimed_tasks
from .tool import Effect, Group

TOOLS = Group()


class Reserved(Struct, rename="camel", omit_defaults=True):
    patterns: list[str]
    expires_at: datetime | None = None
    """A session's reservations have none, as they last for as long as it does."""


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
    patterns = _from_root(agent, patterns)
    if joined := [it for it in expand(patterns) if "," in it]:  # which would protect no file
        raise InvalidRequest(
            f"{joined[0]!r} looks like several paths: give a list, or write `?` for a name's comma"
        )
    if not task_id:
        # Models seldom name their task, and its files should be free once it is done.
        claimed = await claimed_tasks(agent, graph, "in_progress")
        task_id = claimed[0] if len(claimed) == 1 else ""
    held = await agent.board(graph).reserve(
        patterns,
        lease_secs=lease_seconds,
        shared=shared,
        reason=reason,
        task=task_id or None,
        repository=agent.repository,
    )
    return Reserved([it.pattern for it in held], agent.expiry(held[0].expires_at, graph))


@TOOLS.tool(Effect.SETTLES)
async def release_files(
    agent: Agent, patterns: list[str] | None = None, graph: str = ""
) -> Released:
    """End your reservations, by default all."""
    return Released(await agent.board(graph).release(patterns and _from_root(agent, patterns)))


def _from_root(agent: Agent, patterns: list[str]) -> list[str]:
    return patterns_from_root(patterns, agent.folder) if agent.folder else patterns
