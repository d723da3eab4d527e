"""One graph's copy in the index process."""

from array import array
from collections.abc import Iterator
from itertools import chain

from .....shared.contracts.events import PutEdge, PutNode
from .....shared.names import CHANNEL_KINDS, parse_graph_name
from ....graph.model import Graph
from .documents import Document, document_of

_SPARE_SLOTS = 1024


class Replica:
    __slots__ = ("docs", "graph", "in_channel", "name", "number")

    def __init__(self, name: str, number: int) -> None:
        self.name = name
        self.number = number
        self.in_channel = parse_graph_name(name).kind in CHANNEL_KINDS
        self.graph = Graph()
        self.docs = array("I")
        """By slot, the node's number in the index, or 0 if it is not searched."""

    @property
    def is_mostly_empty(self) -> bool:
        return len(self.graph.ids) > 2 * len(self.graph.slots) + _SPARE_SLOTS

    def compact(self) -> None:
        """Give back the slots of dropped nodes. The others keep their order."""
        old, new = self.graph, Graph()
        new.apply(PutNode(id, old.packed[slot]) for id, slot in old.slots.items())
        new.apply(
            PutEdge(source, target, packed, key)
            for source, target, _, key, packed in old.all_edges()
        )
        new.versions = array("Q", (old.versions[slot] for slot in old.slots.values()))
        self.graph, self.docs = new, array("I", (self.docs[slot] for slot in old.slots.values()))

    def doc_of(self, id: str) -> int:
        slot = self.graph.slots.get(id)
        return 0 if slot is None else self.docs[slot]

    def document(self, slot: int) -> Document | None:
        return document_of(self.graph.ids[slot], self.graph.packed[slot], self.in_channel)

    def degree(self, slot: int) -> int:
        return len(self.graph.edges.targets[slot]) + len(self.graph.edges.sources[slot])

    def neighbours(self, slot: int) -> Iterator[int]:
        """One that is joined both ways comes twice."""
        return chain(self.graph.edges.targets[slot], self.graph.edges.sources[slot])
