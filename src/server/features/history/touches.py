"""Which of a graph's events touched a node or an edge.

The index is two arrays in step: a 32-bit key for each change, and its event's version. Scanning
a million keys takes about a millisecond. Keys can collide, so it names candidates, and whoever
reads those events has the last word.

Writes pay nothing for it. It is built from the log when a graph's history is first read, brought
up to date at each later read, and saved beside the checkpoints.
"""

import asyncio
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from zlib import crc32

from ....shared.contracts.events import Change, Clear, DropEdge, DropNode, PutEdge, PutNode
from ....shared.errors import StorageError
from ....shared.limits import KIB, MIB
from ....shared.parts import owner_keys
from ...runtime.feature import Feature
from ...store import chain
from ...store.loading import read_log
from ...store.store import Store

CLEAR_KEY = crc32(b"clear", 3)

_KEPT_BYTES = 64 * MIB
_INDEX_BYTES = 64 * KIB  # counted for each, which keeps their number small
_UNSAVED_EVENTS = 10_000
_KEY_BYTES = 4
_FORMAT = b"2"  # an index that was saved with other keys is built again


def node_key(id: str) -> int:
    return crc32(id.encode())


def drop_key(id: str) -> int:
    """Dropping a node touches its edges too."""
    return crc32(id.encode(), 1)


def parts_key(owner_key: str) -> int:
    return crc32(owner_key.encode(), 4)


def pair_key(source: str, target: str) -> int:
    return crc32(f"{source}\0{target}".encode(), 2)


def saved_name(graph: str) -> str:
    return f"{graph}\ntouches"  # no graph has a line break in its name


class _Index:
    def __init__(self) -> None:
        self.keys = bytearray()
        self.versions = array("Q")
        self.version = self.saved_version = 0
        self.head = b""
        self.updating = asyncio.Lock()

    @property
    def size(self) -> int:
        return _INDEX_BYTES + len(self.keys) + len(self.versions) * self.versions.itemsize

    def add(self, stored: chain.Stored) -> None:
        self.version, self.head = stored.event.version, stored.hash
        for key in _keys_of(stored.event.changes):
            self.keys += key.to_bytes(_KEY_BYTES)
            self.versions.append(self.version)

    def find(self, key: int) -> Iterator[int]:
        needle = key.to_bytes(_KEY_BYTES)
        at = -1
        while (at := self.keys.find(needle, at + 1)) >= 0:
            if at % _KEY_BYTES == 0:
                yield self.versions[at // _KEY_BYTES]


class TouchIndexes(Feature):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes: OrderedDict[str, _Index] = OrderedDict()

    async def candidates(self, graph: str, version: int, keys: Iterable[int]) -> list[int]:
        """In order, the versions up to a committed one whose events may have one of `keys`."""
        index = self._indexes.setdefault(graph, _Index())
        self._indexes.move_to_end(graph)
        async with index.updating:
            if index.version < version:
                await self._catch_up(graph, index)
                self._shed()
        return sorted({found for key in keys for found in index.find(key) if found <= version})

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        self._indexes.pop(graph, None)

    async def _catch_up(self, graph: str, index: _Index) -> None:
        if not index.version:
            with suppress(ValueError):  # a damaged one is built again
                await self._restore(graph, index)
        async for stored in read_log(self._store, graph, index.version, index.head):
            index.add(stored)
        unsaved = index.version - index.saved_version
        if unsaved > max(_UNSAVED_EVENTS, index.version // 8) and self._indexes.get(graph) is index:
            index.saved_version = index.version
            parts = [
                _FORMAT,
                index.version.to_bytes(8),
                index.head,
                bytes(index.keys),
                index.versions.tobytes(),
            ]
            with suppress(StorageError):  # reads go on when the disk is full
                await self._store.write_snapshots({saved_name(graph): parts})

    async def _restore(self, graph: str, index: _Index) -> None:
        saved = await self._store.read_snapshot(saved_name(graph))
        format, packed_version, head, keys, versions = saved
        version = int.from_bytes(packed_version)
        if format == _FORMAT and await self._store.ends_with(graph, version, head):
            index.version = index.saved_version = version
            index.head, index.keys, index.versions = head, bytearray(keys), array("Q", versions)

    def _shed(self) -> None:
        size = sum(index.size for index in self._indexes.values())
        while size > _KEPT_BYTES and len(self._indexes) > 1:
            size -= self._indexes.popitem(last=False)[1].size


def _keys_of(changes: list[Change]) -> Iterator[int]:
    for change in changes:
        if isinstance(change, PutNode | DropNode):
            yield node_key(change.id)
            yield from map(parts_key, owner_keys(change.id))
            if isinstance(change, DropNode):
                yield drop_key(change.id)
        elif isinstance(change, PutEdge | DropEdge):
            yield pair_key(change.source, change.target)
        elif isinstance(change, Clear):
            yield CLEAR_KEY
