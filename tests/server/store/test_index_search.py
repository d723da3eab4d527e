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


def test_cached_stems_never_hide_a_name_or_a_prefix():
    dice, cache = Random(1), NameHashes()

    def name():
        return "".join(dice.choices("ab/:é", k=dice.randrange(1, 6)))

    segments = [{name() for _ in range(dice.randrange(8))} for _ in range(60)]
    indexes = list(map(stored_index, segments))
    for _ in range(300):
        names, prefix = {name() for _ in range(dice.randrange(3))}, dice.choice([None, name()])
        search = IndexSearch(cache, names, prefix)
        for held, (key, stored) in zip(segments, indexes, strict=True):
            if names & held or (prefix and any(it.startswith(prefix) for it in held)):
                assert search.may_be_in(key, partial(bytes, stored))
    assert cache


def test_a_search_for_a_new_prefix_opens_only_the_indexes_that_have_its_stem():
    cache = NameHashes()
    indexes = [stored_index([f"thread/{number}/step:1"]) for number in range(50)]

    def count_reads_and_matches(prefix):
        search, reads = IndexSearch(cache, (), prefix), []
        found = [search.may_be_in(key, lambda it=it: reads.append(it) or it) for key, it in indexes]
        return len(reads), sum(found)

    assert count_reads_and_matches("thread/0/") == (50, 1)
    assert count_reads_and_matches("thread/1/") == (1, 1)
    assert count_reads_and_matches("thread/2/step:2") == (1, 0)
    assert count_reads_and_matches("message:") == (0, 0)


def test_a_missing_or_damaged_index_may_hold_anything():
    key, stored = stored_index(["a"])
    search = IndexSearch(NameHashes(), ["b"], None)
    assert search.may_be_in(None, lambda: None)
    assert search.may_be_in(key, lambda: stored[:-1])
    assert not search.may_be_in(key, lambda: stored)
