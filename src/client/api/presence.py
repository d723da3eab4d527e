"""Agents' presence, merged over the shards, with what they hold on each board."""

from datetime import UTC, datetime
from typing import NamedTuple

from ...shared.contracts import presence as ops
from ...shared.contracts.intent import ListTasks
from ...shared.contracts.intent_records import Task
from ...shared.contracts.presence import HeldFiles, HeldTask, Presence
from ...shared.contracts.reservations import ListReservations, Reservation
from ...shared.contracts.sessions import ListSessions, Session
from ...shared.names import team_name
from ..net.router import Router
from .sessions import holds_sessions
from .streams import Page, gather_listing, partial_page, read_each, read_page

_NEVER = datetime.fromtimestamp(0, UTC)


class Holdings(NamedTuple):
    """Who works on one graph, and what they hold."""

    sessions: list[Session]
    tasks: list[Task]
    """The tasks that are in progress or await verification."""
    reservations: list[Reservation]


async def read_presence(router: Router) -> Page[Presence]:
    missing: list[str] = []
    agents = await read_agents(router, await read_holdings(router, missing), missing)
    return partial_page(agents, missing)


async def read_holdings(router: Router, missing: list[str]) -> dict[str, Holdings]:
    """Return the holdings of each graph with a board, reservations or sessions.

    What gives no answer is noted in `missing`.
    """

    async def read(graph: str) -> Holdings:
        held = ListTasks(graph, ["in_progress", "awaiting_verification"])
        return Holdings(
            await router.call(ListSessions(graph)) if holds_sessions(graph) else [],
            await read_page(router.route(graph), held, None),
            await router.call(ListReservations(graph)),
        )

    graphs, unlisted = await gather_listing(router, ops.ListWorkGraphs())
    missing += unlisted
    return await read_each(router, sorted(graphs), read, missing)


async def read_agents(
    router: Router, holdings: dict[str, Holdings], missing: list[str]
) -> list[Presence]:
    """Return the agents and the sessions, sorted by id, each with what it holds."""
    views, unlisted = await gather_listing(router, ops.ListPresence())
    missing += unlisted
    agents: dict[str, Presence] = {}
    for view in views:
        agent = agents.setdefault(view.id, view)
        agent.connected |= view.connected
        agent.last_seen = max(filter(None, (agent.last_seen, view.last_seen)), default=None)
        if (view.status_at or _NEVER) > (agent.status_at or _NEVER):
            agent.status, agent.status_at = view.status, view.status_at
    for graph, held in holdings.items():
        team = graph.removeprefix(team_name(""))
        for session in held.sessions:
            agents[session.id] = Presence(
                session.id, True, session.active_at, "", None, None, [team]
            )
    for graph, held in holdings.items():
        for task in held.tasks:
            if holder := agents.get(task.holder or ""):
                holder.tasks.append(HeldTask(graph, task.node.node_id, task.node.title, task.state))
        for it in held.reservations:
            if holder := agents.get(it.holder):
                holder.files.append(HeldFiles(graph, it.pattern, it.shared, it.expires_at))
    return [agents[id] for id in sorted(agents)]
