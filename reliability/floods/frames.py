"""Floods of frames that are too large, too deep, too wide or too slow."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Raw
from msgspec.msgpack import encode

from epigraph.server.epistemic.connection import MAX_FRAME_BYTES
from epigraph.shared.limits import GREETING_SECS, MAX_REQUEST_FRAME_BYTES, MIB, TRICKLE_SECS
from epigraph.shared.wire.outline import array_of
from tests.server.epistemic.peer import request
from tests.support.transports import tls_opening

from ..campaign import require
from .flooder import GRAPH, Flooder, count_dropped, drain, push

_LARGEST = MAX_REQUEST_FRAME_BYTES - 1024
_DEEP = Raw(b"\x91" * _LARGEST + b"\0")
_WIDE = array_of(_LARGEST, b"\x90" * _LARGEST)
_WIDE_BELOW = array_of(_LARGEST // 16, (b"\x9f" + b"\x90" * 15) * (_LARGEST // 16))
_TRICKLERS = 25  # of each kind


def oversized_frames(flooder: Flooder, repeats: int) -> None:
    """Before and after authentication, in both protocols."""

    def past(limit: int, first_byte: bytes) -> bytes:
        return flooder.random.randint(limit + 1, 2**32 - 1).to_bytes(4) + first_byte * 4 * MIB

    for _ in range(repeats):
        for connection, data in (
            (flooder.unauthenticated(tls=True), past(MAX_FRAME_BYTES * 2, b"\x95")),
            (flooder.unauthenticated(), past(MAX_FRAME_BYTES * 2, b"\x85")),
            (flooder.agent().socket, past(MAX_REQUEST_FRAME_BYTES, b"\x91")),
            (flooder.epistemic().socket, past(MAX_FRAME_BYTES, b"\x85")),
        ):
            with flooder.refusal():
                push(connection, data)
                drain(connection)


def nested_frames(flooder: Flooder, repeats: int) -> None:
    """Millions of values, inside each other or side by side, in a frame of the largest size."""
    for _ in range(repeats):
        for header in (b"\x91", b"\x81"):
            connection = flooder.unauthenticated(tls=header == b"\x91")
            with flooder.refusal():
                push(connection, (500).to_bytes(4) + header * 500)
                drain(connection)
        for call in _calls():
            agent = flooder.agent()
            frame = agent.seal(encode([[1, call]]))
            with flooder.refusal():
                agent.socket.sendall(frame)
                _, code, message = agent.reply()
            require(code in ("invalid_request", "limit_exceeded"), f"{call[0]} gave {message}")
        wire = flooder.epistemic()
        for method, params in _requests():
            frame = request(wire.next_id(), method, **params)
            with flooder.refusal():
                wire.socket.sendall(frame)
                require("error" in wire.reply(), f"{method} took a frame of millions of values")


def _calls() -> Iterator[list[object]]:
    for value in (_DEEP, _WIDE, _WIDE_BELOW):
        yield ["intent.create", GRAPH, "task", value]
        yield ["node.add", GRAPH, "n", encode({"a": value})]
    yield ["node.add", GRAPH, "n", b"\x82\xa1a" + b"\x91" * 900 + b"\0\xa1a\0"]


def _requests() -> Iterator[tuple[str, dict[str, object]]]:
    for value in (_DEEP, _WIDE):
        yield "TouchNodes", {"node_ids": value}
        yield "FromMsgpack", {"msgpack": value}
        yield "AddNode", {"node_id": "n", "properties_msgpack": encode({"a": value})}
        yield "BatchUpdate", {"operations_msgpack": encode([value])}


def costly_frames(flooder: Flooder, repeats: int) -> None:
    """Within the limits and slow to decode, on many connections at once."""
    body = encode([[1, ["intent.create", GRAPH, "task", array_of(MIB // 2, b"\x90" * (MIB // 2))]]])
    agents = [flooder.agent() for _ in range(40 * repeats)]
    frames = [agent.seal(body) for agent in agents]
    for part in (slice(-1), slice(-1, None)):  # so that they all end together
        for agent, frame in zip(agents, frames, strict=True):
            agent.socket.sendall(frame[part])
    flooder.refused += sum(agent.reply()[1] == "limit_exceeded" for agent in agents)


def trickled_frames(flooder: Flooder, repeats: int) -> None:
    """Each connection begins a frame, or a TLS handshake, and then sends a byte now and then."""
    connections = []
    for _ in range(_TRICKLERS):
        for connection, start in (
            (flooder.unauthenticated(tls=True), (500).to_bytes(4) + b"\x95"),
            (flooder.unauthenticated(), (MIB).to_bytes(4) + b"\x85"),
            (flooder.unauthenticated(), tls_opening()[:9]),
            (flooder.agent().socket, MIB.to_bytes(4)),
            (flooder.epistemic().socket, MIB.to_bytes(4)),
        ):
            connection.sendall(start)
            connections.append(connection)

    def trickle() -> None:
        for connection in connections:
            with suppress(OSError):
                connection.send(b"\0")

    allowed = 1.6 * max(GREETING_SECS, TRICKLE_SECS)
    flooder.refused += count_dropped(connections, len(connections), allowed, trickle)
