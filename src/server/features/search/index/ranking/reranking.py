"""The fourth stage: the best candidates are scored again, with their tokens matched to the query's.

One vector for a whole text blurs its details. So each of the query's tokens is given its best
cosine among a node's tokens, and these are averaged with the rarer words counting for more. This
is ColBERT's late interaction (Khattab and Zaharia, 2020), on the embedding model's own tokens.
"""

import numpy as np
import simsimd

from ......shared.words import terms_of
from ....embedding.encoding import Encoding
from .. import wording
from ..columns import Array
from ..corpus import Corpus
from ..selection import Selection
from .candidates import KeywordMatch, VectorMatch
from .fusion import WITH_TOKENS, fuse_messages, with_tokens
from .signals import Messages, Signals

RERANKED = 50
"""How many of the best candidates are scored again."""

_REACH = 2  # messages on each side whose tokens count too
# The cosine of a query's token with the sign bits of an unrelated text's best, and with its own.
_UNRELATED, _IDENTICAL = 0.2, 0.8

_UPDATED_HITS = 10
_SAME_SUBJECT = 0.5  # the least cosine between a statement and its update
_JUST_ABOVE = 1.001


class TokenMatch:
    """Matches a query's tokens with those of the passages that best fit it."""

    def __init__(
        self,
        corpus: Corpus,
        selection: Selection,
        query: Encoding,
        keywords: KeywordMatch,
        vectors: VectorMatch,
    ) -> None:
        self._corpus, self._selection, self._vectors = corpus, selection, vectors
        weights = np.array(_token_weights(query.words, keywords), np.float32)
        tokens = np.frombuffer(query.tokens, np.int8).reshape(len(weights), -1)
        self._weights = weights[weights > 0] / (weights.sum() or 1)
        self._tokens = tokens[weights > 0]

    def signals(self, rows: Array, messages: Messages) -> tuple[Signals, Array]:
        """Returns the token signals of these rows, and whether each row's tokens are stored.

        For a node that is no message, all the signals are its own.
        """
        indexes = messages.indexes[rows]
        is_message = indexes < len(messages)
        windows = rows[:, None].repeat(2 * _REACH + 1, axis=1)
        windows[is_message] = messages.rows[messages.around(indexes[is_message], _REACH)]
        follows_question = np.zeros(len(rows), bool)
        follows_question[is_message] = messages.follows_question[indexes[is_message]]

        needed, positions = np.unique(windows, return_inverse=True)
        cosines, is_stored = self._best_cosines(needed)
        near = cosines[positions.reshape(windows.shape)]  # by row, neighbour and query token
        own, before = near[:, _REACH], near[:, _REACH - 1]
        signals = {
            "tokens": self._mean(own),
            "tokens of the question before": self._mean(before) * follows_question,
            "tokens with the message before": self._mean(np.maximum(own, before)),
            "tokens of 5 messages": self._mean(near.max(axis=1)),
        }
        return signals, is_stored[needed.searchsorted(rows)] & (len(self._weights) > 0)

    def _mean(self, cosines: Array) -> Array:
        """Returns the weighted mean over the query's tokens, on a scale from 0 to 1."""
        mean: Array = np.maximum(cosines @ self._weights - _UNRELATED, 0)
        return mean / (_IDENTICAL - _UNRELATED)

    def _best_cosines(self, rows: Array) -> tuple[Array, Array]:
        """Returns each row's best cosine for each query token, and whether the row has tokens."""
        corpus, vectors, query = self._corpus, self._vectors, self._tokens
        passages = vectors.comparison.best_passages(vectors.selected, rows)
        docs = self._selection.docs[rows].tolist()
        stored = [
            corpus.embeddings.tokens_of(*corpus.locate(doc), passage) if passage else b""
            for doc, passage in zip(docs, passages.tolist(), strict=True)
        ]
        dimensions = query.shape[1]
        token_bytes = -(-dimensions // 8)
        counts = np.array([len(tokens) // token_bytes for tokens in stored])
        cosines = np.zeros((len(rows), len(query)), np.float32)
        if counts.any() and len(query):
            packed = np.frombuffer(b"".join(stored), np.uint8).reshape(-1, token_bytes)
            bits = np.unpackbits(packed, axis=1, count=dimensions).view(np.int8)
            dots = np.asarray(simsimd.cdist(bits, query, "dot", dtype="int8", out_dtype="float32"))
            best = np.maximum.reduceat(dots, (np.cumsum(counts) - counts)[counts > 0])
            # A bit b stands for the sign 2b - 1.
            cosines[counts > 0] = (2 * best - query.sum(axis=1)) / (127 * dimensions**0.5)
        return cosines, counts > 0


def rerank(
    scores: Array,
    rows: Array,
    tokens: TokenMatch,
    messages: Messages,
    signals: Signals,
    neighbours: bool,
) -> None:
    """Scores `rows` again, in place, and scales all other scores to stay below theirs."""
    token_signals, is_stored = tokens.signals(rows, messages)
    if not is_stored.any():
        return
    if not neighbours:
        token_signals = {"tokens": token_signals["tokens"]}
    old = scores[rows]
    new = with_tokens(old, token_signals["tokens"])
    if (is_message := messages.indexes[rows] < len(messages)).any():
        indexes = messages.indexes[rows[is_message]]
        chosen = {name: values[indexes] for name, values in signals.items()}
        chosen |= {name: it[is_message] for name, it in token_signals.items()}
        new[is_message] = fuse_messages(chosen, WITH_TOKENS)
    new[~is_stored] = old[~is_stored] * np.median(new[is_stored] / old[is_stored])
    scores *= min(new.min() / old.min(), 1)
    scores[rows] = new


def put_updates_first(scores: Array, rows: Array, selection: Selection, match: VectorMatch) -> None:
    """Raises an update just above the statement that it updates, if both are among the best.

    An update tells of a change, is on the same subject, and comes later from the same sender.
    `rows` are the best candidates. Which of them are the first ten does not change.
    """
    rows = rows[np.argsort(-scores[rows], kind="stable")[:_UPDATED_HITS]]
    traits = selection["traits"][rows]
    is_update = (traits & wording.TELLS_CHANGE != 0) & (traits & wording.OF_USER != 0)
    if not is_update.any():
        return
    senders, order = selection["sender"][rows], selection.in_order_of_time(rows).argsort()
    updates = (
        is_update[:, None]
        & (senders[:, None] == senders)
        & (order[:, None] > order)
        & (match.comparison.mutual_cosines(match.selected, rows) > _SAME_SUBJECT)
    )
    scores[rows] = np.maximum(scores[rows], (updates * scores[rows]).max(axis=1) * _JUST_ABOVE)


def _token_weights(words: list[str], keywords: KeywordMatch) -> list[float]:
    """Returns each token's share of its word's IDF. Function words and signs get none."""

    def idf(word: str) -> float:
        terms = [term for term in terms_of(word) if term in keywords.postings]
        return max((keywords.idf.get(term, keywords.highest_idf) for term in terms), default=0)

    shares = {word: idf(word) / words.count(word) for word in {*words}}
    return [shares[word] for word in words]
