"""What is known of each agent's presence.

It has no history, and changes with every connection. So it stays out of the log, and one small
file, which is replaced whole, carries it over a restart.
"""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from ....shared.contracts.events import Event, PutNode
from ....shared.names import DIRECTORY, agent_name
from ...net.open_connections import OpenConnections
from ...runtime.core import Core
from ...runtime.directory import Directory
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph

logger = logging.getLogger(__name__)

_FILE = "presence.json"
_SAVE_SECS = 30


class _Saved(msgspec.Struct):
    last_seen: dict[str, datetime] = {}
    statuses: dict[str, tuple[str, datetime]] = {}
    looks: dict[str, datetime] = {}


class Presences(Feature):
    def __init__(self, core: Core, connections: OpenConnections) -> None:
        self._connections = connections
        self._file = core.settings.data_folder / _FILE
        self._written = msgspec.json.encode(_Saved())
        core.tasks.every(_SAVE_SECS, self.save)

    @cached_property
    def _saved(self) -> _Saved:
        """Return the saved state. It is read on first use, so that many agents do not slow the
        start.
        """
        with suppress(OSError, ValueError):  # without it, agents show as not seen yet
            self._written = self._file.read_bytes()
            return msgspec.json.decode(self._written, type=_Saved)
        return _Saved()

    @property
    def statuses(self) -> dict[str, tuple[str, datetime]]:
        """By agent, its status line and when that was set."""
        return self._saved.statuses

    def look(self, agent: str) -> datetime | None:
        """Record that an agent is looking at the overview, and return when it last did."""
        previous = self._saved.looks.get(agent)
        self._saved.looks[agent] = datetime.now(UTC)
        return previous

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Drop the status of a removed agent, which it could not clear and no purge would reach."""
        if loaded.name == DIRECTORY and self.statuses:
            for change in (change for event in events for change in event.changes):
                if type(change) is PutNode and not Directory(loaded.graph).is_active(change.id):
                    self.statuses.pop(change.id.removeprefix(agent_name("")), None)

    def is_connected(self, agent: str) -> bool:
        return self._connections.is_connected(agent)

    def last_seen(self, agent: str) -> datetime | None:
        if self.is_connected(agent):
            return datetime.now(UTC)
        return self._connections.last_seen.get(agent) or self._saved.last_seen.get(agent)

    async def save(self) -> None:
        last_seen = self._connections.last_seen
        last_seen |= dict.fromkeys(filter(self.is_connected, last_seen), datetime.now(UTC))
        self._saved.last_seen |= last_seen
        content = msgspec.json.encode(self._saved)
        if content != self._written:
            try:
                await asyncio.to_thread(self._write, content)
            except OSError as error:
                logger.warning("cannot save %s: %s", self._file, error)
            self._written = content

    async def close(self) -> None:
        await self.save()

    def _write(self, content: bytes) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_bytes(content)
        draft.replace(self._file)
