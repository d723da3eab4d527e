"""Who a client is, and how it knows the daemon."""

import asyncio
import socket
import ssl
import threading

import pytest
from msgspec.structs import replace

import epigraph
from epigraph import AccessDenied, AuthError, InvalidRequest
from epigraph.shared.wire.auth import Credentials
from epigraph.shared.wire.placement import parse_endpoint
from tests.support.daemons import SECRET


@pytest.fixture
def tcp(start_daemon):
    """The TCP endpoint of a daemon."""
    with start_daemon("--tcp-addr", "127.0.0.1:0").connect_sync() as client:
        (status,) = client.status().values()
    return next(url for url in status.usage.listening if url.startswith("tcp://"))


async def test_a_token_cannot_pass_for_another_agent(mode, daemon, admin):
    token = await admin.agents.add("coder")
    await admin.agents.add("reviewer")
    with pytest.raises(AccessDenied, match="the token is coder's"):
        await mode.connect(daemon, token=token, agent="reviewer")
    for name, epoch in [("reviewer", 1), ("reviewer", 0), ("@operator", 0), ("coder", 2)]:
        forged = replace(Credentials.from_token(token), agent=name, epoch=epoch).token
        with pytest.raises(AuthError, match="check the token"):
            await mode.connect(daemon, token=forged)
        assert f"the key for {name!r} is not this daemon's" in daemon.log


async def test_rotation_ends_a_token_at_once_and_keeps_the_graph(mode, daemon, admin):
    old = await admin.agents.add("coder")
    notes = (await mode.connect(daemon, token=old)).graph("agent:coder")
    await mode(notes.add_node, "kept")
    waiting = asyncio.create_task(mode.next(notes.follow()))
    await mode(notes.version)

    new = await admin.agents.rotate("coder")

    for attempt in (waiting, mode(notes.add_node, "late"), mode.connect(daemon, token=old)):
        with pytest.raises(AuthError, match="rotated"):
            await attempt
    notes = (await mode.connect(daemon, token=new)).graph("agent:coder")
    assert [node.id for node in await mode(notes.find)] == ["kept"]


async def test_a_wrong_secret_is_refused(mode, daemon):
    with pytest.raises(AuthError, match="check the token or secret"):
        await mode.connect(daemon, secret="another secret")


@pytest.mark.parametrize(
    ("options", "error"),
    [({"tokn": "x"}, TypeError), ({"token": ""}, InvalidRequest), ({"agent": ""}, InvalidRequest)],
)
async def test_a_slip_in_the_options_does_not_give_the_operator(
    mode, shared_daemon, options, error
):
    with pytest.raises(error):
        await mode.connect(shared_daemon, **options)


async def test_a_token_alone_is_enough_over_tls(mode, tcp):
    admin = await mode.connect(epigraph, endpoints=[tcp], secret=SECRET)
    coder = await mode.connect(epigraph, endpoints=[tcp], token=await mode(admin.agents.add, "c"))
    properties = {"text": "x" * 900_000}
    await mode(coder.graph("agent:c").add_node, "n", properties)
    assert await mode(coder.graph("agent:c").get_node, "n") == properties


async def test_a_daemon_with_another_tls_key_is_refused(mode, tcp):
    right_key = replace(Credentials.from_secret(SECRET), pin=bytes(32))
    for options in ({"secret": "another secret"}, {"token": right_key.token}):
        with pytest.raises(AuthError, match="TLS key"):
            await mode.connect(epigraph, endpoints=[tcp], **options)


def test_the_daemon_speaks_only_tls_1_3(tcp):
    def negotiate(newest):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = newest
        with context.wrap_socket(socket.create_connection(parse_endpoint(tcp).address, 30)) as tls:
            return tls.version()

    assert negotiate(ssl.TLSVersion.TLSv1_3) == "TLSv1.3"
    with pytest.raises((ssl.SSLError, ConnectionResetError)):
        negotiate(ssl.TLSVersion.TLSv1_2)


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\0\0\0\2{}"])
async def test_another_kind_of_server_is_named_as_such(mode, shared_daemon, answer):
    path = shared_daemon.folder / "other"
    path.unlink(missing_ok=True)

    def serve():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(answer)

    with socket.create_server(str(path), family=socket.AF_UNIX) as server:
        threading.Thread(target=serve, daemon=True).start()
        with pytest.raises(AuthError, match="not an Epigraph daemon"):
            await mode.connect(shared_daemon, endpoints=[f"unix://{path}"])
