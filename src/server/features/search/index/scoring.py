"""How well each document of a scope matches a query.

Every figure comes from the scope's documents and the query alone. None is a rank or is relative
to the best hit, so given the same statistics, shards' scores can be compared.
"""

import math
import time
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .....shared.contracts.search import Coverage, Query, Statistics, Subtree
from .....shared.filters import matcher
from .....shared.properties import EMPTY, pack, unpack
from .....shared.vectors import FLOAT_BYTES
from .....shared.words import query_terms
from ....graph.adjacency import Adjacency
from ..messages import Ask
from .conversations import SENT_BY, WITH_KEYWORDS, WITH_VECTORS, Messages, combine
from .corpus import Corpus
from .embeddings import model_changed
from .selection import Selection
from .table import Array
from .vectors import Comparison, highest

_K1, _B = 0.9, 0.4  # BM25's usual constants for short passages
_KEYWORDS_TO_MEANING = 2 / 3  # as cosines differ less from node to node than BM25 does
_LONGEST = 8  # times the mean length, past which a node is a collection, and not merely wordy
_SENDER_BONUS = 0.25  # for a node, other than a message, whose `sender` the query names
_ENDED_FACTOR = 0.5

_SPREADING_HITS = 32
_SPREAD = 2 / 3  # of a node's weight, shared between its neighbours, or half of that to a lone one
_LEAST_SHARE = 0.05  # so weight goes two steps along a chain, and a hub passes none on
_LEAST_PASSED_ON = _LEAST_SHARE * 2 / _SPREAD

# A node is relevant by its share of the query's words, by its cosine, or by some of each.
_MOST_WORDS, _SOME_WORDS = 0.6, 0.2
_LONE_WORD = 0.3  # with no cosine to confirm it: one word of four is often shared by chance
# The more nodes there are, the nearer one of them comes by chance.
_CLOSE, _CLOSER_BY_LOG, _ALWAYS_CLOSE = 0.14, 0.02, 0.3
_NOT_FAR = 0.7  # of what is close
_HALF_HOLD = math.log(2)  # the weight of a term that half of the nodes hold
_TELLING_TERMS = 4  # no more of a long query's terms can be expected in one node


class Postings(NamedTuple):
    """Who holds a term."""

    docs: Array
    places: Array
    """Those of the documents outside the selection are the place after its last."""
    counts: Array


def statistics_of(corpus: Corpus, scope: int, text: str) -> Statistics:
    selection = corpus.selection(scope)
    return _statistics(selection, _postings(corpus, selection, query_terms(text)))


class Scores:
    """One for each document of a scope's selection. Zero is no match."""

    def __init__(self, corpus: Corpus, ask: Ask, query: Query, wanted: int) -> None:
        self.selection = selection = corpus.selection(ask.scope)
        self.terms = query_terms(query.text)
        self.coverage = Coverage(["keywords"] if query.text else [], 0, [], ask.notes, ask.missing)
        self.comparison: Comparison | None = None
        """With the model's vectors, if they were used."""
        self._corpus, self._query = corpus, query
        self._messages = Messages.of(selection)
        self._keywords = self._keyword_scores()
        self._cosines: Array | None = None
        self._comparable = np.zeros(0, bool)
        self._compare_vectors(ask, wanted)
        self.values = self._combined()

    def is_relevant(self, places: Array) -> Array:
        """Whether each is about the query, and not merely the nearest thing that there is."""
        if len(self.selection.successors[0]) or len(self.selection.continuations[0]):
            return self._linked_relevance[places]
        return self._relevance(places)

    def message_signals(self) -> dict[str, Array]:
        messages, text = self._messages, self._query.text
        terms = ((weight, *self._found[term][1:]) for term, weight in self._weights.items())
        signals = messages.keyword_signals(self._keywords, terms, self._saturate)
        if self._cosines is not None:
            signals |= messages.meaning_signals(self._cosines)
        if not self._query.neighbours:
            signals = {name: signals[name] for name in ("keywords", "meaning") if name in signals}
        priors = messages.priors(text, self._senders, self._mean_length)
        return signals | messages.date_signals(text) | priors

    def _keyword_scores(self) -> Array:
        """BM25, scaled so that a node of average length that holds each term once scores 1."""
        selection = self.selection
        self._found = found = _postings(self._corpus, selection, self.terms)
        own = _statistics(selection, found)
        statistics = self._query.statistics or own
        nodes = max(statistics.nodes, 1)
        weights = {
            term: math.log((max(nodes, holders) + 1) / (holders + 0.5))
            for term in found
            # Another shard's statistics may be a moment older than this index.
            if (holders := max(statistics.holders.get(term, 0), own.holders[term]))
        }
        self._rarest = math.log((nodes + 1) / 1.5)
        self._idf, total = weights, sum(weights.values())
        self._weights = {term: weight / total for term, weight in weights.items()}
        self._mean_length = max(statistics.terms, 1) / nodes
        scores = np.zeros(len(selection) + 1, np.float32)
        if weights and selection.cache.get("damping", (0,))[0] != self._mean_length:
            selection.cache["damping"] = self._mean_length, self._damping(selection.lengths)
        for term, weight in self._weights.items():
            _, places, counts = found[term]
            shares = _saturated(counts, selection.cache["damping"][1].take(places), weight)
            np.add.at(scores, places, shares)
        return scores[:-1]

    def _damping(self, lengths: Array) -> Array:
        relative = np.minimum(lengths / np.float32(self._mean_length), _LONGEST)
        damping: Array = relative * (_K1 * _B) + _K1 * (1 - _B)
        return damping

    def _saturate(self, counts: Array, lengths: Array) -> Array:
        return _saturated(counts, self._damping(lengths), 1)

    def _compare_vectors(self, ask: Ask, wanted: int) -> None:
        corpus, selection, query = self._corpus, self.selection, self._query
        if is_given := bool(query.vector and query.mode == "hybrid"):
            vectors, vector = corpus.given, query.vector
            self.coverage.dimensions = sorted(selection.rows_in(vectors))
        elif ask.embedding is None:
            return
        else:
            vectors, vector = corpus.embeddings.vectors, ask.embedding
            corpus.embeddings.want(corpus.scopes[ask.scope], selection.waiting)
            self.coverage.pending = len(selection.waiting)
        size, by_size = len(vector) // FLOAT_BYTES, selection.rows_in(vectors)
        if size and not is_given and (others := by_size.keys() - {size}):
            raise model_changed(f"stored vectors have {min(others)} dimensions, the model's {size}")
        if size not in by_size:
            return
        comparison = Comparison(vectors.tables[size], vector)
        # Estimates will do for the worse matches, unless something may lift those to the top.
        filtered = query.where != EMPTY or query.since or query.until or query.subtree
        exact = filtered or len(self._messages.places)
        bonuses = self._keywords * _KEYWORDS_TO_MEANING if self._weights else None
        cosines = comparison.by_place(by_size[size], None if exact else wanted, bonuses)
        if ask.noise:
            cosines = (cosines - ask.noise) / (1 - ask.noise)
        self._cosines = np.clip(cosines, 0, np.inf, out=cosines)
        self._comparable = by_size[size].comparable
        self.comparison = None if is_given else comparison
        self.coverage.used.append("vectors")

    def _combined(self) -> Array:
        selection, query, messages = self.selection, self._query, self._messages.places
        if self._cosines is None:
            scores = self._keywords.copy()
        elif self.terms:
            scores = self._keywords * _KEYWORDS_TO_MEANING
            scores += self._cosines
            scores /= 1 + _KEYWORDS_TO_MEANING
            if not self._comparable.all():  # a node with no vector yet is not held back
                np.copyto(scores, self._keywords, where=~self._comparable)
        else:
            scores = self._cosines.copy()
        _fold_continuations(selection, scores)
        if query.neighbours and selection.has_edges:
            _spread_to_neighbours(self._corpus, selection, scores)
            scores[selection.continuations[0]] = 0
        if self._senders is not None:
            scores *= 1 + _SENDER_BONUS * self._senders
        if len(messages) and self.terms:
            scores[messages] = self._message_scores()
        if subtree := query.subtree:
            scores = scores * subtree.text_factor + _bonuses(self._corpus, selection, subtree)
        _put_successors_first(selection, scores)
        return scores

    def _message_scores(self) -> Array:
        signals, places = self.message_signals(), self._messages.places
        embedded = self._cosines is not None and self._comparable[places]
        if np.all(embedded):
            return combine(signals, WITH_VECTORS)
        plain = combine(signals, WITH_KEYWORDS)
        return (
            np.where(embedded, combine(signals, WITH_VECTORS), plain) if np.any(embedded) else plain
        )

    @cached_property
    def _senders(self) -> Array | None:
        """For each document, the share of its sender's name that the query holds."""
        found = _postings(self._corpus, self.selection, [SENT_BY + term for term in self.terms])
        if not (named := [each.places for each in found.values() if len(each.places)]):
            return None
        counts = np.bincount(np.concatenate(named), minlength=len(self.selection) + 1)[:-1]
        shares: Array = counts / np.maximum(self.selection["sender_terms"], 1)
        return shares.astype(np.float32)

    def _relevance(self, places: Array) -> Array:
        # A term that no node holds is a sign of another subject. One that most hold is no sign.
        least = self._rarest / 3
        weights = {
            term: max(idf, least) if idf > _HALF_HOLD else idf for term, idf in self._idf.items()
        }
        asked = sorted(weights.get(term, self._rarest) for term in self.terms)[-_TELLING_TERMS:]
        docs, words = self.selection.docs[places].astype(np.uint32), np.zeros(len(places))
        shared = np.zeros(len(places), np.uint16)
        for term, weight in weights.items():
            if len(holders := self._found[term].docs):
                held = holders.take(holders.searchsorted(docs), mode="clip") == docs
                words += held * (weight / sum(asked))
                shared += held
        relevant: Array = words >= np.where(shared > 1, _SOME_WORDS, _LONE_WORD)
        if self._cosines is not None:
            cosines = self._cosines[places]
            close = min(_CLOSE + _CLOSER_BY_LOG * self._rarest, _ALWAYS_CLOSE)
            enough = np.where(cosines >= _NOT_FAR * close, _SOME_WORDS, _MOST_WORDS)
            relevant = np.where(self._comparable[places], words >= enough, relevant)
            relevant |= cosines >= close if self.comparison else cosines > 0
        return relevant

    @cached_property
    def _linked_relevance(self) -> Array:
        relevance = self._relevance(np.arange(len(self.selection))).astype(np.float32)
        _fold_continuations(self.selection, relevance)
        _put_successors_first(self.selection, relevance)
        return relevance > 0


def _saturated(counts: Array, damping: Array, weight: float) -> Array:
    """BM25's share for a term. It is written over `damping`."""
    damping += counts
    np.divide(counts, damping, out=damping)
    damping *= weight * (_K1 + 1)
    return damping


def _postings(corpus: Corpus, selection: Selection, terms: list[str]) -> dict[str, Postings]:
    found = {term: corpus.keywords.find(term, selection.docs) for term in terms}
    places = selection.places.take
    return {term: Postings(docs, places(docs), counts) for term, (docs, counts) in found.items()}


def _statistics(selection: Selection, found: dict[str, Postings]) -> Statistics:
    count = len(selection)
    holders = {term: int(np.count_nonzero(each.places < count)) for term, each in found.items()}
    return Statistics(count, selection.terms, holders)


def _bonuses(corpus: Corpus, selection: Selection, subtree: Subtree) -> Array:
    if selection.cache.get(Subtree, (None,))[0] != subtree.taxonomy:
        places = defaultdict(list)
        if corpus.tag_keys:
            tree_key, path_key = corpus.tag_keys
            is_tagged = matcher(pack({tree_key: subtree.taxonomy}))
            for place, doc in enumerate(selection.docs.tolist()):
                replica, slot = corpus.locate(doc)
                if is_tagged(packed := replica.graph.packed[slot]):
                    path = unpack(packed).get(path_key)
                    places[str(path[-1] if isinstance(path, list) and path else path)].append(place)
        selection.cache[Subtree] = subtree.taxonomy, places
    bonuses = np.zeros(len(selection), np.float32)
    for value, holders in selection.cache[Subtree][1].items():
        bonuses[holders] = subtree.bonuses.get(value, 0)
    return bonuses


def _fold_continuations(selection: Selection, scores: Array) -> None:
    """A node scores as the best of itself and the parts that continue it, which are no hits."""
    parts, owners = selection.continuations
    np.maximum.at(scores, owners, scores[parts])
    scores[parts] = 0


def _put_successors_first(selection: Selection, scores: Array) -> None:
    """A successor matches as well as any node that it replaces, and each of those a little less."""
    if not len(selection.ending):
        return
    ended = selection["end"] <= time.time()
    sources, targets = selection.successors
    scores[targets[~ended[sources]]] *= _ENDED_FACTOR  # one that is yet to hold ranks lower too
    later = np.arange(len(selection))
    later[sources] = np.where(ended[sources], targets, sources)
    steps = (later != np.arange(len(selection))).astype(np.float32)
    for _ in range(len(sources).bit_length()):  # each round doubles how far along a chain it looks
        np.maximum.at(scores, later[sources], scores[sources])
        steps[sources] += steps[later[sources]]
        later[sources] = later[later[sources]]
    scores *= np.where(ended, _ENDED_FACTOR / np.sqrt(steps + ended[later] + ~ended), 1)


def _spread_to_neighbours(corpus: Corpus, selection: Selection, scores: Array) -> None:
    """The best hits raise the scores of the nodes near them. A node that scores less than the best
    of those hits stays below it, however many hits it is next to."""
    gains: defaultdict[int, float] = defaultdict(float)
    best_hits: dict[int, float] = {}
    hits = best(selection, scores, _SPREADING_HITS)
    for doc, weight in zip(selection.docs[hits].tolist(), scores[hits].tolist(), strict=True):
        replica, start = corpus.locate(doc)
        if not replica.in_channel and replica.degree(start):
            for slot, share in _shares(replica.graph.edges, start).items():
                if neighbour := replica.docs[slot]:
                    gains[neighbour] += share * weight
                    best_hits.setdefault(neighbour, weight)
    if gains:
        places, hit = selection.places[[*gains]], np.array([*best_hits.values()])
        own = scores[places]
        raised = own + np.minimum([*gains.values()], _SPREAD * hit)
        scores[places] = np.where(own < hit, np.minimum(raised, (own + 3 * hit) / 4), raised)


def _shares(edges: Adjacency, hit: int) -> dict[int, float]:
    """How much of a hit's weight reaches each node, by the shortest way."""
    shares, passing = {hit: 1.0}, [hit]
    for slot in passing:
        degree = edges.degree(slot)
        share = shares[slot] * _SPREAD / (degree if degree > 2 else 2)
        if share >= _LEAST_SHARE:
            for neighbour in (*edges.targets[slot], *edges.sources[slot]):
                if neighbour not in shares:
                    shares[neighbour] = share
                    if share >= _LEAST_PASSED_ON:
                        passing.append(neighbour)
    del shares[hit]
    return shares


def best(selection: Selection, scores: Array, count: int) -> Array:
    """The places of the highest scores above zero, best first. Of equals, the later written."""
    places = highest(scores, count)
    ties = selection["version"][places] << 24 | selection["name"][places] & 0xFFFFFF
    found = scores.take(places)
    if len(places) > 2 * count:  # mostly equals of the last, which need no sorting
        ties_last = np.where(found > found.min(), np.iinfo(np.int64).max, ties)
        kept = np.argpartition(ties_last, -count)[-count:]
        places, ties, found = places[kept], ties[kept], found[kept]
    return places.take(np.lexsort((ties, found))[::-1][:count])
