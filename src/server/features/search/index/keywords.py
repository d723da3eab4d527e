"""The inverted index. Removal is at once and complete: no term outlives its last document."""

from array import array
from bisect import bisect_left, insort
from collections import Counter

import numpy as np

from .table import Array

_COUNT_BITS = 4  # BM25 has all but stopped rising by the 15th occurrence
_MAX_COUNT = 2**_COUNT_BITS - 1
_TERM_BYTES = 220
_SEARCH_COST = 16  # a binary search, against one step of a scan


class Selection:
    """The documents of a scope. A query's arrays have one entry for each, in this order."""

    def __init__(self, chosen: Array, lengths: Array) -> None:
        self.docs = np.flatnonzero(chosen)
        self.places = np.full(len(chosen), -1, np.int32)
        self.places[self.docs] = np.arange(len(self.docs))
        self.lengths = lengths[self.docs].astype(np.float32)
        self.terms = int(self.lengths.sum(dtype=np.float64))


class Keywords:
    def __init__(self) -> None:
        self._postings: dict[str, array[int]] = {}  # sorted: a document's number, then a count
        self._entries = 0

    @property
    def estimated_bytes(self) -> int:
        return _TERM_BYTES * len(self._postings) + 4 * self._entries

    def __contains__(self, term: str) -> bool:
        return term in self._postings

    def add(self, doc: int, terms: list[str]) -> None:
        counts = Counter(terms)
        self._entries += len(counts)
        for term, count in counts.items():
            entry = doc << _COUNT_BITS | min(count, _MAX_COUNT)
            postings = self._postings.get(term)
            if postings is None:
                self._postings[term] = array("I", (entry,))
            elif postings[-1] < entry:
                postings.append(entry)
            else:
                insort(postings, entry)

    def remove(self, doc: int, terms: list[str]) -> None:
        for term in {*terms}:
            self._entries -= 1
            postings = self._postings[term]
            del postings[bisect_left(postings, doc << _COUNT_BITS)]
            if not postings:
                del self._postings[term]

    def find(self, term: str, selection: Selection) -> tuple[Array, Array]:
        """The places of the selected documents that hold a term, and how often each does."""
        entries = np.array(self._postings.get(term, ()), np.uint32)
        if len(entries) > _SEARCH_COST * len(selection.docs):
            sought = (selection.docs << _COUNT_BITS).astype(np.uint32)
            entries = np.unique(entries.take(entries.searchsorted(sought), mode="clip"))
        places = selection.places.take(entries >> _COUNT_BITS)
        selected = places >= 0
        return places[selected], (entries[selected] & _MAX_COUNT).astype(np.float32)
