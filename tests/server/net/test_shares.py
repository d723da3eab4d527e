"""One agent's part of the connections and buffers, on a daemon whose limits are made small."""

import select
import sys
from contextlib import suppress
from itertools import count

import pytest
from msgspec.msgpack import encode

from epigraph.shared.limits import KIB, MIB
from tests.support.daemons import daemon_maker, wait_until
from tests.support.tiny_client import RemoteError, from_token

SMALL = f"""
from epigraph.apps.cli import main
from epigraph.shared import limits
limits.MAX_AGENT_CONNECTIONS, limits.MAX_AGENT_BUFFER_BYTES = 64, {MIB}
limits.HEARTBEAT_SECS, limits.TRICKLE_SECS, limits.UNREAD_SECS = 0.05, 1, 3
main()
"""

_numbers = count()


@pytest.fixture(scope="module")
def small():
    with daemon_maker() as make:
        daemon = make(launch=False)
        daemon.command = [sys.executable, "-c", SMALL]
        yield daemon.start()


@pytest.fixture
def new_agent(small, dial):
    """Gives a new agent's graph, and what opens its connections."""

    def new_agent():
        id = f"agent{next(_numbers)}"
        with small.connect_sync() as admin:
            identity = from_token(admin.agents.add(id))
        return f"agent:{id}", lambda: dial(small).greet(*identity)

    return new_agent


def test_an_agent_at_its_limit_of_connections_keeps_only_itself_out(new_agent):
    (_, greedy), (graph, other), held = new_agent(), new_agent(), []
    with pytest.raises(RemoteError, match=r"agent\d+ has its limit of \d+ connections"):
        held.extend(greedy() for _ in range(65))
    assert other().call("node.count", graph) == 0

    def connects():
        with suppress(RemoteError):
            return greedy()

    held[0].close()
    assert wait_until(connects, "the place to be free").call("service.ping") is None


def test_past_its_share_an_agent_loses_its_fullest_connection(new_agent):
    (graph, greedy), (_, other) = new_agent(), new_agent()
    fullest, *rest = connections = [greedy() for _ in range(3)]
    for connection, size in zip(connections, (3 * MIB, 600 * KIB, 600 * KIB), strict=True):
        padding = {"x-padding": bytes(size)}
        connection.send([[1, ["event.read", graph, 0, 60], None, padding]])
        connection.send([[2, ["service.ping"]]])
        assert connection.reply()[0] == 2
    assert fullest.reply()[:2] == [0, "limit_exceeded"]
    assert other().call("service.ping") is None
    greedy().call("node.add", graph, "n")
    assert [connection.reply()[:2] for connection in rest] == [[1, None]] * 2


def test_unread_replies_count_and_those_that_are_read_do_not(new_agent):
    graph, greedy = new_agent()
    ids, reader = list("abc"), greedy()
    for id in ids:
        reader.call("node.add", graph, id, encode({"text": id * 1_000_000}))
    for _ in range(3):
        assert len(greedy().call("algorithm.subgraph", graph, ids)["nodes"]) == 3
    idlers = [greedy(), greedy()]
    for idler in idlers:
        idler.send([[1, ["algorithm.subgraph", graph, ids]]])
        idler.stream.peek(1)
    reader.call("service.ping")
    sizes = sorted(len(idler.read_frame()) for idler in idlers)
    assert sizes[0] < 3_000_000 < sizes[1]


def test_a_client_that_reads_no_replies_is_disconnected(new_agent):
    graph, connect = new_agent()
    idler = connect()
    idler.call("node.add", graph, "n", encode({"text": "x" * 1_000_000}))
    idler.send([[id, ["node.get", graph, "n"]] for id in range(10, 15)])
    hang_up = select.poll()
    hang_up.register(idler.socket, select.POLLRDHUP)
    assert hang_up.poll(60_000)


def test_a_frame_that_is_left_unfinished_is_given_up_and_an_idle_connection_is_not(new_agent):
    _, connect = new_agent()
    idle, slow = connect(), connect()
    slow.socket.sendall(MIB.to_bytes(4) + bytes(100 * KIB))
    assert slow.reply()[:2] == [0, "shard_unavailable"]
    assert idle.call("service.ping") is None
