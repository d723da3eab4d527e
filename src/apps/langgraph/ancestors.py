"""Keeps a run that is under way from bringing back a thread that was deleted.

Each checkpoint holds the thread's whole state, so one late write would restore all of it. The saver
therefore remembers the checkpoints that it has read or written, and a write that builds on one of
them succeeds only while that one still exists. A new run in the same thread builds on none.
"""

from collections.abc import Iterable
from threading import Lock

from cachetools import LRUCache

from ...shared.contracts.events import ExpectNode
from ...shared.contracts.graphs import ReadNode
from ...shared.errors import EpigraphError
from .connections import Connection

_REMEMBERED = 16_384
_REFUSED = 0  # in place of a version


class AncestorDeleted(EpigraphError):
    """A write builds on a checkpoint that has been deleted, or that was refused for this reason."""


class Ancestors:
    """The checkpoints that this saver last saw, by node id, with a version that held each."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._versions: LRUCache[str, int] = LRUCache(_REMEMBERED)

    def add(self, id: str, version: int) -> None:
        with self._lock:
            self._versions[id] = version

    def refuse(self, id: str) -> None:
        """Note that a checkpoint was not written, so that what builds on it is refused too."""
        self.add(id, _REFUSED)

    def is_refused(self, id: str) -> bool:
        return self._version(id) == _REFUSED

    async def conditions(
        self, connection: Connection, ids: Iterable[str], *, read_again: bool
    ) -> list[ExpectNode]:
        """Return the edits that fail a write if one of these checkpoints has since been deleted.

        After such a failure, `read_again` tells a deletion from a harmless change.
        """
        conditions = []
        for id in ids:
            if (version := self._version(id)) is None:
                continue
            if read_again or version == _REFUSED:
                if not (node := await connection.call(ReadNode(connection.graph, id))):
                    raise AncestorDeleted(id)
                self.add(id, version := node.version)
            conditions.append(ExpectNode(id, version))
        return conditions

    def _version(self, id: str) -> int | None:
        with self._lock:
            return self._versions.get(id)
