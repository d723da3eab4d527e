"""Reads agents, teams and their managers from the directory graph.

Agents and teams are the nodes `agent:<id>` and `team:<name>`. An agent has edges to its manager and
its teams, and a team has one to its manager. A removed agent or team keeps its node, so that nobody
else can get its name. A session has no node, and every lookup of one answers for its account,
except that its only team is its project.

A parameter called `name` is such a node's id. One called `agent` or `team` has no prefix.
"""

from collections.abc import Iterable, Iterator

from ...shared.contracts.directory import Agent, DirectoryEntry, Team
from ...shared.errors import AuthError, InvalidRequest, NotFound
from ...shared.names import account_of, agent_name, project_of, team_name
from ...shared.properties import Properties, unpack
from ..graph.model import Graph

AGENT = agent_name("")
TEAM = team_name("")


class Directory:
    """A read-only view of the directory graph."""

    __slots__ = ("_graph",)

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def entry(self, name: str) -> Properties | None:
        """Return the stored properties of an agent or a team, or None if it never existed."""
        packed = self._graph.get(_node_id(name))
        return None if packed is None else unpack(packed)

    def is_active(self, name: str) -> bool:
        entry = self.entry(name)
        return entry is not None and not entry.get("removed")

    def require(self, name: str) -> None:
        """Raise `NotFound` unless an agent or a team exists and has not been removed."""
        if not self.is_active(name):
            kind, _, id = name.partition(":")
            if self.entry(name) is not None:
                raise NotFound(f"{kind} {id!r} was removed: see `epigraph {kind}s list`")
            raise NotFound(f"{kind} {id!r} not found: add it with `epigraph {kind}s add`")

    def require_known(self, name: str) -> None:
        """Raise `NotFound` unless an agent or a team exists, or did before it was removed."""
        if self.entry(name) is None:
            self.require(name)

    def check_successor(self, old: str, new: str) -> None:
        self.require_known(agent_name(old))
        self.require(agent_name(new))
        if old == new:
            raise InvalidRequest(f"{old} cannot be its own successor")

    def check_active(self, agent: str) -> None:
        if not self.is_active(agent_name(agent)):
            raise AuthError(f"agent {agent!r} is unknown or removed: see `epigraph agents list`")

    def epoch(self, agent: str) -> int:
        """Return the generation of an agent's token, which each rotation raises."""
        return int((self.entry(agent_name(agent)) or {}).get("epoch", 0))

    def agent(self, id: str, seen_by: str) -> Agent:
        teams = within_project(seen_by, self.teams_of(id))
        return Agent(id, self.manager(id), teams, self.epoch(id))

    def team(self, name: str) -> Team:
        members = self._pointing_at(team_name(name), AGENT)
        return Team(name, self.team_manager(name), members, self.members_write(name))

    def members_write(self, team: str) -> bool:
        return bool((self.entry(team_name(team)) or {}).get("members_write"))

    def read(self, name: str) -> DirectoryEntry | None:
        """Return an agent or a team with its manager and teams, even if it was removed."""
        if (stored := self.entry(name)) is None:
            return None
        manager = next(iter(self._pointed_at_by(name, AGENT)), None)
        known = {key: stored[key] for key in DirectoryEntry.__struct_fields__ if key in stored}
        related: Properties = {
            "name": name,
            "manager": manager,
            "teams": self._pointed_at_by(name, TEAM),
        }
        return DirectoryEntry(**known | related)

    def manager(self, agent: str) -> str | None:
        return next(iter(self._pointed_at_by(agent_name(agent), AGENT)), None)

    def team_manager(self, team: str) -> str | None:
        return next(iter(self._pointed_at_by(team_name(team), AGENT)), None)

    def teams_of(self, agent: str) -> list[str]:
        return within_project(agent, self._pointed_at_by(agent_name(agent), TEAM))

    def teams_managed_by(self, agent: str) -> list[str]:
        return within_project(agent, self._pointing_at(agent_name(agent), TEAM))

    def teams_served_by(self, agent: str) -> list[str]:
        """Return the teams that an agent is a member or the manager of."""
        return sorted({*self.teams_of(agent), *self.teams_managed_by(agent)})

    def reports(self, agent: str) -> list[str]:
        """Return the agents whose manager this agent is."""
        return self._pointing_at(agent_name(agent), AGENT)

    def chain(self, agent: str | None) -> Iterator[str]:
        """Yield an agent, then its manager, then that one's manager, and so on."""
        agent = agent and account_of(agent)
        while agent is not None:
            yield agent
            agent = self.manager(agent)

    def commands(self, agent: str, other: str) -> bool:
        """Whether `agent` is `other`, or its manager directly or through others."""
        return account_of(agent) in self.chain(other)

    def levels(self, agent: str) -> Iterator[list[str]]:
        """Yield an agent, then its reports, then theirs, as a list for each level."""
        level = [account_of(agent)]
        while level:
            yield level
            level = [report for manager in level for report in self.reports(manager)]

    def all(self, prefix: str) -> list[str]:
        """Return the ids of all agents or all teams, including removed ones, given their prefix."""
        return [name.removeprefix(prefix) for name in self._graph.slots if name.startswith(prefix)]

    def _pointed_at_by(self, name: str, prefix: str) -> list[str]:
        slot = self._graph.slots.get(_node_id(name))
        return [] if slot is None else self._ids(self._graph.edges.targets[slot], prefix)

    def _pointing_at(self, name: str, prefix: str) -> list[str]:
        slot = self._graph.slots.get(_node_id(name))
        return [] if slot is None else self._ids(self._graph.edges.sources[slot], prefix)

    def _ids(self, slots: Iterable[int], prefix: str) -> list[str]:
        names = map(self._graph.ids.__getitem__, slots)
        return sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))


def within_project(agent: str, teams: list[str]) -> list[str]:
    """Return the teams that an agent may know of: all of them, or for a session its project."""
    project = project_of(agent)
    return teams if project is None else [team for team in teams if team == project]


def _node_id(name: str) -> str:
    return agent_name(account_of(name.removeprefix(AGENT))) if name.startswith(AGENT) else name
