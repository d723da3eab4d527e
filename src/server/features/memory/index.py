"""A graph's facts in the order of time, and by their words.

Plain writes can change facts too, so the index learns of every change from the events, and
reads those nodes again before its next use.
"""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any, Self

from ....shared.contracts.events import Clear, DropNode, Event, PutNode
from ....shared.contracts.memory import MAX_SIMILAR_FACTS
from ....shared.names import LAST_CHARACTER
from ....shared.words import content_terms
from ...concurrency.steps import Steps
from ...graph.model import Graph
from ...store.loaded_graph import Derived, LoadedGraph
from .stored import PREFIX, Position, StoredFact, decode_fact

Entry = tuple[datetime, datetime, str]
"""A position, and the id of the fact that has it."""
Timeline = tuple[str, str] | int
"""A subject and a key, or the hash of a statement. It holds an entry for each telling."""

_FACT_BYTES = 900  # with its entries; measured on facts of seven words
_BYTES_PER_CHAR = 10  # for its text, and its place under each of its words
_COMPARED_WORDS = 12  # a fact's rarest
_COMPARED_FACTS = 50  # the latest that have each of those words, and each subject
_MIN_SHARED_WORDS = 0.2  # as a share of those


def words_of(fact: StoredFact) -> set[str]:
    """Returns a fact's terms, without its subjects' names, which all their facts may share."""
    return content_terms(fact.text) - content_terms(" ".join(fact.about))


def timelines_of(fact: StoredFact) -> list[Timeline]:
    """That of its own repeats comes first."""
    keyed = [(subject, fact.key) for subject in fact.about or [""]] if fact.key else []
    return [hash((fact.statement, fact.key)), *keyed]


def position_in(entries: list[Entry], position: Position) -> int:
    return bisect_left(entries, (*position, ""))


class FactIndex(Derived):
    def __init__(self, version: int) -> None:
        self.facts: dict[str, StoredFact] = {}
        self.timelines: dict[Timeline, list[Entry]] = {}
        self.by_node: dict[str | None, list[Entry]] = {}
        """The facts that are about a node or mention it. None has them all."""
        self.replacers: dict[str, list[Entry]] = {}
        """The facts that name a fact in `replaces`."""
        self.last_told = datetime.fromtimestamp(0, UTC)
        self.stale: set[str] = set()
        """Ids whose nodes may differ from what is here."""
        self._by_word: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._version = version
        self._chars = 0

    @classmethod
    def build(cls, graph: Graph) -> Steps[Self]:
        index = cls(graph.version)
        for id in graph.ids:
            if id.startswith(PREFIX):
                index.put(id, decode_fact(graph.get(id)))
            yield
        return index

    @property
    def estimated_bytes(self) -> int:
        return _FACT_BYTES * len(self.facts) + _BYTES_PER_CHAR * self._chars

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        """Mark what these events changed, unless they have been noted before."""
        for event in takewhile(lambda it: it.version > self._version, reversed(events)):
            for change in event.changes:
                if isinstance(change, PutNode | DropNode):
                    if change.id.startswith(PREFIX):
                        self.stale.add(change.id)
                elif isinstance(change, Clear):
                    self.stale.update(self.facts)
        if events:
            self._version = max(self._version, events[-1].version)

    def catch_up(self, loaded: LoadedGraph) -> Steps[None]:
        self.on_commit(loaded, loaded.uncommitted)
        while self.stale:
            id = self.stale.pop()
            self.put(id, decode_fact(loaded.graph.get(id)))
            yield

    def put(self, id: str, fact: StoredFact | None) -> None:
        old = self.facts.get(id)
        if old == fact:
            return
        if old:
            del self.facts[id]
            self._chars -= len(old.text)
            for lists, key, entry in self._entries(id, old):
                del lists[key][bisect_left(lists[key], entry)]
                if not lists[key]:
                    del lists[key]
            for word in words_of(old):
                del self._by_word[word][id]
                if not self._by_word[word]:
                    del self._by_word[word]
        if fact:
            self.facts[id] = fact
            self._chars += len(fact.text)
            for lists, key, entry in self._entries(id, fact):
                insort(lists.setdefault(key, []), entry)
                self.last_told = max(self.last_told, entry[1])
            for word in words_of(fact):
                self._by_word[word][id] = None

    def holder(self, fact: StoredFact, position: Position) -> str | None:
        """Of the facts that say the same under the same key, the last one told by then."""
        entries = self.timelines.get(timelines_of(fact)[0], [])
        place = bisect_right(entries, (*position, LAST_CHARACTER))
        return entries[place - 1][2] if place else None

    def sharing_words(self, fact: StoredFact) -> Counter[str]:
        """Facts that have its rarer words or its subjects, and how many of its words each has."""
        holders = [self._by_word[word] for word in words_of(fact) if word in self._by_word]
        holders = heapq.nsmallest(_COMPARED_WORDS, holders, key=len)
        ids = {id for each in holders for id in islice(reversed(each), _COMPARED_FACTS)}
        for subject in fact.about:
            ids.update(entry[2] for entry in self.by_node.get(subject, [])[-_COMPARED_FACTS:])
        return Counter(id for each in holders for id in each.keys() & ids)

    def resembling(self, id: str, now: datetime) -> list[str]:
        """The current facts that share a subject with it, if both have any, and enough words."""
        fact = self.facts[id]
        subjects, length = {*fact.about}, min(len(words_of(fact)), _COMPARED_WORDS)

        def comparable(other: StoredFact) -> bool:
            apart = subjects and other.about and subjects.isdisjoint(other.about)
            settled = other is fact or other.replaced_by == id
            return not apart and not settled and other.holds(now)

        shared = self.sharing_words(fact)
        ranked = sorted(shared, key=lambda it: (shared[it], self.facts[it].told), reverse=True)
        close = (it for it in ranked if shared[it] >= _MIN_SHARED_WORDS * length)
        return [*islice((it for it in close if comparable(self.facts[it])), MAX_SIMILAR_FACTS)]

    def _entries(
        self, id: str, fact: StoredFact
    ) -> Iterator[tuple[dict[Any, list[Entry]], object, Entry]]:
        first = (*fact.position, id)
        for node in {None, *fact.about, *fact.mentions}:
            yield self.by_node, node, first
        for replaced in fact.replaces:
            yield self.replacers, replaced, first
        entries = [first, *((*telling.position, id) for telling in fact.repeats)]
        for timeline in timelines_of(fact):
            for entry in entries:
                yield self.timelines, timeline, entry
