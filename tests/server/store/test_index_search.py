import os
from functools import partial
from random import Random

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from epigraph.server.store import chain, index_search
from epigraph.server.store.index_search import IndexSearch, NameHashes
from epigraph.server.store.packing import zstd


def stored_index(names):
    key, index = os.urandom(32), zstd.compress(chain.encode(sorted(names)))
    return key, AESGCM(key).encrypt(bytes(12), index, None)


@pytest.mark.parametrize("cache_bytes", [2000, 2**24])
def test_cached_hashes_give_the_answers_of_the_indexes(monkeypatch, cache_bytes):
    monkeypatch.setattr(index_search, "_CACHE_BYTES", cache_bytes)
    dice, cache, ids = Random(1), NameHashes(), [f"n{number}" for number in range(60)]
    segments = [set(dice.sample(ids, dice.randrange(20))) for _ in range(200)]
    indexes = list(map(stored_index, segments))
    for count in [1, 2, 3, 20] * 10:
        names = set(dice.sample(ids, count))
        search = IndexSearch(cache, names, None)
        assert [search.may_be_in(key, partial(bytes, it)) for key, it in indexes] == [
            bool(names & it) for it in segments
        ]
    assert 0 < cache.currsize <= cache_bytes


def test_only_a_prefix_that_recurs_is_cached_for_each_index():
    cache, indexes = NameHashes(), [stored_index([f"n{number}"]) for number in range(50)]

    def count_reads(prefix):
        search, reads = IndexSearch(cache, (), prefix), []
        for key, stored in indexes:
            assert not search.may_be_in(key, lambda it=stored: reads.append(it) or it)
        return len(reads)

    assert [count_reads(f"thread{number}/") for number in range(5)] == [50] * 5
    assert len(cache) == 5
    assert [count_reads("renamed/") for _ in range(3)] == [50, 50, 0]


def test_a_missing_or_damaged_index_may_hold_anything():
    key, stored = stored_index(["a"])
    search = IndexSearch(NameHashes(), ["b"], None)
    assert search.may_be_in(None, lambda: None)
    assert search.may_be_in(key, lambda: stored[:-1])
    assert not search.may_be_in(key, lambda: stored)
