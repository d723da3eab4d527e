"""Remote MCP, through the official clients, and the gateway's TLS."""

import asyncio
import json
import shutil
import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp import MCPError

from benchmarks.peers import typescript_sdk
from epigraph.apps.mcp.table import select_tools
from tests.support.mcp_hosts import entity, remote_host


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_python_client_has_the_tokens_tools_and_rights(gateway, mode):
    ann, bea = gateway.agent(), gateway.agent()
    async with remote_host(gateway.url + "/mcp", ann.token, mode=mode) as host:
        assert host.client.protocol_version.startswith("2026" if mode == "auto" else "2025")
        assert [tool.name for tool in (await host.client.list_tools()).tools] == [*select_tools()]
        await host("create_entities", entities=[entity("api", "on 8443")])
        assert ann.op("node.get", graph=ann.graph, id="api")["observations"] == ["on 8443"]
        assert bea.graph in await host.error("read_graph", graph=bea.graph)
        waiting = asyncio.ensure_future(host("read_inbox", waitSeconds=30))
        async with remote_host(gateway.url + "/mcp?tools=messages", bea.token, mode=mode) as other:
            await other("send_message", to=ann.id, text="hello")
            with pytest.raises(MCPError, match="read_graph not found"):
                await other("read_graph")
        assert [message["text"] for message in (await waiting)["messages"]] == ["hello"]


async def test_one_teams_wait_leaves_another_teams_messages(gateway):
    for team in "north", "south":
        gateway.operator.op("team.add", name=team)
    ann = gateway.agent(teams=["north", "south"])
    gateway.operator.op("channel.send", graph="channel:group:team:south", text="for south")
    for team, texts in ("north", []), ("south", ["for south"]), ("south", []):
        async with remote_host(f"{gateway.url}/mcp?team={team}", ann.token) as host:
            inbox = await host("read_inbox", waitSeconds=0.01)
            assert [message["text"] for message in inbox["messages"]] == texts


async def test_a_remote_caller_cannot_use_the_gateways_disk_or_model(gateway):
    async with remote_host(gateway.url + "/mcp?tools=all", gateway.agent().token) as host:
        assert "reads no files" in await host.error("ingest", path="README.md")
        assert "calls no chat model" in await host.error("learn", messages=[])
        assert (await host("ingest", path="README.md", text="Our own words."))["added"] == 1
        assert "Our own words." in (await host("recall", query="own words"))["text"]


def test_requests_that_are_refused(gateway):
    def status(caller, message, path="/mcp", **headers):
        return caller.post(path, json=message, headers=headers).status_code

    ann, listing = gateway.agent(), request("tools/list")
    assert status(ann, listing) == 200
    assert status(ann, {"jsonrpc": "2.0", "method": "notifications/initialized"}) == 202
    assert [it["id"] for it in ann.post("/mcp", json=[listing, request("ping", 2)]).json()] == [
        1,
        2,
    ]
    assert status(gateway.caller(), listing) == 401
    assert status(gateway.operator, listing) == 400
    assert status(ann, listing, origin="https://elsewhere.example") == 403
    assert status(ann, listing, "/mcp?tools=") == status(ann, listing, "/mcp?teem=shop") == 400
    assert status(ann, []) == ann.post("/mcp", content="{").status_code == 400
    for header in "mcp-protocol-version", "mcp-method":
        assert status(ann, listing, **{header: "other"}) == 400
    assert ann.get("/mcp").status_code == 405
    gateway.operator.op("agent.rotate", id=ann.id)
    assert status(ann, listing) == 401


VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
META = {VERSION_KEY: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
CALL = request("tools/call", 7, name="read_graph", _meta=META)
HEADERS = {
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": "read_graph",
}


def call_with(**params):
    return CALL | {"params": CALL["params"] | params}


@pytest.mark.parametrize(
    ("message", "headers", "status", "code"),
    [
        (CALL, {}, 200, None),
        (CALL, {"mcp-name": "=?base64?cmVhZF9ncmFwaA==?="}, 200, None),
        (CALL, {"mcp-name": "=?base64?cmVhZF9ncmFwaA?="}, 400, -32020),
        (CALL, {"mcp-name": "open_nodes"}, 400, -32020),
        (CALL, {"mcp-name": None}, 400, -32020),
        (CALL, {"mcp-method": None}, 400, -32020),
        (CALL, {"mcp-method": "Tools/Call"}, 400, -32020),
        (CALL, {"mcp-protocol-version": None}, 400, -32020),
        (CALL, {"mcp-protocol-version": "2025-11-25"}, 400, -32020),
        (call_with(_meta=None), {}, 400, -32602),
        (call_with(_meta={VERSION_KEY: "2026-07-28"}), {}, 400, -32602),
        (call_with(_meta=META | {VERSION_KEY: "2099-01-01"}), {}, 400, -32020),
        (
            call_with(_meta=META | {VERSION_KEY: "2099-01-01"}),
            {"mcp-protocol-version": "2099-01-01"},
            400,
            -32022,
        ),
        (call_with(name="nothing"), {"mcp-name": "nothing"}, 200, -32602),
        *(
            (request(method, 7, _meta=META), {"mcp-method": method, "mcp-name": None}, 404, -32601)
            for method in ("nothing/here", "ping", "initialize", "resources/subscribe")
        ),
    ],
)
def test_the_rules_of_the_stateless_revision(gateway, message, headers, status, code):
    sent = {name: value for name, value in (HEADERS | headers).items() if value}
    response = gateway.agent().post("/mcp", json=message, headers=sent)
    reply = response.json()
    assert (response.status_code, reply.get("error", {}).get("code")) == (status, code)
    assert reply["id"] == 7
    assert "mcp-session-id" not in response.headers


def test_the_stateless_revision_takes_no_batch_and_no_header_twice(gateway):
    ann = gateway.agent()
    assert ann.post("/mcp", json=[CALL], headers=HEADERS).status_code == 400
    assert ann.post("/mcp", json=[CALL]).status_code == 400
    twice = [*HEADERS.items(), ("mcp-name", "delete_entities")]
    response = httpx.post(
        gateway.url + "/mcp", json=CALL, headers=[*ann.headers.items(), *twice], trust_env=False
    )
    assert response.json()["error"]["code"] == -32020


def test_an_unknown_method_does_not_end_a_session_of_an_earlier_revision(gateway):
    response = gateway.agent().post("/mcp", json=request("nothing/here"))
    assert (response.status_code, response.json()["error"]["code"]) == (200, -32601)


async def test_a_host_cancels_its_own_wait_and_no_other(gateway):
    wait = request("tools/call", name="read_inbox", arguments={"waitSeconds": 50})
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    headers = gateway.agent().headers
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as client:

        def post(message, session):
            return client.post(
                gateway.url + "/mcp", json=message, headers={"mcp-session-id": session}
            )

        mine, other = (asyncio.ensure_future(post(wait, session)) for session in "ab")
        while not mine.done():
            await post(cancel, "a")
        assert (mine.result().status_code, other.done()) == (202, False)
        other.cancel()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
        .sign(key, hashes.SHA256())
    )
    folder, pem = tmp_path_factory.mktemp("tls"), serialization.Encoding.PEM
    (folder / "cert.pem").write_bytes(signed.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "cert.pem", folder / "key.pem"


def test_the_gateway_serves_tls_or_says_why_not(shared_daemon, start_gateway, certificate):
    cert, key = certificate
    gateway = start_gateway([shared_daemon], "--tls-cert", cert, "--tls-key", key)
    url = gateway.url.replace("127.0.0.1", "localhost") + "/health"
    trusting = ssl.create_default_context(cafile=cert)
    assert httpx.get(url, verify=trusting, trust_env=False).json()["status"] == "ok"
    with pytest.raises(httpx.TransportError):
        httpx.get(url.replace("https", "http"), trust_env=False)
    assert "private key" in shared_daemon.run("http", "--tls-cert", cert, check=False).stderr
    assert "needs --tls-cert" in shared_daemon.run("http", "--tls-key", key, check=False).stderr


@pytest.mark.skipif(not shutil.which("npm"), reason="the TypeScript SDK comes from npm")
def test_the_typescript_client_works_over_tls(shared_daemon, start_gateway, certificate):
    cert, key = certificate
    gateway = start_gateway([shared_daemon], "--tls-cert", cert, "--tls-key", key)
    done = subprocess.run(
        [shutil.which("node"), "--input-type=module"],
        input=Path(__file__).with_name("mcp_client.mjs").read_text(),
        cwd=typescript_sdk(),
        env={
            "MCP_URL": gateway.url.replace("127.0.0.1", "localhost") + "/mcp",
            "TOKEN": gateway.agent().token,
            "NODE_EXTRA_CA_CERTS": str(cert),
        },
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen == {"tools": [*select_tools()], "entities": 3000, "refused": True, "errors": []}


def test_a_batch_is_bounded(gateway):
    caller, pings = gateway.agent(), [{"method": "ping", "id": id} for id in range(65)]
    assert len(caller.post("/mcp", json=pings[:64]).json()) == 64
    assert caller.post("/mcp", json=pings).status_code == 400
