"""From scores to hits: their order, and the filters that they must pass."""

from collections.abc import Iterator

import numpy as np

from .....shared.contracts.search import Query
from .....shared.filters import matcher
from .....shared.properties import unpack
from .corpus import Corpus
from .documents import hash_of_type
from .keywords import Selection
from .replica import Replica
from .table import Array

_SAMPLE = 1024
_WIDENING = 16


def best(corpus: Corpus, selection: Selection, scores: Array, count: int) -> Array:
    """The places of the highest scores above zero, best first. Of equals, the later written."""
    # A sample's threshold rules out most at a fraction of the cost of partitioning them all.
    sample = scores[:: max(len(scores) // max(_SAMPLE, 4 * count), 1)]
    floor = np.sort(sample)[-count] if len(sample) > count else 0
    places = np.flatnonzero(scores >= floor if floor else scores)
    if len(places) > count:
        candidates = scores.take(places)
        places = places[candidates >= np.partition(candidates, -count)[-count]]
    rows = corpus.documents.rows.take(selection.docs.take(places))
    ties, found = rows["version"] << 32 | rows["name_hash"], scores.take(places)
    if len(places) > _SAMPLE:  # mostly equals of the last, which need no sorting
        ties_last = np.where(found > found.min(), np.iinfo(np.int64).max, ties)
        kept = np.argpartition(ties_last, -min(count, len(places)))[-count:]
        places, ties, found = places[kept], ties[kept], found[kept]
    return places.take(np.lexsort((ties, found))[::-1][:count])


class Filter:
    def __init__(self, corpus: Corpus, query: Query) -> None:
        self._corpus = corpus
        self._matches = matcher(query.where)
        self._type_hash = hash_of_type(unpack(query.where).get("type"))
        self._dated = bool(query.since or query.until)
        self._since = query.since.timestamp() if query.since else -np.inf
        self._until = query.until.timestamp() if query.until else np.inf

    def passes(self, replica: Replica, slot: int) -> bool:
        if self._dated and not self._in_time(replica.docs[slot]):
            return False
        return self._matches(replica.graph.packed[slot])

    def hits(
        self, selection: Selection, scores: Array, expected: int
    ) -> Iterator[tuple[Replica, int, float]]:
        """Graph, slot and score of each match that passes, best first, ordered as needed."""
        if self._dated:
            scores = scores * self._in_time(selection.docs)
        if self._type_hash:
            types = self._corpus.documents.rows["type_hash"][selection.docs]
            scores = scores * (types == self._type_hash)
        done, count = 0, expected
        while len(places := best(self._corpus, selection, scores, count)[done:]):
            docs = selection.docs[places].tolist()
            for doc, score in zip(docs, scores[places].tolist(), strict=True):
                replica, slot = self._corpus.locate(doc)
                if self._matches(replica.graph.packed[slot]):
                    yield replica, slot, score
            if done + len(places) < count:
                return
            done, count = count, count * _WIDENING

    def _in_time(self, docs: Array | int) -> Array:
        times = self._corpus.documents.rows["time"][docs]
        within: Array = (self._since <= times) & (times < self._until)
        return within
