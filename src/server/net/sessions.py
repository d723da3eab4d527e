"""The open connections of one daemon."""

import asyncio
from typing import TYPE_CHECKING

from ...shared.errors import AuthError, ShardUnavailable

if TYPE_CHECKING:
    from .connection import Connection

_HEARTBEATS_PER_TURN = 256


class Sessions:
    def __init__(self) -> None:
        self._by_id: dict[bytes, Connection] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def add(self, connection: "Connection") -> None:
        self._by_id[connection.id] = connection

    def discard(self, connection: "Connection") -> None:
        self._by_id.pop(connection.id, None)

    async def send_heartbeats(self) -> None:
        for count, connection in enumerate(list(self._by_id.values()), 1):
            connection.send_heartbeat()
            if count % _HEARTBEATS_PER_TURN == 0:
                await asyncio.sleep(0)

    def dismiss_agent(self, agent: str) -> None:
        for connection in self._by_id.values():
            if connection.agent == agent:
                connection.dismiss(AuthError(f"the key of agent {agent!r} was revoked"))

    def dismiss_lost(self, id: bytes, agent: str) -> None:
        connection = self._by_id.get(id)
        if connection and connection.agent == agent:
            connection.dismiss(ShardUnavailable("another connection took this one's place"))

    async def dismiss_all(self) -> None:
        connections = list(self._by_id.values())
        for connection in connections:
            connection.dismiss(ShardUnavailable("the daemon was stopped"))
        await asyncio.gather(*(c.farewell for c in connections if c.farewell))
