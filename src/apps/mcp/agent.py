"""The agent that a server acts as, and the graphs that its tools use by default."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from ...client.api.client import Client
from ...client.api.graph import Graph
from ...client.api.modes import Async
from ...shared.errors import InvalidRequest
from ...shared.names import OPERATOR, PLAIN_KINDS, agent_name, check_id, parse_graph_name, team_name


class Agent:
    def __init__(
        self,
        client: Client[Async],
        graph: str | None = None,
        team: str | None = None,
        folder: Path | None = None,
    ) -> None:
        """`folder` is the project in which a local host runs. A remote one has none."""
        if client.agent == OPERATOR:
            raise InvalidRequest("say which agent this is: give --agent NAME, or an agent's token")
        if graph is not None and parse_graph_name(graph).kind not in PLAIN_KINDS:
            raise InvalidRequest(f"{graph!r} cannot hold entities: name a graph such as team:core")
        self.client, self.name, self.team = client, client.agent, team
        self.folder = folder
        self.memory_name = graph or agent_name(self.name)
        self.board_name = self.memory_name if team is None else team_name(check_id(team, "team"))
        self.in_order = asyncio.Lock()
        """It is fair, so the calls that hold it take effect in the order in which they came."""
        self.on_write: Callable[[int], None] = lambda version: None
        """Hears the memory's version after each call that may have changed it."""

    def memory(self, graph: str = "") -> Graph[Async]:
        return self.client.graph(graph or self.memory_name)

    def board(self, graph: str = "") -> Graph[Async]:
        return self.client.graph(graph or self.board_name)
