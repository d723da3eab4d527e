"""Epigraph's own client, with only a gateway's address and a token."""

import asyncio
import multiprocessing
import threading
import time

import pytest

import epigraph
from epigraph.client.net.gateway_link import _Connection, shards_behind


def test_a_blocking_client_has_its_tokens_rights_and_its_own_errors(gateway):
    agent, other = gateway.agent(), gateway.agent()
    with epigraph.connect_sync(gateway=gateway.url, token=agent.token) as client:
        client.graph(agent.graph).remember("Prices are stored in cents")
        assert "cents" in client.context("prices", graphs=[agent.graph]).text
        with pytest.raises(epigraph.AccessDenied):
            client.graph(other.graph).add_node("a")
        with pytest.raises(epigraph.NotFound, match="not offered"):
            client.shutdown()
    assert agent.post("/client/call?shard=gateway", content=b"\x91").status_code == 400


def test_a_forked_child_does_not_read_its_parents_replies(gateway):
    agent = gateway.agent()
    with epigraph.connect_sync(gateway=gateway.url, token=agent.token, timeout=10) as client:
        graph = client.graph(agent.graph)

        def read_own(name):
            for _ in range(200):
                assert graph.get_node(name) == {"name": name}

        for name in "parent", "child":
            graph.add_node(name, {"name": name})
        child = multiprocessing.get_context("fork").Process(target=read_own, args=["child"])
        child.start()
        try:
            read_own("parent")
        finally:
            child.join()
        assert child.exitcode == 0


def test_the_secret_is_never_sent_and_a_wrong_address_is_named(gateway):
    with pytest.raises(epigraph.AuthError, match="needs an agent's token"):
        epigraph.connect_sync(gateway=gateway.url, secret="a secret that is long enough")
    token = gateway.agent().token
    with pytest.raises(epigraph.InvalidRequest, match="gateway"):
        epigraph.connect_sync(gateway="graphs.example", token=token)
    with pytest.raises(epigraph.NotFound, match="no route"):
        epigraph.connect_sync(gateway=f"{gateway.url}/mcp", token=token)


async def test_a_client_reaches_every_shard_behind_a_gateway(start_daemon, start_gateway):
    gateway = start_gateway([start_daemon(), start_daemon()])
    reader, senders = gateway.agent(), [gateway.agent() for _ in range(6)]
    with pytest.raises(epigraph.InvalidRequest, match="/client/shards"):
        await epigraph.connect(gateway=gateway.url, token=reader.token)
    options = {"gateway": gateway.url, "endpoints": shards_behind(gateway.url, reader.token)}
    async with epigraph.connect(token=reader.token, **options) as client:
        for sender in senders:
            waiting = asyncio.ensure_future(client.inbox.wait(30))
            async with epigraph.connect(token=sender.token, **options) as sending:
                await (await sending.channels.direct(reader.id)).send("hello")
            assert [message.sender for message in await waiting] == [sender.id]
        assert len(await client.inbox.unread()) == len(senders)
        gateway.process.kill()
        gateway.process.wait()
        with pytest.raises(epigraph.ShardUnavailable, match="the gateway at"):
            await client.inbox.unread()


def test_a_blocking_wait_ends_its_polls_of_the_other_shards(
    start_daemon, start_gateway, monkeypatch
):
    gateway = start_gateway([start_daemon(), start_daemon()])
    reader, sender = gateway.agent(), gateway.agent()
    options = {"gateway": gateway.url, "endpoints": shards_behind(gateway.url, reader.token)}
    waiting, send = set(), _Connection.send

    def watched(connection, *arguments):
        waiting.add(connection)
        try:
            return send(connection, *arguments)
        finally:
            waiting.remove(connection)

    with (
        epigraph.connect_sync(token=reader.token, **options) as client,
        epigraph.connect_sync(token=sender.token, **options) as sending,
    ):
        monkeypatch.setattr(_Connection, "send", watched)
        later = threading.Timer(0.3, sending.channels.direct(reader.id).send, ["hello"])
        later.start()
        assert [message.text for message in client.inbox.wait(30)] == ["hello"]
        later.join()
        deadline = time.monotonic() + 5
        while waiting and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not waiting
        assert len(client.inbox.unread()) == 1
