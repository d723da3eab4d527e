"""The inverted index: a few immutable segments, which are merged as they pile up.

Documents are added in the order of their numbers, so a term's entries, read from segment to
segment, are sorted. A removed document keeps its entries until the documents are renumbered.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from .....shared.words import terms_of
from .columns import Array, hash_of, ranges

_COUNT_BITS = 4  # BM25 has all but stopped rising by the 15th occurrence
_MAX_COUNT = 2**_COUNT_BITS - 1
_MAX_SEGMENTS = 8
_SEARCH_COST = 16  # the cost of a binary search, if one step of a scan costs 1
_CACHED_CHARS = 500_000


class Segment(NamedTuple):
    terms: Array
    """The hashes of the terms, sorted."""
    bounds: Array
    """Where each term's entries start, and where the last term's end."""
    entries: Array
    """Each holds a document's number in its high bits, and the term's count in the low ones."""

    def renumbered(self, numbers: Array) -> "Segment":
        """Returns the segment with new document numbers, which must keep their order.

        Documents whose new number is 0 are left out.
        """
        docs = numbers.take(self.entries >> _COUNT_BITS).astype(np.uint32)
        kept = docs != 0
        bounds = np.concatenate(([0], np.cumsum(kept)))[self.bounds]
        held = np.flatnonzero(np.diff(bounds))
        entries = (docs << _COUNT_BITS | self.entries & _MAX_COUNT)[kept]
        return Segment(self.terms[held], np.append(bounds[held], bounds[-1]), entries)


class _Words(dict[str, int]):
    """Numbers each word that has been seen lately, so that it is cut into terms only once."""

    def __init__(self) -> None:
        self.hashes: list[tuple[int, ...]] = []
        self.chars = 0

    def __missing__(self, word: str) -> int:
        self.hashes.append(tuple([hash_of(term.encode()) for term in terms_of(word)]))
        self.chars += len(word)
        number = self[word] = len(self)
        return number


class Keywords:
    def __init__(self) -> None:
        self._segments: list[Segment] = []
        self._words = _Words()

    @property
    def estimated_bytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)

    def forget_words(self) -> None:
        self._words = _Words()

    def add(self, first: int, texts: list[str], extra: list[tuple[int, str]]) -> Array:
        """Indexes texts as the documents from number `first` on, and returns their lengths.

        `extra` gives some documents further terms, which do not count towards their lengths.
        """
        if self._words.chars > _CACHED_CHARS:
            self.forget_words()
        words = [*map(str.split, texts)]
        numbers = np.fromiter(map(self._words.__getitem__, chain.from_iterable(words)), np.int32)
        distinct = np.flatnonzero(np.bincount(numbers))
        hashes = [*map(self._words.hashes.__getitem__, distinct.tolist())]
        extra_hashes = (hash_of(term.encode()) for _, term in extra)
        every_hash = np.fromiter(chain(chain.from_iterable(hashes), extra_hashes), np.int64)
        terms, term_numbers = np.unique(every_hash, return_inverse=True)

        # Each word of each document is replaced by its terms.
        sizes = np.zeros(len(self._words), np.intp)
        sizes[distinct] = [*map(len, hashes)]
        starts, sizes = (np.cumsum(sizes) - sizes).take(numbers), sizes.take(numbers)
        docs = np.arange(len(texts)).repeat([*map(len, words)]).repeat(sizes)
        lengths = np.bincount(docs, minlength=len(texts))
        occurrences = np.append(ranges(starts, sizes), np.arange(-len(extra), 0))
        docs = np.append(docs + first, np.array([doc for doc, _ in extra], np.intp))

        pairs = term_numbers[occurrences] << 32 | docs << _COUNT_BITS
        pairs, counts = np.unique(pairs, return_counts=True)
        self._append(_segment(terms, pairs | np.minimum(counts, _MAX_COUNT)))
        return lengths

    def find(self, term: str, docs: Array) -> tuple[Array, Array]:
        """Returns the documents that hold a term, and how often each does.

        Those outside `docs` may or may not be included.
        """
        found = [*self._entries(hash_of(term.encode()))]
        entries = found[0] if len(found) == 1 else np.concatenate([np.zeros(0, np.uint32), *found])
        if len(entries) > _SEARCH_COST * len(docs):
            sought = (docs << _COUNT_BITS).astype(np.uint32)
            entries = np.unique(entries.take(entries.searchsorted(sought), mode="clip"))
        return entries >> _COUNT_BITS, (entries & _MAX_COUNT).astype(np.float32)

    def renumber(self, numbers: Array) -> None:
        self._segments = [self.export(numbers)]

    def export(self, numbers: Array) -> Segment:
        return _merged([segment.renumbered(numbers) for segment in self._segments])

    def restore(self, segment: Segment, offset: int) -> None:
        self._append(segment._replace(entries=segment.entries + (offset << _COUNT_BITS)))

    def _entries(self, term: int) -> Iterator[Array]:
        for terms, bounds, entries in self._segments:
            at = terms.searchsorted(term)
            if at < len(terms) and terms[at] == term:
                yield entries[bounds[at] : bounds[at + 1]]

    def _append(self, segment: Segment) -> None:
        segments = self._segments
        segments.append(segment)
        if len(segments) > _MAX_SEGMENTS:
            # A segment is merged again only once those after it have grown as large as it is.
            sizes = [len(each.entries) for each in segments]
            outgrown = (at for at, size in enumerate(sizes[:-1]) if size <= sum(sizes[at + 1 :]))
            start = next(outgrown, -2)
            segments[start:] = [_merged(segments[start:])]


def _segment(terms: Array, pairs: Array) -> Segment:
    """Returns a segment from sorted pairs, each a term's position and an entry in one integer."""
    bounds = pairs.searchsorted(np.arange(len(terms) + 1) << 32)
    return Segment(terms, bounds, pairs.astype(np.uint32))


def _merged(segments: list[Segment]) -> Segment:
    if len(segments) == 1:
        return segments[0]
    none = np.zeros(0, np.int64)
    every_term = np.concatenate([none, *(each.terms for each in segments)])
    terms, positions = np.unique(every_term, return_inverse=True)
    sizes = np.concatenate([none, *(np.diff(each.bounds) for each in segments)])
    entries = np.concatenate([none, *(each.entries for each in segments)])
    return _segment(terms, np.sort((positions << 32).repeat(sizes) | entries))
