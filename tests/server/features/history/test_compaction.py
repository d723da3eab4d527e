import asyncio
import json
import os
import re
from datetime import UTC, datetime
from urllib.request import urlopen

import pytest

from epigraph import AccessDenied, InvalidRequest, NotFound
from epigraph.shared.contracts.events import Purge
from epigraph.shared.contracts.shards import FindWrite
from tests.support.daemons import wait_until
from tests.support.stores import files_holding


def verify(daemon):
    return json.loads(daemon.run("verify", daemon.data, "--json").stdout)


def size_of(daemon):
    return sum(file.stat().st_size for file in daemon.data.glob("*.db*"))


async def everything(graph):
    return await graph.nodes(), await graph.edges(), await graph.grants(), await graph.version()


async def test_compaction_keeps_the_present_and_names_the_horizon(daemon, admin, agent):
    coder = await agent("coder")
    graph = admin.graph("g")
    await graph.add_node("gone", {"text": "xylocarpous"})
    await graph.remove_node("gone")
    for id in ("b", "a", "secret"):
        await graph.add_node(id, {"n": 0})
    await graph.add_edge("a", "b", {"type": "uses"}, key="second")
    await graph.set_vector("a", [0.6, 0.8])
    await graph.grant("read", agent="coder")
    long_ago = datetime.now(UTC)
    await asyncio.gather(*(graph.add_node("a", {"n": n}) for n in range(1, 41)))
    await graph.purge("secret")  # it vouches for an event that is about to go
    before, heads, past = await everything(graph), verify(daemon)["heads"], await graph.as_of(30)
    then = await past.nodes()
    (early,) = await graph.events(19, limit=1)
    with pytest.raises(AccessDenied):
        await coder.graph("g").compact(before=30)

    assert (await graph.compact(before=30)).version == 30

    assert files_holding(daemon.data, "xylocarpous") == []
    daemon.restart(kill=True)
    assert (await everything(graph), verify(daemon)["heads"]) == (before, heads)
    assert await past.nodes() == then
    assert await admin.router.call(FindWrite("g", [(early.session, early.call)]))  # for a resend
    assert (await coder.graph("g").search(vector=[0.6, 0.8]))[0].id == "a"
    first, *_ = await graph.history("a")
    assert (first.version, first.before) == (31, {"n": 22})
    assert [event.version for event in await graph.events(30, limit=2)] == [31, 32]
    too_early = [graph.events(29), anext(graph.follow(0)), graph.revert(29), graph.as_of(long_ago)]
    for read in (*too_early, graph.diff(1), (await graph.as_of(29)).nodes()):
        with pytest.raises(NotFound, match="history begins at version 30"):
            await read
    await graph.purge("b")  # out of the base
    await graph.compact(before=datetime.now(UTC))
    assert (await graph.compact(before=3)).version == await graph.version()
    assert [node.id for node in await graph.nodes()] == ["a"]
    assert verify(daemon)["horizons"] == {"g": await graph.version()}


async def test_a_large_base_survives_a_backup_and_reaches_a_mirror(
    daemon, admin, start_daemon, clients, tmp_path
):
    graph, peer, copy = admin.graph("g"), start_daemon(), start_daemon(launch=False)
    there = await clients.enter_async_context(peer.connect())
    await graph.add_node("first")
    await there.mirrors.pull(admin, "g")
    for number in range(6):
        await graph.add_node(f"n{number}", {"bytes": os.urandom(400_000)})
    await graph.add_edge("n5", "n0")
    await graph.compact(before=await graph.version())
    await graph.add_node("last")

    await there.mirrors.pull(admin, "g")
    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    copy.run("restore", tmp_path / "backup.db", "--persist-dir", copy.data)

    peer.restart(kill=True)
    for client in (there, await clients.enter_async_context(copy.start().connect())):
        assert await everything(client.graph("g")) == await everything(graph)
        assert (await client.graph("g").horizon()).version == 8
    assert verify(peer)["heads"]["g"] == verify(copy)["heads"]["g"] == verify(daemon)["heads"]["g"]


def test_a_policy_compacts_by_itself_and_the_space_comes_back(start_daemon):
    daemon = start_daemon(store="", history_days=3 / 86400)
    with daemon.connect_sync() as admin:
        busy, kept = admin.graph("busy"), admin.graph("kept")
        kept.add_node("n")
        daemon.run("history", "retention", "kept", "--days", 30)
        for _ in range(30):
            busy.add_node("n", {"bytes": os.urandom(200_000)})

        wait_until(lambda: busy.horizon().version == 30, "the policy")
        wait_until(lambda: size_of(daemon) < 1_000_000, "the space")

        assert (kept.horizon().version, kept.horizon().keep_days) == (0, 30)
        first, second = json.loads(daemon.run("du", "--json").stdout)
        assert (first["graph"], second["graph"]) == ("busy", "kept")
        assert 200_000 < first["history"] < 210_000 < first["memory"] + 10_000


def test_a_policy_compacts_the_largest_history_first(start_daemon):
    daemon = start_daemon(store="")
    with daemon.connect_sync() as admin:
        small = [admin.graph(f"a{number}") for number in range(400)]
        for graph in small:
            graph.add_node("n")
        for _ in range(3):
            admin.graph("large").add_node("n", {"bytes": os.urandom(200_000)})
    daemon.stop()
    daemon.environment["GRAPH_SERVICE_HISTORY_DAYS"] = str(0.1 / 86400)
    with daemon.start().connect_sync() as admin:
        wait_until(lambda: admin.graph("large").horizon().version == 3, "the policy")
        assert sum(admin.graph(graph.name).horizon().version for graph in small) < 200


async def test_purges_of_many_nodes_take_only_those_and_free_their_disk(start_daemon, clients):
    daemon = start_daemon(store="")
    graph = (await clients.enter_async_context(daemon.connect())).graph("g")
    for id in ("thread/1/a", "thread/1/b", "thread/10/a", "x", "y"):
        await graph.add_node(id, {"bytes": os.urandom(900_000 * id.startswith("thread/1/"))})
    await graph.remove_node("thread/1/b")
    for mistyped in ({"nodes": ["x", "z"]}, {"prefix": "thread/2"}):
        with pytest.raises(NotFound, match="never held"):
            await graph.purge_many(**mistyped)
    for empty in ({}, {"prefix": ""}, {"nodes": "x"}):
        with pytest.raises(InvalidRequest):
            await graph.purge_many(**empty)
    assert daemon.run("purge", "g", "z", check=False).returncode == 1

    written = await graph.purge_many(["x", "y"], prefix="thread/1/")

    assert [node.id for node in await graph.nodes()] == ["thread/10/a"]
    assert (files_holding(daemon.data, "thread/1/"), size_of(daemon) < 300_000) == ([], True)
    records = (await graph.events(written.version - 1))[0].changes
    concerned = [
        id for id in ("x", "thread/1/a", "thread/10/a") for it in records if it.concerns(id)
    ]
    assert concerned == ["x", "thread/1/a"]
    assert not (await graph.purge_many(["x"], prefix="thread/1/")).changed
    assert verify(daemon)["problems"] == []


async def test_a_follower_learns_of_the_purge_of_a_whole_graph(daemon, admin):
    graph = admin.graph("g")
    feed = await graph.follow()
    await graph.add_node("n")
    await graph.purge_all()

    assert type((await anext(feed)).changes[-1]) is Purge
    assert (await graph.history("n"), await (await graph.as_of(1)).nodes()) == ([], [])
    assert not (await graph.purge_all()).changed
    assert daemon.run("purge", "mistyped", "--all", check=False).returncode == 1


async def test_bus_messages_are_purged(daemon, admin, agent):
    coder = await agent("coder")
    for word in ("aardvark", "bandicoot", "capybara"):
        await coder.bus.publish(word, {"word": word})
    with pytest.raises(AccessDenied):
        await coder.bus.purge(2)
    with pytest.raises(NotFound):
        await admin.bus.purge(7)

    daemon.run("bus", "purge", 2)

    messages = admin.bus.subscribe(after=0)
    assert [(await anext(messages)).topic for _ in range(2)] == ["aardvark", "capybara"]
    assert files_holding(daemon.data, "bandicoot") == []
    await admin.bus.purge_all()
    assert files_holding(daemon.data, "capybara") == []
    daemon.restart(kill=True)
    await coder.bus.publish("dingo")
    assert (await anext(admin.bus.subscribe(after=0))).topic == "dingo"
    assert verify(daemon)["problems"] == []


def test_the_metrics_show_each_graph_by_an_id_that_du_explains(start_daemon):
    daemon = start_daemon("--metrics-addr", "127.0.0.1:0", store="")
    port = re.search(r"metrics are on port (\d+)", daemon.log)[1]
    with daemon.connect_sync() as admin:
        admin.agents.add("coder")
        admin.graph("zanzibar").add_node("n", {"text": "some words"})
        (usage,) = [it for it in admin.storage.usage() if it.graph == "zanzibar"]
    with daemon.connect_sync(agent="coder") as coder:
        assert coder.storage.usage() == []

    with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
        text = reply.read().decode()

    assert f'{{id="{usage.metrics_id}",use="history"}} {usage.history}.0' in text
    assert usage.history
    assert "zanzibar" not in text
