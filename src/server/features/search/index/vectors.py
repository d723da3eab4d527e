"""Vectors in memory. A byte for each dimension makes an exhaustive scan fast enough, at the
price of a cosine's third decimal."""

import numpy as np
import simsimd

from .table import Array, Table, reaching

_PLACE = np.dtype([("dimensions", np.int32), ("row", np.int32), ("scale", np.float32)])
_GATHER_COST = 4  # copying a row out and scanning it, against scanning it in place


class Vectors:
    def __init__(self) -> None:
        self._tables: dict[int, Table] = {}
        self._places: Array = np.zeros(1, _PLACE)  # by document

    @property
    def estimated_bytes(self) -> int:
        return sum(len(table) * dimensions for dimensions, table in self._tables.items())

    def put(self, doc: int, packed: bytes) -> None:
        self.remove(doc)
        if packed:
            values, scale = _quantized(packed)
            if len(values) not in self._tables:
                self._tables[len(values)] = Table(np.int8, len(values))
            self._places = reaching(self._places, doc)
            self._places[doc] = len(values), self._tables[len(values)].add(values), scale

    def remove(self, doc: int) -> None:
        if doc < len(self._places):
            dimensions, row, _ = self._places[doc].item()
            if dimensions:
                self._places[doc] = 0
                self._tables[dimensions].remove(row)
                if not self._tables[dimensions]:
                    del self._tables[dimensions]

    def compare(self, packed: bytes, docs: Array) -> tuple[Array, Array, list[int]]:
        """Each document's cosine; whether it has a vector to compare; the dimensions met."""
        query, scale = _quantized(packed)
        self._places = reaching(self._places, int(docs[-1]) if len(docs) else 0)
        places = self._places.take(docs)
        met = [size for size in sorted(self._tables) if (places["dimensions"] == size).any()]
        comparable = places["dimensions"] == len(query)
        if len(query) not in met:
            return np.zeros(len(docs), np.float32), comparable, met
        rows, table = places["row"] * comparable, self._tables[len(query)].rows
        if len(rows) * _GATHER_COST < len(table):
            products = _products(query, table.take(rows, axis=0))
        else:
            products = _products(query, table).take(rows)
        return products * places["scale"] * np.float32(scale), comparable, met


def _products(query: Array, rows: Array) -> Array:
    products = np.empty((len(rows), 1), np.float32)
    simsimd.cdist(rows, query[None], "dot", out=products)
    return products[:, 0]


def _quantized(packed: bytes) -> tuple[Array, float]:
    """Bytes, and what to multiply them by for a unit vector."""
    values = np.frombuffer(packed, "<f4").astype(np.float64)
    values = np.rint(values * (127 / (np.abs(values).max() or 1)))
    return values.astype(np.int8), float(values @ values or 1) ** -0.5
