"""From scores to hits: the filters that they must pass, their order, and what each shows."""

from typing import NamedTuple

import numpy as np

from .....shared import parts
from .....shared.contracts.search import Hit, Query
from .....shared.filters import exact_values, matcher
from .....shared.properties import EMPTY, unopened, unpack
from .....shared.words import terms_of
from .corpus import Corpus, hash_of_type
from .documents import Document, leaves, split_text
from .replica import Replica
from .scoring import Scores, best
from .table import Array

_WIDENING = 8
_DUPLICATE_FACTOR = 0.2  # for the second of the same text; the third has half of that, and so on
_LABELS = ("type", "sender")


class Match(NamedTuple):
    replica: Replica
    slot: int
    score: float
    relevant: bool
    copy: int
    """How many better matches have the same text."""


class Filter:
    def __init__(self, corpus: Corpus, query: Query) -> None:
        self._corpus = corpus
        self._matches = None if query.where == EMPTY else matcher(query.where)
        self._exact = exact_values(unpack(query.where))
        types = self._exact.pop("type", [])
        self._types = [*map(hash_of_type, types)] if all(type(it) is str for it in types) else []
        self._dated = bool(query.since or query.until)
        self._since = query.since.timestamp() if query.since else -np.inf
        self._until = query.until.timestamp() if query.until else np.inf

    def passes(self, replica: Replica, slot: int) -> bool:
        if self._dated and not self._in_time(self._corpus.documents["time"][replica.docs[slot]]):
            return False
        return self._matches is None or self._matches(replica.graph.packed[slot])

    def best(self, scores: Scores, count: int) -> list[Match]:
        """The best matches that pass. A query by vector alone does not care for duplicates."""
        selection, values = scores.selection, scores.values
        if self._dated:
            values = values * self._in_time(selection["time"])
        if self._types:
            values = values * np.isin(selection["type"], self._types)
        if self._exact:
            values = values * self._corpus.may_have(selection, self._exact)
        reach = count
        while True:
            places = candidates = best(selection, values, reach)
            if self._matches:
                located = map(self._corpus.locate, selection.docs[places].tolist())
                places = places[np.array([self.passes(*it) for it in located], bool)]
            copies = _earlier_copies(selection["essence"][places] * bool(scores.terms))
            found = values[places] * np.where(copies, _DUPLICATE_FACTOR / np.maximum(copies, 1), 1)
            order = np.argsort(-found, kind="stable")[:count]
            if len(candidates) < reach:
                break
            if len(order) == count and found[order[-1]] >= values[candidates[-1]]:
                break
            reach *= _WIDENING
        places = places[order]
        columns = selection.docs[places], found[order], scores.is_relevant(places), copies[order]
        return [
            Match(*self._corpus.locate(doc), score, relevant, copy)
            for doc, score, relevant, copy in zip(*(it.tolist() for it in columns), strict=True)
        ]

    def _in_time(self, times: Array) -> Array:
        within: Array = (self._since <= times) & (times < self._until)
        return within


def _earlier_copies(hashes: Array) -> Array:
    """For each hash, how often it came before. Zero is nobody's hash."""
    order = np.argsort(hashes, kind="stable")
    ordered, copies = hashes[order], np.zeros(len(hashes), np.intp)
    copies[order] = np.arange(len(hashes)) - ordered.searchsorted(ordered)
    return np.where(hashes, copies, 0)


def hit_of(match: Match, scores: Scores) -> Hit:
    replica, slot, graph = match.replica, match.slot, match.replica.graph
    documents = dict(replica.with_continuations(slot))
    document = documents[slot]
    return Hit(
        replica.name,
        document.id,
        match.score,
        unopened(graph.packed[slot]),
        graph.versions[slot],
        _name_of(replica, document),
        _best_passage(replica, documents, scores),
        document.at,
        document.until,
        match.relevant,
    )


def _name_of(replica: Replica, document: Document) -> str:
    """A part that has no name goes by its owner's."""
    if name := document.name:
        return name
    slot = replica.graph.slots.get(parts.owner_of(document.id, document.properties) or "")
    owner = None if slot is None else replica.document(slot)
    return (owner.name or owner.id) if owner else document.id


def _best_passage(replica: Replica, documents: dict[int, Document], scores: Scores) -> str:
    passages = []
    cosines: dict[str, float] = {}
    for slot, document in documents.items():
        content = (value for key, value in document.searched.items() if key not in _LABELS)
        for text in leaves(content):
            if isinstance(text, str):
                passages += split_text(text)
        cosines |= cosines_of_passages(replica.docs[slot], document, scores)
    if len(passages) < 2:
        return "".join(passages)
    ranks = merits(passages, cosines, scores.terms)
    return max(zip(ranks, map(len, passages), passages, strict=True))[2]


def cosines_of_passages(doc: int, document: Document, scores: Scores) -> dict[str, float]:
    """Those of a long node, if the query has the model's vector."""
    if not scores.comparison or len(passages := document.passages()) < 2:
        return {}
    return {passages[at]: it for at, it in scores.comparison.by_passage(doc).items() if at}


def merits(texts: list[str], cosines: dict[str, float], terms: list[str]) -> list[float]:
    """How well each of a node's texts matches. A term counts for less the more texts hold it."""
    wanted = {*terms}
    # A stem differs from its word only at its end, so most texts need not be cut into terms.
    starts = [term[: 1 if term.isdigit() else max(len(term) - 3, 1)] for term in terms]
    held = [
        wanted.intersection(terms_of(text))
        if not text.isascii() or any(map(text.lower().__contains__, starts))
        else set()
        for text in texts
    ]
    holders = {term: sum(term in each for each in held) for term in wanted}
    return [
        sum(holders[term] ** -0.5 for term in each) / max(len(wanted), 1)
        + cosines.get(text.strip(), 0)
        for text, each in zip(texts, held, strict=True)
    ]
