"""Agents and teams. Only the operator changes them.

A change goes to every shard. If one is out of reach the call fails, naming it, and can be repeated.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterable

from ...shared.contracts import directory as ops
from ...shared.contracts.directory import Agent, DirectoryWrite, Team
from ...shared.contracts.records import Written
from ...shared.errors import AccessDenied, NotFound
from ...shared.names import DIRECTORY, OPERATOR
from .batch import names
from .modes import Handle, Mode, either
from .streams import read_page


class _Directory(Handle[Mode]):
    async def _change(self, request: DirectoryWrite) -> Written:
        return max(await self._router.everywhere(request), key=lambda written: written.changed)


class Agents(_Directory[Mode]):
    @either
    async def add(self, id: str, *, manager: str | None = None, teams: Iterable[str] = ()) -> str:
        """Register an agent and return its token. Doing so again returns the current token."""
        written = await self._router.everywhere(ops.AddAgent(id, manager, names(teams)))
        if all(shard.changed for shard in written):
            return self._token(id, 1)
        epoch = await self._epoch(id)
        await self._change(ops.RotateKey(id, epoch))  # for a shard that has only now got it
        return self._token(id, epoch)

    @either
    async def get(self, id: str) -> Agent | None:
        return await self._router.call(ops.GetAgent(id))

    @either
    async def list(self) -> builtins.list[Agent]:
        """For the operator, every agent; for an agent, itself and those below it."""
        return await read_page(self._router.link_for(DIRECTORY), ops.ListAgents(), None)

    @either
    async def set_manager(self, id: str, manager: str | None) -> Written:
        return await self._change(ops.SetManager(id, manager))

    @either
    async def set_teams(self, id: str, teams: Iterable[str]) -> Written:
        return await self._change(ops.SetTeams(id, names(teams)))

    @either
    async def token(self, id: str) -> str:
        """An agent's current token."""
        return self._token(id, await self._epoch(id))

    @either
    async def rotate(self, id: str) -> str:
        """End an agent's token and connections, and return a new token."""
        links = self._router.links
        # The shards that are in reach must drop the old key even if one is not.
        found = await links[0].gather([link.call(ops.GetAgent(id)) for link in links])
        epoch = 1 + max((agent.epoch for agent in found if isinstance(agent, Agent)), default=1)
        await self._change(ops.RotateKey(id, epoch))
        return self._token(id, epoch)

    @either
    async def remove(self, id: str) -> Written:
        """End an agent's token and connections, and retire its id. Its manager keeps its graph."""
        return await self._change(ops.RemoveAgent(id))

    async def _epoch(self, id: str) -> int:
        epochs = [agent.epoch for agent in await self._router.everywhere(ops.GetAgent(id)) if agent]
        if not epochs:
            raise NotFound(f"agent {id!r} not found: add it with `epigraph agents add`")
        return max(epochs)

    def _token(self, id: str, epoch: int) -> str:
        if self._router.agent != OPERATOR:
            raise AccessDenied("only the operator can make tokens: connect with the secret")
        return self._router.credentials().issue(id, epoch).token


class Teams(_Directory[Mode]):
    @either
    async def add(self, name: str, *, manager: str | None = None) -> Written:
        return await self._change(ops.AddTeam(name, manager))

    @either
    async def list(self) -> builtins.list[Team]:
        """For the operator, every team; for an agent, those that it is in or manages."""
        return await read_page(self._router.link_for(DIRECTORY), ops.ListTeams(), None)

    @either
    async def set_manager(self, name: str, manager: str | None) -> Written:
        return await self._change(ops.SetTeamManager(name, manager))

    @either
    async def remove(self, name: str) -> Written:
        """Retire a team's name. Its graph stays, for the operator."""
        return await self._change(ops.RemoveTeam(name))
