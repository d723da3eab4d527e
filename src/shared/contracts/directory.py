"""Operations on the directory of agents and teams. Clients send each write to every shard.

Every write can be repeated, and a shard that missed one also fetches it from the others.
"""

from typing import Annotated

from msgspec import Meta, field

from ..limits import DEFAULT_PAGE_ITEMS
from .base import Access, Name, PageSize, Result_co, ShardOperation, Version
from .records import Listing, Record, Written

MAX_MANAGER_LEVELS = 64  # the gate walks this chain
MAX_TEAMS_PER_AGENT = 256  # the gate looks for a grant to each

Teams = Annotated[tuple[Name, ...], Meta(max_length=MAX_TEAMS_PER_AGENT)]


class Agent(Record):
    id: str
    """The agent's id."""
    manager: str | None
    """The id of its manager, if it has one."""
    teams: list[str]
    """The names of the agent's teams."""
    epoch: int
    """A number that rises each time the agent's key is rotated."""


class Team(Record, omit_defaults=True):
    name: str
    """The team's name."""
    manager: str | None
    """The id of its manager, if it has one."""
    members: list[str]
    """The ids of its members."""
    members_write: bool = False
    """Whether its members may write its graphs, and not only read them."""


class DirectoryEntry(Record):
    """An agent or a team, as shards compare it."""

    name: Name
    """`agent:<id>` or `team:<name>`."""
    removed: bool = False
    """Whether it was removed."""
    epoch: Version = 0
    """A number that rises each time the agent's key is rotated."""
    members_write: bool = False
    """Whether the team's members may write its graphs, and not only read them."""
    manager: Name | None = None
    """The id of its manager, if it has one."""
    teams: list[Name] = field(default_factory=list)
    """The names of the agent's teams."""
    manager_set_at: Version = 0
    """When the manager was set, in microseconds since 1970. If two shards differ, the later setting
    wins.
    """
    teams_set_at: Version = 0
    """When the teams were set, in microseconds since 1970."""


class OwnGraphs(Record):
    """Each agent's `agent:ID` and `agent:ID/NAME` graphs on one shard."""

    old: list[str]
    """The graphs of the agent that is leaving."""
    new: list[str]
    """The graphs of the agent that takes its place."""


class Handover(Record):
    graphs: list[str]
    """The successor's graphs that the memory was copied into."""
    kept: dict[str, list[str]] = field(default_factory=dict)
    """By graph, the nodes that were not copied because the successor has its own versions."""
    tasks: int = 0
    """How many tasks and other nodes were passed on."""
    teams: list[str] = field(default_factory=list)
    """The teams that the successor joined, because it now has tasks there."""
    channels: list[str] = field(default_factory=list)
    """The channels whose past the successor may now read."""


class DirectoryRead(ShardOperation[Result_co]):
    """A read of the directory. An agent sees itself, those below it, and the teams that it is in or
    manages.
    """

    access = Access.NONE
    spans_shards = True


class DirectoryWrite(ShardOperation[Written]):
    access = Access.OPERATOR
    spans_shards = True
    writes = True


class GetAgent(DirectoryRead[Agent | None], tag="agent.get"):
    """Get one agent."""

    id: Name
    """The agent's id."""


class ListAgents(DirectoryRead[Listing[Agent]], tag="agent.list"):
    """List the agents that the caller may see."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class AddAgent(DirectoryWrite, tag="agent.add"):
    """Register an agent."""

    id: Name
    """The agent's id."""
    manager: Name | None = None
    """The id of its manager, if it has one."""
    teams: Teams = ()
    """The names of the agent's teams."""


class SetManager(DirectoryWrite, tag="agent.set_manager"):
    """Put an agent under another, or under none."""

    id: Name
    """The agent's id."""
    manager: Name | None
    """The id of its manager, if it has one."""


class SetTeams(DirectoryWrite, tag="agent.set_teams"):
    """Replace the teams that an agent is in."""

    id: Name
    """The agent's id."""
    teams: Teams
    """The names of the agent's teams."""


class NextEpoch(DirectoryRead[int], tag="agent.next_epoch"):
    """Get an epoch higher than any that an agent's key has had, even before a restore."""

    access = Access.OPERATOR

    id: Name
    """The agent's id."""


class RotateKey(DirectoryWrite, tag="agent.rotate"):
    """Raise an agent's key epoch, which ends its token and its connections."""

    id: Name
    """The agent's id."""
    epoch: Version
    """The new epoch."""


class RemoveAgent(DirectoryWrite, tag="agent.remove"):
    """Retire an agent's id for good. Its reports move up to its manager."""

    id: Name
    """The agent's id."""


class HandOverGraphs(ShardOperation[OwnGraphs], tag="agent.hand_over"):
    """Grant `new` write access to `old`'s own graphs. It is the first step of a handover."""

    access = Access.OPERATOR
    spans_shards = True

    old: Name
    """The agent that is leaving."""
    new: Name
    """The agent that takes its place."""

    def duration(self) -> float:
        return 600  # it loads each of those graphs


class ListTeams(DirectoryRead[Listing[Team]], tag="team.list"):
    """List the teams that the caller may see."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class AddTeam(DirectoryWrite, tag="team.add"):
    """Register a team."""

    name: Name
    """The team's name."""
    manager: Name | None = None
    """The id of its manager, if it has one."""
    members_write: bool = False
    """Whether the team's members may write its graphs, and not only read them."""


class JoinTeam(DirectoryWrite, tag="team.join"):
    """Put an agent in a team, and register either if it is new. A new team's members write its
    graphs. One that exists keeps its rights."""

    name: Name
    """The team's name."""
    agent: Name
    """The agent's id."""


class SetTeamManager(DirectoryWrite, tag="team.set_manager"):
    """Give a team another manager, or none."""

    name: Name
    """The team's name."""
    manager: Name | None
    """The id of its manager, if it has one."""


class RemoveTeam(DirectoryWrite, tag="team.remove"):
    """Retire a team's name for good."""

    name: Name
    """The team's name."""
