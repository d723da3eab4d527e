"""Tracks a daemon's open connections, and limits each agent's connections and memory."""

import asyncio
import resource
from datetime import UTC, datetime
from typing import Protocol

from ...shared import limits
from ...shared.errors import AuthError, EpigraphError, LimitExceeded, ShardUnavailable
from ...shared.names import OPERATOR, account_of
from ..concurrency.steps import pause

OPERATOR_SHARES = 4  # every connection in epistemic-graph's protocol is the operator's


def affordable(connections: int) -> int:
    """Scale a limit on connections down if the process may not open enough files."""
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if descriptors == resource.RLIM_INFINITY:
        return connections
    return connections * min(descriptors, limits.DESCRIPTORS) // limits.DESCRIPTORS


class OpenConnection(Protocol):
    """What this module uses of a `Connection`, where each of these is described."""

    id: bytes
    agent: str
    held: int
    farewell: asyncio.Task[None] | None

    def check_progress(self) -> None: ...

    def send_heartbeat(self) -> None: ...

    def dismiss(self, reason: EpigraphError) -> None: ...

    def shed(self, reason: EpigraphError) -> None: ...


class Share:
    """One agent's connections, and the memory that their buffers take."""

    def __init__(self, max_bytes: int) -> None:
        self.connections: set[OpenConnection] = set()
        self._max_bytes = max_bytes
        self._bytes = 0

    def grow(self, size: int) -> None:
        """Record that a connection's `held` changed by `size`, and enforce the limit.

        Over the limit, the connection that holds the most is closed. That connection's own bytes
        are not counted, because it has limits of its own and one reply may be as large as the whole
        share.
        """
        self._bytes += size
        if size > 0 and self._bytes > self._max_bytes:
            fullest = max(self.connections, key=lambda connection: connection.held)
            if self._bytes - fullest.held > self._max_bytes:
                fullest.shed(
                    LimitExceeded(
                        f"the connections of {fullest.agent} are past their limit of"
                        f" {self._max_bytes} bytes of unanswered calls and unread replies"
                    )
                )


class OpenConnections:
    """The open connections of one daemon."""

    def __init__(self) -> None:
        self._by_id: dict[bytes, OpenConnection] = {}
        self._shares: dict[str, Share] = {}
        self.last_seen: dict[str, datetime] = {}
        """When each agent last opened or closed a connection."""
        self._most = affordable(limits.MAX_CONNECTIONS)
        self._most_of_an_agent = affordable(limits.MAX_AGENT_CONNECTIONS)

    def __len__(self) -> int:
        return len(self._by_id)

    def is_connected(self, agent: str) -> bool:
        return agent in self._shares

    def check_room(self, agent: str) -> None:
        """Raise `LimitExceeded` if the daemon or this agent may have no more connections."""
        if len(self) >= self._most:
            raise LimitExceeded(f"the daemon has its limit of {self._most} connections")
        share = self._shares.get(account_of(agent))
        if share and agent != OPERATOR and len(share.connections) >= self._most_of_an_agent:
            raise LimitExceeded(
                f"{agent} has its limit of {self._most_of_an_agent} connections: close some"
            )

    def add(self, connection: OpenConnection) -> Share:
        agent = account_of(connection.agent)  # or each new session would be a new share
        if agent not in self._shares:
            shares = OPERATOR_SHARES if agent == OPERATOR else 1
            self._shares[agent] = Share(shares * limits.MAX_AGENT_BUFFER_BYTES)
        self._by_id[connection.id] = connection
        self._note_seen(agent)
        self._shares[agent].connections.add(connection)
        return self._shares[agent]

    def discard(self, connection: OpenConnection) -> None:
        del self._by_id[connection.id]
        agent = account_of(connection.agent)
        self._note_seen(agent)
        others = self._shares[agent].connections
        others.remove(connection)
        if not others:
            del self._shares[agent]

    async def send_heartbeats(self) -> None:
        for connection in list(self._by_id.values()):
            connection.check_progress()
            connection.send_heartbeat()
            await pause()

    def dismiss_agent(self, agent: str) -> None:
        for connection in self._shares[agent].connections if agent in self._shares else ():
            connection.dismiss(AuthError(f"the key of agent {agent!r} was revoked"))

    def dismiss_lost(self, id: bytes, agent: str) -> None:
        """Close the connection that a client has reported lost, if it is still open here."""
        connection = self._by_id.get(id)
        if connection and connection.agent == agent:
            connection.dismiss(ShardUnavailable("another connection has replaced this one"))

    async def dismiss_all(self) -> None:
        connections = list(self._by_id.values())
        for connection in connections:
            connection.dismiss(ShardUnavailable("the daemon was stopped"))
        await asyncio.gather(*(c.farewell for c in connections if c.farewell))

    def _note_seen(self, agent: str) -> None:
        if agent != OPERATOR:
            self.last_seen[agent] = datetime.now(UTC)
