"""How a taxonomy is stored in a graph, and the index that is derived from it.

    @taxonomy/setup                     the schema and the policy
    @taxonomy/node/<id>                 a node, with a `child_of` edge to its parent
    @taxonomy/gone/<id>                 what became of a node that was merged or removed
    @taxonomy/message/<fingerprint>     a message's text, stored once
    @taxonomy/line/<fingerprint>/<n>    its nth line in the ledger, which never changes

These ids have that meaning only in a graph whose metadata has the key `HOLDS_TAXONOMY`. The key can
be set only while the graph has no such ids, and from then on only taxonomy operations write them.
"""

from collections import Counter, defaultdict
from itertools import count
from typing import Self

import msgspec
from msgspec import Struct
from sortedcontainers import SortedSet

from ....shared.contracts.taxonomy_records import (
    LEDGER_PREFIXES,
    MAX_COMPARED_BYTES,
    PREFIX,
    LedgerEntry,
    TaxonomyNode,
    TaxonomySetup,
)
from ....shared.errors import NotFound
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...runtime.call import Call
from ...runtime.derived import derived
from ...store.loaded_graph import Derived
from .tree import Tree

HOLDS_TAXONOMY = "taxonomy"

SETUP = f"{PREFIX}setup"
NODE = f"{PREFIX}node/"
RETIRED = f"{PREFIX}gone/"
MESSAGE, LINE = LEDGER_PREFIXES

_ITEM_BYTES = 300  # the index's memory for each message or node

_revisions = count(1)


class RetiredNode(Struct):
    """The record of a node that was merged `into` another, or removed if that is None."""

    id: str
    into: str | None


class Message(Struct):
    text: str


decode_setup = msgspec.msgpack.Decoder(TaxonomySetup).decode
decode_node = msgspec.msgpack.Decoder(TaxonomyNode).decode
decode_retired = msgspec.msgpack.Decoder(RetiredNode).decode
decode_line = msgspec.msgpack.Decoder(LedgerEntry).decode
_decode_message = msgspec.msgpack.Decoder(Message).decode


def line_id(fingerprint: str, number: int) -> str:
    return f"{LINE}{fingerprint}/{number}"


def fingerprint_in(line: str) -> str:
    return line.removeprefix(LINE).partition("/")[0]


def text_of(graph: Graph, fingerprint: str) -> str | None:
    packed = graph.get(MESSAGE + fingerprint)
    return None if packed is None else _decode_message(packed).text


class TaxonomyIndex(Derived):
    """A taxonomy's tree, review queue and examples.

    It is derived from the graph alone. `note` updates it, both while it is built and after each
    write.
    """

    def __init__(self, graph: Graph) -> None:
        setup = decode_setup(graph.packed[graph.slots[SETUP]])
        self.graph = graph
        self.policy, self.tree = setup.policy, Tree(setup.schema)
        self.lines: dict[str, int] = {}
        """The number of ledger lines for each fingerprint."""
        self.pending: SortedSet[tuple[int, str]] = SortedSet()  # each line's serial number and id
        self.pending_by: Counter[str | None] = Counter()
        self.examples: defaultdict[str, tuple[dict[str, None], dict[str, None]]] = defaultdict(
            lambda: ({}, {})
        )
        """The approved fingerprints by their path's last id: taught ones, then the rest, oldest
        first.
        """
        self.revision = next(_revisions)
        """Changes whenever anything that the similarity cache learns from changes."""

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
        """Returns a message's last ledger line, which is the one that is in effect."""
        number = self.lines.get(fingerprint)
        return self._line(line_id(fingerprint, number)) if number else None

    def note(self, id: str) -> None:
        """Updates the index after the graph node `id` was written or removed."""
        packed = self.graph.get(id)
        if id.startswith(LINE):
            self._note_line(id)
            return
        if id.startswith(NODE):
            if packed:
                self.tree.put(decode_node(packed))
            else:
                self.tree.drop(id.removeprefix(NODE))
        elif id.startswith(RETIRED):
            if packed:
                self.tree.retired[id.removeprefix(RETIRED)] = decode_retired(packed).into
            else:
                del self.tree.retired[id.removeprefix(RETIRED)]
        elif id == SETUP and packed:
            self.policy = decode_setup(packed).policy
        else:
            return
        self.revision = next(_revisions)

    def _line(self, id: str) -> LedgerEntry:
        return decode_line(self.graph.packed[self.graph.slots[id]])

    def _note_line(self, id: str) -> None:
        fingerprint = fingerprint_in(id)
        if number := self.lines.get(fingerprint, 0):
            self._count_line(line_id(fingerprint, number), counts=False)
        self.lines[fingerprint] = number + 1
        self._count_line(id, counts=True)

    def _count_line(self, id: str, *, counts: bool) -> None:
        entry = self._line(id)
        if entry.status == "pending":
            key = self.graph.serials[self.graph.slots[id]], id
            (self.pending.add if counts else self.pending.remove)(key)
            self.pending_by[entry.agent] += 1 if counts else -1
        elif entry.status == "approved" and entry.path:
            examples = self.examples[entry.path[-1]][entry.source != "user"]
            examples.pop(entry.fingerprint, None)
            message = self.graph.get(MESSAGE + entry.fingerprint)
            if counts and message and len(message) <= MAX_COMPARED_BYTES:
                examples[entry.fingerprint] = None
            self.revision = next(_revisions)


def index_of(call: Call) -> TaxonomyIndex:
    """Returns the graph's taxonomy index. Raises `NotYet` while it is being built."""
    _check_exists(call.graph)
    return derived(call, TaxonomyIndex)


def _check_exists(graph: Graph) -> None:
    if HOLDS_TAXONOMY not in graph.metadata:
        raise NotFound("the graph has no taxonomy: make one with `epigraph taxonomy init`")
