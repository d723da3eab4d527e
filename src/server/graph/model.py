"""A graph in memory, and `Graph.apply`, the one function that changes it.

- `apply` does no I/O, reads no clock and cannot fail. Live writes and replays both run it.
- Each node has a *slot*, which is its index in the graph's lists, oldest first. A dropped node
  leaves its slot empty until the graph is next loaded, so slots mean nothing outside this object.
- Each node also has a *serial* number, which never changes. Paging cursors use those.
"""

from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from ...shared import parts
from ...shared.contracts.events import (
    Announce,
    Change,
    Clear,
    DropEdge,
    DropNode,
    Mark,
    Purge,
    PutEdge,
    PutNode,
    PutVector,
)
from ...shared.errors import NotFound
from ...shared.properties import pack
from .adjacency import Adjacency, PairEdges, edges_of, find_edge, keyed_edges
from .indexes import Indexes
from .payloads import edge_type

EXISTS = "exists"
"""The metadata key that a graph has from its creation to its deletion.

Its value is the version that created it.
"""
GRANT_PREFIX = "grant/"
"""Followed by a grantee's name, the metadata key of that grantee's level of access."""

_BEGINNING = datetime.fromtimestamp(0, UTC)

# What CPython spends besides the content, rounded up.
_GRAPH_BYTES = 2500
_SLOT_BYTES = 320
_EDGE_BYTES = 90
_OWNER_BYTES = 350
_METADATA_ENTRY_BYTES = 120
_UNPACKED_FACTOR = 4  # a metadata value is held as Python objects


class PartIndex(dict[str, dict[str, None]]):
    """The ids of a graph's parts, oldest first, under the key of their owner."""

    def add(self, id: str) -> None:
        if key := parts.owner_key(id):
            self.setdefault(key, {})[id] = None

    def discard(self, id: str) -> None:
        if key := parts.owner_key(id):
            del self[key][id]
            if not self[key]:
                del self[key]

    def of(self, owner: str) -> list[str]:
        """Return the ids of a node's direct parts."""
        return [id for key in parts.keys_of(owner) for id in self.get(key, ())] if self else []


class Graph:
    """The nodes, edges and metadata of one graph at one version."""

    __slots__ = (
        "_found_ends",
        "content_bytes",
        "edges",
        "head",
        "ids",
        "indexes",
        "last_serial",
        "metadata",
        "metadata_bytes",
        "packed",
        "parts",
        "serials",
        "slots",
        "time",
        "vectors",
        "version",
        "versions",
    )

    def __init__(self) -> None:
        self.version = 0
        self.head = b""  # the hash of the latest event
        self.time = _BEGINNING
        self.metadata: dict[str, Any] = {}
        self.metadata_bytes = 0
        self.last_serial = 0
        self._empty()

    def _empty(self) -> None:
        self.slots: dict[str, int] = {}
        self.ids: list[str] = []  # "" in an empty slot
        self.packed: list[bytes] = []
        self.versions = array("Q")
        self.serials = array("Q")
        self.vectors: dict[str, bytes] = {}  # callers' own vectors, not the model's
        self.edges = Adjacency()
        self.parts = PartIndex()
        self.indexes = Indexes()
        self.content_bytes = 0
        self._found_ends: tuple[list[PutEdge], tuple[int, ...]] | None = None

    @property
    def exists(self) -> bool:
        return EXISTS in self.metadata

    @property
    def estimated_bytes(self) -> int:
        return self._own_bytes + self.indexes.estimated_bytes

    @property
    def _own_bytes(self) -> int:
        overhead = _GRAPH_BYTES + _SLOT_BYTES * len(self.ids) + _EDGE_BYTES * self.edges.count
        return (
            overhead
            + _OWNER_BYTES * len(self.parts)
            + self.content_bytes
            + self.edges.content_bytes
            + self.metadata_bytes
        )

    @property
    def live_bytes(self) -> int:
        """The estimated size without indexes and empty slots. This is what the quota counts."""
        return self._own_bytes - _SLOT_BYTES * (len(self.ids) - len(self.slots))

    @property
    def vector_bytes(self) -> int:
        """The size of each of the graph's vectors, or 0 if it has none."""
        return len(next(reversed(self.vectors.values()), b""))

    def get(self, id: str) -> bytes | None:
        slot = self.slots.get(id)
        return None if slot is None else self.packed[slot]

    def slot_of(self, id: str) -> int:
        try:
            return self.slots[id]
        except KeyError:
            raise node_not_found(id) from None

    def has_ends(self, edges: list[PutEdge]) -> bool:
        """Whether both ends of each edge exist. Their slots are kept for when the edges are put."""
        try:
            self._found_ends = edges, self._slots_of_ends(edges)
        except KeyError:
            return False
        return True

    def parts_of(self, owner: str) -> Iterator[str]:
        """Yield the ids of a node's parts, of their parts, and so on."""
        owners = [owner]
        while owners:
            found = self.parts.of(owners.pop())
            yield from found
            owners += found

    def link(self, source: str, target: str) -> PairEdges | None:
        if source in self.slots and target in self.slots:
            return self.edges.link(self.slots[source], self.slots[target])
        return None

    def edge(self, source: str, target: str, type: str, key: str = "") -> bytes | None:
        return find_edge(self.link(source, target), type, key)

    def unused_key(self, source: str, target: str, type: str, after: str | None = None) -> str:
        """Return a key for one more edge of this type: the empty key if it is free, or a number.

        To get several keys before any of the edges is written, pass the previous key as `after`.
        """
        link = self.link(source, target)
        if after is None and find_edge(link, type) is None:
            return ""
        number = max(len(edges_of(link)), int(after or 0) + 1)
        while find_edge(link, type, str(number)) is not None:
            number += 1
        return str(number)

    def all_edges(self) -> Iterator[tuple[str, str, str, str, bytes]]:
        """Yield each edge's source, target, type, key and packed properties."""
        for source, slot in self.slots.items():
            for target, link in zip(
                self.edges.targets[slot], self.edges.links_from(slot), strict=True
            ):
                for type, key, packed in keyed_edges(link):
                    yield source, self.ids[target], type, key, packed

    def grows_by(self, change: Change) -> bool:
        """Whether a change adds an element, or makes one larger."""
        match change:
            case PutNode(id, packed):
                return len(packed) > len(self.get(id) or b"")
            case PutVector(id, vector):
                return len(vector) > len(self.vectors.get(id, b""))
            case PutEdge(source, target, packed, key):
                return len(packed) > len(self.edge(source, target, edge_type(packed), key) or b"")
        return False

    def apply(self, changes: Iterable[Change]) -> bool:
        """Apply changes of the next event. Returns whether any of them made a difference."""
        changed = False
        edges: list[PutEdge] = []  # consecutive edges are added together, for speed
        for change in changes:
            if type(change) is PutEdge:
                edges.append(change)
                continue
            if edges:
                changed |= self._put_edges(edges)
                edges = []
            changed |= _APPLY[type(change)](self, change)
        if edges:
            changed |= self._put_edges(edges)
        return changed

    def isolate_ahead(self, changes: Iterable[Change]) -> Generator[None, None, None]:
        """Drop the edges of the nodes that these changes will drop, in steps.

        The result of applying the changes is the same, but dropping a hub no longer stalls the
        event loop.
        """
        for change in changes:
            if type(change) is DropNode and (slot := self.slots.get(change.id)) is not None:
                self.indexes.node_loses_edges(slot, self.edges.sources[slot])
                yield from self.edges.isolate_in_steps(slot)

    def set_metadata(self, metadata: dict[str, Any]) -> None:
        self.metadata = metadata
        self.metadata_bytes = sum(map(_metadata_bytes, metadata, metadata.values()))

    def advance(self, time: datetime, hash: bytes) -> None:
        """Move to the next version, after an event's changes have been applied."""
        self.version += 1
        self.time = time
        self.head = hash

    def _put_node(self, change: PutNode) -> bool:
        id, packed = change.id, change.packed
        slot = self.slots.get(id)
        if slot is None:
            self.slots[id] = len(self.ids)
            self.last_serial += 1
            self.ids.append(id)
            self.packed.append(packed)
            self.versions.append(self.version + 1)
            self.serials.append(self.last_serial)
            self.edges.add_node()
            if id.startswith(parts.PREFIXES):
                self.parts.add(id)
            self.content_bytes += len(id) + len(packed)
        elif self.packed[slot] == packed:
            return False
        else:
            self.indexes.node_changes(slot, id, self.packed[slot])
            self.content_bytes += len(packed) - len(self.packed[slot])
            self.packed[slot] = packed
            self.versions[slot] = self.version + 1
        return True

    def _put_edges(self, edges: list[PutEdge]) -> bool:
        found, self._found_ends = self._found_ends, None
        ends = found[1] if found and found[0] == edges else self._slots_of_ends(edges)
        sources, targets = ends[: len(edges)], ends[len(edges) :]
        self.indexes.edges_change(sources)
        return self.edges.put(sources, targets, edges)

    def _slots_of_ends(self, edges: list[PutEdge]) -> tuple[int, ...]:
        """Return the slots of all the edges' sources, followed by those of all their targets.

        Cache misses are most of the cost, and the processor overlaps them only in a very tight
        loop. So the ids are hashed in a pass of their own.
        """
        ids = [edge.source for edge in edges] + [edge.target for edge in edges]
        deque(map(hash, ids), 0)
        slots: tuple[int, ...] = itemgetter(*ids)(self.slots)
        return slots

    def _put_vector(self, change: PutVector) -> bool:
        before = self.vectors.get(change.id, b"")
        if before == change.vector:
            return False
        if change.vector:
            self.vectors[change.id] = change.vector
        else:
            del self.vectors[change.id]
        self.content_bytes += len(change.vector) - len(before)
        return True

    def _drop_node(self, change: DropNode) -> bool:
        slot = self.slots.pop(change.id, None)
        if slot is None:
            return False
        self._found_ends = None
        self.indexes.node_changes(slot, change.id, self.packed[slot])
        self.indexes.node_loses_edges(slot, self.edges.sources[slot])
        self.edges.isolate(slot)
        self.parts.discard(change.id)
        self.content_bytes -= len(self.vectors.pop(change.id, b""))
        self.content_bytes -= len(change.id) + len(self.packed[slot])
        self.ids[slot] = ""
        self.packed[slot] = b""
        return True

    def _drop_edge(self, change: DropEdge) -> bool:
        if change.source not in self.slots or change.target not in self.slots:
            return False
        source, target = self.slots[change.source], self.slots[change.target]
        self.indexes.edges_change((source,))
        return self.edges.drop(source, target, change.type, change.key)

    def _clear(self, _: Clear) -> bool:
        changed = bool(self.slots)
        self._empty()
        return changed

    def _purge(self, _: Purge) -> bool:
        self.indexes = Indexes()  # they may hold values that no node has any more
        return True

    def _mark(self, change: Mark) -> bool:
        before = self.metadata.get(change.key)
        if before == change.value:
            return False
        self.metadata_bytes += _metadata_bytes(change.key, change.value) - _metadata_bytes(
            change.key, before
        )
        if change.value is None:
            del self.metadata[change.key]
        else:
            self.metadata[change.key] = change.value
        return True


_APPLY: dict[type[Change], Callable[[Graph, Any], bool]] = {
    PutNode: Graph._put_node,
    PutVector: Graph._put_vector,
    DropNode: Graph._drop_node,
    DropEdge: Graph._drop_edge,
    Clear: Graph._clear,
    Mark: Graph._mark,
    Announce: lambda graph, change: True,
    Purge: Graph._purge,
}


def _metadata_bytes(key: str, value: object) -> int:
    return (
        0
        if value is None
        else _METADATA_ENTRY_BYTES + len(key) + _UNPACKED_FACTOR * len(pack(value))
    )


def node_not_found(id: str) -> NotFound:
    return NotFound(f"node {id!r} not found: check its id, or add it first")
