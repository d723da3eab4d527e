"""One graph's copy in the index process."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from .....shared.names import CHANNEL_KINDS, parse_graph_name
from ....graph import snapshot
from ....graph.model import Graph
from .columns import Array
from .documents import Document, Reader

_SPARE_SLOTS = 1024


class Replica:
    """A graph, with the document of each of its nodes and what is left to index."""

    def __init__(self, name: str, number: int, reader: Reader, parts: Sequence[bytes]) -> None:
        """`parts` are those of a snapshot with no vectors."""
        self.name = name
        self.number = number
        self.in_channel = parse_graph_name(name).kind in CHANNEL_KINDS
        self.graph = _restored(parts)
        self.docs = array("i", bytes(4 * len(self.graph.ids)))
        """By slot, the node's number in the index, or 0 if it is not searched."""
        self.unindexed: dict[str, float] = {}
        """The nodes that have been written since they were indexed, and when."""
        self.vectors: dict[str, bytes] = {}
        """Callers' vectors that have yet to be indexed. Only the index keeps them after that."""
        self.is_whole = False
        """Whether it may be searched: no commit is half applied, and every node is indexed."""
        self.undated = False
        """Whether some nodes' times have yet to be read from the log."""
        self.unsaved = 0
        """How many changes there have been since its index was saved."""
        self._reader = reader

    @property
    def doc_numbers(self) -> Array:
        """A writable NumPy view of `docs`, which cannot grow while the view exists."""
        return np.frombuffer(self.docs, np.int32)

    @property
    def is_mostly_empty(self) -> bool:
        return len(self.graph.ids) > 2 * len(self.graph.slots) + _SPARE_SLOTS

    def compact(self) -> None:
        """Frees the slots of dropped nodes. The others keep their order."""
        self.docs = array("i", map(self.docs.__getitem__, self.graph.slots.values()))
        self.graph = _restored([*snapshot.dump(self.graph)])

    def doc_of(self, id: str) -> int:
        slot = self.graph.slots.get(id)
        return 0 if slot is None else self.docs[slot]

    def document(self, slot: int) -> Document | None:
        return self._reader.read(self.graph.ids[slot], self.graph.packed[slot], self.in_channel)

    def with_continuations(self, slot: int) -> dict[int, Document]:
        """Returns a node's document and those that continue it, by their slots."""
        graph, document = self.graph, self.document(slot)
        documents = {slot: document} if document else {}
        for id in graph.parts.of(graph.ids[slot]):
            if (part := self.document(graph.slots[id])) and part.continued == graph.ids[slot]:
                documents[graph.slots[id]] = part
        return documents

    def degree(self, slot: int) -> int:
        return self.graph.edges.degree(slot)

    def neighbours(self, slot: int) -> Iterator[int]:
        """Yields the slots of a node's neighbours. One that is joined both ways comes twice."""
        return chain(self.graph.edges.targets[slot], self.graph.edges.sources[slot])


def _restored(parts: Sequence[bytes]) -> Graph:
    graph = Graph()
    for _ in snapshot.restore(graph, parts):
        pass
    graph.metadata = {}
    return graph
