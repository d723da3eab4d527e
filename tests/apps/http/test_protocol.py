"""Slow senders are cut off, and nobody else is. The period is shortened for these tests."""

import asyncio
from contextlib import suppress

import psutil
import pytest

from epigraph.apps.http import protocol, server
from epigraph.apps.http.server import Gateway, listen
from epigraph.shared.limits import MIN_TRICKLE_BYTES
from epigraph.shared.settings import Settings
from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import SECRET

PERIOD_SECS = 0.5
TOKEN = Credentials.from_secret(SECRET).token
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


def head(length, operation="graph.list", token=TOKEN):
    return (
        f"POST /ops/{operation} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Length: {length}\r\n\r\n"
    ).encode()


@pytest.fixture
async def connect(shared_daemon, monkeypatch):
    monkeypatch.setattr(protocol, "TRICKLE_SECS", PERIOD_SECS)
    monkeypatch.setattr(server, "UNREAD_SECS", 2 * PERIOD_SECS)
    ready, writers = asyncio.Event(), []
    gateway = Gateway(Settings(endpoints=(shared_daemon.endpoint,)), [], ready.set)

    async def open_with(data):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writers.append(writer)
        writer.write(data)
        return reader, writer

    with listen("127.0.0.1", 0) as listener:
        serving = asyncio.create_task(gateway.serve([listener]))
        await ready.wait()
        yield open_with
        for writer in writers:
            writer.close()
        gateway.should_exit = True
        await serving


async def trickle(connection, drop):
    """What the gateway says before it hangs up on a sender that never stops."""
    reader, writer = connection
    reply = b""
    with suppress(ConnectionResetError):  # a drop crossed the hanging up
        while not reader.at_eof():
            try:
                reply += await asyncio.wait_for(reader.read(4096), PERIOD_SECS / 2.5)
            except TimeoutError:
                writer.write(drop)
    return reply


async def test_slow_senders_are_cut_off_while_others_are_served(connect):
    cases = {
        "silent": (b"", b"", b""),
        "headers": (b"GET /health HTTP/1.1\r\nX-Slow: ", b"x", b"HTTP/1.1 408"),
        "body": (head(10**6), b" ", b"HTTP/1.1 408"),
        "blank lines after a reply": (HEALTH, b"\r\n", b"HTTP/1.1 200"),
        "a refused body": (head(10**9, token="none"), b" " * MIN_TRICKLE_BYTES, b"HTTP/1.1 401"),
        "silent after a refused body": (head(1, token="none"), b" ", b"HTTP/1.1 401"),
    }
    slow = [trickle(await connect(first), drop) for first, drop, _ in cases.values()]
    honest, _ = await connect(HEALTH)
    async with asyncio.timeout(30):
        served, *replies = await asyncio.gather(honest.readline(), *slow)
    assert served.startswith(b"HTTP/1.1 200")
    assert {case: reply[:12] for case, reply in zip(cases, replies, strict=True)} == {
        case: status for case, (*_, status) in cases.items()
    }


async def test_a_steady_body_and_a_long_wait_outlast_the_period(connect):
    wait = b'{"graph": "quiet", "wait": %f}' % (2.5 * PERIOD_SECS)
    waiting, _ = await connect(head(len(wait), "event.read") + wait)
    parts = 25
    steady, writer = await connect(head(parts * MIN_TRICKLE_BYTES + 2))
    for _ in range(parts):
        writer.write(b" " * MIN_TRICKLE_BYTES)
        await asyncio.sleep(PERIOD_SECS / 10)  # the pace of a slow link
    writer.write(b"{}")
    assert (await steady.readline()).startswith(b"HTTP/1.1 200")
    assert (await waiting.readline()).startswith(b"HTTP/1.1 200")


async def test_silent_connections_make_room_for_a_request(connect, monkeypatch):
    monkeypatch.setattr(protocol, "TRICKLE_SECS", 60)
    monkeypatch.setattr(protocol.BoundedProtocol, "max_connections", 5)
    wait = b'{"graph": "quiet", "wait": 1}'
    waiting, _ = await connect(HEALTH + head(len(wait), "event.read") + wait)
    await waiting.readuntil(b"}")
    silent = [(await connect(b""))[0] for _ in range(20)]
    honest, _ = await connect(HEALTH)
    assert (await honest.readline()).startswith(b"HTTP/1.1 200")
    assert (await waiting.readline()).startswith(b"HTTP/1.1 200")
    assert await silent[0].read() == b""


async def test_too_many_requests_sent_ahead_are_refused(connect):
    few, _ = await connect(HEALTH * 10)
    for _ in range(10):
        assert b"HTTP/1.1 200" in await few.readuntil(b"}")
    many, _ = await connect(HEALTH * 1000)
    assert (await many.readline()).startswith(b"HTTP/1.1 400")


async def test_a_reply_that_is_not_read_is_dropped(connect, shared_daemon):
    async with shared_daemon.connect() as client:
        await client.graph("global:large").add_node("a", {"text": "\x01" * 1_000_000})
    read = b'{"graph": "global:large", "id": "a"}'
    reader, writer = await connect((head(len(read), "node.get") + read) * 5)
    await reader.readline()
    port = writer.get_extra_info("sockname")[1]
    async with asyncio.timeout(30):
        while any(it.raddr and it.raddr.port == port for it in psutil.Process().net_connections()):
            await asyncio.sleep(0.1)
