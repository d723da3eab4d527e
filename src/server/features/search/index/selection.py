"""The documents of one scope, and what its searches share until the index next changes."""

from functools import cached_property
from typing import Any

import numpy as np

from .table import Array, Table
from .vectors import Chosen, Vectors


class Selection:
    """A query's arrays have one entry for each of these documents: its place."""

    def __init__(self, documents: Table, chosen: Array, has_edges: bool) -> None:
        self.has_edges = has_edges
        """Whether any of its graphs has, other than a channel."""
        self.docs = np.flatnonzero(chosen)
        self.places = np.full(len(chosen), len(self.docs))
        """By document. The others all share the place after the last."""
        self.places[self.docs] = np.arange(len(self.docs))
        self.lengths = np.append(documents["length"].take(self.docs), np.float32(0))
        self.terms = int(self.lengths.sum(dtype=np.float64))
        self.cache: dict[object, Any] = {}
        self._documents = documents

    def __len__(self) -> int:
        return len(self.docs)

    def __getitem__(self, column: str) -> Array:
        if column not in self.cache:
            self.cache[column] = self._documents[column].take(self.docs)
        values: Array = self.cache[column]
        return values

    def rows_in(self, vectors: Vectors) -> dict[int, Chosen]:
        if vectors not in self.cache:
            self.cache[vectors] = vectors.choose(self.places, len(self))
        chosen: dict[int, Chosen] = self.cache[vectors]
        return chosen

    @cached_property
    def waiting(self) -> Array:
        """The documents that the model has yet to embed."""
        docs: Array = self.docs[self["waiting"]]
        return docs

    @cached_property
    def ending(self) -> Array:
        """The places of those that have an end, past or future."""
        return np.flatnonzero(self["end"] < np.inf)

    @cached_property
    def successors(self) -> tuple[Array, Array]:
        """The places of the documents that have a successor, and those of their successors."""
        return self._links("successor")

    @cached_property
    def continuations(self) -> tuple[Array, Array]:
        """The places of the documents that continue another, and those of the others."""
        return self._links("continued")

    def _links(self, column: str) -> tuple[Array, Array]:
        sources = np.flatnonzero(self[column])
        if not len(sources):
            return sources, sources
        wanted, order = self[column][sources], np.argsort(self["name"])
        targets = order.take(self["name"].searchsorted(wanted, sorter=order), mode="clip")
        found = (self["name"][targets] == wanted) & (targets != sources)
        return sources[found], targets[found]
