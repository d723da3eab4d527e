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
    manager: str | None
    teams: list[str]
    epoch: int
    """Rises with each rotation of the agent's key."""


class Team(Record, omit_defaults=True):
    name: str
    manager: str | None
    members: list[str]
    members_write: bool = False
    """Whether its members may write its graphs, and not only read them."""


class DirectoryEntry(Record):
    """An agent or a team, as shards compare it."""

    name: Name
    """`agent:<id>` or `team:<name>`."""
    removed: bool = False
    epoch: Version = 0
    members_write: bool = False
    manager: Name | None = None
    teams: list[Name] = field(default_factory=list)
    manager_set_at: Version = 0
    """In microseconds since 1970. Where shards differ, the later setting wins."""
    teams_set_at: Version = 0


class OwnGraphs(Record):
    """Each agent's `agent:ID` and `agent:ID/NAME` graphs on one shard."""

    old: list[str]
    new: list[str]


class Handover(Record):
    graphs: list[str]
    """The successor's graphs that the memory was copied into."""
    kept: dict[str, list[str]] = field(default_factory=dict)
    """By graph, the nodes that the successor had with other contents, and keeps as they are."""
    tasks: int = 0
    teams: list[str] = field(default_factory=list)
    """Those that it joined, because it has tasks there."""
    channels: list[str] = field(default_factory=list)


class DirectoryRead(ShardOperation[Result_co]):
    """An agent sees itself, those below it, and the teams that it is in or manages."""

    access = Access.NONE
    spans_shards = True


class DirectoryWrite(ShardOperation[Written]):
    access = Access.OPERATOR
    spans_shards = True
    writes = True


class GetAgent(DirectoryRead[Agent | None], tag="agent.get"):
    """One agent."""

    id: Name


class ListAgents(DirectoryRead[Listing[Agent]], tag="agent.list"):
    """The agents that the caller may see."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class AddAgent(DirectoryWrite, tag="agent.add"):
    """Register an agent."""

    id: Name
    manager: Name | None = None
    teams: Teams = ()


class SetManager(DirectoryWrite, tag="agent.set_manager"):
    """Put an agent under another, or under none."""

    id: Name
    manager: Name | None


class SetTeams(DirectoryWrite, tag="agent.set_teams"):
    """Replace the teams that an agent is in."""

    id: Name
    teams: Teams


class NextEpoch(DirectoryRead[int], tag="agent.next_epoch"):
    """The lowest epoch that an agent's key can never have had, even before a restore."""

    access = Access.OPERATOR

    id: Name


class RotateKey(DirectoryWrite, tag="agent.rotate"):
    """Raise an agent's key epoch, which ends its token and its connections."""

    id: Name
    epoch: Version


class RemoveAgent(DirectoryWrite, tag="agent.remove"):
    """Retire an agent's id for good. Its reports move up to its manager."""

    id: Name


class HandOverGraphs(ShardOperation[OwnGraphs], tag="agent.hand_over"):
    """Grant `new` write access to `old`'s own graphs. It is the first step of a handover."""

    access = Access.OPERATOR
    spans_shards = True

    old: Name
    new: Name

    def duration(self) -> float:
        return 600  # it loads each of those graphs


class ListTeams(DirectoryRead[Listing[Team]], tag="team.list"):
    """The teams that the caller may see."""

    limit: PageSize = DEFAULT_PAGE_ITEMS
    cursor: Name | None = None


class AddTeam(DirectoryWrite, tag="team.add"):
    """Register a team."""

    name: Name
    manager: Name | None = None
    members_write: bool = False


class JoinTeam(DirectoryWrite, tag="team.join"):
    """Put an agent in a team, and register either if it is new. A new team's members write its
    graphs. One that exists keeps its rights."""

    name: Name
    agent: Name


class SetTeamManager(DirectoryWrite, tag="team.set_manager"):
    """Give a team another manager, or none."""

    name: Name
    manager: Name | None


class RemoveTeam(DirectoryWrite, tag="team.remove"):
    """Retire a team's name for good."""

    name: Name
