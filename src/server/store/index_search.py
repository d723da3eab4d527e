"""Finds the segments whose indexes mention some names, or a name with a prefix.

Opening an index is most of the cost, so the hashes of its names are cached for a minute. The cache
is keyed by the index's encryption key, which is never used twice, so it cannot be out of date.

A *stem* is a beginning of a name that ends with a separator, such as `a/` and `a/b:` of `a/b:c`.
The hashes of the stems are cached too. So one look-up rules out a prefix, or many related names.
"""

from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection

import msgspec
from cachetools import TTLCache

from ...shared.limits import MIB
from . import chain, packing

_CACHE_BYTES = 16 * MIB
_KEPT_SECS = 60
_ENTRY_BYTES = 500
_CACHED_PER_SEARCH = 64  # hashing an index costs several times as much as opening it
_FEW_NAMES = 16  # looking for each in the bytes is quicker than decoding them all
_MAX_HASHED_NAMES = 128
_SEPARATORS = "/:"

_decode_names = msgspec.msgpack.Decoder(list[str]).decode


class NameHashes(TTLCache[bytes, "array[int]"]):
    """The sorted hashes of each index's names and of their stems."""

    def __init__(self) -> None:
        super().__init__(_CACHE_BYTES, _KEPT_SECS)

    @staticmethod
    def getsizeof(value: "array[int]") -> int:
        return _ENTRY_BYTES + value.itemsize * len(value)


class IndexSearch:
    """A search for any of some names, or for a name with a prefix."""

    def __init__(self, cache: NameHashes, names: Collection[str], prefix: str | None) -> None:
        self._cache, self._names, self._prefix = cache, names, prefix
        self._prefix_stem = _longest_stem(prefix or "", _SEPARATORS)
        self._uses_cache = len(names) <= _MAX_HASHED_NAMES and (
            prefix is None or bool(self._prefix_stem)
        )
        self._may_cache = _CACHED_PER_SEARCH if self._uses_cache else 0
        self._names_by_stem: defaultdict[str, list[str]] = defaultdict(list)
        for name in names if self._uses_cache else ():
            self._names_by_stem[_longest_stem(name, "/") or name].append(name)

    def may_be_in(self, key: bytes, read: Callable[[], bytes]) -> bool:
        """Whether the index with this key may have a match. `read` fetches it, unless cached."""
        names, prefix = self._names, self._prefix
        hashes = self._cache.get(key) if self._uses_cache else None
        if hashes:
            for stem, related in self._names_by_stem.items():
                if _has(hashes, stem) and any(_has(hashes, name) for name in related):
                    return True
            if prefix is None or not _has(hashes, self._prefix_stem):
                return False
        index = packing.unpack(key, read())
        if not index:
            return True
        if self._may_cache and not hashes:
            self._may_cache = self._may_cache - 1 if self._keep(key, _hashes_of(index)) else 0
        if prefix is not None and prefix.encode() in index:
            return True
        if len(names) <= _FEW_NAMES:
            return packing.has_any(index, map(chain.encode, names))
        return any(map(names.__contains__, _decode_names(index)))

    def _keep(self, key: bytes, hashes: "array[int]") -> bool:
        # Searches go through a log in order, so evicting would drop each entry before its use.
        self._cache.expire()
        has_room = self._cache.currsize + self._cache.getsizeof(hashes) <= _CACHE_BYTES
        if has_room:
            self._cache[key] = hashes
        return has_room


def _longest_stem(name: str, separators: str) -> str:
    return name[: max(map(name.rfind, separators)) + 1]


def _hashes_of(index: bytes) -> "array[int]":
    names = _decode_names(index)
    hashes = [*map(hash, names)]
    for separator in _SEPARATORS:
        heads: Collection[str] = names
        while heads := {it.rpartition(separator)[0] for it in heads if separator in it}:
            hashes += [hash(head + separator) for head in heads]
    return array("q", packing.sorted_in_pieces(hashes))


def _has(hashes: "array[int]", name: str) -> bool:
    hashed = hash(name)
    return hashes[bisect(hashes, hashed) - 1] == hashed
