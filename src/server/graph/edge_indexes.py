"""Summaries of all of a graph's edges, for queries: a flat table of them, and counts by type.

A write outdates only the parts that belong to the source nodes whose edges it changes.
"""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any

from ..concurrency.steps import Steps
from .adjacency import keyed_edges
from .columns import Strings
from .node_indexes import ENTRY_BYTES, FEW_CHANGES, Slots, property_reader
from .payloads import PAYLOADS

_BLOCK_SLOTS = 128
_MAX_COLUMNS = 64

_TypeCounts = Iterable[tuple[str, int]]
"""Edge types, each with a number of edges. A type may come more than once."""


class EdgeBlock:
    """The edges that start in a range of slots, as parallel arrays ordered by source."""

    def __init__(self) -> None:
        self.sources = array("i")
        self.targets = array("i")
        self.types = array("i")
        self.keys: dict[int, str] = {}  # by position, where there is one
        self.packed: list[bytes] = []
        self.columns: dict[str, tuple[array[int], array[float]]] = {}


class EdgeTable:
    """Every edge of a graph, in blocks. A block is rebuilt after any of its edges changes."""

    def __init__(self, graph: Slots) -> None:
        self._edges = graph.edges
        self.blocks: list[EdgeBlock] = []
        self.changed: set[int] = set()
        self.strings = Strings()  # of the types and all columns
        self.column_keys: set[str] = set()
        self.joined: Any = None
        """All blocks as one set of arrays.

        Queries cache it here, and a change to a block clears it.
        """

    @property
    def is_wasteful(self) -> bool:
        many_strings = len(self.strings.values) > FEW_CHANGES + 2 * self._edges.count
        return many_strings or len(self.column_keys) > _MAX_COLUMNS

    @property
    def estimated_bytes(self) -> int:
        return (40 + 9 * len(self.column_keys)) * self._edges.count + self.strings.estimated_bytes

    def note_changes(self, sources: Collection[int]) -> None:
        """Mark the blocks of these source nodes as out of date."""
        self.changed.update(source // _BLOCK_SLOTS for source in sources)

    def catch_up(self) -> Steps[None]:
        """Rebuild the outdated blocks.

        If the graph changes between steps, abandon the generator.
        """
        while len(self.blocks) * _BLOCK_SLOTS < len(self._edges.targets):
            self.changed.add(len(self.blocks))
            self.blocks.append(EdgeBlock())
        for number in sorted(self.changed):
            if number in self.changed:  # another reader may have done it
                self.blocks[number] = yield from self._block(number)
                self.changed.discard(number)
                self.joined = None

    def column(self, block: EdgeBlock, key: str) -> Steps[tuple["array[int]", "array[float]"]]:
        """Return the kinds and numbers of one property for a block's edges."""
        if key not in block.columns:
            read, kinds, numbers = property_reader(key), array("b"), array("d")
            for packed in block.packed:
                kind, number = self.strings.cell(read(packed).value)
                kinds.append(kind)
                numbers.append(number)
                yield
            block.columns[key] = kinds, numbers
            self.column_keys.add(key)
        return block.columns[key]

    def _block(self, number: int) -> Steps[EdgeBlock]:
        block, edges, first = EdgeBlock(), self._edges, number * _BLOCK_SLOTS
        for source in range(len(edges.targets))[first : first + _BLOCK_SLOTS]:
            targets = edges.targets[source]
            if (links := edges.links[source]) and type(links) is bytes:  # its edges are all alike
                block.sources.extend([source] * len(targets))
                block.targets.extend(targets)
                block.types.extend([int(self.strings.cell(PAYLOADS[links][1])[1])] * len(targets))
                block.packed += [links] * len(targets)
                yield
                continue
            for target, link in zip(targets, edges.links_from(source), strict=True):
                for kind, key, packed in keyed_edges(link):
                    if key:
                        block.keys[len(block.packed)] = key
                    block.sources.append(source)
                    block.targets.append(target)
                    block.types.append(int(self.strings.cell(kind)[1]))
                    block.packed.append(packed)
                    yield
        return block


class EdgeCounts:
    """The number of edges of each type. A node's are counted again after any of them changes."""

    def __init__(self, graph: Slots) -> None:
        self._edges = graph.edges
        self._seen = 0  # how many nodes have been counted; those from this number on are new
        self._changed: dict[int, _TypeCounts] = {}  # with what each node was counted as
        # The counts of the nodes whose edges are in dicts. A write changes those in place, so they
        # could not be read later as they were.
        self._kept: dict[int, _TypeCounts] = {}
        self.by_type: Counter[str] = Counter()

    @property
    def is_current(self) -> bool:
        return not self._changed and self._seen == len(self._edges.links)

    @property
    def estimated_bytes(self) -> int:
        return ENTRY_BYTES * (len(self.by_type) + 3 * (len(self._changed) + len(self._kept)))

    def note_changes(self, sources: Collection[int]) -> None:
        """Note that these nodes' outgoing edges are about to change."""
        for source in sources:
            if source < self._seen and source not in self._changed:
                kept = self._kept.pop(source, None)
                self._changed[source] = self._types_from(source) if kept is None else kept

    def catch_up(self) -> Steps[None]:
        """Count the edges of the changed and the new nodes.

        If the graph changes between steps, abandon the generator.
        """
        for source in chain([*self._changed], range(self._seen, len(self._edges.links))):
            counts: dict[str, int] = {}
            for kind, count in self._types_from(source):
                counts[kind] = counts.get(kind, 0) + count
                yield
            if source in self._changed or source == self._seen:  # or another reader has done it
                self._replace(source, counts)
            yield

    def _replace(self, source: int, counts: dict[str, int]) -> None:
        for kind, count in self._changed.pop(source, ()):
            self.by_type[kind] -= count
        for kind, count in counts.items():
            self.by_type[kind] += count
        if source == self._seen:
            self._seen += 1
        row, links = self._edges.targets.stored[source], self._edges.links[source]
        if type(row) is dict or (type(links) is tuple and dict in map(type, links)):
            self._kept[source] = counts.items()

    def _types_from(self, source: int) -> _TypeCounts:
        """Return the types of a node's outgoing edges. It takes no time until they are read."""
        edges = self._edges
        if (links := edges.links[source]) and type(links) is bytes:  # its edges are all alike
            return ((PAYLOADS[links][1], edges.targets.count(source)),)
        return ((it[0], 1) for link in edges.links_from(source) for it in keyed_edges(link))
