"""Columns of NumPy arrays that grow together."""

from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Columns = dict[str, Array]


class ColumnTable:
    def __init__(self, **dtypes: DTypeLike) -> None:
        self._columns: Columns = {name: np.zeros(0, dtype) for name, dtype in dtypes.items()}
        self._size = 0
        self._row_bytes = sum(np.dtype(dtype).itemsize for dtype in dtypes.values())

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, name: str) -> Array:
        return self._columns[name][: self._size]

    @property
    def estimated_bytes(self) -> int:
        return self._size * self._row_bytes

    def extend(self, count: int, columns: dict[str, Any]) -> None:
        """Adds rows. A column that is left out gets zeros, and a given array may not be copied."""
        start, self._size = self._size, self._size + count
        for name, column in self._columns.items():
            given = columns.get(name, 0)
            if not start and isinstance(given, np.ndarray) and given.dtype == column.dtype:
                self._columns[name] = given
                continue
            if len(column) < self._size:
                longer = np.empty((self._size * 3 // 2, *column.shape[1:]), column.dtype)
                longer[:start] = column[:start]
                column = self._columns[name] = longer
            column[start : self._size] = given

    def take(self, rows: Array) -> Columns:
        return {name: self[name].take(rows, axis=0) for name in self._columns}

    def keep(self, rows: Array) -> None:
        self._columns, self._size = self.take(rows), len(rows)


def hash_of(data: bytes) -> int:
    """Returns a 64-bit hash that is the same in every process."""
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def ranges(starts: Array, lengths: Array) -> Array:
    """Returns the numbers of several ranges, one range after another."""
    ends = np.cumsum(lengths)
    numbers: Array = np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths)
    return numbers
