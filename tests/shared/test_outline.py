from datetime import UTC, datetime

import pytest
from msgspec import Raw
from msgspec.msgpack import Ext, encode

from epigraph.shared.limits import SLICE_BYTES
from epigraph.shared.wire import outline

LENGTHS = (0, 1, 2, 4, 8, 15, 16, 31, 32, 256, 70_000)
VALUES = [
    *(None, True, False, 0.5, Raw(b"\xca\0\0\0\0"), datetime(2020, 1, 1, tzinfo=UTC)),
    *(sign * 2**bits for sign in (1, -1) for bits in (0, 7, 8, 16, 32)),
    *(kind for n in LENGTHS for kind in ("x" * n, b"\xcc" * n, Ext(1, bytes(n)))),
    *([item] * n for n in LENGTHS for item in (1, 0xCC, 0.5, Raw(b"\xca\xca\0\0\0"))),
    *(dict.fromkeys(range(n), 0.5) for n in LENGTHS),
    [[200] * 20, 200, 1, [0.5] * 20, 0.5],
]


def test_a_large_array_is_split_as_the_decoder_would():
    packed = encode(VALUES)
    assert len(packed) > SLICE_BYTES
    assert list(map(bytes, outline.items(packed))) == list(map(encode, VALUES))
    assert list(outline.items(packed)) == outline.members(packed)


@pytest.mark.parametrize("size", [10, SLICE_BYTES])
def test_a_map_gives_its_entries_and_a_damaged_one_is_refused(size):
    packed = encode({"a": bytes(size), "b": [1]})
    assert dict(outline.entries(packed)) == {"a": Raw(encode(bytes(size))), "b": Raw(b"\x91\x01")}
    for damaged in (b"", packed[:-1], packed + b"\0", packed[:-1] + b"\xc1", encode([bytes(size)])):
        with pytest.raises(ValueError, match=r"cut short|truncated|trailing|more data|c1|a map"):
            list(outline.entries(damaged))


@pytest.mark.parametrize("data", [b"", b"\xcc", bytes(range(256)) * 300, b"\xcc\xcc\x01" * 30_000])
def test_bytes_come_back_from_each_of_their_forms(data):
    assert b"".join(outline.byte_slices(encode(list(data)))) == data
    assert b"".join(outline.byte_slices(encode(data))) == data
    assert b"".join(outline.byte_slices(b"\x92\xcd\x00\x07\x08")) == b"\x07\x08"


def test_values_are_counted_at_every_level():
    packed = encode([[200] * 100, {"key": [0.5] * 100}, b"one value"])
    assert outline.holds_more_than(packed, 205)
    assert not outline.holds_more_than(packed, 206)
