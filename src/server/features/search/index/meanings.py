"""The model's vectors: which documents have one, which wait for one, and which model made them.

Only graphs that have been searched by meaning are embedded. A graph's stored vectors are all of
one model, and while that is not the daemon's they are neither used nor added to.
"""

from collections.abc import Set

import numpy as np

from .....shared.errors import Conflict
from .documents import Document
from .replica import Replica
from .table import Array, reaching
from .vector_file import VectorFile
from .vectors import Vectors


class Meanings:
    def __init__(self, file: VectorFile, model: str | None) -> None:
        self.vectors = Vectors()
        self.unembedded = False
        """False only if no wanted document waits."""
        self._file = file
        self._model = model
        self._waiting: Array = np.zeros(1, np.int32)  # by document: its graph's number, or 0
        self._wanted: Array = np.zeros(1, bool)  # by graph
        self._stored: set[str] = set()
        self._foreign: dict[str, str] = {}
        self._dropped: list[tuple[str, str]] = []

    def open(self, replica: Replica) -> None:
        self._wanted = reaching(self._wanted, replica.number)
        if self._model and (made_by := self._file.model_of(replica.name)):
            self._stored.add(replica.name)
            if made_by != self._model:
                self._foreign[replica.name] = made_by

    def close(self, replica: Replica) -> None:
        self._wanted[replica.number] = False
        self._stored.discard(replica.name)
        self._foreign.pop(replica.name, None)

    def add(self, replica: Replica, id: str, doc: int, document: Document) -> None:
        self._waiting = reaching(self._waiting, doc)
        if not (self._model and document.text):
            return
        vector = document.vector if document.model == self._model else None
        if not vector and replica.name in self._stored:
            vector = self._file.get(replica.name, id, self._model, document.text)
        if vector:
            self.vectors.put(doc, vector)
        else:
            self._waiting[doc] = replica.number
            self.unembedded |= bool(self._wanted[replica.number])

    def remove(self, doc: int) -> None:
        self._waiting[doc] = 0
        self.vectors.remove(doc)

    def drop(self, graph: str, id: str) -> None:
        """A node has left its graph. `save` takes its vector out of the file."""
        if graph in self._stored:
            self._dropped.append((graph, id))

    def drop_strays(self, replica: Replica) -> None:
        """Drop the vectors of nodes that left while the graph was not indexed."""
        if replica.name in self._stored:
            for id in self._file.nodes_of(replica.name):
                if id not in replica.graph.slots:
                    self.drop(replica.name, id)

    def drop_all(self, graph: str) -> None:
        if graph in self._stored:
            self._file.remove_graph(graph)
            self._stored.remove(graph)
            self._foreign.pop(graph, None)

    def save(self) -> None:
        self._file.remove_nodes(self._dropped)
        self._dropped.clear()

    def keep(self, vectors: dict[int, tuple[str, str, str, bytes]]) -> None:
        """By document: its graph, id, text and vector."""
        assert self._model
        for doc, (graph, _, _, vector) in vectors.items():
            self._waiting[doc] = 0
            self.vectors.put(doc, vector)
            self._stored.add(graph)
        self._file.put(self._model, vectors.values())

    def stored(self, graphs: Set[str], current_too: bool) -> Set[str]:
        return (self._stored if current_too else self._foreign.keys()) & graphs

    def want(self, graphs: Set[str], numbers: Array, docs: Array) -> Array:
        """Have these graphs embedded from now on. Returns those of their documents that wait."""
        if foreign := self.stored(graphs, current_too=False):
            name = min(foreign)
            raise model_changed(
                f"the vectors of {name!r} were made by {self._foreign[name]!r},"
                f" and the daemon's model is {self._model!r}"
            )
        self._wanted[numbers] = True
        waiting: Array = docs[self._waiting.take(docs) != 0]
        self.unembedded |= len(waiting) > 0
        return waiting

    def backlog(self) -> Array:
        waiting = np.flatnonzero(self._wanted.take(self._waiting))
        self.unembedded = len(waiting) > 0
        return waiting


def model_changed(evidence: str) -> Conflict:
    return Conflict(f"{evidence}: run `epigraph reembed`, or search by keywords alone")
