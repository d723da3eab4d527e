"""Every indexed node of the shard, in one index.

A document is a node that is searched. Its number is reused once it is gone, and depends on what
else has been indexed, so nothing that a caller sees may follow from it.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np

from .....shared.contracts.events import Change, Clear, DropNode, PutNode, PutVector
from .documents import hash_of_type
from .keywords import Keywords, Selection
from .meanings import Meanings
from .replica import Replica
from .table import Array, Table
from .vectors import Vectors

_DOCUMENT = np.dtype(
    [
        ("graph", np.int32),
        ("slot", np.int32),
        ("length", np.int32),
        ("name_hash", np.uint32),
        ("type_hash", np.uint32),
        ("tag", np.int64),
        ("version", np.int64),
        ("time", np.float64),
    ]
)
_DOCUMENT_BYTES = 108  # over the arrays that have a row for each
_SCOPED_GRAPH_BYTES = 150
_CACHED_SELECTIONS = 8


class Corpus:
    def __init__(self, meanings: Meanings) -> None:
        self.replicas: dict[str, Replica] = {}
        self.scopes: defaultdict[int, set[str]] = defaultdict(set)
        self.documents = Table(_DOCUMENT)
        self.keywords = Keywords()
        self.given = Vectors()
        self.meanings = meanings
        self.numbers = lru_cache(_CACHED_SELECTIONS)(self._numbers)
        self.selection = lru_cache(_CACHED_SELECTIONS)(self._selection)
        self._graphs = Table(object)
        self._bytes = 0

    @property
    def estimated_bytes(self) -> int:
        parts = (self.keywords, self.given, self.meanings.vectors)
        rows = _DOCUMENT_BYTES * len(self.documents)
        return self._bytes + rows + sum(part.estimated_bytes for part in parts)

    def locate(self, doc: int) -> tuple[Replica, int]:
        """A document's graph and slot."""
        row = self.documents.rows.item(doc)
        return self._graphs.rows[row[0]], row[1]

    def rescope(self, scope: int, added: list[str], removed: list[str]) -> None:
        graphs = self.scopes[scope]
        graphs.update(added)
        graphs.difference_update(removed)
        self._bytes += _SCOPED_GRAPH_BYTES * (len(added) - len(removed))
        self._graphs_changed()

    def open(self, name: str) -> Replica:
        if name not in self.replicas:
            replica = self.replicas[name] = Replica(name, self._graphs.add(None))
            self._graphs.rows[replica.number] = replica
            self._bytes += replica.graph.estimated_bytes
            self.meanings.open(replica)
            self._graphs_changed()
        return self.replicas[name]

    def forget(self, name: str) -> None:
        if replica := self.replicas.pop(name, None):
            self._bytes -= replica.graph.estimated_bytes
            self._unindex_all(replica)
            self.meanings.close(replica)
            self._graphs.remove(replica.number)
            self._graphs_changed()

    def apply(self, name: str, changes: list[Change], versions: Iterable[int], time: float) -> None:
        """`versions` has one for each node that is put."""
        replica, next_version = self.open(name), iter(versions).__next__
        self._bytes -= replica.graph.estimated_bytes
        for change in changes:
            if type(change) is PutNode:
                self._put(replica, change, next_version(), time)
                continue
            if type(change) is PutVector:
                if doc := replica.doc_of(change.id):
                    self.given.put(doc, change.vector)
                continue
            if type(change) is DropNode and change.id in replica.graph.slots:
                self._unindex(replica, replica.graph.slots[change.id])
                self.meanings.drop(name, change.id)
            elif type(change) is Clear:
                self._unindex_all(replica)
                self.meanings.drop_all(name)
            replica.graph.apply((change,))
        if replica.is_mostly_empty:
            replica.compact()
            docs = np.array(replica.docs)
            self.documents.rows["slot"][docs[docs != 0]] = np.flatnonzero(docs)
        self._bytes += replica.graph.estimated_bytes

    def date(self, name: str, times: Array) -> None:
        rows, docs = self.documents.rows, np.array(self.replicas[name].docs)
        docs = docs[(docs != 0) & (rows["version"][docs] <= len(times))]
        rows["time"][docs] = times[rows["version"][docs] - 1]

    def embed_again(self, name: str) -> None:
        replica = self.replicas[name]
        self.meanings.drop_all(name)
        for id, slot in replica.graph.slots.items():
            if document := replica.document(slot):
                self.meanings.remove(replica.docs[slot])
                self.meanings.add(replica, id, replica.docs[slot], document)

    def _put(self, replica: Replica, node: PutNode, version: int, time: float) -> None:
        graph, doc = replica.graph, replica.doc_of(node.id)
        if graph.get(node.id) == node.packed:
            return
        if doc:
            self._remove_content(replica, graph.slots[node.id])
        graph.apply((node,))
        slot = graph.slots[node.id]
        graph.versions[slot] = version
        if slot == len(replica.docs):
            replica.docs.append(0)
        self.selection.cache_clear()
        if document := replica.document(slot):
            terms = document.terms()
            hashes = crc32(f"{replica.name} {node.id}".encode()), hash_of_type(document.type)
            replica.docs[slot] = doc = doc or self.documents.add(0)
            facts = replica.number, slot, len(terms), *hashes, document.tag, version, time
            self.documents.rows[doc] = facts
            self.keywords.add(doc, terms)
            self.meanings.add(replica, node.id, doc, document)
            if replica.in_channel:
                self.given.put(doc, document.vector or b"")
        elif doc:
            self._release(replica, slot)

    def _unindex_all(self, replica: Replica) -> None:
        for slot in reversed(range(len(replica.docs))):  # postings shrink fastest from their ends
            self._unindex(replica, slot)
        del replica.docs[:]

    def _unindex(self, replica: Replica, slot: int) -> None:
        if replica.docs[slot]:
            self._remove_content(replica, slot)
            self._release(replica, slot)

    def _remove_content(self, replica: Replica, slot: int) -> None:
        if document := replica.document(slot):
            self.keywords.remove(replica.docs[slot], document.terms())
            self.meanings.remove(replica.docs[slot])

    def _release(self, replica: Replica, slot: int) -> None:
        self.given.remove(replica.docs[slot])
        self.documents.remove(replica.docs[slot])
        replica.docs[slot] = 0
        self.selection.cache_clear()

    def _graphs_changed(self) -> None:
        self.numbers.cache_clear()
        self.selection.cache_clear()

    def _numbers(self, scope: int) -> Array:
        replicas = filter(None, map(self.replicas.get, self.scopes[scope]))
        return np.array([replica.number for replica in replicas], np.intp)

    def _selection(self, scope: int) -> Selection:
        visible, rows = np.zeros(len(self._graphs.rows), bool), self.documents.rows
        visible[self.numbers(scope)] = True
        return Selection(visible.take(rows["graph"]), rows["length"])
