"""A graph's facts in the order of time: by subject, by key and by their words."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import Any

from ....shared.contracts.memory import MAX_SIMILAR_FACTS
from ....shared.entities.model import fold_name
from ....shared.names import LAST_CHARACTER
from ....shared.words import content_terms
from ...graph.model import Graph
from .node_index import NodeIndex
from .stored import PREFIX, Position, StoredFact, decode_fact
from .subjects import Subjects, fold_key

Dated = tuple[datetime, datetime, str]
"""A position, and the id of the fact that has it. The index's lists are sorted lists of these."""
Timeline = tuple[str, str] | int
"""A subject and a folded key, or the hash of a statement."""

_FACT_BYTES = 1300  # including its entries in the lists
_REPEAT_BYTES = 250
_BYTES_PER_CHAR = 10  # for its text, and its entry under each of its words
_COMPARED_WORDS = 12  # only a fact's rarest words are compared
_COMPARED_FACTS = 50  # the latest that have each of those words, and each subject
_MIN_SHARED_WORDS = 0.2  # as a share of those
_TICK = timedelta(microseconds=1)


def words_of(fact: StoredFact) -> set[str]:
    """Returns a fact's terms, without its subjects' names, which all their facts may share."""
    return content_terms(fact.text) - content_terms(" ".join(fact.about))


def statement_timeline(fact: StoredFact) -> int:
    """Names the timeline of the facts that say the same under the same key."""
    return hash((fact.statement, fact.key and fold_key(fact.key)))


def key_timelines(fact: StoredFact) -> list[tuple[str, str]]:
    """Names the timeline of each subject under the fact's key."""
    key = fact.key and fold_key(fact.key)
    return [(subject, key) for subject in fact.about] if key else []


def position_in(entries: list[Dated], position: Position) -> int:
    return bisect_left(entries, (*position, ""))


class FactIndex(NodeIndex):
    def __init__(self, version: int) -> None:
        super().__init__(version)
        self.facts: dict[str, StoredFact] = {}
        self.subjects = Subjects()
        self.timelines: dict[Timeline, list[Dated]] = {}
        """Every assertion, under its fact's `statement_timeline` and `key_timelines`."""
        self.by_node: dict[str | None, list[Dated]] = {}
        """By node, the facts that are about it or mention it. The key None has every fact."""
        self.by_key: dict[tuple[str | None, str], list[Dated]] = {}
        """Those of `by_node` that have a folded key."""
        self.by_told: dict[None, list[Dated]] = {}
        """All facts, with the time when each was first stored in place of its position."""
        self.pinned: dict[str | None, list[Dated]] = {}
        """Those of `by_node` that are pinned."""
        self.keyed_by_wording: dict[int, list[Dated]] = {}
        """The facts that have a key, by the hash of their `loose_statement`."""
        self.replacers: dict[str, list[Dated]] = {}
        """The facts that name a fact in `replaces`."""
        self._keys: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._respelled: set[tuple[str, str]] = set()  # timelines whose key has two spellings
        self._by_word: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._last_told = datetime.fromtimestamp(0, UTC)
        self._bytes = 0

    @property
    def estimated_bytes(self) -> int:
        return self._bytes + self.subjects.estimated_bytes

    def covers(self, id: str, packed: bytes) -> bool:
        return id.startswith(PREFIX) or self.subjects.covers(id, packed)

    def indexed_ids(self) -> Iterable[str]:
        return [*self.facts, *self.subjects.names_of]

    def read_node(self, id: str, packed: bytes | None) -> None:
        if id.startswith(PREFIX):
            self.put(id, decode_fact(packed))
        else:
            self.subjects.read_node(id, packed)

    def subject(self, graph: Graph, name: str) -> str:
        """Returns the id under which the facts about a name are kept."""
        id = self.subjects.resolve(graph, name)
        stand_in = self.stand_in(graph, id)
        return stand_in if stand_in and stand_in in self.by_node else id

    def subjects_of(self, graph: Graph, names: Iterable[str]) -> tuple[str, ...]:
        """Returns each name's `subject`. A new name that comes in two spellings keeps its first."""
        ids: dict[tuple[bool, str], str] = {}
        for id in (self.subject(graph, name) for name in names):
            exists = id in graph.slots
            ids.setdefault((exists, id if exists else fold_name(id)), id)
        return tuple(ids.values())

    def stand_in(self, graph: Graph, id: str) -> str | None:
        """Returns the bare entity that stands for an id which has no facts of its own.

        If facts about "ann" came before any node "Ann", `remember` added "ann" to hold them.
        """
        return None if id in self.by_node else self.subjects.bare_spelling(graph, id)

    def now(self) -> datetime:
        """Returns the time, which is later than every write even if the clock has stepped back."""
        return max(datetime.now(UTC), self._last_told + _TICK)

    def put(self, id: str, fact: StoredFact | None) -> None:
        old = self.facts.get(id)
        if old == fact:
            return
        # Most changes touch a few of a fact's entries, however often it has been repeated.
        before, after = self._entries(id, old), self._entries(id, fact)
        for name, key, entry in before - after:
            lists = getattr(self, name)
            del lists[key][bisect_left(lists[key], entry)]
            if not lists[key]:
                del lists[key]
        for name, key, entry in after - before:
            insort(getattr(self, name).setdefault(key, []), entry)
            self._last_told = max(self._last_told, entry[1])
        if old:
            self._remove(id, old)
        if fact:
            self._add(id, fact)

    def _add(self, id: str, fact: StoredFact) -> None:
        self.facts[id] = fact
        self._bytes += _bytes_of(fact)
        for word in words_of(fact):
            self._by_word[word][id] = None
        for subject, key in key_timelines(fact):
            if self._keys[subject].get(key, fact.key) != fact.key:
                self._respelled.add((subject, key))
            self._keys[subject][key] = fact.key or key

    def _remove(self, id: str, fact: StoredFact) -> None:
        del self.facts[id]
        self._bytes -= _bytes_of(fact)
        for word in words_of(fact):
            del self._by_word[word][id]
            if not self._by_word[word]:
                del self._by_word[word]
        for subject, key in key_timelines(fact):
            if (subject, key) not in self.timelines:
                self._respelled.discard((subject, key))
                self._keys[subject].pop(key, None)
                if not self._keys[subject]:
                    del self._keys[subject]

    def keys_of(self, subject: str) -> Iterator[str]:
        """Yields the keys that a subject's facts have, the newest first."""
        return reversed(self._keys.get(subject, {}).values())

    def spelling(self, key: str, subjects: Iterable[str]) -> str:
        """Returns a key as the subjects' facts already spell it."""
        known = (self._keys.get(subject, {}).get(fold_key(key)) for subject in subjects)
        return next(filter(None, known), key)

    def overlapping(self, fact: StoredFact) -> Iterator[str]:
        """Yields the facts under this one's key that still hold when a later one begins.

        Release 0.2.0 stored such facts, because it took each spelling of a key for another key.
        """
        for subject, key in self._respelled.intersection(key_timelines(fact)):
            for (*_, id), (at, _, later) in pairwise(self.timelines[subject, key]):
                end = self.facts[id].end_for(subject)
                if id != later and (end is None or end > at):
                    yield id

    def holder(self, fact: StoredFact, position: Position) -> str | None:
        """Returns the latest fact, up to a position, that has the same statement and key."""
        entries = self.timelines.get(statement_timeline(fact), [])
        at = bisect_right(entries, (*position, LAST_CHARACTER))
        return entries[at - 1][2] if at else None

    def resembling(self, id: str) -> list[str]:
        """Returns the current facts that may contradict one, the closest first.

        They share enough of its words, or its key, and a subject if both have any.
        """
        fact, now = self.facts[id], self.now()
        subjects, length = {*fact.about}, min(len(words_of(fact)), _COMPARED_WORDS)

        def comparable(other: StoredFact) -> bool:
            apart = subjects and other.about and subjects.isdisjoint(other.about)
            ended = other.replaced_by == id or id in other.ended_by.values()
            same = other is fact or other.statement == fact.statement
            return not (apart or ended or same) and other.holds(now)

        shared = self._sharing_words(fact)
        if fact.key and not fact.about:  # it ends none of them, since it may be about anyone
            for *_, other in self.by_key[None, fold_key(fact.key)][-MAX_SIMILAR_FACTS - 1 :]:
                shared[other] += _COMPARED_WORDS
        ranked = sorted(shared, key=lambda it: (shared[it], self.facts[it].told), reverse=True)
        close = (it for it in ranked if shared[it] >= _MIN_SHARED_WORDS * length)
        by_wording: dict[object, str] = {}  # of an event's occurrences, only the latest
        for other in (it for it in close if comparable(self.facts[it])):
            by_wording.setdefault(self.facts[other].statement, other)
            if len(by_wording) == MAX_SIMILAR_FACTS:
                break
        return [*by_wording.values()]

    def _sharing_words(self, fact: StoredFact) -> Counter[str]:
        """Finds facts that have its rarer words or its subjects, and counts their shared words."""
        holders = [self._by_word[word] for word in words_of(fact) if word in self._by_word]
        holders = heapq.nsmallest(_COMPARED_WORDS, holders, key=len)
        ids = {id for each in holders for id in islice(reversed(each), _COMPARED_FACTS)}
        for subject in fact.about:
            ids.update(entry[2] for entry in self.by_node.get(subject, [])[-_COMPARED_FACTS:])
        return Counter(id for each in holders for id in each.keys() & ids)

    @staticmethod
    def _entries(id: str, fact: StoredFact | None) -> set[tuple[str, Any, Dated]]:
        """Returns where a fact is listed: the name of an attribute, a key in it, and the entry."""
        if fact is None:
            return set()
        nodes = {None, *fact.about, *fact.mentions}
        lists: list[tuple[str, Any]] = [("by_node", node) for node in nodes]
        lists += [("replacers", replaced) for replaced in named_in(fact)]
        if fact.pinned:
            lists += [("pinned", node) for node in nodes]
        if fact.key:
            lists += [("by_key", (node, fold_key(fact.key))) for node in nodes]
            lists.append(("keyed_by_wording", hash(fact.loose_statement)))
        first, *repeats = ((*it.position, id) for it in fact.assertions)
        timelines = [statement_timeline(fact), *key_timelines(fact)]
        told = fact.first_told
        return {
            ("by_told", None, (told, told, id)),
            *((name, key, first) for name, key in lists),
            *(("timelines", it, entry) for it in timelines for entry in (first, *repeats)),
        }


def named_in(fact: StoredFact) -> tuple[str, ...]:
    """Returns the ids of the facts that this one names as unable to hold along with it."""
    # In release 0.2.0 a key with no subject ended facts. Those stay ended.
    if fact.key and not fact.about and fact.replaced_by:
        return *fact.replaces, fact.replaced_by
    return fact.replaces


def _bytes_of(fact: StoredFact) -> int:
    return _FACT_BYTES + _REPEAT_BYTES * len(fact.repeats) + _BYTES_PER_CHAR * len(fact.text)
