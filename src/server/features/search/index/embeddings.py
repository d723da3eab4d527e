"""The model's vectors: which documents have them, which wait, and which model made them.

A graph is embedded from its first search by meaning on. Its stored vectors are all of one model,
and while that is not the daemon's they are neither used nor added to.
"""

from collections.abc import Iterable, Mapping, Set

import numpy as np

from .....shared.errors import Conflict
from ..messages import Text
from ..vector_file import VectorFile, hash_of_text
from .documents import Document
from .replica import Replica
from .table import Array, Table
from .vectors import Vectors


class Embeddings:
    def __init__(self, file: VectorFile, model: str | None, documents: Table) -> None:
        self.model = model
        self.vectors = Vectors()
        self.unembedded = False
        """False only if no wanted document waits."""
        self._file = file
        self._documents = documents
        self._wanted: set[int] = set()  # graphs' numbers
        self._stored: set[str] = set()
        self._foreign: dict[str, str] = {}
        self._dropped: list[tuple[str, str]] = []

    def open(self, replica: Replica) -> None:
        if made_by := self._file.model_of(replica.name):
            self._stored.add(replica.name)
            if made_by == self.model:
                self._wanted.add(replica.number)
            elif self.model:
                self._foreign[replica.name] = made_by

    def close(self, replica: Replica) -> None:
        self._wanted.discard(replica.number)
        self._stored.discard(replica.name)
        self._foreign.pop(replica.name, None)

    def is_usable(self, replica: Replica) -> bool:
        """Whether the file has vectors of the daemon's model for this graph."""
        return replica.name in self._stored and replica.number in self._wanted

    def add(self, replica: Replica, documents: Mapping[int, Document]) -> None:
        """Give documents the vectors that the file has for them. Those that lack some wait."""
        if not self.model:
            return
        waiting = [doc for doc, document in documents.items() if document.text]
        if self.is_usable(replica):
            waiting = self._read_stored(replica.name, documents)
        self._documents["waiting"][[*documents]] = False
        self._documents["waiting"][waiting] = True
        self.unembedded |= bool(waiting) and replica.number in self._wanted

    def drop(self, graph: str, id: str) -> None:
        """A node has left its graph. `flush` takes its vectors out of the file."""
        if graph in self._stored:
            self._dropped.append((graph, id))

    def drop_strays(self, replica: Replica) -> None:
        """Drop the vectors of nodes that left while the graph was not indexed."""
        if replica.name in self._stored:
            self._file.remove_all_but(replica.name, replica.graph.slots)

    def drop_all(self, graph: str) -> None:
        if graph in self._stored:
            self._file.remove_graph(graph)
            self._stored.remove(graph)
            self._foreign.pop(graph, None)

    def discard(self, replica: Replica) -> None:
        """Have a graph embedded anew."""
        self.drop_all(replica.name)
        numbers = np.arange(len(self._documents))
        numbers[replica.doc_numbers] = 0
        self.vectors.move(numbers)
        documents = ((doc, replica.document(slot)) for slot, doc in enumerate(replica.docs) if doc)
        self.add(replica, {doc: document for doc, document in documents if document})

    def flush(self) -> None:
        self._file.remove_nodes(self._dropped)
        self._dropped.clear()

    def keep(self, made: list[tuple[int, Text, bytes]]) -> None:
        """Each is a document, one of its passages and the vector."""
        assert self.model
        self.vectors.add([(doc, text.passage, vector) for doc, text, vector in made])
        self._documents["waiting"][[doc for doc, text, _ in made if text.is_last]] = False
        self._stored.update(text.graph for _, text, _ in made)
        self._file.put(self.model, [(it.graph, it.id, it.text, vector) for _, it, vector in made])

    def stored(self, graphs: Set[str], current_too: bool) -> Set[str]:
        return (self._stored if current_too else self._foreign.keys()) & graphs

    def want(self, graphs: Set[str], waiting: Array) -> None:
        """Have the graphs of these waiting documents embedded from now on."""
        if foreign := self.stored(graphs, current_too=False):
            name = min(foreign)
            raise model_changed(
                f"the vectors of {name!r} were made by {self._foreign[name]!r},"
                f" and the daemon's model is {self.model!r}"
            )
        if len(waiting):
            self._wanted.update(np.unique(self._documents["graph"][waiting]).tolist())
            self.unembedded = True

    def backlog(self) -> Array:
        waiting = np.flatnonzero(self._documents["waiting"])
        waiting = waiting[np.isin(self._documents["graph"][waiting], [*self._wanted])]
        self.unembedded = len(waiting) > 0
        return waiting

    def lacking(self, waiting: Mapping[int, tuple[Replica, int]]) -> Iterable[Text]:
        """The passages that have no vector, of documents that are given with graph and slot."""
        present = self.vectors.passages_of([*waiting])
        for doc, (replica, slot) in waiting.items():
            document = replica.document(slot)
            assert document
            passages = [it for it in enumerate(document.passages()) if (doc, it[0]) not in present]
            self._documents["waiting"][doc] = bool(passages)
            version = replica.graph.versions[slot]
            for number, text in passages:
                is_last = number == passages[-1][0]
                yield Text(replica.name, document.id, version, number, text, is_last)

    def _read_stored(self, graph: str, documents: Mapping[int, Document]) -> list[int]:
        """Returns the documents that lack some. Vectors of a node's former text are removed."""
        assert self.model
        found, waiting, stale = [], [], []
        for doc, document in documents.items():
            stored = self._file.get(graph, document.id, self.model)
            hashes = [*map(hash_of_text, document.passages())]
            own = [(doc, at, stored[hash]) for at, hash in enumerate(hashes) if hash in stored]
            found += own
            stale += [(graph, document.id, hash) for hash in stored.keys() - hashes]
            if len(own) < len(hashes):
                waiting.append(doc)
        self.vectors.add(found)
        self._file.remove_passages(stale)
        return waiting


def model_changed(evidence: str) -> Conflict:
    return Conflict(f"{evidence}: run `epigraph reembed`, or search by keywords alone")
