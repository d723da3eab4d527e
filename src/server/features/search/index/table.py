"""A NumPy array whose rows are taken and given back."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def reaching(rows: Array, index: int) -> Array:
    """The array, or a longer copy if it has no such row. New rows are zero."""
    if index < len(rows):
        return rows
    longer = np.zeros((index * 3 // 2 + 1, *rows.shape[1:]), rows.dtype)
    longer[: len(rows)] = rows
    return longer


class Table:
    """Row 0 is never taken, so that 0 can stand for none. A free row is zero."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._rows: Array = np.zeros((1, *row_shape), dtype)
        self._free: list[int] = []
        self.rows = self._rows

    def __len__(self) -> int:
        return len(self.rows) - len(self._free) - 1

    def add(self, values: object) -> int:
        if self._free:
            row = self._free.pop()
        else:
            row = len(self.rows)
            self._rows = reaching(self._rows, row)
            self.rows = self._rows[: row + 1]
        self.rows[row] = values
        return row

    def remove(self, row: int) -> None:
        self.rows[row] = 0
        self._free.append(row)
