"""Finds the segments whose indexes mention some names.

Opening an index is most of the cost, so the hashes of its names are cached for a minute. The cache
is keyed by the index's encryption key, which is never used twice, so it cannot be out of date.
"""

from array import array
from bisect import bisect
from collections.abc import Callable, Collection, Hashable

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

_decode_names = msgspec.msgpack.Decoder(list[str]).decode


class NameHashes(TTLCache[Hashable, "array[int]"]):
    """The sorted hashes of each index's names.

    An empty entry under the hash of a prefix says that the prefix has been searched for. One under
    an index's key and that hash says that the index has no name with the prefix.
    """

    def __init__(self) -> None:
        super().__init__(_CACHE_BYTES, _KEPT_SECS)

    @staticmethod
    def getsizeof(value: "array[int]") -> int:
        return _ENTRY_BYTES + value.itemsize * len(value)


class IndexSearch:
    """A search for any of some names, or for a name with a prefix."""

    def __init__(self, cache: NameHashes, names: Collection[str], prefix: str | None) -> None:
        self._cache, self._names, self._prefix = cache, names, prefix
        self._uses_cache = prefix is None and len(names) <= _MAX_HASHED_NAMES
        self._may_cache = _CACHED_PER_SEARCH if self._uses_cache else 0
        # Every purge looks for the same few prefixes. A purge by prefix adds one that never recurs.
        self._is_repeated = hash(prefix) in cache
        if not names:
            self._keep(hash(prefix), array("q"))

    def may_be_in(self, key: bytes, read: Callable[[], bytes]) -> bool:
        """Whether the index with this key may have a match. `read` fetches it, unless cached."""
        names, prefix = self._names, self._prefix
        if self._uses_cache and (hashes := self._cache.get(key)):
            return any(hashes[bisect(hashes, it) - 1] == it for it in map(hash, names))
        if not names and (key, hash(prefix)) in self._cache:
            return False
        index = packing.unpack(key, read())
        if not index or (prefix is not None and prefix.encode() in index):
            return True
        if not names:
            if self._is_repeated:
                self._keep((key, hash(prefix)), array("q"))
        elif self._may_cache:
            hashes = array("q", packing.sorted_in_pieces(map(hash, _decode_names(index))))
            is_kept = self._keep(key, hashes)
            self._may_cache = self._may_cache - 1 if is_kept else 0
        if len(names) <= _FEW_NAMES:
            return packing.has_any(index, map(chain.encode, names))
        return any(map(names.__contains__, _decode_names(index)))

    def _keep(self, key: Hashable, hashes: "array[int]") -> bool:
        # Searches go through a log in order, so evicting would drop each entry before its use.
        self._cache.expire()
        has_room = self._cache.currsize + self._cache.getsizeof(hashes) <= _CACHE_BYTES
        if has_room:
            self._cache[key] = hashes
        return has_room
