from contextlib import suppress
from datetime import UTC, datetime
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epigraph import InvalidRequest, LimitExceeded
from epigraph.shared.limits import MAX_NESTING_LEVELS, MAX_PROPERTIES_BYTES
from epigraph.shared.properties import check, pack, unpack


def nested(levels):
    value = 0
    for _ in range(levels - 1):
        value = [value]
    return {"a": value}


def test_values_come_back_as_they_went():
    values = {"é": [None, True, -(2**63), 2**64 - 1, 0.1, b"\xff", {1: "x"}, datetime.now(UTC)]}
    assert check(pack(values)) == values


def test_mappings_and_numpy_values_become_plain():
    given = MappingProxyType({"vector": np.arange(2), "score": np.float32(0.5)})
    assert check(pack(given)) == {"vector": [0, 1], "score": 0.5}


@pytest.mark.parametrize("value", [object(), 2**64, "\ud800", 1j])
def test_a_value_that_cannot_be_stored_is_refused(value):
    with pytest.raises(InvalidRequest, match="cannot encode"):
        pack({"a": value})


def test_a_cycle_is_refused():
    cycle = {}
    cycle["self"] = cycle
    with pytest.raises(LimitExceeded, match="nested"):
        pack(cycle)


def test_the_limits_are_exact():
    assert check(pack(nested(MAX_NESTING_LEVELS)))
    with pytest.raises(LimitExceeded, match="64 levels"):
        check(pack(nested(MAX_NESTING_LEVELS + 1)))
    largest = "x" * (MAX_PROPERTIES_BYTES - 8)
    assert check(pack({"a": largest}))
    with pytest.raises(LimitExceeded, match=str(MAX_PROPERTIES_BYTES)):
        check(pack({"a": largest + "x"}))


@pytest.mark.parametrize("levels", [MAX_NESTING_LEVELS + 1, 900])
def test_a_repeated_key_hides_no_nesting(levels):
    def hidden(levels):
        return b"\x82\xa1a" + b"\x91" * (levels - 1) + b"\0\xa1a\0"

    assert check(hidden(MAX_NESTING_LEVELS)) == {"a": 0}
    with pytest.raises(LimitExceeded, match="64 levels"):
        check(hidden(levels))


def test_width_is_not_taken_for_depth():
    assert len(check(pack({"rows": [[{}]] * 1000}))["rows"]) == 1000
    assert check(pack(nested(MAX_NESTING_LEVELS) | {"text": "\u0410" * 100}))


@pytest.mark.parametrize(
    "packed",
    [b"", b"\x90", b"\x81\x01\x01", b"\x80\0", b"\x81\xa1a\xd4\x05\0", b"\x81\xa1a\x81\x80\0"],
    ids=["empty", "a list", "a number as key", "trailing data", "an extension", "a map as key"],
)
def test_what_a_reader_could_not_decode_is_refused(packed):
    with pytest.raises(InvalidRequest, match="must be a map"):
        check(packed)


@settings(deadline=None, database=None, max_examples=300)
@given(st.binary(max_size=20))
def test_any_bytes_are_refused_or_can_be_merged_later(value):
    with suppress(InvalidRequest):
        assert unpack(pack(check(b"\x81\xa1a" + value))).keys() == {"a"}
