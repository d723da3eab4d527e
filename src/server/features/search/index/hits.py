"""From scores to hits: the filters that they must pass, their order, and what each one shows."""

from typing import NamedTuple

import numpy as np

from .....shared import parts
from .....shared.contracts.search import CitingFact, Hit, Query
from .....shared.filters import exact_values, matcher
from .....shared.properties import EMPTY, unopened, unpack
from . import wording
from .columns import Array
from .corpus import Corpus, hash_of_type
from .documents import Document, leaves, split_text
from .excerpts import cosines_of_passages, passage_scores
from .ranking.scores import Scores
from .replica import Replica
from .selection import Selection

_WIDENING = 8  # how much further down the ranking to look when too few hits have passed
# The score of a text's second copy is multiplied by this, the third's by half of it, and so on.
_DUPLICATE_FACTOR = 0.2
_FACT_ALONE = 0.8  # A message scores at least this share of the score of a fact that cites it.
_MAX_FACTS = 8  # on one hit
_LABELS = ("type", "sender")
_FACT_LABELS = ("about", "key")


class Match(NamedTuple):
    """A node that has passed the filters."""

    replica: Replica
    slot: int
    score: float
    relevant: bool
    copy: int
    """How many better matches have the same text."""


class Filter:
    """A query's conditions on type, properties and time."""

    def __init__(self, corpus: Corpus, selection: Selection, query: Query) -> None:
        self._corpus, self._selection = corpus, selection
        self._matches = None if query.where == EMPTY else matcher(query.where)
        self.mask: Array | None = None
        """False for the rows that the columns and indexes rule out. None if there is no filter."""
        self._in_time: Array | None = None
        if query.since or query.until:
            since = query.since.timestamp() if query.since else -np.inf
            until = query.until.timestamp() if query.until else np.inf
            self.mask = self._in_time = selection.held_between(since, until)
        if self._matches:
            exact = exact_values(unpack(query.where))
            types = exact.pop("type", [])
            possible = corpus.may_have(selection, exact) if exact else np.ones(len(selection), bool)
            if types and all(type(it) is str for it in types):
                possible &= np.isin(selection["type"], [*map(hash_of_type, types)])
            self.mask = possible if self.mask is None else self.mask & possible

    def passes(self, replica: Replica, slot: int) -> bool:
        """Returns whether a node of the selection meets every condition."""
        in_time = self._in_time
        if in_time is not None and not in_time[self._selection.rows[replica.docs[slot]]]:
            return False
        return self._matches is None or self._matches(replica.graph.packed[slot])

    def passing(self, rows: Array) -> Array:
        """Returns whether each of these rows meets every condition."""
        if self.mask is None:
            return np.ones(len(rows), bool)
        located = map(self._corpus.locate, self._selection.docs[rows].tolist())
        return np.array([self.passes(*it) for it in located], bool)

    def best(self, scores: Scores, values: Array, count: int) -> list[Match]:
        """Returns the nodes with the highest `values` that pass, with duplicates lowered.

        A query by vector alone does not care for duplicates.
        """
        selection = self._selection
        if self.mask is not None:
            values = values * self.mask
        reach = count
        while True:
            rows = candidates = selection.best(values, reach)
            if self._matches:
                rows = rows[self.passing(rows)]
            found, copies = values[rows], [0] * len(rows)
            keys = selection["content_key"][rows].tolist()
            if scores.terms and len({*keys}) < len(keys):
                copies = _earlier_copies(keys)
                found = found * [_DUPLICATE_FACTOR / copy if copy else 1 for copy in copies]
            order = np.argsort(-found, kind="stable")[:count]
            if len(candidates) < reach:
                break
            if len(order) == count and found[order[-1]] >= values[candidates[-1]]:
                break
            reach *= _WIDENING
        rows = rows[order]
        located = selection["graph"][rows], selection["slot"][rows]
        columns = *located, found[order], scores.is_relevant(rows), order
        return [
            Match(self._corpus.replica(graph), slot, score, relevant, copies[at])
            for graph, slot, score, relevant, at in zip(
                *(it.tolist() for it in columns), strict=True
            )
        ]


class Hits:
    """Chooses and describes the hits of a search.

    A list of hits is short, unlike a context. So a fact and the message that it came from make one
    hit, and a node that has only a name or a summary is left out unless the query asks for it.
    """

    def __init__(self, corpus: Corpus, scores: Scores, filter: Filter) -> None:
        self._corpus, self._scores, self._filter = corpus, scores, filter
        self._values = scores.values
        self._facts = self._cited = np.zeros(0, np.intp)
        if scores.terms and scores.selection.has_any(wording.BARE | wording.SUMMARY):
            self._leave_out_names_and_summaries()
        if len(scores.selection.citations[0]) and not scores.is_listing:
            self._fold_facts()

    def best(self, count: int) -> list[Match]:
        return self._filter.best(self._scores, self._values, count)

    def describe(self, match: Match) -> Hit:
        """Returns the hit for a match, with its name, its best passage and its facts."""
        replica, slot, graph = match.replica, match.slot, match.replica.graph
        documents = replica.with_continuations(slot)
        document = documents[slot]
        hit = Hit(
            replica.name,
            document.id,
            match.score,
            unopened(graph.packed[slot]),
            graph.versions[slot],
            _name_of(replica, document),
            _best_passage(replica, documents, self._scores),
            document.at,
            document.until,
            match.relevant,
        )
        if len(self._facts):
            selection = self._scores.selection
            rows = self._facts[self._cited == selection.rows[replica.docs[slot]]]
            rows = rows[np.argsort(-self._scores.values[rows], kind="stable")[:_MAX_FACTS]]
            hit.facts = [*map(self._citing_fact, selection.docs[rows].tolist())]
            hit.relevant |= bool(self._scores.is_relevant(rows).any())
        return hit

    def _leave_out_names_and_summaries(self) -> None:
        """Drops the hits that are only a name or a summary, unless the query asks for them.

        A name is asked for if it holds all of the query's terms, and a summary if it does and no
        message does. All of them stay if nothing else is relevant.
        """
        scores, selection = self._scores, self._scores.selection
        is_minor = selection.have(wording.BARE | wording.SUMMARY)
        others = self._values * ~is_minor
        best_others = self._filter.best(scores, others, 3)
        if not any(match.relevant for match in best_others):
            return
        rows = np.flatnonzero(is_minor & (scores.keywords.scores > 0))
        rows = rows[self._hold_all_terms(rows)]
        messages = scores.messages.rows
        if selection.has_any(wording.SUMMARY) and self._hold_all_terms(messages).any():
            rows = rows[selection.have(wording.BARE)[rows]]
        others[rows] = self._values[rows]
        self._values = others

    def _hold_all_terms(self, rows: Array) -> Array:
        keywords = self._scores.keywords
        return np.asarray(np.all([keywords.holds(term, rows) for term in keywords.terms], axis=0))

    def _fold_facts(self) -> None:
        """Moves each matching fact into the hit of its message, if the filter passes both."""
        facts, messages = self._scores.selection.citations
        mask = self._filter.mask
        both = self._values[facts] > 0
        if mask is not None:
            both &= mask[facts] & mask[messages]
            both[both] = self._filter.passing(facts[both]) & self._filter.passing(messages[both])
        self._facts, self._cited = facts[both], messages[both]
        self._values = values = self._values.copy()
        np.maximum.at(values, self._cited, values[self._facts] * _FACT_ALONE)
        values[self._facts] = 0

    def _citing_fact(self, doc: int) -> CitingFact:
        replica, slot = self._corpus.locate(doc)
        fact = replica.document(slot)
        assert fact
        text = str(fact.properties.get("text", ""))
        return CitingFact(replica.name, fact.id, text, fact.at, fact.until)


def _earlier_copies(keys: list[int]) -> list[int]:
    """Returns how often each key has come before. The key 0 is never a copy."""
    seen: dict[int, int] = {}
    copies = []
    for key in keys:
        copies.append(seen.get(key, 0))
        seen[key] = copies[-1] + bool(key)
    return copies


def _name_of(replica: Replica, document: Document) -> str:
    """Returns a node's name. A part that has none goes by its owner's."""
    if name := document.name:
        return name
    if document.named:
        return document.id
    slot = replica.graph.slots.get(parts.owner_of(document.id, document.properties) or "")
    owner = None if slot is None else replica.document(slot)
    return (owner.name or owner.id) if owner else document.id


def _best_passage(replica: Replica, documents: dict[int, Document], scores: Scores) -> str:
    passages = []
    for document in documents.values():
        labels = (
            _FACT_LABELS
            if document.shown and document.properties.get("type") == "Fact"
            else _LABELS
        )
        content = (value for key, value in document.searched.items() if key not in labels)
        for text in leaves(content):
            if isinstance(text, str):
                passages += split_text(text)
    if len(passages) < 2:
        return "".join(passages)
    cosines = cosines_of_passages(replica, documents, scores)
    ranks = passage_scores(passages, cosines, scores.terms)
    return max(zip(ranks, map(len, passages), passages, strict=True))[2]
