"""Who else is there, and what each is doing."""

from datetime import datetime

from msgspec import Struct

from ...shared.contracts.presence import HeldTask, Presence
from ...shared.names import account_of, is_session
from .agent import Agent, note_use
from .tool import Effect, Group

TOOLS = Group()


class Files(Struct, omit_defaults=True):
    graph: str
    pattern: str
    shared: bool
    expires_at: datetime | None = None
    """It is left out for a session, whose reservations last as long as it does."""


class Teammate(Struct, rename="camel", omit_defaults=True):
    name: str
    connected: bool
    teams: list[str]
    status: str
    tasks: list[HeldTask]
    files: list[Files]
    last_seen: datetime | None = None
    manager: str | None = None


class Agents(Struct, omit_defaults=True):
    agents: list[Teammate]
    missing: list[str] = []
    you: str = ""


class Status(Struct):
    status: str


@TOOLS.tool(Effect.READS)
async def list_agents(agent: Agent) -> Agents:
    """Your teammates: who is connected, their status, tasks and files."""
    present = await agent.client.agents.presence()
    here = [it for it in present if not agent.team or _is_in_team(agent, it)]
    return Agents(
        [_teammate(agent, it) for it in here], [*present.missing], agent.short(agent.name)
    )


def _is_in_team(agent: Agent, other: Presence) -> bool:
    """Whether to list another agent as a teammate. The sessions' own account is listed only if it
    holds something.
    """
    if agent.project and other.id == account_of(agent.name):
        return bool(other.tasks or other.files)
    return agent.team in other.teams or not other.teams


def _teammate(agent: Agent, other: Presence) -> Teammate:
    tasks = [it for it in other.tasks if not agent.is_other_teams(it.graph)]
    files = [
        Files(it.graph, it.pattern, it.shared, None if is_session(other.id) else it.expires_at)
        for it in other.files
        if not agent.is_other_teams(it.graph)
    ]
    for graph in {*(it.graph for it in tasks), *(it.graph for it in files)}:
        note_use(graph)
    teams = [team for team in other.teams if agent.team in (None, team)]
    name = agent.short(other.id)
    return Teammate(
        name, other.connected, teams, other.status, tasks, files, other.last_seen, other.manager
    )


@TOOLS.tool(Effect.SETTLES)
async def set_status(agent: Agent, status: str) -> Status:
    """Say in one line what you are doing."""
    await agent.client.agents.set_status(status)
    return Status(status)
