"""A client that sends too much, or takes too little, costs the daemon little and others nothing."""

import threading

import psutil
import pytest
from msgspec.msgpack import encode

from epigraph.shared.limits import MAX_UNANSWERED_BYTES, MIB
from tests.support.daemons import SECRET
from tests.support.tiny_client import from_secret

LARGE = {"text": "x" * 1_000_000}


def memory(daemon):
    return psutil.Process(daemon.process.pid).memory_info().rss


def send_until_blocked(raw, request, at_most):
    """How many calls went out whole."""
    raw.socket.settimeout(1)
    for id in range(1, at_most + 1):
        try:
            raw.send([[id, request]])
        except TimeoutError:
            return id - 1
    return at_most


@pytest.fixture
def connect(daemon, dial):
    return lambda: dial(daemon).greet(*from_secret(SECRET))


def test_replies_that_nobody_takes_are_not_made_until_they_are(daemon, connect):
    greedy, other = connect(), connect()
    other.call("node.add", "g", "n", encode(LARGE))
    before = memory(daemon)

    greedy.send([[id, ["node.get", "g", "n"]] for id in range(1, 201)])
    greedy.stream.peek(1)
    assert other.call("node.add", "g", "small")["changed"]
    assert memory(daemon) - before < 32 * MIB

    assert sorted(greedy.reply()[0] for _ in range(200)) == list(range(1, 201))


def test_a_client_that_takes_no_replies_is_read_no_further(connect):
    greedy, other = connect(), connect()
    other.call("node.add", "g", "n", encode(LARGE))
    assert send_until_blocked(greedy, ["node.get", "g", "n"], 20_000) < 20_000
    assert other.call("node.count", "g") == 1


def test_reading_stops_while_too_much_is_unanswered_and_then_goes_on(connect):
    greedy, other = connect(), connect()
    other.call("graph.create", "g")
    padding = {"x-padding": bytes(MIB)}
    count = 2 * MAX_UNANSWERED_BYTES // MIB

    def send_waits():
        for id in range(1, count + 1):
            greedy.send([[id, ["event.read", "g", 1, 60], None, padding]])

    sender = threading.Thread(target=send_waits, daemon=True)
    sender.start()
    sender.join(1.5)
    assert sender.is_alive()
    other.call("node.add", "g", "n")
    assert sorted(greedy.reply()[0] for _ in range(count)) == list(range(1, count + 1))


def test_a_follower_that_falls_behind_costs_nothing_and_misses_nothing(daemon):
    with daemon.connect_sync() as slow, daemon.connect_sync() as writer:
        follower, graph = slow.graph("g").follow(), writer.graph("g")

        def write(numbers):
            for number in numbers:
                graph.add_node("n", {"number": number, **LARGE})

        write(range(20))
        assert next(follower).version == 1
        before = memory(daemon)
        write(range(20, 100))
        assert memory(daemon) - before < 40 * MIB
        assert [next(follower).version for _ in range(99)] == list(range(2, 101))


def test_a_client_that_takes_no_replies_cannot_hold_up_a_stop(daemon, connect):
    greedy = connect()
    greedy.call("node.add", "g", "n", encode(LARGE))
    greedy.send([[id, ["node.get", "g", "n"]] for id in range(2, 100)])
    greedy.stream.peek(1)
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0
