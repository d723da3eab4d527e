"""The limit on connections that have not yet proved a key.

Anyone can open such connections, so past the limit one of them is dropped. They are grouped by
peer's address and by how far they have come, and the oldest of the largest group goes. A flood
therefore pushes out its own connections, and not those from another host or further along.
"""

import asyncio
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Newcomers(Generic[T]):
    """A set of connections of limited size, each with its peer's host and its stage."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._group_of: dict[T, tuple[str, str]] = {}
        self._groups: dict[tuple[str, str], dict[T, None]] = {}

    def __contains__(self, connection: T) -> bool:
        return connection in self._group_of

    def add(self, connection: T, host: str, stage: str) -> tuple[T, str] | None:
        """Add a connection. Past the limit, remove one and return it with its stage."""
        self._put(connection, (host, stage))
        if len(self._group_of) <= self.limit:
            return None
        oldest = next(iter(max(self._groups.values(), key=len)))
        _, its_stage = self._group_of[oldest]
        self.discard(oldest)
        return oldest, its_stage

    def advance(self, connection: T, stage: str) -> None:
        """Move a connection to a later stage, unless it has been removed."""
        if group := self._group_of.get(connection):
            self.discard(connection)
            self._put(connection, (group[0], stage))

    def discard(self, connection: T) -> None:
        if group := self._group_of.pop(connection, None):
            del self._groups[group][connection]
            if not self._groups[group]:
                del self._groups[group]

    def _put(self, connection: T, group: tuple[str, str]) -> None:
        self._group_of[connection] = group
        self._groups.setdefault(group, {})[connection] = None


def peer_host(transport: asyncio.BaseTransport) -> str:
    """Return the address of a connection's other end, in words that suit the log."""
    peer = transport.get_extra_info("peername")
    return peer[0] if isinstance(peer, tuple) else "the Unix socket"
