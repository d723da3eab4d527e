"""One token cannot take the gateway's memory or connections from the others."""

import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from epigraph.apps.http.limits import MAX_BODY_BYTES, MAX_TOKEN_REQUESTS
from epigraph.shared.limits import MIB


@pytest.fixture
def gateway(shared_daemon, start_gateway):
    return start_gateway([shared_daemon])


@pytest.fixture
def send(gateway):
    """Opens a connection, sends as much of a request as is taken at once, and reads nothing."""
    address = urlsplit(gateway.url)

    def send(caller, operation, body, framing=None):
        connection = stack.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect((address.hostname, address.port))
        connection.settimeout(0.02)
        head = (
            f"POST /ops/{operation} HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {caller.token}\r\n"
            f"{framing or f'Content-Length: {len(body)}'}\r\n\r\n"
        )
        with suppress(TimeoutError):
            connection.sendall(head.encode() + body)
        connection.settimeout(30)
        return connection

    with ExitStack() as stack:
        yield send


def resident_mib(gateway):
    return psutil.Process(gateway.process.pid).memory_info().rss / MIB


@pytest.mark.parametrize("chunked", [False, True])
def test_unfinished_bodies_take_little_memory(gateway, send, chunked):
    greedy, honest = gateway.agent(), gateway.agent()
    before, body = resident_mib(gateway), b" " * (MAX_BODY_BYTES - 1)
    for _ in range(50):
        if chunked:
            send(greedy, "graph.list", b"7fffff\r\n" + body, "Transfer-Encoding: chunked")
        else:
            send(greedy, "graph.list", body, f"Content-Length: {MAX_BODY_BYTES}")
    honest.op("node.add", graph=honest.graph, id="large", properties={"text": "x" * 500_000})
    assert resident_mib(gateway) - before < 100  # the bodies come to 400


def test_large_bodies_wait_their_turn_and_are_all_served(gateway, send):
    caller = gateway.agent()
    connections = [send(caller, "graph.list", b" " * 100_000 + b"{}") for _ in range(12)]
    assert {connection.recv(12) for connection in connections} == {b"HTTP/1.1 200"}


def test_unread_replies_take_little_memory(gateway, send):
    greedy = gateway.agent()
    # JSON takes six bytes for each of these characters.
    greedy.op("node.add", graph=greedy.graph, id="large", properties={"text": "\x01" * 1_000_000})
    before, body = resident_mib(gateway), b'{"graph": "%b", "id": "large"}' % greedy.graph.encode()
    for _ in range(60):
        assert send(greedy, "node.get", body).recv(12) == b"HTTP/1.1 200"
    assert resident_mib(gateway) - before < 150  # the replies come to 340
    assert len(greedy.op("node.get", graph=greedy.graph, id="large")["text"]) == 1_000_000


def test_a_token_with_too_many_requests_holds_up_no_other(gateway, send):
    greedy, honest = gateway.agent(), gateway.agent()
    greedy.op("graph.list")
    for _ in range(MAX_TOKEN_REQUESTS):
        send(greedy, "graph.list", b"", "Content-Length: 2")
    honest.op("graph.list")
    assert greedy.refused("graph.list")[0] == 503
