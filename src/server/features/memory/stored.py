"""How a fact is stored: as an ordinary node, which any write may change, copy or remove."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....shared import properties
from ....shared.contracts.base import Time
from ....shared.contracts.events import Edit, PutEdge, PutNode
from ....shared.contracts.memory import FACT_PREFIX, MAX_REPEATS, Fact, FactSource
from ....shared.times import stored_time
from ...graph.adjacency import keyed_edges
from ...graph.model import Graph

PREFIX = FACT_PREFIX
ABOUT, MENTIONS, SOURCE = "ABOUT", "MENTIONS", "SOURCE"

_SHOWN_REPEATS = 32  # the latest dates, and the latest sources, that a result lists

Position = tuple[datetime, datetime]
"""Orders assertions: by when they began to hold, and then by when the daemon was told."""
Statement = tuple[str, frozenset[str]]
"""What a fact and its repeats have in common: the words, and the subjects."""


class Assertion(Struct, omit_defaults=True, frozen=True, gc=False):
    """One call of `remember`. A fact has one for each time that it was stated."""

    at: Time
    told: Time
    source: FactSource | None = None
    stated_at: Time | None = None
    """The `at` that the caller gave, if it was moved back to precede a fact that replaces it."""

    @property
    def position(self) -> Position:
        return self.at, self.told


class StoredFact(Struct, omit_defaults=True, frozen=True, kw_only=True, gc=False):
    """The properties of a fact's node. `at`, `told`, `source` and `stated_at` are those of its
    first assertion."""

    type: Literal["Fact"]
    text: str
    about: tuple[str, ...] = ()
    key: str | None = None
    at: Time
    until: Time | None = None
    """When it stopped holding for all of its subjects, for whichever reason."""
    replaced_by: str | None = None
    source: FactSource | None = None
    told: Time
    told_by: str | None = None
    stated_at: Time | None = None
    expires: Time | None = None
    """The `until` that the caller gave. A later fact may end it sooner."""
    ended_for: dict[str, Time] = {}
    """The subjects for which it ended before `until`, each with the time."""
    ended_by: dict[str, str] = {}
    """The same subjects, each with the fact that ended it."""
    pinned: bool = False
    coexists: bool = False
    """Whether it keeps holding when later facts have its key, as one allergy among several does."""
    repeats: tuple[Assertion, ...] = ()
    """A fact that arrives late may fall between two of these, and then cuts this one in two."""
    replaces: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
    former_ids: tuple[str, ...] = ()
    """The ids of facts that were joined to it. The history has its text under them too."""

    @property
    def position(self) -> Position:
        return self.at, self.told

    @property
    def assertions(self) -> tuple[Assertion, ...]:
        return Assertion(self.at, self.told, self.source, self.stated_at), *self.repeats

    @property
    def first_told(self) -> datetime:
        return min(it.told for it in self.assertions)

    @property
    def statement(self) -> Statement:
        """What a repeat of this fact must equal.

        With a key, case and punctuation count: `git branch -d` is not `git branch -D`.
        """
        if not self.key:
            return self.loose_statement
        return " ".join(unicodedata.normalize("NFC", self.text).split()), frozenset(self.about)

    @property
    def loose_statement(self) -> Statement:
        words = unicodedata.normalize("NFC", self.text).casefold().split()
        return " ".join(words).rstrip(".!\u3002"), frozenset(self.about)

    @property
    def is_event(self) -> bool:
        """Whether nothing marks it as a state that lasts, so that it belongs to its date."""
        return not (self.key or self.until or self.pinned or self.replaces)

    def end_for(self, subject: str | None) -> datetime | None:
        return self.ended_for.get(subject or "", self.until)

    def holds(self, time: datetime, subject: str | None = None) -> bool:
        """Returns whether it holds for a subject, or by default for any of its subjects."""
        end = self.end_for(subject)
        return self.at <= time and (end is None or time < end)

    def with_assertions(self, assertions: Iterable[Assertion]) -> "StoredFact":
        by_position = {it.position: it for it in assertions}  # it may be joined to its own copy
        first, *repeats = thinned([by_position[position] for position in sorted(by_position)])
        return replace(self, **msgspec.structs.asdict(first), repeats=tuple(repeats))

    def shown(self, id: str, version: int, subject: str | None = None) -> Fact:
        """Returns it as callers see it. With a subject, `until` is when it ended for that one."""
        given = [it.source for it in self.assertions if it.source is not None]
        sources = [*{repr(it): it for it in given}.values()]
        return Fact(
            id=id,
            text=self.text,
            about=[*self.about],
            key=self.key,
            at=self.at,
            until=self.end_for(subject),
            replaced_by=self.ended_by.get(subject or "", self.replaced_by),
            source=sources[0] if sources else None,
            mentions=[*self.mentions],
            pinned=self.pinned,
            ended_for=dict(self.ended_for),
            repeated_at=[it.at for it in self.repeats[-_SHOWN_REPEATS:]],
            other_sources=sources[1:][-_SHOWN_REPEATS:],
            version=version,
            told_at=self.first_told,
            told_by=self.told_by,
        )


def thinned(assertions: list[Assertion]) -> list[Assertion]:
    """Drops repeats until `MAX_REPEATS` are left: those that say least about when a fact held.

    These are the ones whose two neighbours are closest in time. The first and the last stay.
    """

    def worth(at: int) -> tuple[bool, object]:
        before, it, after = assertions[at - 1 : at + 2]
        return it.source not in (None, before.source, after.source), after.at - before.at

    while len(assertions) > MAX_REPEATS + 1:
        del assertions[min(range(1, len(assertions) - 1), key=worth)]
    return assertions


_decode = msgspec.msgpack.Decoder(StoredFact).decode


def decode_fact(packed: bytes | None) -> StoredFact | None:
    """Decodes a fact. Returns None if the node is missing, or a plain write has made it invalid."""
    try:
        fact = _decode(packed or properties.EMPTY)
    except msgspec.ValidationError:
        # Cypher or a plain write may have stored a time in another form.
        found = properties.unpack(packed or properties.EMPTY)
        times = {key: stored_time(found[key]) for key in ("at", "until", "told") if key in found}
        try:
            fact = _decode(properties.pack(found | times))
        except msgspec.ValidationError:
            return None
    # An end that no other fact caused is the caller's own, even if a plain write set it.
    is_own_end = not fact.replaced_by and fact.expires != fact.until
    return replace(fact, expires=fact.until) if is_own_end else fact


def put_fact(
    get: Callable[[str], bytes | None], id: str, fact: StoredFact, joined: list[str]
) -> PutNode:
    """Returns a fact's write. It keeps users' own properties, also of the facts that it joins."""
    present: properties.Properties = {}
    for node in (*joined, id):
        present |= properties.unpack(get(node) or properties.EMPTY)
    others = {key: present[key] for key in present if key not in StoredFact.__struct_fields__}
    return PutNode(id, properties.pack(properties.unpack(properties.pack(fact)) | others))


def link_fact(graph: Graph, id: str, fact: StoredFact, entities: set[str]) -> Iterator[Edit]:
    """Yields the edges that a fact lacks. `entities` are nodes that the same write adds."""
    sources = dict.fromkeys(it.source for it in fact.assertions if isinstance(it.source, str))
    for type, ends in ((ABOUT, fact.about), (MENTIONS, fact.mentions), (SOURCE, sources)):
        for end in ends:
            if (end in graph.slots or end in entities) and not graph.edge(id, end, type):
                yield PutEdge(id, end, properties.pack({"type": type}))


def inherited_edges(graph: Graph, gone: str, heirs: dict[str, str]) -> Iterator[PutEdge]:
    """Yields the edges of a fact that was joined to another, moved to that other."""
    slot, edges = graph.slots[gone], graph.edges
    pairs = [(slot, end) for end in edges.targets[slot]]
    for pair in pairs + [(end, slot) for end in edges.sources[slot]]:
        source, target = (heirs.get(graph.ids[end], graph.ids[end]) for end in pair)
        for type, key, packed in keyed_edges(edges.link(*pair)):
            if not graph.edge(source, target, type, key):
                yield PutEdge(source, target, packed, key)
