"""Operations on presence."""

from datetime import datetime
from functools import partial
from itertools import chain

from ....shared.contracts import presence as ops
from ....shared.contracts.intent_records import HAS_BOARD
from ....shared.contracts.records import Listing
from ....shared.contracts.reservations import HAS_RESERVATIONS
from ....shared.contracts.sessions import HAS_SESSIONS
from ....shared.errors import InvalidRequest, StorageError
from ....shared.names import OPERATOR, agent_name, team_name
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.model import EXISTS
from ...runtime.call import Call, handler
from ...runtime.directory import AGENT, Directory, within_project
from ...runtime.paging import page_of_names
from .feature import Presences


@handler
def list_presence(call: Call, request: ops.ListPresence) -> Listing[ops.Presence]:
    directory, presences = Directory(call.graph), call.feature(Presences)
    teams = directory.teams_served_by(call.agent)
    visible = commanded = {
        *(directory.all(AGENT) if call.agent == OPERATOR else chain(*directory.levels(call.agent)))
    }
    if call.agent != OPERATOR:
        visible = {*commanded, *directory.chain(call.agent)}
        for team in map(directory.team, teams):
            visible.update(team.members, filter(None, [team.manager]))

    def presence(id: str) -> ops.Presence:
        served = within_project(call.agent, directory.teams_served_by(id))
        shown_teams = [team for team in served if id in commanded or team in teams]
        status, status_at = presences.status(id, shown_teams)
        manager = directory.manager(id)
        return ops.Presence(
            id,
            presences.is_connected(id),
            presences.last_seen(id),
            status,
            status_at,
            manager if manager in visible else None,
            shown_teams,
        )

    page = page_of_names(visible, request.limit, request.cursor)
    active = [id for id in page.items if directory.is_active(agent_name(id))]
    return Listing(list(map(presence, active)), page.cursor)


@handler
def set_status(call: Call, request: ops.SetStatus) -> None:
    if call.agent == OPERATOR:
        raise InvalidRequest("only an agent has a status: connect as one")
    call.feature(Presences).set_status(call.agent, " ".join(request.status.split()))


@handler
def look(call: Call, request: ops.Look) -> datetime | None:
    return call.feature(Presences).look(call.agent)


@handler
async def list_work_graphs(call: Call, request: ops.ListWorkGraphs) -> Listing[str]:
    """List the graphs with a board, reservations or sessions that the caller may read.

    Pages are always full, so that the cursor is the name of a readable graph and reveals no other.
    """
    store, gate, after = call.core.store, call.core.gate, request.cursor or ""
    teams = (await when_ready(gate.directory)).teams_served_by(call.agent)
    # Include the teams' graphs, since a board from release 0.1.0 has no indexed key until it
    # changes.
    names = {*await store.carrying(EXISTS, [*map(team_name, teams)])}
    for key in (HAS_BOARD, HAS_RESERVATIONS, HAS_SESSIONS):
        names.update(await store.graphs_with(key, after=after))
    readable: list[str] = []
    missing = []
    for name in sorted(name for name in names if name > after):
        try:
            if await when_ready(partial(gate.is_listed, call.agent, name)):
                readable.append(name)
        except StorageError as error:
            missing.append(f"graph {name!r} was left out: {error}")
        if len(readable) == request.limit:
            return Listing(readable, name, missing)
        await pause()
    return Listing(readable, None, missing)
