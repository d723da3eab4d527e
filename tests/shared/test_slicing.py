from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from epigraph.shared.properties import pack
from epigraph.shared.slicing import cut


@given(st.lists(st.binary(max_size=40), max_size=200), st.integers(1, 80), st.integers(1, 4000))
def test_each_piece_is_as_long_as_the_limits_allow(items, max_items, max_bytes):
    def fits(piece):
        return len(piece) <= max_items and sum(len(pack(item)) for item in piece) <= max_bytes

    pieces = list(cut(items, max_items, max_bytes))
    assert [item for piece in pieces for item in piece] == items
    assert all(fits(piece) or len(piece) == 1 for piece in pieces)
    assert not any(fits(piece + after[:1]) for piece, after in pairwise(pieces))
