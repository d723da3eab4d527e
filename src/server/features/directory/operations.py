"""Operations on agents and teams."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from ....shared.contracts import directory as ops
from ....shared.contracts.directory import DirectoryEntry
from ....shared.contracts.events import Change, DropEdge
from ....shared.contracts.records import Listing, Written
from ....shared.errors import Conflict, InvalidRequest
from ....shared.names import OPERATOR, account_of, agent_name, check_id, is_session, team_name
from ....shared.wire.layout import split_stamp
from ...graph.model import Graph
from ...net.open_connections import OpenConnections
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.directory import AGENT, TEAM, Directory
from ...runtime.feature import Feature
from ...runtime.paging import page_of_names
from .entries import changes_for, removal, with_manager, with_teams

T = TypeVar("T")


class Agents(Feature):
    def __init__(self, core: Core, connections: OpenConnections) -> None:
        self._gate = core.gate
        self._watch = core.watch
        self._connections = connections

    def change(
        self, graph: Graph, entries: Sequence[DirectoryEntry], write: Callable[[list[Change]], T]
    ) -> T:
        """Write directory entries, and then end the cached rights and connections that they
        invalidate.
        """
        directory = Directory(graph)
        agents = [it.name.removeprefix(AGENT) for it in entries if it.name.startswith(AGENT)]
        epochs = list(map(directory.epoch, agents))
        changes = changes_for(directory, entries)
        result = write(changes)
        if changes:
            self._gate.forget()
        # Wake all followers, so that any that has lost its access is refused.
        if DropEdge in map(type, changes):
            self._watch.notify_all()
        for agent, epoch in zip(agents, epochs, strict=True):
            if directory.epoch(agent) != epoch:
                self._connections.dismiss_agent(agent)
        return result


@handler
def get_agent(call: Call, request: ops.GetAgent) -> ops.Agent | None:
    directory = Directory(call.graph)
    visible = call.agent == OPERATOR or directory.commands(call.agent, request.id)
    return (
        directory.agent(request.id, call.agent)
        if visible and directory.is_active(agent_name(request.id))
        else None
    )


@handler
def list_agents(call: Call, request: ops.ListAgents) -> Listing[ops.Agent]:
    directory = Directory(call.graph)
    visible = (
        directory.all(AGENT) if call.agent == OPERATOR else chain(*directory.levels(call.agent))
    )
    page = page_of_names(visible, request.limit, request.cursor)
    active = [id for id in page.items if directory.is_active(agent_name(id))]
    return Listing([directory.agent(id, call.agent) for id in active], page.cursor)


@handler
def list_teams(call: Call, request: ops.ListTeams) -> Listing[ops.Team]:
    directory = Directory(call.graph)
    visible = (
        directory.all(TEAM) if call.agent == OPERATOR else directory.teams_served_by(call.agent)
    )
    page = page_of_names(visible, request.limit, request.cursor)
    teams = [directory.team(name) for name in page.items if directory.is_active(team_name(name))]
    return Listing(teams, page.cursor)


@handler
def add_agent(call: Call, request: ops.AddAgent) -> Written:
    directory = Directory(call.graph)
    before = _entry_or_new(call, agent_name(check_id(request.id)))
    if directory.is_active(before.name) and (
        before.manager != request.manager or {*before.teams} != {*request.teams}
    ):
        raise Conflict(
            f"agent {request.id!r} already exists, with another manager or other teams:"
            " use `epigraph agents set-manager` or `set-teams`"
        )
    managed = with_manager(directory, before, request.manager)
    return _write(call, _in_teams(directory, managed, request.teams))


@handler
def set_manager(call: Call, request: ops.SetManager) -> Written:
    agent = _active(call, agent_name(request.id))
    return _write(call, with_manager(Directory(call.graph), agent, request.manager))


@handler
def set_teams(call: Call, request: ops.SetTeams) -> Written:
    agent = _active(call, agent_name(request.id))
    return _write(call, _in_teams(Directory(call.graph), agent, request.teams))


@handler
def next_epoch(call: Call, request: ops.NextEpoch) -> int:
    return max(Directory(call.graph).epoch(request.id), call.core.epoch(call.loaded)) + 1


@handler
def rotate_key(call: Call, request: ops.RotateKey) -> Written:
    agent = _active(call, agent_name(request.id))
    if request.epoch < agent.epoch:
        raise Conflict(f"the key of {request.id!r} has been rotated since: try again")
    return _write(call, replace(agent, epoch=request.epoch))


@handler
def remove_agent(call: Call, request: ops.RemoveAgent) -> Written:
    return _remove(call, agent_name(request.id))


@handler
def add_team(call: Call, request: ops.AddTeam) -> Written:
    directory = Directory(call.graph)
    before = _entry_or_new(call, team_name(check_id(request.name, "team")))
    if not directory.is_active(before.name):
        before.members_write = request.members_write
    elif before.manager != request.manager:
        raise Conflict(
            f"team {request.name!r} already exists, with another manager:"
            " use `epigraph teams set-manager`"
        )
    elif request.members_write and not before.members_write:
        raise Conflict(
            f"team {request.name!r} already exists, and its members only read:"
            " grant the team `write` on its graph"
        )
    return _write(call, with_manager(directory, before, request.manager))


@handler
def join_team(call: Call, request: ops.JoinTeam) -> Written:
    directory = Directory(call.graph)
    team = _entry_or_new(call, team_name(check_id(request.name, "team")))
    agent = _entry_or_new(call, agent_name(check_id(request.agent)))
    if not directory.is_active(team.name):
        team.members_write = True
    return _write(call, team, with_teams(agent, [*agent.teams, request.name]))


@handler
def set_team_manager(call: Call, request: ops.SetTeamManager) -> Written:
    team = _active(call, team_name(request.name))
    return _write(call, with_manager(Directory(call.graph), team, request.manager))


@handler
def remove_team(call: Call, request: ops.RemoveTeam) -> Written:
    return _remove(call, team_name(request.name))


def _remove(call: Call, name: str) -> Written:
    directory = Directory(call.graph)
    _refuse_session(name)
    return _write(call, *removal(directory, directory.read(name) or _active(call, name)))


def _write(call: Call, *entries: DirectoryEntry) -> Written:
    _, call.cause = split_stamp(call.cause)
    return call.feature(Agents).change(call.graph, entries, call.write)


def _active(call: Call, name: str) -> DirectoryEntry:
    Directory(call.graph).require(name)
    return _entry_or_new(call, name)


def _entry_or_new(call: Call, name: str) -> DirectoryEntry:
    _refuse_session(name)
    entry = Directory(call.graph).read(name)
    if entry and entry.removed:
        raise Conflict(f"{name} was removed, and a name is never used again: choose another")
    # Start above any earlier epoch. The agent may have existed before a restore, with keys that
    # were revoked.
    first_epoch = call.core.epoch(call.loaded) + 1 if name.startswith(AGENT) else 0
    return entry or DirectoryEntry(name, epoch=first_epoch)


def _refuse_session(name: str) -> None:
    if is_session(id := name.removeprefix(AGENT)):
        raise InvalidRequest(f"{id} is a session: name its account, {account_of(id)}")


def _in_teams(directory: Directory, agent: DirectoryEntry, teams: Sequence[str]) -> DirectoryEntry:
    for team in teams:
        directory.require(team_name(team))
    return with_teams(agent, teams)
