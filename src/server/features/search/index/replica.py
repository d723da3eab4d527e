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
        """Callers' vectors on their way into the index, which alone keeps them."""
        self.is_whole = False
        """Whether it stands at the end of a commit, with every node indexed."""
        self.undated = False
        """Whether some nodes' times have yet to be read from the log."""
        self.unsaved = 0
        """The changes that its file lacks."""
        self._reader = reader

    @property
    def doc_numbers(self) -> Array:
        """`docs`, to work on in place. `docs` cannot grow while this exists."""
        return np.frombuffer(self.docs, np.int32)

    @property
    def is_mostly_empty(self) -> bool:
        return len(self.graph.ids) > 2 * len(self.graph.slots) + _SPARE_SLOTS

    def compact(self) -> None:
        """Give back the slots of dropped nodes. The others keep their order."""
        self.docs = array("i", map(self.docs.__getitem__, self.graph.slots.values()))
        self.graph = _restored([*snapshot.dump(self.graph)])

    def doc_of(self, id: str) -> int:
        slot = self.graph.slots.get(id)
        return 0 if slot is None else self.docs[slot]

    def document(self, slot: int) -> Document | None:
        return self._reader.read(self.graph.ids[slot], self.graph.packed[slot], self.in_channel)

    def with_continuations(self, slot: int) -> Iterator[tuple[int, Document]]:
        """A node's document and those that continue it, each with its slot."""
        graph, id = self.graph, self.graph.ids[slot]
        for at in [slot, *map(graph.slots.__getitem__, graph.parts.of(id))]:
            document = self.document(at)
            if document and (at == slot or document.continued == id):
                yield at, document

    def degree(self, slot: int) -> int:
        return self.graph.edges.degree(slot)

    def neighbours(self, slot: int) -> Iterator[int]:
        """One that is joined both ways comes twice."""
        return chain(self.graph.edges.targets[slot], self.graph.edges.sources[slot])


def _restored(parts: Sequence[bytes]) -> Graph:
    graph = Graph()
    for _ in snapshot.restore(graph, parts):
        pass
    graph.metadata = {}
    return graph
