"""The third stage: one score from a node's signals. A perfect match of any node scores about 1.

`benchmarks/fit_ranker.py` fits the weights of messages' signals, on chats between two people and
on chats with an assistant together. Any other node has only its own keywords, meaning and tokens.
"""

import numpy as np

from ..columns import Array
from .candidates import VectorMatch
from .signals import Signals

# Each signal's weight with keywords alone, with vectors too, and when the best are reranked.
MATCHES = {
    "keywords": (3.4, 2.2, 1.2),
    "keywords of the question before": (2.3, 1.2, 0.7),
    "keywords of 5 messages": (2.9, 2.4, 0.7),
    "keywords of 11 messages": (2.7, 2.2, 1.4),
    "meaning": (0.0, 4.6, 1.8),
    "meaning of the question before": (0.0, 2.0, 1.5),
    "meaning of the next": (0.0, 1.2, 0.8),
    "best meaning in the conversation": (0.0, 4.0, 1.9),
    "tokens": (0.0, 0.0, 1.7),
    "tokens of the question before": (0.0, 0.0, 0.5),
    "tokens with the message before": (0.0, 0.0, 2.5),
    "tokens of 5 messages": (0.0, 0.0, 5.6),
}
# A fitting date finds a message even if none of its words do.
DATES = {
    "in the period": (1.3, 1.4, 1.3),
    "in the period or just after": (1.7, 1.5, 0.9),
    "around the date": (2.5, 2.4, 1.7),
    "near the day": (2.3, 2.3, 2.1),
}
# These say nothing of what a message is about, so they count only along with a match.
PRIORS = {
    "sender is named": (1.0, 0.8, 0.8),
    "the user's own": (0.3, 0.2, 0.4),
    "length, between people": (0.3, 0.6, 0.2),
    "length, with an assistant": (-0.6, -0.5, -0.5),
    "sender's usual length": (-1.0, -0.9, -1.1),
    "early in its conversation": (0.7, 0.7, 0.6),
    "ends in a question": (-0.9, -0.7, -0.7),
    "first person": (0.6, 0.6, 0.6),
    "tells a time": (0.3, 0.3, 0.2),
    "tells a time that is asked for": (1.9, 2.0, 1.9),
    "standing instruction": (2.3, 2.8, 2.2),
    "standing preference": (2.1, 1.9, 1.7),
}
WITH_KEYWORDS, WITH_VECTORS, WITH_TOKENS = (
    {name: weights[column] for name, weights in (MATCHES | DATES | PRIORS).items()}
    for column in range(3)
)

# Against a weight of 1 for the cosine, which differs less from node to node than BM25 does.
KEYWORDS_WEIGHT = 2 / 3
TOKENS_WEIGHT = 2 / 3

_SURE_MATCH = 0.3  # from this score on, the priors count in full


def fuse_messages(signals: Signals, weights: dict[str, float]) -> Array:
    """Returns the weighted sum of messages' signals. A prior can at most halve a match."""
    unit = sum(weights[name] for name in signals if name in MATCHES)

    def total(group: dict[str, tuple[float, float, float]]) -> Array:
        names = [name for name in group if name in signals and weights[name]]
        return np.asarray(sum(signals[name] * np.float32(weights[name] / unit) for name in names))

    match, prior = total(MATCHES) + total(DATES), total(PRIORS)
    scores: Array = match + np.maximum(prior * np.minimum(match / _SURE_MATCH, 1), -match / 2)
    return scores


def fuse_nodes(keywords: Array | None, vectors: VectorMatch) -> Array:
    """Returns the weighted mean of each node's keywords and meaning."""
    if keywords is None:
        return vectors.cosines.copy()
    scores: Array = keywords * KEYWORDS_WEIGHT
    scores += vectors.cosines
    scores /= 1 + KEYWORDS_WEIGHT
    if not vectors.selected.has_vector.all():  # a node is not held back while it waits for one
        np.copyto(scores, keywords, where=~vectors.selected.has_vector)
    return scores


def with_tokens(scores: Array, tokens: Array) -> Array:
    """Returns scores from `fuse_nodes` with the nodes' token signal weighed in."""
    before = 1 + KEYWORDS_WEIGHT
    fused: Array = (scores * before + tokens * TOKENS_WEIGHT) / (before + TOKENS_WEIGHT)
    return fused
