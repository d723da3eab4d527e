"""Agents and teams. Only the operator changes them.

A change goes to every shard. If one is out of reach the call fails, naming it. That shard then
fetches the change from the others.
"""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from ...shared.contracts import directory as ops
from ...shared.contracts.directory import Agent, DirectoryWrite, Handover, Team
from ...shared.contracts.presence import Presence, SetStatus
from ...shared.contracts.records import Written
from ...shared.contracts.shards import SetPeers
from ...shared.errors import AccessDenied, NotFound, ShardUnavailable
from ...shared.names import OPERATOR
from ..net.links import Member
from ..net.router import Link, Router
from .batch import names
from .modes import Handle, Mode, either
from .streams import Page, read_page

R = TypeVar("R")


async def change_directory(
    router: Router, request: DirectoryWrite, cause: str | None = None
) -> Written:
    async def send(member: Member) -> Written:
        if len(shards := router.links) > 1 and not router.table.layout:
            await member.call(SetPeers(member.endpoint.name, [it.endpoint.text for it in shards]))
        return await member.call(request, cause)

    results = await router.whole(lambda: router.gather([*map(send, router.links)]))
    return max(results, key=lambda written: written.changed)


async def read_directory(router: Router, read: Callable[[Link], Awaitable[R]]) -> R:
    """Read from the first shard that can be reached. Every shard has the whole directory."""

    async def ask_each() -> R:
        *others, last = router.links
        for member in others:
            with suppress(ShardUnavailable):
                return await read(member)
        return await read(last)

    return await router.whole(ask_each)


class Agents(Handle[Mode]):
    @either
    async def add(self, id: str, *, manager: str | None = None, teams: Iterable[str] = ()) -> str:
        """Register an agent and return its token. Doing so again returns the current token."""
        await change_directory(self._router, ops.AddAgent(id, manager, names(teams)))
        return self._token(id, await self._epoch(id))

    @either
    async def join(self, id: str, team: str) -> Written:
        """Put an agent in a team, and register either if it is new. The members of a new team
        write its graphs and its board. Any number of programs may do this at once."""
        return await change_directory(self._router, ops.JoinTeam(team, id))

    @either
    async def get(self, id: str) -> Agent | None:
        """Returns one agent, or None if it does not exist or the caller may not see it."""
        return await read_directory(self._router, lambda link: link.call(ops.GetAgent(id)))

    @either
    async def list(self) -> builtins.list[Agent]:
        """Return the caller and the agents below it. The operator gets every agent."""
        return await read_directory(
            self._router, lambda link: read_page(link, ops.ListAgents(), None)
        )

    @either
    async def set_manager(self, id: str, manager: str | None) -> Written:
        """Sets an agent's manager. None removes it."""
        return await change_directory(self._router, ops.SetManager(id, manager))

    @either
    async def set_teams(self, id: str, teams: Iterable[str]) -> Written:
        """Replaces the teams that an agent belongs to."""
        return await change_directory(self._router, ops.SetTeams(id, names(teams)))

    @either
    async def token(self, id: str) -> str:
        """Return an agent's current token."""
        return self._token(id, await self._epoch(id))

    @either
    async def rotate(self, id: str) -> str:
        """End an agent's token and connections, and return a new token."""
        epoch = await self._router.whole(lambda: self._next_epoch(id))
        await change_directory(self._router, ops.RotateKey(id, epoch))
        return self._token(id, epoch)

    @either
    async def remove(self, id: str) -> Written:
        """End an agent's token and connections, and retire its id. Its manager keeps its graph."""
        return await change_directory(self._router, ops.RemoveAgent(id))

    @either
    async def handover(self, old: str, new: str) -> Handover:
        """Pass an agent's memory, its open tasks and the right to read its past conversations to
        another. It does not remove `old`, and can be repeated."""
        from .handover import hand_over  # most programs have no use for it, and start sooner

        return await hand_over(self._router, old, new)

    @either
    async def presence(self) -> Page[Presence]:
        """Return the caller, its teammates, the agents above and below it, and their live sessions.

        The operator gets all. Each comes with the tasks and files that it holds in graphs that the
        caller may read.
        """
        from .presence import read_presence  # it imports the board's many declarations

        return await read_presence(self._router)

    @either
    async def set_status(self, status: str) -> None:
        """Say in one line what the caller is doing."""
        router, request = self._router, SetStatus(status)
        await router.whole(lambda: router.reachable([it.call(request) for it in router.links]))

    async def _next_epoch(self, id: str) -> int:
        """Return a new epoch for an agent's key.

        Only reachable shards are asked, so that one being down does not keep an old key valid on
        the rest.
        """
        router = self._router
        epochs, _ = await router.reachable([link.call(ops.NextEpoch(id)) for link in router.links])
        return max(epochs)

    async def _epoch(self, id: str) -> int:
        """Return an agent's highest epoch on any reachable shard.

        A shard with a lower one catches up before it checks a token.
        """
        router, request = self._router, ops.GetAgent(id)
        found, _ = await router.whole(
            lambda: router.reachable([link.call(request) for link in router.links])
        )
        epochs = [agent.epoch for agent in found if agent]
        if not epochs:
            raise NotFound(f"agent {id!r} not found: add it with `epigraph agents add`")
        return max(epochs)

    def _token(self, id: str, epoch: int) -> str:
        if self._router.agent != OPERATOR:
            raise AccessDenied("only the operator can make tokens: connect with the secret")
        return self._router.credentials().issue(id, epoch).token


class Teams(Handle[Mode]):
    @either
    async def add(
        self, name: str, *, manager: str | None = None, members_write: bool = False
    ) -> Written:
        """Register a team. With `members_write`, its members write its graphs, as its manager
        does."""
        return await change_directory(self._router, ops.AddTeam(name, manager, members_write))

    @either
    async def list(self) -> builtins.list[Team]:
        """Return the teams that the caller is in or manages. The operator gets every team."""
        return await read_directory(
            self._router, lambda link: read_page(link, ops.ListTeams(), None)
        )

    @either
    async def set_manager(self, name: str, manager: str | None) -> Written:
        """Sets a team's manager. None removes it."""
        return await change_directory(self._router, ops.SetTeamManager(name, manager))

    @either
    async def remove(self, name: str) -> Written:
        """Retire a team's name. Its graph stays, for the operator."""
        return await change_directory(self._router, ops.RemoveTeam(name))
