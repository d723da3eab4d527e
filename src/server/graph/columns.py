"""One property of every node as a pair of flat arrays, which queries can scan with numpy.

Each cell is a kind and a number. A string or boolean is stored as its code in a table of the
column's distinct values.
"""

from array import array
from collections.abc import Callable
from math import isfinite
from typing import Any

from .node_indexes import ENTRY_BYTES, FEW_CHANGES, Lazy, Slots

_EXACT_INTEGERS = range(-(2**53) + 1, 2**53)  # the integers that a float holds without rounding

NULL, INTEGER, FLOAT, STRING, OTHER = range(5)
"""The kinds of a column's cells."""

Read = Callable[[str, bytes], Any]
"""Returns a node's value for a column, given the node's id and packed properties."""


class Strings:
    """Gives each distinct string and boolean of a column a code. Code 0 stands for null."""

    def __init__(self) -> None:
        self.values: list[Any] = [None]
        self.codes: dict[str | bool, int] = {}
        self.estimated_bytes = 0
        self.longest = 0
        self.order: Any = None
        """The codes sorted by their values. Queries compute it and cache it here."""

    def cell(self, value: Any) -> tuple[int, float]:
        """Return a value's kind, and the number that stands for it: itself or its code."""
        kind = type(value)
        if kind is str or kind is bool:
            code = self.codes.setdefault(value, len(self.values))
            if code == len(self.values):
                self.values.append(value)
                size = len(value) if kind is str else 0
                self.longest = max(self.longest, size)
                self.estimated_bytes += ENTRY_BYTES + size
            return STRING, code
        if kind is float and isfinite(value):
            return FLOAT, value
        if kind is int and value in _EXACT_INTEGERS:
            return INTEGER, value
        return NULL if value is None else OTHER, 0


class Column(Lazy):
    """One value for each slot, stored as the kind and number that `Strings.cell` gives."""

    def __init__(self, graph: Slots, read: Read) -> None:
        super().__init__(graph)
        self._read = read
        self.strings = Strings()
        self.kinds = array("b")
        self.numbers = array("d")

    @property
    def is_wasteful(self) -> bool:
        return super().is_wasteful or len(self.strings.values) > FEW_CHANGES + 2 * self.seen

    @property
    def estimated_bytes(self) -> int:
        return 9 * self.seen + self.strings.estimated_bytes + ENTRY_BYTES * len(self.changed)

    def _append(self, slot: int) -> None:
        kind, number = self._cell(slot)
        self.kinds.append(kind)
        self.numbers.append(number)

    def _replace(self, slot: int, before: tuple[str, bytes]) -> None:
        self.kinds[slot], self.numbers[slot] = self._cell(slot)

    def _cell(self, slot: int) -> tuple[int, float]:
        id = self._ids[slot]
        return self.strings.cell(self._read(id, self._packed[slot]) if id else None)
