"""How agents and teams change: by the operator's call, or from another shard's copy."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import time_ns

from msgspec.structs import asdict, replace

from ....shared.contracts.directory import MAX_MANAGER_LEVELS, MAX_TEAMS_PER_AGENT, DirectoryEntry
from ....shared.contracts.events import Change, DropEdge, PutEdge, PutNode
from ....shared.errors import Conflict, LimitExceeded, NotFound
from ....shared.names import agent_name, check_id, team_name
from ....shared.properties import pack
from ...runtime.directory import AGENT, TEAM, Directory

_MANAGED_BY = pack({"type": "managed_by"})
_MEMBER_OF = pack({"type": "member_of"})


def changes_for(directory: Directory, entries: Sequence[DirectoryEntry]) -> list[Change]:
    nodes: list[Change] = []
    edges: list[Change] = []
    for entry in entries:
        before = directory.read(entry.name)
        if entry == before:
            continue
        stored = {key: value for key, value in asdict(entry).items() if value}
        for key in ("name", "manager", "teams"):  # the node's id and its edges hold these
            stored.pop(key, None)
        type = "Agent" if entry.name.startswith(AGENT) else "Team"
        nodes.append(PutNode(entry.name, pack({"type": type, **stored})))
        old, new = _edges(before) if before else {}, _edges(entry)
        edges += [DropEdge(entry.name, target) for target in old if target not in new]
        edges += [PutEdge(entry.name, target, new[target]) for target in new if target not in old]
    return nodes + edges


def _edges(entry: DirectoryEntry) -> dict[str, bytes]:
    edges = dict.fromkeys(map(team_name, entry.teams), _MEMBER_OF)
    return edges | ({agent_name(entry.manager): _MANAGED_BY} if entry.manager else {})


def with_manager(
    directory: Directory, entry: DirectoryEntry, manager: str | None
) -> DirectoryEntry:
    if manager == entry.manager:
        return entry
    if manager is not None:
        directory.require(agent_name(check_id(manager)))
        if entry.name.startswith(AGENT):
            _check_chain(directory, entry.name.removeprefix(AGENT), manager)
    return replace(entry, manager=manager, manager_set_at=_later_than(entry.manager_set_at))


def _check_chain(directory: Directory, agent: str, manager: str) -> None:
    above = list(directory.chain(manager))
    if agent in above:
        cycle = " -> ".join([agent, *above[: above.index(agent) + 1]])
        raise Conflict(f"that would make a cycle of managers ({cycle}): move one of them first")
    if len(above) + sum(1 for _ in directory.levels(agent)) > MAX_MANAGER_LEVELS:
        raise LimitExceeded(f"a chain of managers has at most {MAX_MANAGER_LEVELS} levels")


def with_teams(entry: DirectoryEntry, teams: Sequence[str]) -> DirectoryEntry:
    teams = sorted({*teams})
    if teams == entry.teams:
        return entry
    if len(teams) > MAX_TEAMS_PER_AGENT:
        raise LimitExceeded(f"an agent is in at most {MAX_TEAMS_PER_AGENT} teams")
    return replace(entry, teams=teams, teams_set_at=_later_than(entry.teams_set_at))


def _later_than(microseconds: int) -> int:
    return max(time_ns() // 1000, microseconds + 1)


def removal(directory: Directory, entry: DirectoryEntry) -> list[DirectoryEntry]:
    """Return the entries that change when an agent or a team is removed, itself included.

    A removed agent keeps its manager, so that the manager can still read its graphs.
    """

    def read(names: Iterator[str]) -> Iterator[DirectoryEntry]:
        return filter(None, map(directory.read, names))

    if entry.name.startswith(TEAM):
        team = entry.name.removeprefix(TEAM)
        members = read(map(agent_name, directory.team(team).members))
        return [
            DirectoryEntry(entry.name, removed=True),
            *(replace(it, teams=[other for other in it.teams if other != team]) for it in members),
        ]
    id = entry.name.removeprefix(AGENT)
    return [
        replace(entry, removed=True, epoch=0, teams=[]),
        *(replace(it, manager=None) for it in read(map(team_name, directory.teams_managed_by(id)))),
        *(
            replace(it, manager=entry.manager)
            for it in read(map(agent_name, directory.reports(id)))
        ),
    ]


def merge(directory: Directory, theirs: list[DirectoryEntry]) -> Iterator[list[DirectoryEntry]]:
    """Yield the changes that merge another shard's directory into this one.

    Each batch must be applied before the next is computed. A removal is final, the higher epoch
    wins, and so does the manager or the list of teams that was set later.
    """
    new = set()
    for entry in theirs:
        ours = directory.read(entry.name)
        if ours is None:
            new.add(entry.name)
            yield [DirectoryEntry(entry.name, entry.removed, entry.epoch, entry.members_write)]
        else:
            yield [replace(ours, epoch=0 if ours.removed else max(ours.epoch, entry.epoch))]
    # If an agent and its manager swapped roles, moving the first would close a cycle. A second
    # round moves it once the other has moved.
    for entry in theirs * 2:
        if ours := directory.read(entry.name):
            yield [_with_later_relations(directory, ours, entry, entry.name in new)]
    for entry in theirs:
        if entry.removed and (ours := directory.read(entry.name)):
            yield removal(directory, ours)


def _with_later_relations(
    directory: Directory, ours: DirectoryEntry, theirs: DirectoryEntry, is_new: bool
) -> DirectoryEntry:
    teams = [team for team in theirs.teams if directory.is_active(team_name(team))]
    if (
        teams != ours.teams
        and (is_new or theirs.teams_set_at > ours.teams_set_at)
        and not ours.removed
    ):
        ours = replace(ours, teams=teams, teams_set_at=theirs.teams_set_at)
    if ours.manager == theirs.manager or (ours.removed and ours.name.startswith(TEAM)):
        return ours
    if is_new or theirs.manager_set_at > ours.manager_set_at:
        manager = theirs.manager
        if manager and not directory.is_active(agent_name(manager)):
            manager = directory.manager(manager) if ours.name.startswith(AGENT) else None
        with suppress(Conflict, LimitExceeded, NotFound):  # `doctor` reports what stays different
            moved = with_manager(directory, ours, manager)
            ours = replace(moved, manager_set_at=theirs.manager_set_at)
    return ours
