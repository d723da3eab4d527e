"""Who else is there, and what each is doing."""

from datetime import datetime

from msgspec import Struct

from ...shared.contracts.presence import HeldFiles, HeldTask
from .agent import Agent
from .tool import Effect, Group

TOOLS = Group()


class Teammate(Struct, rename="camel", omit_defaults=True):
    name: str
    connected: bool
    teams: list[str]
    status: str
    tasks: list[HeldTask]
    files: list[HeldFiles]
    last_seen: datetime | None = None
    manager: str | None = None


class Agents(Struct, omit_defaults=True):
    agents: list[Teammate]
    missing: list[str] = []


class Status(Struct):
    status: str


@TOOLS.tool(Effect.READS)
async def list_agents(agent: Agent) -> Agents:
    """Your teammates: who is connected, their status, tasks and files."""
    present = await agent.client.agents.presence()
    agents = [
        Teammate(
            it.id, it.connected, it.teams, it.status, it.tasks, it.files, it.last_seen, it.manager
        )
        for it in present
    ]
    return Agents(agents, [*present.missing])


@TOOLS.tool(Effect.SETTLES)
async def set_status(agent: Agent, status: str) -> Status:
    """Say in one line what you are doing."""
    await agent.client.agents.set_status(status)
    return Status(status)
