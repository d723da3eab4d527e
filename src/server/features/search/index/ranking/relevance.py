"""Decides which nodes are about a query, and not merely the nearest things that there are.

A node is relevant by its share of the query's words, by its cosine, or by some of each. The more
nodes are searched, the nearer one of them comes by chance, so the cosine that it takes rises.
"""

import math

import numpy as np

from ......shared.words import content_terms
from ..columns import Array
from .candidates import KeywordMatch, VectorMatch

_MOST_WORDS, _SOME_WORDS = 0.6, 0.2
_LONE_WORD = 0.3  # with no cosine to confirm it, one word in four is often shared by chance
_CLOSE, _CLOSER_BY_IDF, _ALWAYS_CLOSE = 0.14, 0.02, 0.3
_NOT_FAR = 0.7  # of the cosine that counts as close
_PERSONAL_FACTOR = 0.6
_COMMON_IDF = math.log(2)  # that of a term which half of the nodes hold
_EXPECTED_TERMS = 4  # no more of a long query's terms can be expected in one node
_FRAMING_TERMS = content_terms(
    "many much times often ever last first latest before after since previous tell remind remember"
)

# For a query to be on topic, some node's cosine plus a share of its words must reach a threshold.
_WORDS_WEIGHT = 0.3
_ON_TOPIC, _ON_TOPIC_BY_IDF, _ALWAYS_ON_TOPIC = 0.12, 0.06, 0.47
# A question about the user needs only this share of that threshold, and more for each new term.
_PERSONAL_SHARE, _SHARE_PER_NEW_TERM = 0.3, 0.12
_REQUEST_TERMS = content_terms(
    "suggest recommend pick choose find need want get give show list go know please good like new"
    " anything something up all"
)


def are_relevant(
    rows: Array, keywords: KeywordMatch, vectors: VectorMatch | None, is_personal: bool
) -> Array:
    """Returns whether each of these rows is relevant, if the query is on topic at all.

    `is_personal` says that the query is about the user, and that facts about the user are searched.
    Its words often resemble those of its answer very little, so a lower cosine is enough.
    """
    words, count = _shares_of_words(rows, keywords)
    relevant: Array = words >= np.where(count > 1, _SOME_WORDS, _LONE_WORD)
    if vectors:
        cosines = vectors.cosines[rows]
        close = min(_CLOSE + _CLOSER_BY_IDF * keywords.highest_idf, _ALWAYS_CLOSE)
        close *= _PERSONAL_FACTOR if is_personal else 1
        enough = np.where(cosines >= _NOT_FAR * close, _SOME_WORDS, _MOST_WORDS)
        relevant = np.where(vectors.selected.has_vector[rows], words >= enough, relevant)
        relevant |= cosines >= close if vectors.by_model else cosines > 0
    return relevant


def is_on_topic(
    best_rows: Array, keywords: KeywordMatch, vectors: VectorMatch, is_personal: bool
) -> bool:
    """Returns whether any of the best candidates is clearly about the query.

    This is stricter than `are_relevant`. Once one node shows that the searched graphs know the
    subject, weaker matches are worth showing too.

    A personal query needs less evidence, the fewer terms it has that no node holds. "Am I single?"
    has one such term, while "Why does my build fail with a linker error?" has four.
    """
    words, _ = _shares_of_words(best_rows, keywords)
    evidence = vectors.cosines[best_rows] + _WORDS_WEIGHT * np.minimum(words, 1)
    least = min(_ON_TOPIC + _ON_TOPIC_BY_IDF * keywords.highest_idf, _ALWAYS_ON_TOPIC)
    if is_personal:
        expected = keywords.date_terms | _FRAMING_TERMS | _REQUEST_TERMS
        new_terms = {*keywords.terms} - keywords.idf.keys() - expected
        least *= min(_PERSONAL_SHARE + _SHARE_PER_NEW_TERM * len(new_terms), 1)
    is_waiting = ~vectors.selected.has_vector[best_rows] & (words >= _LONE_WORD)
    return bool(((evidence >= least) | (words >= 0.99) | is_waiting).any())


def _shares_of_words(rows: Array, keywords: KeywordMatch) -> tuple[Array, Array]:
    """Returns the share of the query's weight that each row holds, and in how many terms."""
    # A term that no node holds is a sign of another subject. One that most hold is no sign.
    rarest = keywords.highest_idf
    weights = {
        term: max(idf, rarest / 3) if idf > _COMMON_IDF else idf
        for term, idf in keywords.idf.items()
    }
    # An answer is not expected to hold the words of a date, or those that only frame a question.
    unexpected = keywords.date_terms | _FRAMING_TERMS
    terms = [term for term in keywords.terms if term not in unexpected] or keywords.terms
    weights = {term: weight for term, weight in weights.items() if term in terms}
    expected = sum(sorted(weights.get(term, rarest) for term in terms)[-_EXPECTED_TERMS:])
    shares, counts = np.zeros(len(rows)), np.zeros(len(rows), np.uint16)
    for term, weight in weights.items():
        held = keywords.holds(term, rows)
        shares += held * (weight / expected)
        counts += held
    return shares, counts
