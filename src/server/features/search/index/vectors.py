"""Vectors in memory. They have one byte for each dimension, so cosines are good to two decimals.

Each also has a signature: the side that it lies on of each of 512 fixed planes. The share of
bits in which two signatures differ estimates the angle between their vectors (Charikar, 2002),
with an error that is known whatever the data. So a search of many vectors scans the signatures,
and compares only the vectors that could be among the best. It needs no training and no graph.
The scan reads only the first half of each signature, which already rules out most vectors.
"""

import math
from functools import lru_cache
from hashlib import shake_128
from typing import NamedTuple

import numpy as np
import simsimd

from .columns import Array, Columns, ColumnTable

_BITS = 512
_WORDS = ("word 0", "word 1", "word 2", "word 3")
"""The columns that repeat the start of each signature, 64 bits in each, for NumPy to scan."""
_SCANNED_BITS = 64 * len(_WORDS)
_ALL_COMPARED = 20_000  # up to this many, comparing them all is quicker than choosing among them
_FIRST_COMPARED = 16  # for each hit that is wanted
_GATHER_COST = 4  # the cost of copying a vector out, if scanning it in place costs 1
_BLOCK_BYTES = 2**18
_LEAST_VALUE = 1e-36  # dividing 127 by anything smaller would overflow
_PASSAGE_FACTOR = 0.85  # for a part of a long node, as the best of many is near by chance too
_SAMPLE = 2048


class SelectedVectors(NamedTuple):
    """The vectors of one table that belong to a selection of documents."""

    positions: Array
    """Where they are in the table."""
    owners: Array
    """The row in the selection of each one's document."""
    has_vector: Array
    """For each row of the selection, whether it has any."""
    aligned: bool
    """Whether the table holds just one vector for each row of the selection, in the same order."""


class Vectors:
    """A table for each size of vector. A document has a row for each of its passages."""

    def __init__(self) -> None:
        self.tables: dict[int, ColumnTable] = {}
        self.last_doc = 0
        """No later document has a row."""

    @property
    def estimated_bytes(self) -> int:
        return sum(table.estimated_bytes for table in self.tables.values())

    def add(self, vectors: list[tuple[int, int, bytes]], hashes: list[int] | None = None) -> None:
        """Adds vectors, each given as its document, its passage's number, and the packed vector.

        `hashes` are those of the passages' texts, under which their tokens are stored.
        """
        sizes = np.array([len(vector) for _, _, vector in vectors])
        for size in {*sizes.tolist()}:
            docs, passages, packed = zip(*(it for it in vectors if len(it[2]) == size), strict=True)
            matrix = np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), -1)
            columns = {"doc": np.array(docs), "passage": np.array(passages)} | _encoded(matrix)
            columns["signature"] = _signatures(columns["values"])
            columns["scale"][columns["passage"] > 0] *= _PASSAGE_FACTOR
            if hashes:
                columns["text"] = np.array(hashes, np.int64)[sizes == size]
            self.restore(columns)

    def restore(self, columns: Columns) -> None:
        count, size = columns["values"].shape
        if size not in self.tables:
            rows = {"values": (np.int8, (size,)), "signature": (np.uint8, (_BITS // 8,))}
            words = dict.fromkeys(_WORDS, np.uint64)
            self.tables[size] = ColumnTable(
                doc=np.int32, passage=np.int32, text=np.int64, scale=np.float32, **rows, **words
            )
        starts = np.ascontiguousarray(columns["signature"]).view(np.uint64).T[: len(_WORDS)].copy()
        self.tables[size].extend(count, columns | dict(zip(_WORDS, starts, strict=True)))
        self.last_doc = max(self.last_doc, int(columns["doc"].max()))

    def move(self, numbers: Array) -> None:
        """Gives each document's vectors to document `numbers[doc]`. The number 0 removes them."""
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
                columns = table.take(rows) | {"doc": docs[rows]}
                exported.append({name: it for name, it in columns.items() if name not in _WORDS})
        return exported

    def select(self, rows: Array, count: int) -> dict[int, SelectedVectors]:
        """Returns a selection's vectors by size. `rows` has each document's row, or `count`."""
        selected = {}
        for size, table in self.tables.items():
            owners = rows.take(table["doc"])
            if len(positions := np.flatnonzero(owners < count)):
                has_vector = np.zeros(count, bool)
                has_vector[owners[positions]] = True
                aligned = np.array_equal(owners, np.arange(count))
                selected[size] = SelectedVectors(positions, owners[positions], has_vector, aligned)
        return selected

    def passages_of(self, docs: list[int]) -> set[tuple[int, int]]:
        """Returns the document and the passage's number of each vector that these have."""
        found: set[tuple[int, int]] = set()
        for table in self.tables.values():
            rows = np.isin(table["doc"], docs)
            found.update(zip(*(table[it][rows].tolist() for it in ("doc", "passage")), strict=True))
        return found


class Comparison:
    """Compares one query with the vectors of its size."""

    def __init__(self, table: ColumnTable, query: bytes) -> None:
        self._table = table
        self._query = _encoded(np.frombuffer(query, "<f4")[None])

    def by_document(
        self, selected: SelectedVectors, wanted: int | None, bonuses: Array | None
    ) -> Array:
        """Returns the best cosine of each selected document, or 0 if it has no vector.

        Given `wanted`, only so many of the best are exact, counting each with its bonus.
        """
        if wanted is None or len(selected.positions) <= _ALL_COMPARED:
            cosines = self._exact(selected.positions)
        else:
            if bonuses is not None and not selected.aligned:
                bonuses = bonuses.take(selected.owners)
            cosines = self._estimated(selected, wanted, bonuses)
        if selected.aligned:
            return cosines
        best = np.zeros(len(selected.has_vector), np.float32)
        np.maximum.at(best, selected.owners, cosines)
        return best

    def best_passages(self, selected: SelectedVectors, rows: Array) -> Array:
        """Returns the hash of the text of each row's best passage, or 0 if it has no vector."""
        positions, has_vector = self._best_positions(selected, rows)
        return np.where(has_vector, self._table["text"][positions], 0)

    def mutual_cosines(self, selected: SelectedVectors, rows: Array) -> Array:
        """Returns the matrix of cosines between the best passages of these rows."""
        positions, has_vector = self._best_positions(selected, rows)
        scales = self._table["scale"][positions] * has_vector
        vectors: Array = self._table["values"][positions] * scales[:, None]
        return vectors @ vectors.T

    def _best_positions(self, selected: SelectedVectors, rows: Array) -> tuple[Array, Array]:
        """Returns where in the table each row's best vector is, and whether the row has one."""
        if selected.aligned:
            return rows, selected.has_vector[rows]
        is_wanted = np.zeros(len(selected.has_vector), bool)
        is_wanted[rows] = True
        own = np.flatnonzero(is_wanted.take(selected.owners))
        best_first = own[np.argsort(-self._exact(selected.positions[own]), kind="stable")]
        owners, firsts = np.unique(selected.owners[best_first], return_index=True)
        positions = np.append(selected.positions[best_first[firsts]], 0)
        return positions[owners.searchsorted(rows)], selected.has_vector[rows]

    def by_passage(self, doc: int) -> dict[int, float]:
        """Returns the cosine of each of a document's passages, by the passage's number."""
        positions = np.flatnonzero(self._table["doc"] == doc)
        passages = self._table["passage"][positions].tolist()
        return dict(zip(passages, self._exact(positions).tolist(), strict=True)) if passages else {}

    def _estimated(self, selected: SelectedVectors, wanted: int, bonuses: Array | None) -> Array:
        """Returns cosines from the signatures, made exact wherever they could be among the best."""
        positions, owners = selected.positions, selected.owners
        self._query["signature"] = _signatures(self._query["values"])
        cosines = _cosines_of(self._differing_bits(positions), _SCANNED_BITS)

        def with_bonuses(values: Array, at: Array | slice) -> Array:
            return values if bonuses is None else values + bonuses[at]

        # The exact scores of the most promising vectors show what it takes to be among the best.
        totals = with_bonuses(cosines, slice(None))
        first = highest(totals, _FIRST_COMPARED * wanted)
        exact = with_bonuses(self._exact(positions[first]), first)
        if not selected.aligned:  # only a document's best passage counts
            order = np.argsort(-exact)
            exact = exact[order[np.unique(owners[first[order]], return_index=True)[1]]]
        least = np.sort(exact)[-wanted] if len(exact) >= wanted else -1

        near = np.flatnonzero(totals >= least - _margin(_SCANNED_BITS))
        closer = _cosines_of(self._scan("signature", "hamming", positions.take(near)), _BITS)
        cosines[near] = closer
        near = near[with_bonuses(closer, near) >= least - _margin(_BITS)]
        cosines[near] = self._exact(positions.take(near))
        return cosines

    def _differing_bits(self, positions: Array) -> Array:
        """Returns in how many of the scanned bits each vector's signature differs from the query's.

        A count of 256 wraps around to 0, which only earns that vector a closer look.
        """
        counts = np.zeros(len(self._table), np.uint8)
        step = _BLOCK_BYTES // 8
        for name, own in zip(_WORDS, self._query["signature"].view(np.uint64)[0], strict=False):
            words = self._table[name]
            for start in range(0, len(words), step):
                counts[start : start + step] += np.bitwise_count(words[start : start + step] ^ own)
        return counts if len(positions) == len(counts) else counts.take(positions)

    def _exact(self, positions: Array) -> Array:
        scales = self._table["scale"].take(positions) * self._query["scale"]
        cosines: Array = self._scan("values", "dot", positions) * scales
        return cosines

    def _scan(self, column: str, metric: "simsimd._MetricType", positions: Array) -> Array:
        values, gathered = self._table[column], len(positions) * _GATHER_COST < len(self._table)
        results = np.empty(len(positions if gathered else values), np.float32)
        kind: simsimd._IntegralType = "bin8" if metric == "hamming" else "int8"
        step = max(_BLOCK_BYTES // values.strides[0], 1)
        for start in range(0, len(results), step):
            part = slice(start, start + step)
            block = values.take(positions[part], axis=0) if gathered else values[part]
            if metric == "hamming" and not gathered:
                block = block.copy()  # loads it into the CPU's cache faster than SimSIMD does
            # SimSIMD's `out=` loses a reference to None on each call, which aborts Python 3.11.
            found = simsimd.cdist(
                block, self._query[column], metric, dtype=kind, out_dtype="float32"
            )
            results[part] = np.asarray(found)[:, 0]
        return results if len(positions) == len(results) else results.take(positions)


def highest(values: Array, count: int) -> Array:
    """Returns the positions of the `count` highest values above zero, with ties, in no order."""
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


def _cosines_of(differing: Array, bits: int) -> Array:
    """Estimates cosines from the numbers of differing bits, among so many."""
    angles = np.multiply(differing, np.pi / bits, dtype=np.float32)
    cosines: Array = np.cos(angles, out=angles)
    return cosines


def _margin(bits: int) -> float:
    """Returns 2.4 times the largest standard error of a cosine estimated from so many bits."""
    return 2.4 * math.pi / 2 / math.sqrt(bits)


def _encoded(matrix: Array) -> Columns:
    """Returns each vector's bytes, and the factor that makes them a unit vector."""
    largest = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), _LEAST_VALUE)
    rounded = matrix * (127 / largest)
    np.rint(rounded, out=rounded)
    return {
        "values": rounded.astype(np.int8),
        "scale": np.maximum(np.einsum("ij,ij->i", rounded, rounded), 1) ** -0.5,
    }


def _signatures(values: Array) -> Array:
    return np.packbits(values.astype(np.float32) @ _planes(values.shape[1]) > 0, axis=1)


@lru_cache(8)
def _planes(size: int) -> Array:
    """Returns the signatures' planes. They come from a hash, because saved signatures depend on
    them and NumPy's random numbers may change between versions."""
    noise = np.frombuffer(shake_128(b"planes").digest(size * _BITS), np.int8)
    return noise.reshape(size, _BITS).astype(np.float32) + 0.5
