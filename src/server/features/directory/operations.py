"""Operations on agents and teams."""

from collections.abc import Iterable
from itertools import chain

from ....shared.contracts import directory as ops
from ....shared.contracts.events import Change, DropEdge, PutEdge, PutNode
from ....shared.contracts.records import Listing, Written
from ....shared.errors import Conflict, LimitExceeded
from ....shared.limits import MAX_MANAGER_LEVELS
from ....shared.names import OPERATOR, agent_name, check_id, team_name
from ....shared.properties import pack
from ....shared.wire.layout import split_stamp
from ...net.sessions import Sessions
from ...runtime.call import Call, handler
from ...runtime.directory import AGENT, TEAM, Directory
from ...runtime.feature import Feature
from ...runtime.paging import page_of_names

_MANAGED_BY = pack({"type": "managed_by"})
_MEMBER_OF = pack({"type": "member_of"})


class Agents(Feature):
    def __init__(self, sessions: Sessions) -> None:
        self.sessions = sessions


@handler
def get_agent(call: Call, request: ops.GetAgent) -> ops.Agent | None:
    directory = Directory(call.graph)
    visible = call.agent == OPERATOR or directory.commands(call.agent, request.id)
    return (
        directory.agent(request.id)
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
    agents = [directory.agent(id) for id in page.items if directory.is_active(agent_name(id))]
    return Listing(agents, page.cursor)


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
    directory, id = Directory(call.graph), check_id(request.id)
    if _is_taken(directory, agent_name(id)):
        same_teams = {*directory.teams_of(id)} == {*request.teams}
        if directory.manager(id) != request.manager or not same_teams:
            raise Conflict(
                f"agent {id!r} already exists, with another manager or other teams:"
                " use `epigraph agents set-manager` or `set-teams`"
            )
        return _write(call, [])
    return _write(
        call,
        [_agent_node(id, epoch=1)],
        _manager_changes(directory, id, request.manager),
        _team_changes(directory, id, request.teams),
    )


@handler
def set_manager(call: Call, request: ops.SetManager) -> Written:
    directory = Directory(call.graph)
    directory.require(agent_name(request.id))
    return _write(call, _manager_changes(directory, request.id, request.manager))


@handler
def set_teams(call: Call, request: ops.SetTeams) -> Written:
    directory = Directory(call.graph)
    directory.require(agent_name(request.id))
    return _write(call, _team_changes(directory, request.id, request.teams))


@handler
def rotate_key(call: Call, request: ops.RotateKey) -> Written:
    directory = Directory(call.graph)
    directory.require(agent_name(request.id))
    if request.epoch < directory.epoch(request.id):
        raise Conflict(f"the key of {request.id!r} has been rotated since: try again")
    return _revoking(call, request.id, _write(call, [_agent_node(request.id, epoch=request.epoch)]))


@handler
def remove_agent(call: Call, request: ops.RemoveAgent) -> Written:
    directory, id, name = Directory(call.graph), request.id, agent_name(request.id)
    if directory.entry(name) is None:
        directory.require(name)
    # It keeps its manager, who keeps access to what it knew.
    successor = directory.manager(id)
    written = _write(
        call,
        [_agent_node(id, removed=True)],
        _team_changes(directory, id, ()),
        [DropEdge(team_name(team), name) for team in directory.teams_managed_by(id)],
        *(_repoint(agent_name(report), id, successor) for report in directory.reports(id)),
    )
    return _revoking(call, id, written)


@handler
def add_team(call: Call, request: ops.AddTeam) -> Written:
    directory, team = Directory(call.graph), check_id(request.name, "team")
    if _is_taken(directory, team_name(team)) and directory.team_manager(team) != request.manager:
        raise Conflict(
            f"team {team!r} already exists, with another manager: use `epigraph teams set-manager`"
        )
    node = PutNode(team_name(team), pack({"type": "Team"}))
    return _write(call, [node], _team_manager_changes(directory, team, request.manager))


@handler
def set_team_manager(call: Call, request: ops.SetTeamManager) -> Written:
    directory = Directory(call.graph)
    directory.require(team_name(request.name))
    return _write(call, _team_manager_changes(directory, request.name, request.manager))


@handler
def remove_team(call: Call, request: ops.RemoveTeam) -> Written:
    directory, name = Directory(call.graph), team_name(request.name)
    if directory.entry(name) is None:
        directory.require(name)
    return _write(
        call,
        [PutNode(name, pack({"type": "Team", "removed": True}))],
        _team_manager_changes(directory, request.name, None),
        [DropEdge(agent_name(member), name) for member in directory.team(request.name).members],
    )


def _write(call: Call, *changes: Iterable[Change]) -> Written:
    _, call.cause = split_stamp(call.cause)
    written = call.write(list(chain(*changes)))
    if written.changed:
        call.core.gate.forget()
    return written


def _revoking(call: Call, agent: str, written: Written) -> Written:
    if written.changed:
        call.feature(Agents).sessions.dismiss_agent(agent)
    return written


def _is_taken(directory: Directory, name: str) -> bool:
    if directory.entry(name) is not None and not directory.is_active(name):
        raise Conflict(f"{name} was removed, and a name is never used again: choose another")
    return directory.is_active(name)


def _agent_node(id: str, **properties: object) -> PutNode:
    return PutNode(agent_name(id), pack({"type": "Agent", **properties}))


def _manager_changes(directory: Directory, agent: str, manager: str | None) -> list[Change]:
    if manager is not None:
        directory.require(agent_name(manager))
        above = list(directory.chain(manager))
        if agent in above:
            cycle = " -> ".join([agent, *above[: above.index(agent) + 1]])
            raise Conflict(f"that would make a cycle of managers ({cycle}): move one of them first")
        if len(above) + sum(1 for _ in directory.levels(agent)) > MAX_MANAGER_LEVELS:
            raise LimitExceeded(f"a chain of managers has at most {MAX_MANAGER_LEVELS} levels")
    return _repoint(agent_name(agent), directory.manager(agent), manager)


def _team_manager_changes(directory: Directory, team: str, manager: str | None) -> list[Change]:
    if manager is not None:
        directory.require(agent_name(manager))
    return _repoint(team_name(team), directory.team_manager(team), manager)


def _repoint(name: str, old: str | None, new: str | None) -> list[Change]:
    changes: list[Change] = []
    if old is not None and old != new:
        changes.append(DropEdge(name, agent_name(old)))
    if new is not None:
        changes.append(PutEdge(name, agent_name(new), _MANAGED_BY))
    return changes


def _team_changes(directory: Directory, agent: str, teams: tuple[str, ...]) -> list[Change]:
    for team in teams:
        directory.require(team_name(team))
    left = [team for team in directory.teams_of(agent) if team not in teams]
    return [
        *(DropEdge(agent_name(agent), team_name(team)) for team in left),
        *(PutEdge(agent_name(agent), team_name(team), _MEMBER_OF) for team in teams),
    ]
