"""The documents of one scope, and what its searches share until the index next changes."""

from functools import cached_property
from typing import Any

import numpy as np

from . import wording
from .columns import Array, ColumnTable
from .vectors import SelectedVectors, Vectors, highest


class Selection:
    """The documents of the searched graphs, numbered from 0. Such a number is called a row.

    A query's arrays have one entry for each row, and `selection[name]` gives a column of the
    corpus in the same order.
    """

    def __init__(self, documents: ColumnTable, chosen: Array, has_edges: bool) -> None:
        self.has_edges = has_edges
        """Whether any of its graphs, other than a channel, has an edge."""
        self.docs = np.flatnonzero(chosen)
        """The document of each row."""
        self.rows = np.full(len(chosen), len(self.docs))
        """The row of each document. Those outside the selection share the row after the last."""
        self.rows[self.docs] = np.arange(len(self.docs))
        self.lengths = np.append(documents["length"].take(self.docs), np.float32(0))
        self.terms = int(self.lengths.sum(dtype=np.float64))
        self.cache: dict[object, Any] = {}
        """What its searches share. A value may refer back to the selection only weakly, because
        this process seldom collects cycles, and each write would leave a selection behind."""
        self._documents = documents

    def __len__(self) -> int:
        return len(self.docs)

    def __getitem__(self, column: str) -> Array:
        if column not in self.cache:
            self.cache[column] = self._documents[column].take(self.docs)
        values: Array = self.cache[column]
        return values

    def have(self, trait: int) -> Array:
        """Returns whether each row has one of the traits from `wording`."""
        have: Array = self["traits"] & trait != 0
        return have

    def has_any(self, trait: int) -> bool:
        """Returns whether some row has one of the traits from `wording`."""
        return bool(self._all_traits & trait)

    def held_between(self, start: float, end: float) -> Array:
        """Returns whether each row happened in a range of time, or held during some of it."""
        times = self["time"]
        held: Array = (times < end) & np.where(
            self.have(wording.STATE), (self["end"] > start) | (times >= start), times >= start
        )
        return held

    def best(self, scores: Array, count: int) -> Array:
        """Returns the rows of the highest scores above zero, best first.

        Of equal scores the later written comes first, and then a hash of the name decides.
        """
        rows = highest(scores, count)
        ties = self["version"][rows] << 24 | self["name"][rows] & 0xFFFFFF
        found = scores.take(rows)
        if len(rows) > 2 * count:  # most of them equal the last, and need no sorting
            ties_last = np.where(found > found.min(), np.iinfo(np.int64).max, ties)
            kept = np.argpartition(ties_last, -count)[-count:]
            rows, ties, found = rows[kept], ties[kept], found[kept]
        return rows.take(np.lexsort((ties, found))[::-1][:count])

    def in_order_of_time(self, rows: Array) -> Array:
        """Returns the indexes that sort these rows from the earliest to the latest."""
        return np.lexsort([self[column][rows] for column in ("number", "version", "time")])

    def vectors_in(self, vectors: Vectors) -> dict[int, SelectedVectors]:
        """Returns the selection's share of some vectors, by their number of dimensions."""
        if vectors not in self.cache:
            self.cache[vectors] = vectors.select(self.rows, len(self))
        selected: dict[int, SelectedVectors] = self.cache[vectors]
        return selected

    @cached_property
    def waiting(self) -> Array:
        """The documents that the model has yet to embed."""
        docs: Array = self.docs[self["waiting"]]
        return docs

    @cached_property
    def has_endings(self) -> bool:
        """Whether some row has an end, past or future."""
        return bool((self["end"] < np.inf).any())

    @cached_property
    def has_senders(self) -> bool:
        return bool(self["sender_terms"].any())

    @cached_property
    def successors(self) -> tuple[Array, Array]:
        """The rows that have a successor, and the rows of their successors."""
        return self._links("successor")

    @cached_property
    def continuations(self) -> tuple[Array, Array]:
        """The rows that only continue another node, and the rows of those nodes."""
        return self._links("continued")

    @cached_property
    def citations(self) -> tuple[Array, Array]:
        """The rows of the facts whose source is a message, and the rows of those messages."""
        facts, sources = self._links("source")
        is_message = self["conversation"][sources] != 0
        return facts[is_message], sources[is_message]

    @cached_property
    def _all_traits(self) -> int:
        return int(np.bitwise_or.reduce(self["traits"]))

    def _links(self, column: str) -> tuple[Array, Array]:
        """Returns the rows whose `column` names another row, and the rows that they name."""
        sources = np.flatnonzero(self[column])
        if not len(sources):
            return sources, sources
        wanted, order = self[column][sources], np.argsort(self["name"])
        targets = order.take(self["name"].searchsorted(wanted, sorter=order), mode="clip")
        found = (self["name"][targets] == wanted) & (targets != sources)
        return sources[found], targets[found]
