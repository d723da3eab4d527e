"""Indexes and columns over a graph's properties.

Each is made on first use. A write only notes which slots it has changed, and the next use catches
up, in steps. The graph may change between two steps: no work is lost.
"""

from array import array
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

import msgspec

from ...shared.properties import unpack
from ..concurrency.steps import Steps
from .adjacency import Adjacency, keyed_edges
from .payloads import PAYLOADS

_MOST_KEPT = 64  # of one graph: each costs every write a little
_FEW_CHANGES = 1024
_FEW_NODES = 64  # looking at so many needs no index
_MOST_CONSULTED = 4  # indexes for one filter
_MOST_MERGED = 20_000  # slots of several values: sorting them is one step
_BLOCK_SLOTS = 128
_COUNTED_SLOTS = 16
_TERM_BYTES = 130
_EXACT_INTEGERS = range(-(2**53) + 1, 2**53)  # those that a float holds
_SCALARS = (str, int, float, bool)

NULL, INTEGER, FLOAT, STRING, OTHER = range(5)
"""The kinds of a column's cells."""

Read = Callable[[str, bytes], Any]
"""Takes something from a node's id and packed properties."""


class Slots(Protocol):
    ids: list[str]
    packed: list[bytes]
    edges: Adjacency


@lru_cache(1024)
def property_reader(key: str) -> Callable[[bytes], Any]:
    """Decodes one property, as the `value` of its result, and skips the others."""
    holder = partial(msgspec.defstruct, "Property", [("value", Any, None)], gc=False)
    try:
        return msgspec.msgpack.Decoder(holder(rename={"value": key})).decode
    except ValueError:  # msgspec takes no quote, backslash or control character in a field's name
        plain = holder()
        return lambda packed: plain(unpack(packed).get(key))


class Lazy:
    """Covers the slots below `seen`, except those in `changed`."""

    def __init__(self, graph: Slots) -> None:
        self.seen = 0
        self.changed: dict[int, tuple[str, bytes]] = {}  # each as this last saw it
        self._ids, self._packed = graph.ids, graph.packed

    @property
    def is_current(self) -> bool:
        return self.seen == len(self._ids) and not self.changed

    @property
    def is_wasteful(self) -> bool:
        """Whether to start afresh, as it holds on to much that the graph no longer has."""
        return len(self.changed) > _FEW_CHANGES + self.seen // 4

    @property
    def estimated_bytes(self) -> int:
        raise NotImplementedError

    def catch_up(self) -> Steps[None]:
        while True:
            if self.changed:
                self._replace(*self.changed.popitem())
            elif self.seen < len(self._ids):
                self._append(self.seen)
                self.seen += 1
            else:
                return
            yield

    def _append(self, slot: int) -> None:
        raise NotImplementedError

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        raise NotImplementedError


class Index(Lazy):
    """The slots that have each term, in ascending order."""

    def __init__(self, graph: Slots, terms: Callable[[str, bytes], Collection[Hashable]]) -> None:
        super().__init__(graph)
        self._terms = terms
        self._slots: dict[Hashable, int | array[int]] = {}  # most terms have a single one
        self._entries = 0

    @property
    def estimated_bytes(self) -> int:
        return _TERM_BYTES * (len(self._slots) + len(self.changed)) + 4 * self._entries

    def get(self, term: Hashable) -> Sequence[int]:
        found = self._slots.get(term, ())
        return (found,) if isinstance(found, int) else found

    def _append(self, slot: int) -> None:
        for term in self._terms_of(self._ids[slot], self._packed[slot]):
            self._add(term, slot)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        old = set(self._terms_of(*before))
        new = set(self._terms_of(self._ids[slot], self._packed[slot]))
        for term in old - new:
            found = self._slots[term]
            if isinstance(found, int) or len(found) == 1:
                del self._slots[term]
            else:
                del found[bisect_left(found, slot)]
            self._entries -= 1
        for term in new - old:
            self._add(term, slot)

    def _terms_of(self, id: str, packed: bytes) -> Collection[Hashable]:
        return self._terms(id, packed) if id else ()

    def _add(self, term: Hashable, slot: int) -> None:
        found = self._slots.get(term)
        if found is None:
            self._slots[term] = slot
        elif isinstance(found, int):
            self._slots[term] = array("i", sorted((found, slot)))
        elif slot > found[-1]:
            found.append(slot)
        else:
            insort(found, slot)
        self._entries += 1


def term_of(value: object) -> int | None:
    """What an index of values keeps for one, or None if it keeps none. It is a hash, so that long
    text takes no room: whoever looks a value up must check each node that is found."""
    return hash(value) if type(value) in _SCALARS and value == value else None


def value_terms(value: object) -> Collection[Hashable]:
    term = term_of(value)
    return () if term is None else (term,)


class Strings:
    """Numbers the distinct strings and booleans of a column. Zero stands for null."""

    def __init__(self) -> None:
        self.values: list[Any] = [None]
        self.codes: dict[str | bool, int] = {}
        self.estimated_bytes = 0
        self.longest = 0
        self.order: Any = None
        """For a reader to keep the codes in, sorted by their values."""

    def cell(self, value: Any) -> tuple[int, float]:
        """The value's kind, and itself or its code."""
        kind = type(value)
        if kind is str or kind is bool:
            code = self.codes.setdefault(value, len(self.values))
            if code == len(self.values):
                self.values.append(value)
                size = len(value) if kind is str else 0
                self.longest = max(self.longest, size)
                self.estimated_bytes += _TERM_BYTES + size
            return STRING, code
        if kind is float and value - value == 0:
            return FLOAT, value
        if kind is int and value in _EXACT_INTEGERS:
            return INTEGER, value
        return NULL if value is None else OTHER, 0


class Column(Lazy):
    """One value of every slot, as `Strings.cell` gives it."""

    def __init__(self, graph: Slots, read: Read) -> None:
        super().__init__(graph)
        self._read = read
        self.strings = Strings()
        self.kinds = array("b")
        self.numbers = array("d")

    @property
    def is_wasteful(self) -> bool:
        return super().is_wasteful or len(self.strings.values) > _FEW_CHANGES + 2 * self.seen

    @property
    def estimated_bytes(self) -> int:
        return 9 * self.seen + self.strings.estimated_bytes + _TERM_BYTES * len(self.changed)

    def _append(self, slot: int) -> None:
        kind, number = self._cell(slot)
        self.kinds.append(kind)
        self.numbers.append(number)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        self.kinds[slot], self.numbers[slot] = self._cell(slot)

    def _cell(self, slot: int) -> tuple[int, float]:
        id = self._ids[slot]
        return self.strings.cell(self._read(id, self._packed[slot]) if id else None)


class EdgeBlock:
    """The edges from a run of slots, in the order of their sources."""

    def __init__(self) -> None:
        self.sources = array("i")
        self.targets = array("i")
        self.types = array("i")
        self.keys: dict[int, str] = {}  # by position, where there is one
        self.packed: list[bytes] = []
        self.columns: dict[str, tuple[array[int], array[float]]] = {}


class EdgeTable:
    """Every edge, in blocks. A change to a node's edges has its block made again."""

    def __init__(self, graph: Slots) -> None:
        self._edges = graph.edges
        self.blocks: list[EdgeBlock] = []
        self.changed: set[int] = set()
        self.strings = Strings()  # of the types and all columns
        self.column_keys: set[str] = set()
        self.joined: Any = None
        """For a reader to keep all the blocks in one piece, until one of them changes."""

    @property
    def is_wasteful(self) -> bool:
        many_strings = len(self.strings.values) > _FEW_CHANGES + 2 * self._edges.count
        return many_strings or len(self.column_keys) > _MOST_KEPT

    @property
    def estimated_bytes(self) -> int:
        return (40 + 9 * len(self.column_keys)) * self._edges.count + self.strings.estimated_bytes

    def catch_up(self) -> Steps[None]:
        """The graph must not change meanwhile, or else the steps must be given up."""
        while len(self.blocks) * _BLOCK_SLOTS < len(self._edges.targets):
            self.changed.add(len(self.blocks))
            self.blocks.append(EdgeBlock())
        for number in sorted(self.changed):
            if number in self.changed:  # another reader may have done it
                self.blocks[number] = yield from self._block(number)
                self.changed.discard(number)
                self.joined = None

    def column(self, block: EdgeBlock, key: str) -> Steps[tuple["array[int]", "array[float]"]]:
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
            for target, link in zip(edges.targets[source], edges.links_from(source), strict=True):
                for type, key, packed in keyed_edges(link):
                    if key:
                        block.keys[len(block.packed)] = key
                    block.sources.append(source)
                    block.targets.append(target)
                    block.types.append(int(self.strings.cell(type)[1]))
                    block.packed.append(packed)
                    yield
        return block


class EdgeCounts:
    """How many edges have each type. A change to a node's edges has its block counted again."""

    def __init__(self, graph: Slots) -> None:
        self._edges = graph.edges
        self._blocks: list[dict[str, int]] = []
        self.changed: set[int] = set()
        self.by_type: Counter[str] = Counter()
        self.estimated_bytes = 0

    @property
    def is_current(self) -> bool:
        return not self.changed and len(self._blocks) * _COUNTED_SLOTS >= len(self._edges.targets)

    def catch_up(self) -> Steps[None]:
        """The graph must not change meanwhile, or else the steps must be given up."""
        while len(self._blocks) * _COUNTED_SLOTS < len(self._edges.targets):
            self.changed.add(len(self._blocks))
            self._blocks.append({})
        for number in [*self.changed]:
            counts = yield from self._count(number * _COUNTED_SLOTS)
            before, self._blocks[number] = self._blocks[number], counts
            for kind in before.keys() | counts.keys():
                self.by_type[kind] += counts.get(kind, 0) - before.get(kind, 0)
            self.estimated_bytes += _TERM_BYTES * (len(counts) - len(before))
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


def _property_index(graph: Slots, key: str) -> Index:
    read = property_reader(key)
    return Index(graph, lambda id, packed: value_terms(read(packed).value))


Kept = TypeVar("Kept", bound=Lazy)


class Indexes:
    """Those of one graph. The graph tells them of each change."""

    __slots__ = ("_edge_counts", "_edge_table", "_kept", "has_grown")

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}  # the one that was used longest ago comes first
        self._edge_table: EdgeTable | None = None
        self._edge_counts: EdgeCounts | None = None
        self.has_grown = False
        """Whether one has had to catch up. Whoever counts their memory clears this."""

    @property
    def estimated_bytes(self) -> int:
        total = self._edge_table.estimated_bytes if self._edge_table else 0
        total += self._edge_counts.estimated_bytes if self._edge_counts else 0
        for kept in self._kept.values():
            total += kept.estimated_bytes
        return total

    def get(self, name: Hashable, make: Callable[..., Kept], *arguments: object) -> Kept:
        """The caller has it catch up, unless it `is_current`."""
        found: Kept | None = self._kept.pop(name, None)
        if found is None:
            found = make(*arguments)
            if len(self._kept) == _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        self._kept[name] = found
        self.has_grown |= not found.is_current
        return found

    def of_property(self, graph: Slots, key: str) -> Index:
        return self.get(("index", key), _property_index, graph, key)

    def narrow(self, graph: Slots, wanted: dict[str, list[Any]]) -> Steps[Sequence[int] | None]:
        """Sorted slots, among which is each node that has one of the wanted values for every
        property. None if a scan would do as well."""
        best: Sequence[int] | None = None
        for key, values in islice(wanted.items(), _MOST_CONSULTED):
            if len(graph.ids if best is None else best) <= _FEW_NODES:
                break
            if len(values) > _FEW_CHANGES or None in (terms := {*map(term_of, values)}):
                continue
            index = self.of_property(graph, key)
            yield from index.catch_up()
            found = [*map(index.get, terms)]
            size = sum(map(len, found))
            if (best is None or size < len(best)) and (len(found) == 1 or size <= _MOST_MERGED):
                best = found[0] if len(found) == 1 else sorted(chain.from_iterable(found))
        return best

    def edge_table(self, graph: Slots) -> EdgeTable:
        if self._edge_table is None or self._edge_table.is_wasteful:
            self._edge_table = EdgeTable(graph)
        self.has_grown = True
        return self._edge_table

    def edge_counts(self, graph: Slots) -> EdgeCounts:
        """The caller has it catch up, unless it `is_current`."""
        counts = self._edge_counts = self._edge_counts or EdgeCounts(graph)
        self.has_grown |= not counts.is_current
        return counts

    def node_changes(self, slot: int, id: str, packed: bytes) -> None:
        """Call this with what the slot holds before it changes."""
        for name, kept in [*self._kept.items()] if self._kept else ():
            if slot < kept.seen:
                kept.changed.setdefault(slot, (id, packed))
                if kept.is_wasteful:
                    del self._kept[name]

    def node_loses_edges(self, slot: int, sources: Collection[int]) -> None:
        if len(sources) > _FEW_CHANGES:
            self._edge_table = self._edge_counts = None
        self.edges_change((slot,))
        self.edges_change(sources)

    def edges_change(self, sources: Collection[int]) -> None:
        for kept, size in ((self._edge_table, _BLOCK_SLOTS), (self._edge_counts, _COUNTED_SLOTS)):
            if kept:
                kept.changed.update(source // size for source in sources)
