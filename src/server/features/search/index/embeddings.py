"""The model's vectors: which documents have them, which wait, and which model made them.

A graph is embedded from its first search by meaning on. Its stored vectors are all of one model,
and if the daemon has been given another model since, they are neither used nor added to.
"""

from collections.abc import Iterable, Mapping, Set

import numpy as np
from cachetools import LRUCache

from .....shared.errors import Conflict
from .....shared.limits import MIB
from ...embedding.encoding import Encoding
from ..protocol import PendingPassage
from ..vector_file import VectorFile, hash_of_text
from .columns import Array, ColumnTable
from .documents import Document
from .replica import Replica
from .vectors import Vectors

_CACHED_TOKEN_BYTES = 16 * MIB


class Embeddings:
    """Keeps the vectors in memory, and reads tokens from the file as queries need them."""

    def __init__(self, file: VectorFile, model: str | None, documents: ColumnTable) -> None:
        self.model = model
        self.vectors = Vectors()
        self.unembedded = False
        """Whether a document of a graph that is being embedded may still lack vectors."""
        self._file = file
        self._documents = documents
        self._wanted: set[int] = set()  # the numbers of the graphs that are being embedded
        self._stored: set[str] = set()  # the graphs that have vectors in the file
        self._foreign: dict[str, str] = {}  # by graph, the other model that made its vectors
        self._dropped: list[tuple[str, str]] = []
        self._tokens: LRUCache[tuple[int, int], bytes] = LRUCache(_CACHED_TOKEN_BYTES, len)

    @property
    def estimated_bytes(self) -> int:
        return self.vectors.estimated_bytes + int(self._tokens.currsize)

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
        """Loads these documents' vectors from the file, and marks those that lack some."""
        if not self.model:
            return
        waiting = [doc for doc, document in documents.items() if document.text]
        if self.is_usable(replica):
            waiting = self._read_stored(replica.name, documents)
        self._documents["waiting"][[*documents]] = False
        self._documents["waiting"][waiting] = True
        self.unembedded |= bool(waiting) and replica.number in self._wanted

    def drop(self, graph: str, id: str) -> None:
        """Notes that a node has left its graph, so that `flush` removes its stored vectors."""
        if graph in self._stored:
            self._dropped.append((graph, id))

    def drop_strays(self, replica: Replica) -> None:
        """Removes the vectors of nodes that left while the graph was not indexed."""
        if replica.name in self._stored:
            self._file.remove_all_but(replica.name, replica.graph.slots)

    def drop_all(self, graph: str) -> None:
        if graph in self._stored:
            self._file.remove_graph(graph)
            self._stored.remove(graph)
            self._foreign.pop(graph, None)

    def discard(self, replica: Replica) -> None:
        """Removes a graph's vectors, so that it is embedded again."""
        self.drop_all(replica.name)
        self.forget_tokens()
        numbers = np.arange(len(self._documents))
        numbers[replica.doc_numbers] = 0
        self.vectors.move(numbers)
        documents = ((doc, replica.document(slot)) for slot, doc in enumerate(replica.docs) if doc)
        self.add(replica, {doc: document for doc, document in documents if document})

    def flush(self) -> None:
        self._file.remove_nodes(self._dropped)
        self._dropped.clear()

    def keep(self, made: list[tuple[int, PendingPassage, Encoding]]) -> None:
        """Stores what the model made of some passages, each given with its document."""
        assert self.model
        vectors = [(doc, text.passage, encoding.vector) for doc, text, encoding in made]
        self.vectors.add(vectors, [_as_number(hash_of_text(text.text)) for _, text, _ in made])
        self._documents["waiting"][[doc for doc, text, _ in made if text.is_last]] = False
        self._stored.update(text.graph for _, text, _ in made)
        self._file.put(self.model, [(it.graph, it.id, it.text, result) for _, it, result in made])

    def tokens_of(self, replica: Replica, slot: int, text_hash: int) -> bytes:
        """Returns the stored tokens of one of a node's passages, or nothing if there are none."""
        key = replica.number, text_hash
        if not (tokens := self._tokens.get(key, b"")):
            text = text_hash.to_bytes(8, signed=True)
            if tokens := self._file.tokens(replica.name, replica.graph.ids[slot], text):
                self._tokens[key] = tokens
        return tokens

    def forget_tokens(self) -> None:
        """Empties the cache of tokens, which may hold those of a purged node."""
        self._tokens.clear()

    def stored(self, graphs: Set[str], current_too: bool) -> Set[str]:
        """Returns the graphs that have another model's vectors, or with `current_too` any."""
        return (self._stored if current_too else self._foreign.keys()) & graphs

    def want(self, graphs: Set[str], waiting: Array) -> None:
        """Starts embedding the graphs of these waiting documents. Raises if the model differs."""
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
        """Returns the waiting documents of all the graphs that are being embedded."""
        waiting = np.flatnonzero(self._documents["waiting"])
        waiting = waiting[np.isin(self._documents["graph"][waiting], [*self._wanted])]
        self.unembedded = len(waiting) > 0
        return waiting

    def lacking(self, waiting: Mapping[int, tuple[Replica, int]]) -> Iterable[PendingPassage]:
        """Yields the passages that have no vector. `waiting` has documents' graphs and slots."""
        present = self.vectors.passages_of([*waiting])
        for doc, (replica, slot) in waiting.items():
            document = replica.document(slot)
            assert document
            passages = [it for it in enumerate(document.passages()) if (doc, it[0]) not in present]
            self._documents["waiting"][doc] = bool(passages)
            version = replica.graph.versions[slot]
            for number, text in passages:
                is_last = number == passages[-1][0]
                yield PendingPassage(replica.name, document.id, version, number, text, is_last)

    def _read_stored(self, graph: str, documents: Mapping[int, Document]) -> list[int]:
        """Loads stored vectors, removes those of former texts, and returns who still lacks some."""
        assert self.model
        found, found_hashes, waiting, stale = [], [], [], []
        for doc, document in documents.items():
            stored = self._file.get(graph, document.id, self.model)
            hashes = [*map(hash_of_text, document.passages())]
            own = [(doc, at, stored[hash]) for at, hash in enumerate(hashes) if hash in stored]
            found += own
            found_hashes += [_as_number(hash) for hash in hashes if hash in stored]
            stale += [(graph, document.id, hash) for hash in stored.keys() - hashes]
            if len(own) < len(hashes):
                waiting.append(doc)
        self.vectors.add(found, found_hashes)
        self._file.remove_passages(stale)
        return waiting


def _as_number(text_hash: bytes) -> int:
    return int.from_bytes(text_hash, signed=True)


def model_changed(evidence: str) -> Conflict:
    """Returns the error for a search of vectors that another model made."""
    return Conflict(f"{evidence}: run `epigraph reembed`, or search by keywords alone")
