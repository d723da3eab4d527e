"""A fact as a node. It is an ordinary one, so any write may change, copy or remove it."""

import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from ....shared import properties
from ....shared.contracts.base import Time
from ....shared.contracts.events import Edit, PutEdge, PutNode
from ....shared.contracts.memory import FACT_PREFIX, Fact, FactSource
from ....shared.times import stored_time
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph

PREFIX = FACT_PREFIX
ABOUT, MENTIONS, SOURCE = "ABOUT", "MENTIONS", "SOURCE"

Position = tuple[datetime, datetime]
"""When something held, and when that was told, which orders what held from the same time."""
Statement = tuple[str, frozenset[str]]
"""What a fact and its repeats have in common: the words, and the subjects."""


class Telling(Struct, omit_defaults=True, frozen=True, gc=False):
    """One call of `remember`."""

    at: Time
    told: Time
    source: FactSource | None = None

    @property
    def position(self) -> Position:
        return self.at, self.told


class StoredFact(Struct, omit_defaults=True, frozen=True, kw_only=True, gc=False):
    type: Literal["Fact"]
    text: str
    about: tuple[str, ...] = ()
    key: str | None = None
    at: Time
    until: Time | None = None
    replaced_by: str | None = None
    source: FactSource | None = None
    told: Time
    repeats: tuple[Telling, ...] = ()
    """A fact that arrives late may fall between two of these, and then cuts this one in two."""
    replaces: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    former_ids: tuple[str, ...] = ()
    """Those of facts that were joined to it. The history has its text under them too."""

    @property
    def position(self) -> Position:
        return self.at, self.told

    @property
    def tellings(self) -> tuple[Telling, ...]:
        return Telling(self.at, self.told, self.source), *self.repeats

    @property
    def statement(self) -> Statement:
        words = unicodedata.normalize("NFC", self.text).casefold().split()
        return " ".join(words).rstrip(".!\u3002"), frozenset(self.about)

    def holds(self, time: datetime) -> bool:
        return self.at <= time and (self.until is None or time < self.until)

    def shown(self, id: str) -> Fact:
        dates = self.at, self.until, self.replaced_by
        return Fact(id, self.text, [*self.about], self.key, *dates, self.source, [*self.mentions])


_decode = msgspec.msgpack.Decoder(StoredFact).decode


def decode_fact(packed: bytes | None) -> StoredFact | None:
    """None for a node that is missing, or that a plain write has made into something else."""
    try:
        return _decode(packed or properties.EMPTY)
    except msgspec.ValidationError:
        found = properties.unpack(packed or properties.EMPTY)
    # Cypher or a plain write may have stored a time in another form.
    times = {name: stored_time(found[name]) for name in ("at", "until", "told") if name in found}
    try:
        return _decode(properties.pack(found | times))
    except msgspec.ValidationError:
        return None


def put_fact(graph: Graph, id: str, fact: StoredFact, joined: list[str]) -> PutNode:
    """The properties that users gave the node stay, and so do those of the facts it takes in."""
    present: properties.Properties = {}
    for node in (*joined, id):
        present |= properties.unpack(graph.get(node) or properties.EMPTY)
    others = {key: present[key] for key in present if key not in StoredFact.__struct_fields__}
    return PutNode(id, properties.pack(properties.unpack(properties.pack(fact)) | others))


def link_fact(graph: Graph, id: str, fact: StoredFact, entities: set[str]) -> Iterator[Edit]:
    """The edges that it lacks. `entities` are nodes that the same write adds."""
    sources = [telling.source for telling in fact.tellings if isinstance(telling.source, str)]
    for type, ends in ((ABOUT, fact.about), (MENTIONS, fact.mentions), (SOURCE, sources)):
        for end in ends:
            if (end in graph.slots or end in entities) and not graph.edge(id, end, type):
                yield PutEdge(id, end, properties.pack({"type": type}))


def inherited_edges(graph: Graph, gone: str, heirs: dict[str, str]) -> Iterator[PutEdge]:
    """The edges of a fact that has become part of another, as those of that other."""
    slot, edges = graph.slots[gone], graph.edges
    pairs = [(slot, end) for end in edges.targets[slot]]
    for pair in pairs + [(end, slot) for end in edges.sources[slot]]:
        source, target = (heirs.get(graph.ids[end], graph.ids[end]) for end in pair)
        for type, key, packed in keyed_edges(edges.link(*pair)):
            if not graph.edge(source, target, type, key):
                yield PutEdge(source, target, packed, key)
