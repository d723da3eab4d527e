"""Every indexed node of the shard, in one index.

A document is one version of a node that is searched. A write gives the node a new one, and the
old stays as a gap until the documents are renumbered. The numbers depend on what else has been
indexed, so nothing that a caller sees may follow from them. Number 0 stands for none.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, islice
from math import nan
from typing import Any
from zlib import crc32

import numpy as np
from cachetools import LRUCache

from .....shared.contracts.events import Change, Clear, DropNode, PutNode, PutVector
from .....shared.words import terms_of
from ....concurrency.steps import take_turn
from ....runtime.search_rules import SearchRules
from ..vector_file import VectorFile
from .columns import Array, ColumnTable, hash_of
from .documents import SUCCESSOR, Document, Reader
from .embeddings import Embeddings
from .keywords import Keywords
from .replica import Replica
from .selection import Selection
from .vectors import Vectors
from .wording import traits_of

SENT_BY = "\0"
"""The prefix of the terms of a sender's name. No text gives a term that begins with it."""

_INDEXED_DOCUMENTS = 500  # in a smaller graph, testing each node is as quick as using an index
_COLUMNS = {
    "slot": np.int32,
    "version": np.int64,
    "time": np.float64,  # its `at`, or else its last write; NaN until the log has been read
    "end": np.float64,  # when it stops holding
    "traits": np.uint16,  # the bits that `wording` defines
    "type": np.uint32,  # this and the next seven are hashes, and 0 stands for none
    "name": np.int64,  # of its graph and id, which the next three columns refer to
    "successor": np.int64,
    "continued": np.int64,
    "source": np.int64,
    "content_key": np.int64,
    "conversation": np.int64,  # this and the next two are set only for a message
    "sender": np.uint32,
    "number": np.int64,
    "sender_terms": np.uint8,  # how many terms its sender's name has
}
_NODES_PER_STEP = 4096  # other searches have to wait while a step runs
_BYTES_PER_STEP = 2**20
_SENDER_CHARS = 128
_SPARE_DOCS = 1024
_SCOPED_GRAPH_BYTES = 150
_CACHED_SELECTIONS = 8


class Corpus:
    """The copies of the graphs, and the columns, keywords and vectors of their documents."""

    def __init__(self, rules: SearchRules, file: VectorFile, model: str | None) -> None:
        self.tag_keys = rules.tag_keys
        self._reader = Reader(rules)
        self.replicas: dict[str, Replica] = {}
        self.scopes: defaultdict[int, set[str]] = defaultdict(set)
        self.documents = ColumnTable(graph=np.int32, length=np.float32, waiting=bool, **_COLUMNS)
        self.documents.extend(1, {})
        self.keywords = Keywords()
        self.given = Vectors()
        self.embeddings = Embeddings(file, model, self.documents)
        self._by_number: dict[int, Replica] = {}
        self._numbers = count(1)
        self._selections: LRUCache[int, Selection] = LRUCache(_CACHED_SELECTIONS)
        self._members: LRUCache[int, list[Replica]] = LRUCache(_CACHED_SELECTIONS)
        self._gaps = 0
        self._bytes = 0

    @property
    def estimated_bytes(self) -> int:
        parts = (self.documents, self.keywords, self.given, self.embeddings)
        return self._bytes + sum(part.estimated_bytes for part in parts)

    def replica(self, number: int) -> Replica:
        """Returns the graph that a value of the column "graph" stands for."""
        return self._by_number[number]

    def locate(self, doc: int) -> tuple[Replica, int]:
        """Returns the graph that a document is in, and its slot there."""
        return self._by_number[self.documents["graph"].item(doc)], self.documents["slot"].item(doc)

    def selection(self, scope: int) -> Selection:
        if scope not in self._selections:
            if scope not in self._members:
                self._members[scope] = [*filter(None, map(self.replicas.get, self.scopes[scope]))]
            members = self._members[scope]
            chosen = np.isin(self.documents["graph"], np.array([it.number for it in members], int))
            has_edges = any(it.graph.edges.count for it in members if not it.in_channel)
            self._selections[scope] = Selection(self.documents, chosen, has_edges)
        return self._selections[scope]

    def may_have(self, selection: Selection, wanted: dict[str, list[Any]]) -> Array:
        """Returns False for each row that its graph's indexes show to lack the wanted values."""
        possible, numbers = np.ones(len(selection), bool), selection["graph"]
        for number in np.flatnonzero(np.bincount(numbers) > _INDEXED_DOCUMENTS).tolist():
            graph = self._by_number[number].graph
            self._bytes -= graph.estimated_bytes
            steps = graph.indexes.narrow(graph, wanted)
            while not (ended := take_turn(steps)):
                pass
            self._bytes += graph.estimated_bytes
            if ended[0] is not None:
                own = numbers == number
                possible[own] = np.isin(selection["slot"][own], np.array(ended[0], np.intp))
        return possible

    def changed(self) -> None:
        """Drops the cached selections, after any change to the documents or their vectors."""
        self._selections.clear()

    def rescope(self, scope: int, added: list[str], removed: list[str]) -> None:
        graphs = self.scopes[scope]
        graphs.update(added)
        graphs.difference_update(removed)
        self._bytes += _SCOPED_GRAPH_BYTES * (len(added) - len(removed))
        self._members.pop(scope, None)
        self._selections.pop(scope, None)

    def open(self, name: str, parts: Sequence[bytes]) -> Replica:
        """Loads a graph's snapshot. None of its nodes has a document yet."""
        self.forget(name)
        replica = Replica(name, next(self._numbers), self._reader, parts)
        self.replicas[name] = self._by_number[replica.number] = replica
        self._bytes += replica.graph.estimated_bytes
        self.embeddings.open(replica)
        self._members.clear()
        self.changed()
        return replica

    def copy(self, name: str, parts: Sequence[bytes]) -> None:
        replica = self.open(name, parts)
        replica.unindexed = dict.fromkeys(replica.graph.slots, nan)
        self.embeddings.drop_strays(replica)

    def forget(self, name: str) -> None:
        if replica := self.replicas.pop(name, None):
            del self._by_number[replica.number]
            self._bytes -= replica.graph.estimated_bytes
            self.embeddings.close(replica)
            self._remove(replica.docs)
            self._members.clear()
            self._tidy()

    def apply(self, name: str, changes: Sequence[Change], version: int, time: float) -> None:
        """Applies an event's changes to a graph's copy. Call `index_some` before searching it."""
        replica = self.replicas[name]
        graph, docs, removed = replica.graph, replica.docs, []
        self._bytes -= graph.estimated_bytes
        graph.version = version - 1
        for change in changes:
            if type(change) is PutVector:
                replica.vectors[change.id] = change.vector
                continue
            if type(change) is PutNode and graph.get(change.id) != change.packed:
                replica.unindexed[change.id] = time
                if change.id not in graph.slots:
                    docs.append(0)
            elif type(change) is DropNode and change.id in graph.slots:
                removed.append(docs[slot := graph.slots[change.id]])
                docs[slot] = 0
                replica.unindexed.pop(change.id, None)
                replica.vectors.pop(change.id, None)
                self.embeddings.drop(name, change.id)
            elif type(change) is Clear:
                removed += docs
                del docs[:]
                replica.unindexed, replica.vectors = {}, {}
                self.embeddings.drop_all(name)
            graph.apply((change,))
        self._remove(removed)
        replica.unsaved += len(changes)
        if replica.is_mostly_empty:
            replica.compact()
            slots = np.flatnonzero(replica.doc_numbers)
            self.documents["slot"][replica.doc_numbers[slots]] = slots
        self._bytes += replica.graph.estimated_bytes

    def index_some(self, replica: Replica) -> bool:
        """Indexes some of the nodes that have been written, and returns whether more are left."""
        graph, written, size = replica.graph, {}, 0
        for id, time in islice(replica.unindexed.items(), _NODES_PER_STEP):
            written[id] = time
            if (size := size + len(graph.packed[graph.slots[id]])) > _BYTES_PER_STEP:
                break
        if written:
            for id in written:
                del replica.unindexed[id]
            self._index(replica, written)
        if not replica.unindexed and replica.vectors:
            ids = [*islice(replica.vectors, _NODES_PER_STEP)]
            self._set_given([(replica.doc_of(id), 0, replica.vectors.pop(id)) for id in ids])
        self._tidy()
        return bool(replica.unindexed or replica.vectors)

    def set_times(self, replica: Replica, times: Array) -> None:
        """Gives undated nodes the time of their last write. `times[0]` is that of version 1."""
        known, versions = self.documents["time"], self.documents["version"]
        docs = replica.doc_numbers[np.isnan(known[replica.doc_numbers])]
        dated = docs[versions[docs] <= len(times)]
        known[dated] = times[versions[dated] - 1]
        replica.unsaved += len(dated)
        replica.undated = len(dated) < len(docs)
        self.changed()

    def _index(self, replica: Replica, written: dict[str, float]) -> None:
        graph, docs, first = replica.graph, replica.docs, len(self.documents)
        documents: list[Document] = []
        rows: list[tuple[float, ...]] = []
        replaced = {}
        for id, time in written.items():
            slot = graph.slots[id]
            before, docs[slot] = docs[slot], 0
            if document := replica.document(slot):
                docs[slot] = first + len(rows)
                documents.append(document)
                rows.append(
                    (slot, graph.versions[slot], *_column_values(replica.name, document, time))
                )
            if before:
                replaced[before] = docs[slot]
        replica.unsaved += len(written)
        self._remove(replaced)
        if rows:
            senders = [
                (doc, SENT_BY + term)
                for doc, document in enumerate(documents, first)
                if "sender" in document.properties
                for term in _sender_terms(document)
            ]
            lengths = self.keywords.add(first, [each.words for each in documents], senders)
            columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
            self.documents.extend(len(rows), columns | {"graph": replica.number, "length": lengths})
            replica.undated |= bool(np.isnan(self.documents["time"][first:]).any())
            self.embeddings.add(replica, dict(enumerate(documents, first)))
        if replica.in_channel:  # a conversation's record holds its own vector
            own = enumerate((each.properties.get("embedding") for each in documents), first)
            self.given.add([(doc, 0, vector) for doc, vector in own if vector])
        elif replaced:
            self._move_given(replaced)

    def _set_given(self, vectors: list[tuple[int, int, bytes]]) -> None:
        self._move_given({doc: 0 for doc, _, _ in vectors})
        self.given.add([each for each in vectors if each[0] and each[2]])

    def _move_given(self, moves: dict[int, int]) -> None:
        """Hands callers' own vectors on to their nodes' new documents, or to 0 to drop them."""
        if min(moves) <= self.given.last_doc:
            numbers = np.arange(len(self.documents), dtype=np.int32)
            numbers[[*moves]] = [*moves.values()]
            self.given.move(numbers)

    def _remove(self, docs: Iterable[int]) -> None:
        if removed := [*filter(None, docs)]:
            self.documents["graph"][removed] = 0
            self.documents["waiting"][removed] = False
            self._gaps += len(removed)

    def _tidy(self) -> None:
        self.changed()
        if 3 * self._gaps > len(self.documents) + _SPARE_DOCS:
            self.renumber()

    def renumber(self) -> None:
        """Closes the gaps that removed documents have left."""
        kept = np.flatnonzero(self.documents["graph"])
        numbers = self.numbering(kept)
        self.documents.keep(np.append(0, kept))
        self.keywords.renumber(numbers)
        for vectors in (self.given, self.embeddings.vectors):
            vectors.move(numbers)
        for replica in self.replicas.values():
            replica.doc_numbers[:] = numbers[replica.doc_numbers]
        self._gaps = 0
        self.changed()

    def numbering(self, docs: Array) -> Array:
        """Returns new numbers, from 1 on, for these sorted documents, and 0 for all others."""
        numbers = np.zeros(len(self.documents), np.int32)
        numbers[docs] = np.arange(1, len(docs) + 1)
        return numbers


def hash_of_type(type: object) -> int:
    """Returns the hash of a node's type, by which a filter rules nodes out without reading them."""
    return crc32(type.encode()) if isinstance(type, str) else 0


def _column_values(graph: str, document: Document, time: float) -> tuple[float, ...]:
    """Returns a document's values for the columns from "time" on."""
    properties, at, key = document.properties, document.at, document.content_key
    cited = document.cited(graph) if "source" in properties else None
    return (
        at.timestamp() if at else time,
        document.end,
        traits_of(document),
        hash_of_type(properties.get("type")),
        _hash_of_node(graph, document.id),
        _hash_of_node(graph, properties[SUCCESSOR]) if SUCCESSOR in properties else 0,
        0 if document.named else _hash_of_node(graph, document.continued),
        _hash_of_node(*cited) if cited else 0,
        hash_of(key) if key else 0,
        *(_message_values(graph, document) if document.is_message else (0, 0, 0)),
        len(_sender_terms(document)) if "sender" in properties else 0,
    )


def _message_values(graph: str, message: Document) -> tuple[int, int, int]:
    """Returns a message's values for the columns "conversation", "sender" and "number"."""
    # Turns that were given no conversation make one for each day.
    conversation = message.properties["conversation"] or (message.at and message.at.date())
    sender = f"{graph}\0{message.properties['sender']}"
    return _hash_of_node(graph, str(conversation)), crc32(sender.encode()), message.number


def _sender_terms(document: Document) -> set[str]:
    sender = document.properties.get("sender")
    return {*terms_of(sender[:_SENDER_CHARS])[:_SENDER_CHARS]} if isinstance(sender, str) else set()


def _hash_of_node(graph: str, id: object) -> int:
    return hash_of(f"{graph}\0{id}".encode()) if isinstance(id, str) else 0
