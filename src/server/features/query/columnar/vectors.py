"""Vectors, which hold one value for each of many rows. Their arrays are never changed."""

from array import array
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any, Self, TypeVar

import numpy as np
from msgspec import json
from numpy.typing import NDArray

from ....graph.columns import FLOAT, INTEGER, NULL, OTHER, STRING, Strings
from ..engine.sorting import sort_in_turns
from ..engine.values import Edge, Node, Value, order_key
from ..engine.view import View, complete
from ..greenlets import in_thread, tick, ticking

T = TypeVar("T")
Array = NDArray[Any]

TRUTHS = (None, False, True)
FALSE, TRUE = 1, 2
EXACT = 2.0**53
"""Integers below this are exact as floats."""
SORTING = 12
"""How many simple passes over an array take as long as sorting it."""

_INLINE_WORK = 250_000  # items in one simple pass: a millisecond or two
_CHUNK_ROWS = 512
_PIECES_PER_STEP = 32
_EDGE_ARRAYS = ("sources", "targets", "types")
_MOST_DIRECT_CODES = 1_000_000  # grouping takes an array with an item for each


class Unsupported(Exception):
    """Raised for what columns cannot do exactly. The row engine runs the rest of the plan."""


def compute(work: int, function: Callable[..., T], *arguments: Any) -> T:
    """Call a function of arrays. If it has much to do, that is in a thread: NumPy frees the GIL."""
    tick()
    return in_thread(function, *arguments) if work > _INLINE_WORK else function(*arguments)


def take(source: Array, rows: Array) -> Array:
    taken: Array = compute(len(rows), source.take, rows)
    return taken


class Vector:
    def take(self, rows: Array) -> "Vector":
        """Returns a vector of the values at these row numbers, which may repeat."""
        raise NotImplementedError

    def values(self) -> Iterable[Value]:
        """Returns the values as the row engine holds them."""
        raise NotImplementedError

    def each(self, size: int) -> Iterable[Value]:
        """Yields the same as `values`, but converts only a few at a time."""
        return chain.from_iterable(self.take(rows).values() for rows in _chunks(size))

    def codes(self) -> tuple[Array, int]:
        """Returns a number for each row that is equal where the values are, and an upper bound."""
        raise NotImplementedError

    def present(self) -> Array | None:
        """Returns a mask of the rows that are not null, or None if no row is null."""
        return None


@dataclass
class Numbers(Vector):
    numbers: Array
    """Floats, all finite. Zero for a null."""
    kinds: Array
    """For each row, `NULL`, `INTEGER` or `FLOAT`."""

    def take(self, rows: Array) -> "Numbers":
        return Numbers(take(self.numbers, rows), take(self.kinds, rows))

    def values(self) -> Iterable[Value]:
        pairs = zip(self.numbers.tolist(), self.kinds.tolist(), strict=True)
        return [it if kind == FLOAT else int(it) if kind else None for it, kind in pairs]

    def codes(self) -> tuple[Array, int]:
        return dense(self.sort_key())

    def present(self) -> Array | None:
        return None if self.kinds.all() else self.kinds != NULL

    def sort_key(self) -> Array:
        if (present := self.present()) is None:
            return self.numbers
        return compute(len(present), np.where, present, self.numbers, np.inf)


@dataclass
class Coded(Vector):
    """Each row has the position of its value in `distinct`, which starts with null."""

    positions: Array
    strings: Strings | None = None
    """None for a vector of `TRUTHS`."""

    @property
    def distinct(self) -> Sequence[Value]:
        return self.strings.values if self.strings else TRUTHS

    def take(self, rows: Array) -> "Coded":
        return Coded(take(self.positions, rows), self.strings)

    def values(self) -> Iterable[Value]:
        return map(self.distinct.__getitem__, self.positions.tolist())

    def codes(self) -> tuple[Array, int]:
        return self.positions, len(self.distinct)

    def present(self) -> Array | None:
        return None if self.positions.all() else self.positions != 0

    def ranks(self) -> Array:
        """Returns the position of each of `distinct` in sorted order."""
        order = in_order(self.strings) if self.strings else np.array([FALSE, TRUE, 0])
        ranks = np.empty(len(order), np.intp)
        compute(len(order), ranks.__setitem__, order, np.arange(len(order)))
        return ranks


@dataclass
class Lists(Vector):
    """Lists that many rows share, coded by their JSON."""

    coded: Coded

    def take(self, rows: Array) -> "Lists":
        return Lists(self.coded.take(rows))

    def values(self) -> Iterable[Value]:
        return (text and json.decode(text) for text in self.coded.values())

    def codes(self) -> tuple[Array, int]:
        return self.coded.codes()

    def present(self) -> Array | None:
        return self.coded.present()


def in_order(strings: Strings) -> Array:
    """Returns the strings' codes in sorted order. That is cached, and new strings are inserted."""
    values = strings.values
    order: Array | None = strings.order

    def key(code: int) -> Any:
        return order_key(values[code])

    added = list(range(0 if order is None else len(order), len(values)))
    sort_in_turns(added, key)
    if order is None:
        order = np.fromiter(ticking(added), np.intp)
    elif added:
        offsets = [bisect(order, key(code), key=key) for code in ticking(added)]
        order = compute(len(order), np.insert, order, offsets, added)
    strings.order = order
    return order


@dataclass
class Elements(Vector):
    """Nodes or edges, by their positions in the graph. The position `bound` stands for null."""

    positions: Array
    bound: int
    has_nulls: bool = field(default=False, kw_only=True)

    def take(self, rows: Array) -> Self:
        return replace(self, positions=take(self.positions, rows))

    def codes(self) -> tuple[Array, int]:
        return self.positions, self.bound + 1

    def present(self) -> Array | None:
        return self.positions != self.bound if self.has_nulls else None

    def select(self, by_position: Array) -> Array:
        """Returns the item at each row's position, or zero for a row that is null."""
        padding = np.zeros(int(self.has_nulls), by_position.dtype)
        padded = np.append(by_position, padding) if self.has_nulls else by_position
        return take(padded, self.positions)


class Nodes(Elements):
    def values(self) -> Iterable[Value]:
        return [None if it == self.bound else Node(it) for it in self.positions.tolist()]


class AllEdges:
    """The blocks of a graph's edge table in one piece, in the order of their sources."""

    def __init__(self, view: View) -> None:
        table = self._table = view.graph.indexes.edge_table(view.graph)
        complete(table.catch_up())
        if table.joined is None:
            firsts = accumulate((len(it.sources) for it in table.blocks), initial=0)
            keys = {
                first + at: key
                for first, block in zip(firsts, table.blocks, strict=False)
                if block.keys
                for at, key in ticking(block.keys.items())
            }
            parts = [[*map(attrgetter(name), table.blocks)] for name in _EDGE_ARRAYS]
            table.joined = *[_joined(pieces, np.intp) for pieces in parts], keys
        self.sources, self.targets, self.types, self.keys = table.joined
        self.strings = table.strings

    def column(self, key: str) -> tuple[Array, Array]:
        pieces = [complete(self._table.column(block, key)) for block in ticking(self._table.blocks)]
        return _joined([it[0] for it in pieces], np.int8), _joined([it[1] for it in pieces], float)


@dataclass
class Edges(Elements):
    among: AllEdges

    def values(self) -> Iterable[Value]:
        among = self.among
        for at in self.positions.tolist():
            if at == self.bound:
                yield None
            else:
                type, key = among.strings.values[among.types.item(at)], among.keys.get(at, "")
                yield Edge(among.sources.item(at), among.targets.item(at), type, key)


def _joined(pieces: "list[array[Any]]", kind: Any) -> Array:
    joined, end = np.empty(sum(map(len, pieces)), kind), 0
    for first in ticking(range(0, len(pieces), _PIECES_PER_STEP)):
        some = pieces[first : first + _PIECES_PER_STEP]
        items = np.frombuffer(b"".join(some), some[0].typecode)
        start, end = end, end + len(items)
        joined[start:end] = items
    return joined


def _chunks(size: int) -> Iterable[Array]:
    return (np.arange(at, min(at + _CHUNK_ROWS, size)) for at in range(0, size, _CHUNK_ROWS))


def mask_of(positions: Array, size: int) -> Array:
    mask = np.zeros(size, bool)
    compute(len(positions), mask.__setitem__, positions, True)
    return mask


def dense(keys: Array) -> tuple[Array, int]:
    """Returns each key's rank among the distinct keys, and the number of those."""
    distinct, ranks = compute(len(keys) * SORTING, lambda: np.unique(keys, return_inverse=True))
    return ranks, len(distinct)


def grouped(keys: Sequence[Vector], size: int) -> tuple[Array, Array]:
    """Returns each row's group, numbered from 0, and each group's first row."""
    if not keys:
        return np.zeros(size, np.intp), np.zeros(1, np.intp)
    codes, bound = keys[0].codes()
    for key in keys[1:]:
        more, base = key.codes()
        codes = compute(size, lambda: codes.astype(np.intp) * base + more)  # noqa: B023
        bound *= base
        if bound > _MOST_DIRECT_CODES:
            codes, bound = dense(codes)
    return compute(2 * size + bound, _renumbered, codes, bound)


def _renumbered(codes: Array, bound: int) -> tuple[Array, Array]:
    firsts = np.full(bound, -1)
    firsts[codes[::-1]] = np.arange(len(codes))[::-1]  # of repeated indices, the last one wins
    used = firsts >= 0
    return (np.cumsum(used) - 1).take(codes), firsts[used]


def of_cells(kinds: Array, numbers: Array, strings: Strings) -> Numbers | Coded:
    """Returns a vector of a column's cells. Raises `Unsupported` unless, nulls apart, they are all
    numbers, or all strings and booleans."""
    highest = kinds.max(initial=NULL)
    if highest < STRING:
        return Numbers(numbers, kinds)
    if highest == OTHER or compute(
        len(kinds), lambda: ((kinds == INTEGER) | (kinds == FLOAT)).any()
    ):
        raise Unsupported
    return Coded(compute(len(numbers), numbers.astype, np.intp), strings)


def of_values(values: Iterable[Value]) -> Numbers | Coded:
    strings, kinds, numbers = Strings(), array("b"), array("d")
    for value in ticking(values):
        kind, number = strings.cell(value)
        kinds.append(kind)
        numbers.append(number)
    return of_cells(np.asarray(kinds), np.asarray(numbers), strings)


def counted(counts: Array) -> Numbers:
    return Numbers(counts.astype(float), np.full(len(counts), INTEGER, np.int8))


def truths(holds: Array, known: Array | None = None) -> Coded:
    """Returns a vector of booleans, which is null in the rows where `known` is false."""
    positions = holds.view(np.int8) + np.int8(FALSE)
    return Coded(positions if known is None else positions * known)


class Batch:
    """Many rows, as a vector for each slot. A parent's vectors are copied only when needed."""

    def __init__(self, size: int, parent: "Batch | None" = None, rows: Array | None = None) -> None:
        self.size = size
        self.slots: set[int] = set(parent.slots) if parent else set()
        self._parent, self._rows = parent, rows
        self._vectors: dict[int, Vector | Callable[[], Vector]] = {}

    def __getitem__(self, slot: int) -> Vector:
        found = self._vectors.get(slot)
        if found is None:
            assert self._parent is not None
            rows = self._rows
            found = self._parent[slot] if rows is None else self._parent.taken(slot, rows)
        vector = self._vectors[slot] = found() if callable(found) else found
        return vector

    def __setitem__(self, slot: int, vector: Vector | Callable[[], Vector]) -> None:
        self.slots.add(slot)
        self._vectors[slot] = vector

    def taken(self, slot: int, rows: Array) -> Vector:
        """Returns a slot's values at these rows, without building its vector for all the rows."""
        if slot in self._vectors or self._parent is None or self._rows is None:
            return self[slot].take(rows)
        return self._parent.taken(slot, take(self._rows, rows))

    def take(self, rows: Array) -> "Batch":
        return Batch(len(rows), self, rows)

    def where(self, holds: Array) -> "Batch":
        return self if holds.all() else self.take(compute(self.size, np.flatnonzero, holds))

    def rows(self, start: list[Value]) -> Iterable[list[Value]]:
        """Yields the rows for the row engine. It yields one list again and again, refilled."""
        slots, row = [*self.slots], start.copy()
        for chunk in _chunks(self.size):
            columns = [self.taken(slot, chunk).values() for slot in slots]
            for values in ticking(zip(*columns, strict=True)):
                for slot, value in zip(slots, values, strict=True):
                    row[slot] = value
                yield row
