"""Frames that are cut up, forged or malformed."""

import os

import pytest
from msgspec.msgpack import encode

from epigraph.shared.limits import MAX_CALLS_PER_FRAME, MAX_REQUEST_FRAME_BYTES
from tests.support.daemons import SECRET
from tests.support.tiny_client import RemoteError, framed, from_secret

OPERATOR = from_secret(SECRET)


def farewell(raw):
    """The code and message with which the daemon ends a connection."""
    id, code, message = raw.reply()
    assert id == 0
    with pytest.raises((EOFError, ConnectionResetError)):
        raw.read_frame()
    return code, message


def write(raw, graph, id=1):
    return raw.seal(encode([[id, ["node.add", graph, str(id)]]]))


def test_frames_may_come_byte_by_byte_or_run_together(raw, graph):
    for byte in write(raw, graph, 1):
        raw.socket.sendall(bytes([byte]))
    second, third, fourth = (write(raw, graph, id) for id in (2, 3, 4))
    raw.socket.sendall(second + third + fourth[:9])
    assert [raw.reply()[0] for _ in range(3)] == [1, 2, 3]
    raw.socket.sendall(fourth[9:])
    assert raw.reply() == [4, None, {"version": 4, "changed": True}]


@pytest.mark.parametrize("forgery", ["altered", "reordered", "reflected", "foreign", "unsealed"])
def test_a_forged_frame_ends_the_connection_and_writes_nothing(raw, dial, graph, forgery):
    other = dial().greet(*OPERATOR)
    match forgery:
        case "altered":
            frame = write(raw, graph).replace(b"\xa11", b"\xa12", 1)
        case "reordered":
            frame = [write(raw, graph), write(raw, graph, 2)][1]
        case "reflected":  # both counters are at 1
            raw.sending_key = raw.receiving_key
            frame = write(raw, graph)
        case "foreign":
            frame = write(dial().greet(*OPERATOR), graph)
        case "unsealed":
            frame = framed(encode([[1, ["node.add", graph, "n"]]]))
    raw.socket.sendall(frame)
    assert farewell(raw)[0] == "auth"
    assert other.call("graph.version", graph) == 0


def test_a_replayed_frame_is_not_run_again(raw, dial, graph):
    raw.call("node.add", graph, "n")
    frame = raw.seal(encode([[2, ["node.update", graph, "n", b"\x80", [], encode({"a": [1]})]]]))
    raw.socket.sendall(frame + frame)
    assert raw.reply()[:2] == [2, None]
    assert farewell(raw)[0] == "auth"
    assert dial().greet(*OPERATOR).call("node.get", graph, "n") == {"a": [1]}


def test_a_replayed_handshake_is_refused(dial, monkeypatch):
    monkeypatch.setattr(os, "urandom", bytes)
    recorded = dial().greet(*OPERATOR)
    recorded.sent = 0
    replay = dial()
    replay.socket.sendall(framed(encode(["epigraph", 1, "@operator", 0, bytes(32)])))
    replay.read_greeting()
    replay.socket.sendall(recorded.seal(b""))
    with pytest.raises(RemoteError, match="auth"):
        replay.read_greeting()


@pytest.mark.parametrize(
    ("opening", "complaint"),
    [
        (framed(encode(["epigraph", 2, {"any": "shape"}])), "speaks protocol 2"),
        (framed(encode(["epigraph", 1, "a", 1, b"short nonce"])), "not a hello"),
        (framed(b"\xc1"), "not a hello"),
        ((513).to_bytes(4, "big") + b"\x95", "limit of 512"),
    ],
)
def test_a_bad_hello_is_refused_by_name(dial, opening, complaint):
    stranger = dial()
    stranger.socket.sendall(opening)
    with pytest.raises(RemoteError, match=complaint):
        stranger.read_greeting()


def test_an_oversized_frame_is_refused_as_soon_as_it_is_announced(raw):
    raw.socket.sendall((MAX_REQUEST_FRAME_BYTES + 1).to_bytes(4, "big"))
    code, message = farewell(raw)
    assert code == "limit_exceeded"
    assert str(MAX_REQUEST_FRAME_BYTES) in message


@pytest.mark.parametrize(
    ("body", "code"),
    [
        pytest.param(b"", "invalid_request", id="empty"),
        pytest.param(encode({"id": 1}), "invalid_request", id="a map"),
        pytest.param(encode([[0, ["service.status"]]]), "invalid_request", id="id 0"),
        pytest.param(encode([[1, ["service.status"]]]) + b"\0", "invalid_request", id="trailing"),
        pytest.param(encode([[1, ["service.status"]]])[:-1], "invalid_request", id="cut short"),
        pytest.param(b"\xdd\xff\xff\xff\xff", "invalid_request", id="a false count"),
        pytest.param(b"\x91\x92\x01" + b"\x91" * 10**6 + b"\0", "invalid_request", id="bottomless"),
        pytest.param(
            encode([[1, ["intent.create", "g", "task", [[[]] * 1024] * 1024]]]),
            "limit_exceeded",
            id="too many values",
        ),
        pytest.param(
            encode([[1, ["service.status"]]] * (MAX_CALLS_PER_FRAME + 1)),
            "limit_exceeded",
            id="too many calls",
        ),
    ],
)
def test_a_frame_that_is_not_a_list_of_calls_gets_a_farewell(raw, body, code):
    raw.socket.sendall(raw.seal(body))
    assert farewell(raw)[0] == code
