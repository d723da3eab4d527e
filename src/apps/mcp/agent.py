"""The agent that a server acts as, and the graphs that its tools use by default."""

import asyncio
import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Unpack

from ...client.api.channels import Channel
from ...client.api.client import Client, Options, connect
from ...client.api.graph import Graph
from ...client.api.modes import Async
from ...client.api.user_memory import UserMemory
from ...shared import names
from ...shared.contracts.search import MAX_NAMED_GRAPHS
from ...shared.errors import AccessDenied, Conflict, InvalidRequest
from ...shared.names import CHANNEL_KINDS, ID_PATTERN, OPERATOR, PLAIN_KINDS, Kind, team_name

_SESSION_ID = re.compile(rf"(?<![\w:~])[a-z]+[0-9]*(?:~{ID_PATTERN}(?<!\.)){{1,2}}")

used_graphs: ContextVar[set[str]] = ContextVar("used_graphs")
"""The graphs that the running tool call has used, and so the ones that its result may quote."""


class Agent:
    def __init__(
        self,
        client: Client[Async],
        graph: str | None = None,
        team: str | None = None,
        folder: Path | None = None,
        repository: str = "",
    ) -> None:
        """`folder` is the project in which a local host runs. A remote one has none."""
        if client.agent == OPERATOR:
            raise InvalidRequest("say which agent this is: give --agent NAME, or an agent's token")
        if graph is not None and names.parse_graph_name(graph).kind not in PLAIN_KINDS:
            raise InvalidRequest(f"{graph!r} cannot hold entities: name a graph such as team:core")
        self.client, self.name = client, client.agent
        self.folder, self.repository = folder, repository
        self.project = names.project_of(self.name)
        """Set if the agent is a session. Its memory is then the project's by default."""
        self.team = self.project if team is None else names.check_id(team, "team")
        own_graph = team_name(self.project) if self.project else names.agent_name(self.name)
        self.memory_name = graph or own_graph
        self.board_name = team_name(self.team) if self.team else self.memory_name
        self.acknowledges = self.project is not None
        """Whether reading a message acknowledges it."""
        self.in_order = asyncio.Lock()
        """Held by the calls that must take effect in the order in which they arrived."""
        self.on_write: Callable[[int], None] = lambda version: None
        """Called with the memory's version after each call that may have changed it."""
        self.user_memory: UserMemory[Async] | None = None
        """Set if the server is for one end user."""
        self._was_given_graph = graph is not None

    async def serve_user(self, user: str) -> None:
        """Make one end user's memory the only graph that the tools use."""
        if self._was_given_graph or self.team:
            raise InvalidRequest("a server for one user takes no graph or team")
        self.user_memory = await self.client.memory(user)
        self.memory_name = self.board_name = self.user_memory.name
        self._was_given_graph = True

    def memory(self, graph: str = "") -> Graph[Async]:
        if self.user_memory:
            if graph not in ("", self.memory_name):
                raise AccessDenied("this server has one user's memory only: leave out `graph`")
            note_use(self.memory_name)
            return self.user_memory
        return self.client.graph(note_use(graph or self.memory_name))

    def board(self, graph: str = "") -> Graph[Async]:
        return self.memory(graph or self.board_name)

    def channel(self, name: str) -> Channel[Async]:
        """Return the channel with this full name, or a team's channel for `team:NAME`."""
        kind, owners = names.parse_graph_name(name)
        if kind is Kind.TEAM and not names.parent_of(name):
            name = names.team_channel_name(owners[0])
        elif kind not in CHANNEL_KINDS:
            raise InvalidRequest(
                f"{name!r} is not a channel: give a message's `channel`, or team:NAME."
                " To write to an agent, use send_message with `to`"
            )
        return self.client.channels.get(note_use(name))

    def fixed_scope(self) -> list[str]:
        """Return the graphs that the server was set up with."""
        graphs = [self.memory_name, self.board_name]
        if self.team:
            graphs.append(names.team_channel_name(self.team))
        if self.project:
            graphs.append(names.conversations_name(names.account_of(self.name), self.project))
        return [*dict.fromkeys(graphs)]

    async def scope(self) -> list[str] | None:
        """Return the graphs that a search reads unless it names others. None means all."""
        graphs = self.fixed_scope()
        if self.project or self._was_given_graph:
            return graphs
        readable: list[str] = await self.client.graphs() if self.team else []
        readable = [name for name in readable if not names.is_user_memory(name)]
        wanted = [name for name in readable if not self.is_other_teams(name)]
        if len(wanted) == len(readable):
            return None
        wanted.sort(key=lambda name: names.parse_graph_name(name).kind in CHANNEL_KINDS)
        return [*dict.fromkeys([*graphs, *wanted])][:MAX_NAMED_GRAPHS]

    def is_other_teams(self, graph: str) -> bool:
        """Whether the server was given a team, and a graph or channel belongs to another."""
        kind, owners = names.parse_graph_name(graph)
        return (
            bool(self.team) and kind in (Kind.TEAM, Kind.GROUP) and owners not in ((), (self.team,))
        )

    def expiry(self, time: datetime, graph: str) -> datetime | None:
        """Return when a lease ends, or None if it is a session's and needs no renewal."""
        return None if self.project and graph in ("", team_name(self.project)) else time

    def short(self, agent: str) -> str:
        """Return what to call an agent. A session of this team goes by its short name."""
        return names.short_name(agent) if names.project_of(agent) == self.team else agent

    def with_short_names(self, text: str) -> str:
        return _SESSION_ID.sub(lambda match: self.short(match[0]), text)

    async def resolve(self, name: str) -> str:
        """Return the agent id that a name stands for. This undoes `short`.

        Models tend to write `@otter` for any agent, and `Otter` for a session, so both work.
        """
        if name == OPERATOR:
            return name
        name = name.removeprefix("@") or name
        if self.team:
            spoken = name.lower()
            if (id := await self.client.sessions.resolve(spoken, self.team)) != spoken:
                return id
        return name


def note_use(graph: str) -> str:
    """Add a graph to `used_graphs`, and return its name."""
    used_graphs.get(set()).add(graph)
    return graph


async def register(team: str | None, **options: Unpack[Options]) -> None:
    """With the secret, register a new agent or team. Any number of hosts may do so at once."""
    if (agent := options.pop("agent", None)) is None:
        return
    async with connect(**options) as holder:
        if holder.agent != OPERATOR:
            return
        if team is not None:
            await holder.agents.join(agent, team)
            return
        try:
            await holder.agents.add(agent)
        except Conflict:
            if await holder.agents.get(agent) is None:  # else it has a manager or teams
                raise
