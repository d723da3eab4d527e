"""Who may call, from where, and with how much."""

import asyncio
import socket
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest

from epigraph.apps.http.app import make_app
from epigraph.apps.http.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES
from epigraph.apps.http.pool import Pool
from epigraph.apps.http.replies import Unavailable
from epigraph.shared.errors import AuthError, InvalidRequest
from epigraph.shared.settings import Settings
from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import SECRET

FOREIGN_TOKEN = Credentials.from_secret("another secret").token


def exchange(gateway, data):
    address = gateway.operator.base_url.host, gateway.operator.base_url.port
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(data)
        return connection.recv(4096)


def test_only_health_is_open_even_if_the_gateway_could_read_the_secret(
    shared_daemon, start_gateway
):
    operator = Credentials.from_secret(SECRET).token
    gateway = start_gateway(
        [shared_daemon], GRAPH_SERVICE_AUTH_SECRET=SECRET, GRAPH_SERVICE_TOKEN=operator
    )
    assert gateway.caller().get("/health").json()["status"] == "ok"
    for token in (None, "nonsense", SECRET, FOREIGN_TOKEN, "eg1." + "A" * 1000):
        stranger = gateway.caller(token)
        assert stranger.refused("graph.list")[0] == 401
        response = stranger.get("/openapi.json", params={"token": operator})
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert gateway.agent().refused("agent.add", id="intruder")[0] == 403


def test_each_request_has_its_own_tokens_rights(gateway):
    one, other = gateway.agent(), gateway.agent()
    one.op("node.add", graph=one.graph, id="private")
    assert other.refused("node.has", graph=one.graph, id="private")[0] == 403
    one.op("grant.set", graph=one.graph, grantee=other.graph, level="read")
    assert other.op("node.has", graph=one.graph, id="private") is True


def test_a_rotated_token_fails_at_once(gateway):
    old = gateway.agent()
    assert old.op("node.count", graph=old.graph) == 0
    new = gateway.caller(gateway.operator.op("agent.rotate", id=old.id)["token"])
    assert old.get("/openapi.json").status_code == 401
    assert old.refused("node.count", graph=old.graph)[0] == 401
    assert new.op("node.count", graph=old.graph) == 0


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:3120", "Origin": "http://localhost:3120"}, 200),
        ({"Host": "[::1]:3120"}, 200),
        ({"Host": "Graphs.Example", "Origin": "https://graphs.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:3120", "Origin": "http://localhost:8000"}, 403),
    ],
)
def test_host_and_origin_are_checked(gateway, headers, status):
    assert gateway.operator.get("/health", headers=headers).status_code == status


def test_a_large_body_is_refused_whether_or_not_its_length_is_given(gateway):
    head = (
        "POST /ops/node.add HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {MAX_BODY_BYTES + 1}\r\n"
        f"Authorization: Bearer {gateway.operator.token}\r\n\r\n"
    )
    assert exchange(gateway, head.encode()).startswith(b"HTTP/1.1 413")
    chunks = iter([b" " * MAX_BODY_BYTES, b"{}"])
    assert gateway.operator.post("/ops/graph.list", content=chunks).status_code == 413


def test_headers_without_end_are_refused(gateway):
    head = b"GET /health HTTP/1.1\r\nX-Long: ".ljust(MAX_HEAD_BYTES + 1, b"x")
    assert b"past the limit" in exchange(gateway, head)


@pytest.mark.parametrize(("levels", "status"), [(63, 200), (64, 413), (900, 413), (100_000, 413)])
def test_nesting_is_limited(gateway, levels, status):
    nested = "[" * levels + "]" * levels
    body = f'{{"graph": "nested", "id": "n", "properties": {{"a": {nested}}}}}'
    assert gateway.operator.post("/ops/node.add", content=body).status_code == status


@pytest.mark.parametrize("levels", [65, 900, 100_000])
def test_nesting_is_limited_in_an_intent_nodes_attributes(gateway, levels):
    body = f'{{"node_type": "task", "attributes": {"[" * levels + "]" * levels}}}'
    assert gateway.operator.post("/nodes?graph=nested", content=body).status_code == 413


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/ops/graph.list", b"{", 400),
        ("POST", "/ops/graph.list", b'{"prefix": "\xff"}', 400),
        ("POST", "/ops/graph.list?prefix=a", b"", 400),
        ("GET", "/feeds/graph?graph=a&graph=b", b"", 400),
        ("POST", "/ops/node.fetch", b"", 404),
        ("GET", "/elsewhere", b"", 404),
        ("GET", "/ops/graph.list", b"", 405),
    ],
)
def test_a_malformed_request_gets_a_code_and_a_message(gateway, method, path, body, status):
    response = gateway.operator.request(method, path, content=body)
    assert (response.status_code, list(response.json())) == (status, ["code", "message"])


async def test_the_pool_closes_only_idle_clients_and_only_for_good_tokens(gateway, shared_daemon):
    first, second, third = (gateway.agent().token for _ in range(3))
    pool = Pool(Settings(endpoints=(shared_daemon.endpoint,)), size=2)
    async with AsyncExitStack() as held:
        held.push_async_callback(pool.close)
        busy = await held.enter_async_context(pool.acquire(first))
        async with pool.acquire(second) as idle:
            with pytest.raises(Unavailable, match="2 tokens"):
                await held.enter_async_context(pool.acquire(third))
        with pytest.raises(AuthError):
            await held.enter_async_context(pool.acquire(FOREIGN_TOKEN))
        await idle.authenticate()
        async with pool.acquire(third) as recent:
            await pool.close_idle(0)
        await pool.close_idle()
        await recent.authenticate()
        await pool.close_idle(0)
        with pytest.raises(InvalidRequest, match="closed"):
            await recent.authenticate()
        await busy.authenticate()
        with pytest.raises(InvalidRequest, match="closed"):
            await idle.authenticate()


async def test_hanging_up_ends_a_wait(gateway, shared_daemon):
    pool, sent = Pool(Settings(endpoints=(shared_daemon.endpoint,))), asyncio.Queue()
    headers = [
        (b"host", b"localhost"),
        (b"authorization", b"Bearer " + gateway.agent().token.encode()),
    ]
    scope = {"type": "http", "method": "POST", "path": "/ops/inbox.read", "query_string": b""}
    received = asyncio.Queue()
    received.put_nowait({"type": "http.request", "body": b'{"wait": 60}'})
    received.put_nowait({"type": "http.disconnect"})
    await make_app(pool, [], asyncio.Event())(scope | {"headers": headers}, received.get, sent.put)
    await pool.close()
    assert sent.empty()


def test_the_command_prints_the_operators_token(gateway, shared_daemon):
    assert shared_daemon.run("http", "token").stdout.strip() == gateway.operator.token


def test_the_command_says_why_it_cannot_start(gateway, shared_daemon):
    port = gateway.operator.base_url.port
    taken = shared_daemon.run("http", "--host", "127.0.0.1", "--port", port, check=False)
    assert "cannot listen" in taken.stderr
    program = "import sys, epigraph.apps.cli as cli; sys.modules['uvicorn'] = None; cli.main()"
    bare = subprocess.run(
        [sys.executable, "-c", program, "http"], capture_output=True, text=True, timeout=60
    )
    assert ".[http]" in bare.stderr
