"""What is worked out from a graph's taxonomy: the tree, the queue and each path's examples.

It follows from the graph alone, by the same `note` calls when it is built as after each write.
"""

from collections import Counter, defaultdict
from itertools import count
from typing import Self

from sortedcontainers import SortedSet

from ....shared.contracts.taxonomy_records import MAX_COMPARED_BYTES, PREFIX, LedgerEntry
from ....shared.errors import NotFound
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...store.loaded_graph import Derived
from . import stored
from .tree import Tree

_ITEM_BYTES = 300  # of a message or a node

_revisions = count(1)


class Index(Derived):
    def __init__(self, graph: Graph) -> None:
        setup = stored.decode_setup(graph.packed[graph.slots[stored.SETUP]])
        self.graph = graph
        self.policy, self.tree = setup.policy, Tree(setup.schema)
        self.lines: dict[str, int] = {}
        """How many each fingerprint has."""
        self.pending: SortedSet[tuple[int, str]] = SortedSet()  # a line's serial, and its id
        self.pending_by: Counter[str | None] = Counter()
        self.examples: defaultdict[str, tuple[dict[str, None], dict[str, None]]] = defaultdict(
            lambda: ({}, {})
        )
        """By a path's last id, the fingerprints that were taught and the others, oldest first."""
        self.revision = next(_revisions)
        """Changes with all that the similarity cache learns from."""

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        _check_exists(graph)
        index = cls(graph)
        for id in graph.ids:
            if id.startswith(PREFIX):
                index.note(id)
            yield
        return index

    @property
    def estimated_bytes(self) -> int:
        return _ITEM_BYTES * (len(self.lines) + len(self.tree.nodes))

    def latest(self, fingerprint: str) -> LedgerEntry | None:
        number = self.lines.get(fingerprint)
        return self._line(stored.line_id(fingerprint, number)) if number else None

    def note(self, id: str) -> None:
        """A graph node has been put or dropped."""
        packed = self.graph.get(id)
        if id.startswith(stored.LINE):
            self._note_line(id)
            return
        if id.startswith(stored.NODE):
            if packed:
                self.tree.put(stored.decode_node(packed))
            else:
                self.tree.drop(id.removeprefix(stored.NODE))
        elif id.startswith(stored.GONE):
            if packed:
                self.tree.gone[id.removeprefix(stored.GONE)] = stored.decode_gone(packed).into
            else:
                del self.tree.gone[id.removeprefix(stored.GONE)]
        elif id == stored.SETUP and packed:
            self.policy = stored.decode_setup(packed).policy
        else:
            return
        self.revision = next(_revisions)

    def _line(self, id: str) -> LedgerEntry:
        return stored.decode_line(self.graph.packed[self.graph.slots[id]])

    def _note_line(self, id: str) -> None:
        fingerprint = stored.fingerprint_in(id)
        if number := self.lines.get(fingerprint, 0):
            self._file(stored.line_id(fingerprint, number), counts=False)
        self.lines[fingerprint] = number + 1
        self._file(id, counts=True)

    def _file(self, id: str, *, counts: bool) -> None:
        entry = self._line(id)
        if entry.status == "pending":
            place = self.graph.serials[self.graph.slots[id]], id
            (self.pending.add if counts else self.pending.remove)(place)
            self.pending_by[entry.agent] += 1 if counts else -1
        elif entry.status == "approved" and entry.path:
            examples = self.examples[entry.path[-1]][entry.source != "user"]
            examples.pop(entry.fingerprint, None)
            message = self.graph.get(stored.MESSAGE + entry.fingerprint)
            if counts and message and len(message) <= MAX_COMPARED_BYTES:
                examples[entry.fingerprint] = None
            self.revision = next(_revisions)


def index_of(call: Call) -> Index:
    """Raises `NotYet` while it is built."""
    _check_exists(call.graph)
    return derived(call, Index)


def _check_exists(graph: Graph) -> None:
    if stored.HOLDS_TAXONOMY not in graph.metadata:
        raise NotFound("the graph has no taxonomy: make one with `epigraph taxonomy init`")
