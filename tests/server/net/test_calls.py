"""One bad call is refused by name, and the others in its frame stand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw
from msgspec.msgpack import encode

from epigraph import EpigraphError
from epigraph.server.net.decoding import decode_calls
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.limits import MAX_RUNNING_CALLS

INVALID, LIMIT = "invalid_request", "limit_exceeded"


def adding(properties):
    return [["node.add", "g", "n", properties]]


def nested(levels):
    return b"\x81\xa1a" * levels + b"\0"


BAD_CALLS = {
    "unknown operation": ([["node.explode", "g"]], INVALID, "'node.explode'"),
    "no request": ([], INVALID, "operation's name"),
    "a map": ([{"op": "node.get"}], INVALID, "operation's name"),
    "too few fields": ([["node.get", "g"]], INVALID, "fields are graph, id"),
    "too many fields": ([["node.get", "g", "n", "more"]], INVALID, "fields are graph, id"),
    "wrong type": ([["node.get", "g", 7]], INVALID, "`id` must be text"),
    "not UTF-8": ([["node.get", "g", Raw(b"\xa1\xff")]], INVALID, "node.get"),
    "deep field": ([["node.get", "g", Raw(nested(500))]], INVALID, "`id` must be text"),
    "unknown value": ([["node.degree", "g", "n", "up"]], INVALID, "'up' in `direction`"),
    "a value like a path": (
        [["node.degree", "g", "n", "<= - at `$[9]"]],
        INVALID,
        "in `direction`",
    ),
    "unknown edit": ([["batch.apply", "g", [["mark", "k", 1]]]], INVALID, "'mark' in `edits"),
    "long id": ([["node.add", "g", "n" * 1025]], LIMIT, "`id` is too long"),
    "long cause": ([["node.count", "g"], "c" * 1025], LIMIT, "`cause` is too long"),
    "unknown extension": ([["node.count", "g"], None, {"trace": 1}], INVALID, "in `extensions`"),
    "a fifth part": ([["node.count", "g"], None, None, 1], INVALID, "node.count"),
    "bad graph name": ([["node.count", "a\nb"]], INVALID, "printable"),
    "properties as a list": (adding(encode([1])), INVALID, "must be a map"),
    "properties cut short": (adding(b"\x81\xa1a\xdd\xff\xff\xff\xff"), INVALID, "truncated"),
    "large properties": (adding(encode({"a": "x" * 2**20})), LIMIT, "1048576"),
    "deep properties": (adding(nested(65)), LIMIT, "64 levels"),
    "bottomless properties": (adding(nested(300_000)), LIMIT, "64 levels"),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_a_bad_call_is_refused_alone(raw, graph, case):
    call, code, words = BAD_CALLS[case]
    raw.send([[1, ["node.add", graph, "a"]], [2, *call], [3, ["node.add", graph, "b"]]])
    first, bad, last = sorted(raw.reply() for _ in range(3))
    assert (first[1], bad[1], last[1]) == (None, code, None)
    assert words in bad[2]
    assert raw.call("node.count", graph) == 2


VALUES = st.recursive(
    st.none()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=5)
    | st.binary(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


@settings(deadline=None, database=None, derandomize=True, max_examples=150)
@given(st.sampled_from(sorted(OPERATIONS)), st.lists(VALUES, max_size=6))
def test_any_fields_give_a_request_or_an_error_that_names_the_operation(name, fields):
    (envelope,) = decode_calls(encode([[1, [name, "g", *fields]]]))
    if isinstance(envelope.request, EpigraphError):
        assert name in str(envelope.request)
    else:
        assert type(envelope.request) is OPERATIONS[name]


def test_waits_past_the_limit_are_refused(raw, graph):
    for id in range(1, MAX_RUNNING_CALLS + 2):
        raw.send([[id, ["event.read", graph, 0, 60]]])
    assert raw.reply()[:2] == [MAX_RUNNING_CALLS + 1, LIMIT]


def test_the_id_of_a_running_call_cannot_be_used_again(raw, graph):
    raw.send([[1, ["event.read", graph, 0, 3]]] * 2)
    assert raw.reply()[:2] == [1, INVALID]
