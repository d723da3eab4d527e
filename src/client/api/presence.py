"""Agents' presence, merged over the shards, with what they hold on each board."""

from datetime import UTC, datetime

from ...shared.contracts import presence as ops
from ...shared.contracts.intent import ListTasks
from ...shared.contracts.presence import HeldFiles, HeldTask, Presence
from ...shared.contracts.reservations import ListReservations
from ...shared.contracts.sessions import ListSessions
from ...shared.errors import AccessDenied, ShardUnavailable, StorageError
from ...shared.names import team_name
from ..net.router import Router
from .sessions import holds_sessions
from .streams import Page, gather_listing, partial_page, read_page

_GRAPHS_AT_ONCE = 16
_NEVER = datetime.fromtimestamp(0, UTC)


async def read_presence(router: Router) -> Page[Presence]:
    views, missing = await gather_listing(router, ops.ListPresence())
    agents: dict[str, Presence] = {}
    for view in views:
        agent = agents.setdefault(view.id, view)
        agent.connected |= view.connected
        agent.last_seen = max(filter(None, (agent.last_seen, view.last_seen)), default=None)
        if (view.status_at or _NEVER) > (agent.status_at or _NEVER):
            agent.status, agent.status_at = view.status, view.status_at
    graphs, unlisted = await gather_listing(router, ops.ListWorkGraphs())
    missing += unlisted

    async def add_holdings(graph: str) -> None:
        try:
            for session in await router.call(ListSessions(graph)) if holds_sessions(graph) else ():
                team = graph.removeprefix(team_name(""))
                agents[session.id] = Presence(
                    session.id, True, session.active_at, "", None, None, [team]
                )
            held = ListTasks(graph, ["in_progress", "awaiting_verification"])
            tasks = await read_page(router.route(graph), held, None)
            reservations = await router.call(ListReservations(graph))
        except AccessDenied:  # The caller lost its access after the graph was listed.
            return
        except (ShardUnavailable, StorageError) as error:
            missing.append(f"graph {graph!r} was left out: {error}")
            return
        for task in tasks:
            if holder := agents.get(task.holder or ""):
                holder.tasks.append(HeldTask(graph, task.node.node_id, task.node.title, task.state))
        for it in reservations:
            if holder := agents.get(it.holder):
                holder.files.append(HeldFiles(graph, it.pattern, it.shared, it.expires_at))

    for start in range(0, len(graphs), _GRAPHS_AT_ONCE):
        await router.gather([*map(add_holdings, graphs[start : start + _GRAPHS_AT_ONCE])])
    for agent in agents.values():
        agent.tasks.sort(key=lambda task: task.graph)
        agent.files.sort(key=lambda files: files.graph)
    return partial_page(map(agents.__getitem__, sorted(agents)), missing)
