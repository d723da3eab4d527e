"""The server that `epigraph setup` gives a host. Each of the host's sessions is its own agent."""

import asyncio

from ..hosts.host_process import session_key
from ..hosts.project import Project
from .agent import Agent, register
from .protocol import RpcRequest
from .schemas import Json
from .server import SESSION_INSTRUCTIONS, ToolServer
from .session import HostSession, Workplace
from .table import select_tools

_KEPT_SESSIONS = 32  # one process of Codex or opencode serves many conversations


class HostServer(ToolServer):
    """It connects only at the first tool call, as the session is not known before that."""

    def __init__(self, project: Project, host: str) -> None:
        super().__init__(select_tools(project.tools or "coding"))
        self._project = project
        self._workplace = Workplace(
            project.team, project.repository, project.root, host, project.graph
        )
        self._sessions: dict[str, HostSession] = {}  # by key, with the one used last at the end
        self._renewing: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()

    def close(self) -> None:
        if self._renewing:
            self._renewing.cancel()

    def _introduction(self) -> Json:
        return super()._introduction() | {"instructions": SESSION_INSTRUCTIONS}

    async def _agent_for(self, request: RpcRequest) -> Agent:
        meta = (request.params or {}).get("_meta")
        key = session_key(self._workplace.host, meta if isinstance(meta, dict) else None)
        async with self._opening:
            is_current = key == next(reversed(self._sessions), None)
            if session := self._sessions.get(key):
                await session.renew()
                del self._sessions[key]
            else:
                options = self._project.client_options
                await register(self._project.team, **options)
                session = await HostSession.open(self._workplace, key, **options)
            self._sessions[key] = session
            if not is_current:  # the hooks renew the host's other sessions, if it still has them
                self.close()
                self._renewing = asyncio.create_task(session.keep_alive())
            if len(self._sessions) > _KEPT_SESSIONS:
                await self._sessions.pop(next(iter(self._sessions))).close()
        return session.agent
