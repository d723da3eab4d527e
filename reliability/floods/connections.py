"""Floods of connections: many that hold nothing, and fewer that each hold all they can."""

from collections import deque
from time import monotonic

from msgspec.msgpack import encode

from epigraph.server.net.open_connections import OPERATOR_SHARES, affordable
from epigraph.shared import limits
from epigraph.shared.limits import MAX_AGENT_BUFFER_BYTES, MAX_REQUEST_FRAME_BYTES, MIB
from tests.support.tiny_client import RemoteError
from tests.support.transports import tls_opening

from ..campaign import Violation, require
from .flooder import GRAPH, Flooder, count_dropped, push

_DROP_SECS = (
    limits.GREETING_SECS / 2
)  # shorter than the handshake's timeout, which would drop them too
_OVERLOAD = 4  # times the agent's share


def silent_connections(flooder: Flooder, repeats: int) -> None:
    """Too many unauthenticated connections, which send nothing or a few bytes."""
    slots = affordable(limits.MAX_GREETING_CONNECTIONS)
    for opening in (b"", b"\0", tls_opening()):
        connections = [flooder.unauthenticated() for _ in range(2 * slots)]
        for connection in connections:
            push(connection, opening)
        flooder.refused += count_dropped(connections, slots, _DROP_SECS)
        flooder.close()


def churning_connections(flooder: Flooder, repeats: int) -> None:
    """New connections as fast as they can be made, each left open until it is the oldest."""
    recent, slots = deque(), affordable(limits.MAX_GREETING_CONNECTIONS)
    deadline = monotonic() + repeats
    while monotonic() < deadline:
        recent.append(flooder.unauthenticated())
        if len(recent) > 2 * slots:
            flooder.refused += count_dropped([recent[0]], 1, _DROP_SECS)
            recent.popleft().close()


def too_many_connections(flooder: Flooder, repeats: int) -> None:
    for _ in range(affordable(limits.MAX_AGENT_CONNECTIONS)):
        flooder.agent()
    for _ in range(10 * repeats):
        with flooder.refusal():
            try:
                flooder.agent()
            except RemoteError as error:
                require(error.args[0] == "limit_exceeded", f"the refusal was {error}")
            else:
                raise Violation("an agent got more connections than its limit")


def unfinished_frames(flooder: Flooder, repeats: int) -> None:
    """Frames of the largest size, but for their last byte."""
    _fill_buffers(
        flooder,
        [flooder.agent().socket for _ in _connections_to_overfill(MAX_REQUEST_FRAME_BYTES)],
        1,
    )


def unfinished_epistemic_frames(flooder: Flooder, repeats: int) -> None:
    numbers = _connections_to_overfill(MAX_REQUEST_FRAME_BYTES // OPERATOR_SHARES * 2)
    _fill_buffers(flooder, [flooder.epistemic().socket for _ in numbers], OPERATOR_SHARES)


def _fill_buffers(flooder: Flooder, connections: list, shares: int) -> None:
    frame = MAX_REQUEST_FRAME_BYTES.to_bytes(4) + bytes(MAX_REQUEST_FRAME_BYTES - 1)
    for connection in connections:
        push(connection, frame)
    kept = shares * MAX_AGENT_BUFFER_BYTES // MAX_REQUEST_FRAME_BYTES + 2
    flooder.refused += count_dropped(connections, len(connections) - kept, _DROP_SECS)


def unanswered_calls(flooder: Flooder, repeats: int) -> None:
    """Large calls that wait for an event."""
    size = 8 * MIB
    call = [1, ["event.read", GRAPH, flooder.agent().call("graph.version", GRAPH), 60]]
    body = encode([[*call, None, {"x-padding": bytes(size)}]])
    agents = [flooder.agent() for _ in _connections_to_overfill(size)]
    for agent in agents:
        push(agent.socket, agent.seal(body))
    _expect_shedding(flooder, agents, size)


def unread_replies(flooder: Flooder, repeats: int) -> None:
    ids, writer = [str(number) for number in range(16)], flooder.agent()
    for id in ids:
        writer.call("node.add", GRAPH, id, encode({"text": "x" * (MIB - 16)}))
    agents = [flooder.agent() for _ in _connections_to_overfill(len(ids) * MIB)]
    for agent in agents:
        agent.send([[1, ["algorithm.subgraph", GRAPH, ids]]])
    _expect_shedding(flooder, agents, len(ids) * MIB)


def _expect_shedding(flooder: Flooder, agents: list, size: int) -> None:
    wanted = len(agents) - MAX_AGENT_BUFFER_BYTES // size - 2
    flooder.refused += count_dropped([agent.socket for agent in agents], wanted, 30)


def _connections_to_overfill(size: int) -> range:
    return range(_OVERLOAD * MAX_AGENT_BUFFER_BYTES // size)
