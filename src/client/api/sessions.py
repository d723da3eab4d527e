"""Sessions: the runs of a coding agent, each of which acts as an agent of its own."""

from __future__ import annotations

import builtins

from ...shared.contracts import sessions as ops
from ...shared.contracts.presence import ListWorkGraphs
from ...shared.contracts.sessions import IDLE_SECS, SESSION_LEASE_SECS, Session
from ...shared.errors import InvalidRequest
from ...shared.names import Kind, check_id, parent_of, parse_graph_name, team_name
from ..net.router import Router
from .modes import Handle, Mode, either
from .streams import gather_listing


class Sessions(Handle[Mode]):
    @either
    async def open(
        self,
        team: str,
        key: str,
        *,
        host: str = "",
        active: bool = True,
        lease_secs: float = SESSION_LEASE_SECS,
        idle_secs: float = IDLE_SECS,
    ) -> Session:
        """Start the caller's session with this key, or renew or resume it if it exists.

        Connect with `agent=session.id` to act as it. Call this again within `lease_secs`, with
        `active=False`, to keep its claims and reservations in force.
        """
        request = ops.OpenSession(_graph_of(team), key, host, active, lease_secs, idle_secs)
        return await self._router.call(request)

    @either
    async def end(self, team: str, key: str) -> bool:
        """End a session's claims and reservations now. Returns whether it was alive."""
        return await self._router.call(ops.EndSession(_graph_of(team), key))

    @either
    async def list(self, team: str, *, ended: bool = False) -> builtins.list[Session]:
        """Return a project's live sessions, oldest first. With `ended`, the others too."""
        return await self._router.call(ops.ListSessions(_graph_of(team), ended))

    @either
    async def find(self, team: str, key: str) -> Session | None:
        """Return the caller's session with this key, alive or not, without renewing it."""
        found = await self._router.call(ops.ListSessions(_graph_of(team), ended=True, key=key))
        return found[0] if found else None

    @either
    async def resolve(self, name: str, team: str | None = None) -> str:
        """Return the agent id of the session that is called `name`, or else `name` itself.

        With no `team`, it looks among the live sessions of all projects that the caller may read.
        """
        router = self._router
        if team is None:
            graphs = [*filter(holds_sessions, (await gather_listing(router, ListWorkGraphs()))[0])]
        else:
            graphs = [_graph_of(team)]
        ids = await _ids_of(router, name, graphs, ended=team is not None)
        if len(ids) > 1:
            raise InvalidRequest(f"several sessions are called {name}: give {' or '.join(ids)}")
        return ids[0] if ids else name


def holds_sessions(graph: str) -> bool:
    """Whether a graph is a team's own, which is the only kind that can have sessions."""
    return parse_graph_name(graph).kind is Kind.TEAM and not parent_of(graph)


async def _ids_of(router: Router, name: str, graphs: list[str], *, ended: bool) -> list[str]:
    if not (name.isalnum() and len(name) <= ops.MAX_SESSION_NAME_CHARS):
        return []
    found = await router.gather([router.call(ops.ListSessions(it, ended, name)) for it in graphs])
    return [session.id for sessions in found for session in sessions]


def _graph_of(team: str) -> str:
    return team_name(check_id(team, "team"))
