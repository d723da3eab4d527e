"""Summaries of all of a graph's edges, for queries: a flat table of them, and counts by type.

Both are kept in blocks of source nodes, so a write outdates only the blocks that it touches.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from ..concurrency.steps import Steps
from .adjacency import keyed_edges
from .columns import Strings
from .node_indexes import ENTRY_BYTES, FEW_CHANGES, Slots, property_reader
from .payloads import PAYLOADS

_BLOCK_SLOTS = 128
_COUNTED_SLOTS = 16
_MAX_COLUMNS = 64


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
    """The number of edges of each type. A block is recounted after any of its edges changes."""

    def __init__(self, graph: Slots) -> None:
        self._edges = graph.edges
        self._blocks: list[dict[str, int]] = []
        self.changed: set[int] = set()
        self.by_type: Counter[str] = Counter()
        self.estimated_bytes = 0

    @property
    def is_current(self) -> bool:
        return not self.changed and len(self._blocks) * _COUNTED_SLOTS >= len(self._edges.targets)

    def note_changes(self, sources: Collection[int]) -> None:
        """Mark the blocks of these source nodes as out of date."""
        self.changed.update(source // _COUNTED_SLOTS for source in sources)

    def catch_up(self) -> Steps[None]:
        """Recount the outdated blocks.

        If the graph changes between steps, abandon the generator.
        """
        while len(self._blocks) * _COUNTED_SLOTS < len(self._edges.targets):
            self.changed.add(len(self._blocks))
            self._blocks.append({})
        for number in [*self.changed]:
            counts = yield from self._count(number * _COUNTED_SLOTS)
            before, self._blocks[number] = self._blocks[number], counts
            for kind in before.keys() | counts.keys():
                self.by_type[kind] += counts.get(kind, 0) - before.get(kind, 0)
            self.estimated_bytes += ENTRY_BYTES * (len(counts) - len(before))
            self.changed.discard(number)
            yield

    def _count(self, first: int) -> Steps[dict[str, int]]:
        edges, counts = self._edges, defaultdict[str, int](int)
        for source, links in enumerate(edges.links[first : first + _COUNTED_SLOTS], first):
            if links and type(links) is bytes:  # all its edges have these properties
                counts[PAYLOADS[links][1]] += edges.targets.count(source)
                continue
            for link in edges.links_from(source):
                for kind, _, _ in keyed_edges(link):
                    counts[kind] += 1
                    yield
        return counts
