"""Vectors in memory, with a byte for each dimension, which costs a cosine its third decimal.

Each also has a signature: the side that it lies on of each of 512 fixed planes. The share of
bits in which two signatures differ estimates the angle between their vectors (Charikar, 2002),
with an error that is known whatever the data. So a search of many vectors scans the signatures,
and compares only the vectors that could be among the best. It needs no training and no graph.
"""

from functools import lru_cache
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
import simsimd

from .table import Array, Columns, Table

_BITS = 512
_MARGIN = 2.4 * np.pi / 2 / _BITS**0.5  # standard errors of an estimate, where that is largest
_ALL_COMPARED = 20_000  # so few vectors take less time to compare than to choose among
_FIRST_COMPARED = 16  # for each hit that is wanted
_GATHER_COST = 4  # copying a row out and scanning it, against scanning it in place
_BLOCK_BYTES = 2**18
_LEAST_VALUE = 1e-36  # by which 127 can still be divided
_PASSAGE_FACTOR = 0.85  # against the whole, as the best of many passages is near by chance too
_SAMPLE = 2048


class Chosen(NamedTuple):
    """The rows of one table that belong to a selection of documents."""

    rows: Array
    places: Array
    """Each row's document, as its place in the selection."""
    comparable: Array
    """For each place, whether it has a row."""
    aligned: bool
    """Whether the table has just these rows, one for each place and in the same order."""


class Vectors:
    """A table for each size of vector. A document has a row for each of its passages."""

    def __init__(self) -> None:
        self.tables: dict[int, Table] = {}
        self.last_doc = 0
        """No later document has a row."""

    @property
    def estimated_bytes(self) -> int:
        return sum(table.estimated_bytes for table in self.tables.values())

    def add(self, vectors: list[tuple[int, int, bytes]]) -> None:
        """Each is a document, the number of a passage, and a packed vector."""
        for size in {len(vector) for _, _, vector in vectors}:
            docs, passages, packed = zip(*(it for it in vectors if len(it[2]) == size), strict=True)
            matrix = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
            columns = {"doc": np.array(docs), "passage": np.array(passages)} | _encoded(matrix)
            columns["scale"][columns["passage"] > 0] *= _PASSAGE_FACTOR
            self.restore(columns)

    def restore(self, columns: Columns) -> None:
        count, size = columns["values"].shape
        if size not in self.tables:
            rows = {"values": (np.int8, (size,)), "signature": (np.uint8, (_BITS // 8,))}
            self.tables[size] = Table(doc=np.int32, passage=np.int32, scale=np.float32, **rows)
        self.tables[size].extend(count, columns)
        self.last_doc = max(self.last_doc, int(columns["doc"].max()))

    def move(self, numbers: Array) -> None:
        """Give the rows to other documents. Those of document 0 count as removed."""
        self.last_doc = 0
        for size, table in [*self.tables.items()]:
            table["doc"][:] = numbers.take(table["doc"])
            self.last_doc = max(self.last_doc, int(table["doc"].max()))
            kept = np.count_nonzero(table["doc"])
            if not kept:
                del self.tables[size]
            elif 3 * kept < 2 * len(table):
                table.keep(np.flatnonzero(table["doc"]))

    def export(self, numbers: Array) -> list[Columns]:
        exported = []
        for table in self.tables.values():
            docs = numbers.take(table["doc"])
            if len(rows := np.flatnonzero(docs)):
                exported.append(table.take(rows) | {"doc": docs[rows]})
        return exported

    def choose(self, places: Array, count: int) -> dict[int, Chosen]:
        """By size. `places` has each document's place in a selection, or else `count`."""
        chosen = {}
        for size, table in self.tables.items():
            owners = places.take(table["doc"])
            if len(rows := np.flatnonzero(owners < count)):
                comparable = np.zeros(count, bool)
                comparable[owners[rows]] = True
                aligned = np.array_equal(owners, np.arange(count))
                chosen[size] = Chosen(rows, owners[rows], comparable, aligned)
        return chosen

    def passages_of(self, docs: list[int]) -> set[tuple[int, int]]:
        """Each document and passage that has a vector."""
        found: set[tuple[int, int]] = set()
        for table in self.tables.values():
            rows = np.isin(table["doc"], docs)
            found.update(zip(*(table[it][rows].tolist() for it in ("doc", "passage")), strict=True))
        return found


class Comparison:
    """Of one query with the vectors of its size."""

    def __init__(self, table: Table, query: bytes) -> None:
        self._table = table
        self._query = _encoded(np.frombuffer(query, "<f4")[None])

    def by_place(self, chosen: Chosen, wanted: int | None, bonuses: Array | None) -> Array:
        """The best cosine of each document's rows, or 0.

        Given `wanted`, only so many of the best need be exact, where each has its bonus added.
        """
        if wanted is None or len(chosen.rows) <= _ALL_COMPARED:
            cosines = self._exact(chosen.rows)
        else:
            if bonuses is not None and not chosen.aligned:
                bonuses = bonuses.take(chosen.places)
            cosines = self._estimated(chosen, wanted, bonuses)
        if chosen.aligned:
            return cosines
        best = np.zeros(len(chosen.comparable), np.float32)
        np.maximum.at(best, chosen.places, cosines)
        return best

    def by_passage(self, doc: int) -> dict[int, float]:
        rows = np.flatnonzero(self._table["doc"] == doc)
        passages = self._table["passage"][rows].tolist()
        return dict(zip(passages, self._exact(rows).tolist(), strict=True)) if passages else {}

    def _estimated(self, chosen: Chosen, wanted: int, bonuses: Array | None) -> Array:
        angles = self._scan("signature", "hamming", chosen.rows)
        angles *= np.pi / _BITS
        cosines: Array = np.cos(angles, out=angles)
        totals = cosines if bonuses is None else cosines + bonuses
        first = highest(totals, _FIRST_COMPARED * wanted)
        exact = self._exact(chosen.rows[first]) + (0 if bonuses is None else bonuses[first])
        order = np.argsort(-exact)
        _, best_rows = np.unique(chosen.places[first[order]], return_index=True)
        best = np.sort(exact[order[best_rows]])[::-1]
        least = best[wanted - 1] if len(best) >= wanted else -1
        contenders = np.flatnonzero(totals >= least - _MARGIN)
        cosines[contenders] = self._exact(chosen.rows[contenders])
        return cosines

    def _exact(self, rows: Array) -> Array:
        scales = self._table["scale"].take(rows) * self._query["scale"]
        cosines: Array = self._scan("values", "dot", rows) * scales
        return cosines

    def _scan(self, column: str, metric: "simsimd._MetricType", rows: Array) -> Array:
        values, gathered = self._table[column], len(rows) * _GATHER_COST < len(self._table)
        results = np.empty(len(rows if gathered else values), np.float32)
        kind: simsimd._IntegralType = "bin8" if metric == "hamming" else "int8"
        step = max(_BLOCK_BYTES // values.strides[0], 1)
        for start in range(0, len(results), step):
            part = slice(start, start + step)
            block = values.take(rows[part], axis=0) if gathered else values[part]
            if metric == "hamming" and not gathered:
                block = block.copy()  # into the cache: on such short rows SimSIMD waits for memory
            # Given `out`, it drops a reference to None, which in time aborts Python 3.11.
            found = simsimd.cdist(
                block, self._query[column], metric, dtype=kind, out_dtype="float32"
            )
            results[part] = np.asarray(found)[:, 0]
        return results if len(rows) == len(results) else results.take(rows)


def highest(values: Array, count: int) -> Array:
    """The positions of the `count` highest values above zero and of their equals, in no order."""
    # A sample's threshold rules out most at a fraction of the cost of partitioning them all.
    stride = len(values) // _SAMPLE + 1
    sample, rank = values[::stride], 2 * count // stride + 4
    floor = np.partition(sample, -rank)[-rank] if len(sample) > rank else 0
    positions = np.flatnonzero(values >= floor if floor > 0 else values > 0)
    if len(positions) < count and floor > 0:
        positions = np.flatnonzero(values > 0)
    if len(positions) > count:
        candidates = values.take(positions)
        positions = positions[candidates >= np.partition(candidates, -count)[-count]]
    return positions


def _encoded(matrix: Array) -> Columns:
    """Bytes, what to multiply them by for a unit vector, and the signature, of each row."""
    largest = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), _LEAST_VALUE)
    rounded = matrix * (127 / largest)
    np.rint(rounded, out=rounded)
    return {
        "values": rounded.astype(np.int8),
        "scale": np.maximum(np.einsum("ij,ij->i", rounded, rounded), 1) ** -0.5,
        "signature": np.packbits(rounded @ _planes(matrix.shape[1]) > 0, axis=1),
    }


@lru_cache(8)
def _planes(size: int) -> Array:
    """Saved signatures depend on these, and NumPy's random numbers may change between versions."""
    noise = np.frombuffer(shake_128(b"planes").digest(size * _BITS), np.int8)
    return noise.reshape(size, _BITS).astype(np.float32) + 0.5
