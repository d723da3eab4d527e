"""The first stage: how well each node matches a query by itself, by keywords and by meaning.

Neither figure is a rank or is relative to the best hit. So shards that are given the same
statistics produce scores that can be compared.
"""

import math
import weakref
from functools import cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ......shared.contracts.search import Coverage, Query, Statistics
from ......shared.periods import Period
from ......shared.vectors import FLOAT_BYTES
from ......shared.words import query_terms, terms_of
from ...protocol import CallerRequest
from ..columns import Array
from ..corpus import SENT_BY, Corpus
from ..embeddings import model_changed
from ..selection import Selection
from ..vectors import Comparison, SelectedVectors

_K1, _B = 0.9, 0.4  # BM25's usual constants for short passages
_LONGEST = 8  # times the mean length; a longer node is a collection, and is penalized no further
_DENSE = 12  # if over one row in so many holds a term, adding a whole array is quicker
_CACHED_POSTINGS = 8  # for each row of a selection, which is enough for its commonest terms
_POSTINGS_OVERHEAD = 40  # the memory of an empty `Postings`, counted in rows


class Postings:
    """The rows of a selection that hold one term. Queries share these until the index changes."""

    def __init__(self, corpus: Corpus, selection: Selection, term: str) -> None:
        docs, counts = corpus.keywords.find(term, selection.docs)
        rows = selection.rows.take(docs)
        is_selected = rows < len(selection)
        self.rows = rows[is_selected]
        """In rising order."""
        self.counts = counts[is_selected]
        self._selection: Selection = weakref.proxy(selection)  # see `Selection.cache`
        self._is_dense = len(self.rows) * _DENSE > len(selection)
        self._scores, self._mean_length = self.counts, 0.0

    def __len__(self) -> int:
        return len(self.rows)

    def add_scores(self, scores: Array, weight: float, mean_length: float) -> None:
        """Adds the term's weighted BM25 to the score of each row."""
        if mean_length != self._mean_length:
            own = saturate(self.counts, self._selection.lengths.take(self.rows), mean_length)
            self._scores, self._mean_length = own, mean_length
            if self._is_dense:
                self._scores = np.zeros(len(scores), np.float32)
                self._scores[self.rows] = own
        if self._is_dense:
            scores += self._scores * np.float32(weight)
        else:
            np.add.at(scores, self.rows, self._scores * np.float32(weight))

    def include(self, rows: Array) -> Array:
        """Returns whether each of these rows holds the term."""
        if not len(self.rows):
            return np.zeros(len(rows), bool)
        held: Array = self.rows.take(self.rows.searchsorted(rows), mode="clip") == rows
        return held


def statistics_of(corpus: Corpus, scope: int, text: str) -> Statistics:
    """Returns one shard's part of the figures that BM25 needs for a query."""
    selection = corpus.selection(scope)
    return _statistics(selection, _postings(corpus, selection, query_terms(text)))


def saturate(counts: Array, lengths: Array, mean_length: float) -> Array:
    """Returns BM25's score for a term of weight 1, in texts that hold it so often."""
    scores: Array = np.minimum(lengths / np.float32(mean_length), _LONGEST)
    scores *= _K1 * _B
    scores += _K1 * (1 - _B)
    scores += counts
    np.divide(counts, scores, out=scores)
    scores *= _K1 + 1
    return scores


class KeywordMatch:
    """BM25, scaled so that a node of average length that holds each term once scores 1."""

    def __init__(
        self, corpus: Corpus, selection: Selection, query: Query, period: Period | None
    ) -> None:
        self._corpus, self._selection = corpus, selection
        self.terms = query_terms(query.text)
        self.date_terms = {*self.terms} - {*terms_of(period.other_words)} if period else set()
        """The terms that only name a time."""
        self.postings = _postings(corpus, selection, self.terms)
        own = _statistics(selection, self.postings)
        statistics = query.statistics or own
        nodes = max(statistics.nodes, 1)
        self.idf = {
            term: math.log((max(nodes, holders) + 1) / (holders + 0.5))
            for term in self.terms
            # Another shard's statistics may be a moment older than this index.
            if (holders := max(statistics.holders.get(term, 0), own.holders[term]))
        }
        """The inverse document frequency of each term that some node holds."""
        self.highest_idf = math.log((nodes + 1) / 1.5)
        """That of a term which only one node holds."""
        total = sum(self.idf.values())
        self.weights = {term: idf / total for term, idf in self.idf.items()}
        self.mean_length = max(statistics.terms, 1) / nodes
        self.scores = np.zeros(len(selection), np.float32)
        for term, weight in self.weights.items():
            self.postings[term].add_scores(self.scores, weight, self.mean_length)

    def holds(self, term: str, rows: Array) -> Array:
        """Returns whether each of these rows holds a term of the query."""
        return self.postings[term].include(rows)

    @cached_property
    def named_senders(self) -> Array | None:
        """For each row, the share of its sender's name that the query holds. None if all are 0."""
        selection = self._selection
        if not selection.has_senders:
            return None
        found = _postings(self._corpus, selection, [SENT_BY + term for term in self.terms])
        if not (named := [each.rows for each in found.values() if len(each.rows)]):
            return None
        counts = np.bincount(np.concatenate(named), minlength=len(selection))
        shares: Array = counts / np.maximum(selection["sender_terms"], 1)
        return shares.astype(np.float32)


class VectorMatch(NamedTuple):
    """The cosines between a query's vector and the nodes'."""

    cosines: Array
    """For each row, that of its best passage, or 0 if it has no vector."""
    selected: SelectedVectors
    comparison: Comparison
    by_model: bool
    """False if the vectors are the caller's own."""


def match_vectors(
    corpus: Corpus,
    caller: CallerRequest,
    query: Query,
    coverage: Coverage,
    wanted: int | None,
    bonuses: Array | None,
) -> VectorMatch | None:
    """Compares the query's vector with the nodes', and notes in `coverage` what it could compare.

    Given `wanted`, only so many of the best cosines are exact, counting each with its bonus.
    Returns None if the query has no vector, or no node has one of that size.
    """
    selection = corpus.selection(caller.scope)
    if is_given := bool(query.vector and query.mode == "hybrid"):
        vectors, vector = corpus.given, query.vector
        coverage.dimensions = sorted(selection.vectors_in(vectors))
    elif caller.encoding is None:
        return None
    else:
        vectors, vector = corpus.embeddings.vectors, caller.encoding.vector
        corpus.embeddings.want(corpus.scopes[caller.scope], selection.waiting)
        coverage.pending = len(selection.waiting)
    size, by_size = len(vector) // FLOAT_BYTES, selection.vectors_in(vectors)
    if size and not is_given and (others := by_size.keys() - {size}):
        raise model_changed(f"stored vectors have {min(others)} dimensions, the model's {size}")
    if size not in by_size:
        return None
    comparison = Comparison(vectors.tables[size], vector)
    cosines = comparison.by_document(by_size[size], wanted, bonuses)
    if caller.noise:
        cosines = (cosines - caller.noise) / (1 - caller.noise)
    coverage.used.append("vectors")
    cosines = np.clip(cosines, 0, np.inf, out=cosines)
    return VectorMatch(cosines, by_size[size], comparison, not is_given)


def _postings(corpus: Corpus, selection: Selection, terms: list[str]) -> dict[str, Postings]:
    if Postings not in selection.cache:
        most = _CACHED_POSTINGS * (len(selection) + _POSTINGS_OVERHEAD)
        selection.cache[Postings] = LRUCache(most, lambda it: len(it) + _POSTINGS_OVERHEAD)
    cache: LRUCache[str, Postings] = selection.cache[Postings]
    found = {}
    for term in terms:
        if (postings := cache.get(term)) is None:
            postings = cache[term] = Postings(corpus, selection, term)
        found[term] = postings
    return found


def _statistics(selection: Selection, found: dict[str, Postings]) -> Statistics:
    holders = {term: len(postings) for term, postings in found.items()}
    return Statistics(len(selection), selection.terms, holders)
