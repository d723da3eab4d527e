import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epigraph import AuthError, LimitExceeded
from epigraph.shared.wire.framing import HEADER_BYTES, FrameReader, frame
from epigraph.shared.wire.handshake import seal_for

BODIES = [b"first", b"", b"x" * 100]
STREAM = b"".join(map(frame, BODIES))


def seal(*, daemon, key=b"key", hello=b"hello", challenge=b"challenge"):
    return seal_for(key, hello, challenge, daemon=daemon)


def sealed(sender, body=b"body"):
    return sender.frame(body)[HEADER_BYTES:]


@pytest.mark.parametrize("step", [1, 3, len(frame(BODIES[0])), len(STREAM)])
def test_frames_are_the_same_however_the_stream_is_cut(step):
    reader = FrameReader(100)
    pieces = (STREAM[start : start + step] for start in range(0, len(STREAM), step))
    assert [body for piece in pieces for body in reader.feed(piece)] == BODIES
    assert not reader.in_frame


@settings(deadline=None, database=None)
@given(st.lists(st.binary(max_size=12).map(frame), max_size=5), st.lists(st.integers(0, 100)))
def test_a_body_that_looks_like_a_frame_stays_a_body(bodies, cuts):
    stream, reader = b"".join(map(frame, bodies)), FrameReader(100)
    edges = sorted([0, *cuts, 100])
    pieces = map(stream.__getitem__, map(slice, edges, edges[1:]))
    assert [body for piece in pieces for body in reader.feed(piece)] == bodies


def test_trailing_data_waits_for_the_rest_of_its_frame():
    reader = FrameReader(100)
    assert reader.feed(STREAM + frame(b"last")[:6]) == BODIES
    assert reader.in_frame
    assert reader.feed(b"st") == [b"last"]


@pytest.mark.parametrize("sent", [HEADER_BYTES, 105])
def test_a_large_frame_is_refused_by_its_header(sent):
    with pytest.raises(LimitExceeded, match="101 bytes is past the limit of 100"):
        FrameReader(100).feed(frame(bytes(101))[:sent])


def test_each_side_opens_the_others_frames():
    client, daemon = seal(daemon=False), seal(daemon=True)
    for body in BODIES:
        assert daemon.open(sealed(client, body)) == body
        assert client.open(sealed(daemon, body)) == body


def test_no_byte_can_be_altered_or_cut_off():
    honest = sealed(seal(daemon=False))
    for at in range(len(honest)):
        for forged in (honest[:at] + bytes([honest[at] ^ 1]) + honest[at + 1 :], honest[:at]):
            with pytest.raises(AuthError):
                seal(daemon=True).open(forged)


def test_a_frame_cannot_be_reordered_replayed_or_reflected():
    client, daemon = seal(daemon=False), seal(daemon=True)
    first, second = sealed(client), sealed(client)
    with pytest.raises(AuthError):
        daemon.open(second)
    daemon.open(first)
    for receiver in (daemon, client):
        with pytest.raises(AuthError):
            receiver.open(first)


@pytest.mark.parametrize("part", ["key", "hello", "challenge"])
def test_the_keys_depend_on_the_whole_handshake(part):
    with pytest.raises(AuthError):
        seal(daemon=True).open(sealed(seal(daemon=False, **{part: b"other"})))
