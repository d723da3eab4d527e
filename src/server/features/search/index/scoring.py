"""How well each document of a scope matches a query.

Every figure comes from the scope's documents and the query alone. None is a rank or is relative
to the best hit, so given the same statistics, shards' scores can be compared.
"""

import math
from collections import defaultdict

import numpy as np

from .....shared.contracts.search import Coverage, Query, Statistics, Subtree
from .....shared.vectors import FLOAT_BYTES
from ....graph.adjacency import Adjacency
from ..messages import Ask
from .corpus import Corpus
from .documents import SENT_BY, hash_of_tag
from .keywords import Selection
from .meanings import model_changed
from .ordering import best
from .table import Array
from .terms import query_terms

_K1, _B = 0.9, 0.4  # BM25's usual constants for short passages
_SENDER_FACTOR = 1.25  # for what was sent by someone whom the query names

_LENDERS = 32
_LOAN = 2 / 3  # of a node's weight, shared between its neighbours, or half of that to a lone one
_LEAST_SHARE = 0.05  # so weight goes two steps along a chain, and a hub passes none on
_LEAST_PASSED_ON = _LEAST_SHARE * 2 / _LOAN


def statistics_of(corpus: Corpus, scope: int, text: str) -> Statistics:
    selection = corpus.selection(scope)
    found = {term: corpus.keywords.find(term, selection) for term in query_terms(text)}
    return _statistics(selection, found)


def score(corpus: Corpus, ask: Ask, query: Query) -> tuple[Array, Coverage]:
    """A score for each document of the scope's selection. Zero is no match."""
    selection, terms = corpus.selection(ask.scope), query_terms(query.text)
    coverage = Coverage(["keywords"] if query.text else [], 0, [], [ask.note] if ask.note else [])
    scores = _keyword_scores(corpus, selection, terms, query.statistics)
    if compared := _compare_vectors(corpus, ask, query, coverage):
        coverage.used.append("vectors")
        cosines, comparable = np.maximum(compared[0], 0), compared[1]
        # A node with no vector yet is judged by its keywords alone, and not held back.
        scores = np.where(comparable, (scores + cosines) / 2, scores) if terms else cosines
    if query.neighbours:
        _lend(corpus, selection, scores)
    for term in terms:
        if SENT_BY + term in corpus.keywords:
            scores[corpus.keywords.find(SENT_BY + term, selection)[0]] *= _SENDER_FACTOR
    if query.subtree:
        scores = scores * query.subtree.text_factor + _bonuses(corpus, selection, query.subtree)
    return scores, coverage


def _bonuses(corpus: Corpus, selection: Selection, subtree: Subtree) -> Array:
    by_tag = {hash_of_tag(subtree.taxonomy, id): bonus for id, bonus in subtree.bonuses.items()}
    tags, places = np.unique(corpus.documents.rows["tag"][selection.docs], return_inverse=True)
    return np.array([by_tag.get(tag, 0) for tag in tags.tolist()], np.float32).take(places)


def _statistics(selection: Selection, found: dict[str, tuple[Array, Array]]) -> Statistics:
    holders = {term: len(places) for term, (places, _) in found.items()}
    return Statistics(len(selection.docs), selection.terms, holders)


def _keyword_scores(
    corpus: Corpus, selection: Selection, terms: list[str], statistics: Statistics | None
) -> Array:
    """BM25, scaled so that a node of average length that holds each term once scores 1."""
    found = {term: corpus.keywords.find(term, selection) for term in terms}
    statistics = statistics or _statistics(selection, found)
    nodes = max(statistics.nodes, 1)
    weights = {
        term: math.log((max(nodes, holders) + 1) / (holders + 0.5))
        for term, (places, _) in found.items()
        # Another shard's statistics may be a moment older than this index.
        if (holders := max(statistics.holders.get(term, 0), len(places)))
    }
    total, per_length = sum(weights.values()), _K1 * _B * nodes / max(statistics.terms, 1)
    scores = np.zeros(len(selection.docs), np.float32)
    for term, weight in weights.items():
        places, counts = found[term]
        damping = selection.lengths.take(places) * per_length + _K1 * (1 - _B)
        np.add.at(scores, places, counts * (weight / total * (_K1 + 1)) / (counts + damping))
    return scores


def _compare_vectors(
    corpus: Corpus, ask: Ask, query: Query, coverage: Coverage
) -> tuple[Array, Array] | None:
    docs, meanings = corpus.selection(ask.scope).docs, corpus.meanings
    if query.vector and query.mode == "hybrid":
        cosines, comparable, coverage.dimensions = corpus.given.compare(query.vector, docs)
        return (cosines, comparable) if comparable.any() else None
    if ask.embedding is None:
        return None
    coverage.pending = len(meanings.want(corpus.scopes[ask.scope], corpus.numbers(ask.scope), docs))
    if not ask.embedding:
        return None
    cosines, comparable, met = meanings.vectors.compare(ask.embedding, docs)
    if others := {*met} - {size := len(ask.embedding) // FLOAT_BYTES}:
        raise model_changed(f"stored vectors have {min(others)} dimensions, and the model's {size}")
    return (cosines, comparable) if met else None


def _lend(corpus: Corpus, selection: Selection, scores: Array) -> None:
    """The best hits lend weight to the nodes near them. What a node borrows is less than its
    best lender has, so that being next to many hits cannot alone put it above them."""
    borrowed: defaultdict[int, float] = defaultdict(float)
    ceilings: dict[int, float] = {}
    lenders = best(corpus, selection, scores, _LENDERS)
    for doc, weight in zip(selection.docs[lenders].tolist(), scores[lenders].tolist(), strict=True):
        replica, start = corpus.locate(doc)
        for slot, share in _shares(replica.graph.edges, start).items():
            if borrower := replica.docs[slot]:
                borrowed[borrower] += share * weight
                if borrower not in ceilings:
                    ceilings[borrower] = _LOAN * weight
    if borrowed:
        scores[selection.places[[*borrowed]]] += [*map(min, borrowed.values(), ceilings.values())]


def _shares(edges: Adjacency, lender: int) -> dict[int, float]:
    """How much of a lender's weight reaches each node, by the shortest way."""
    shares, passing = {lender: 1.0}, [lender]
    for slot in passing:
        targets, sources = edges.targets[slot], edges.sources[slot]
        degree = len(targets) + len(sources)
        share = shares[slot] * _LOAN / (degree if degree > 2 else 2)
        if share >= _LEAST_SHARE:
            for neighbour in (*targets, *sources):
                if neighbour not in shares:
                    shares[neighbour] = share
                    if share >= _LEAST_PASSED_ON:
                        passing.append(neighbour)
    del shares[lender]
    return shares
