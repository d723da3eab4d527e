"""What is known of each agent's presence.

It has no history, and changes with every connection. So it stays out of the log, and one small
file, which is replaced whole, carries it over a restart.
"""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from operator import itemgetter

import msgspec

from ....shared.contracts.events import Event, PutNode
from ....shared.names import DIRECTORY, account_of, agent_name, project_of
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


def _key(agent: str, project: str | None = None) -> str:
    """Return the key of an agent's status and last look.

    The sessions of an account share one in each project, which no other project is shown.
    """
    project = project or project_of(agent)
    return f"{account_of(agent)}/{project}" if project else agent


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

    def status(self, agent: str, projects: list[str]) -> tuple[str, datetime | None]:
        """Return the newest status of an agent or its sessions in these projects, with its time."""
        keys = [agent, *(_key(agent, project) for project in projects)]
        found = filter(None, map(self._saved.statuses.get, keys))
        return max(found, key=itemgetter(1), default=("", None))

    def set_status(self, agent: str, line: str) -> None:
        self._saved.statuses[_key(agent)] = line, datetime.now(UTC)

    def look(self, agent: str) -> datetime | None:
        """Record that an agent is looking at the overview, and return when it last did."""
        previous = self._saved.looks.get(_key(agent))
        self._saved.looks[_key(agent)] = datetime.now(UTC)
        return previous

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Drop the status of a removed agent, which it could not clear and no purge would reach."""
        if loaded.name == DIRECTORY and (statuses := self._saved.statuses):
            for change in (change for event in events for change in event.changes):
                if type(change) is PutNode and not Directory(loaded.graph).is_active(change.id):
                    removed = change.id.removeprefix(agent_name(""))
                    for key in [key for key in statuses if key.partition("/")[0] == removed]:
                        del statuses[key]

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
