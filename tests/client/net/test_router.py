"""Several shards."""

import asyncio

import pytest

import epigraph
from epigraph import AuthError, ShardUnavailable
from tests.support.daemons import SECRET
from tests.support.tiny_client import owner

GRAPHS = [f"graph{number}" for number in range(12)]


@pytest.fixture
def shards(start_daemon):
    return {"east": start_daemon(), "west": start_daemon()}


def options(shards, **more):
    endpoints = [f"{name}={daemon.endpoint}" for name, daemon in shards.items()]
    return {"endpoints": endpoints, "secret": SECRET, **more}


def held_by(shard):
    return [graph for graph in GRAPHS if owner(["east", "west"], graph) == shard]


async def test_a_graph_stays_with_its_shards_name(mode, shards):
    client = await mode.connect(epigraph, **options(shards))
    for graph in GRAPHS:
        await mode(client.graph(graph).add_node, "n")
    for name, daemon in shards.items():
        assert (
            await mode((await mode.connect(daemon)).graphs, "graph") == sorted(held_by(name)) != []
        )

    east, west = (daemon.data / "daemon.sock" for daemon in shards.values())
    moved = await mode.connect(
        epigraph, secret=SECRET, endpoints=f"west=unix://{west},east=unix://{east}"
    )
    assert all([await mode(moved.graph(graph).has_node, "n") for graph in GRAPHS])
    assert await mode(moved.graphs, "graph") == sorted(GRAPHS)


async def test_a_stopped_shard_is_named_and_never_replaced(mode, shards):
    shards["west"].kill()
    client = await mode.connect(epigraph, **options(shards, autostart=True))
    lost = held_by("west")[0]
    with pytest.raises(ShardUnavailable, match=rf"shard west \(unix://.*graph '{lost}'") as failure:
        await mode(client.graph(lost).add_node, "n")
    assert isinstance(failure.value, ConnectionError)
    assert "applied" not in str(failure.value)
    (missing,) = (await mode(client.graphs)).missing
    assert "shard west" in missing
    assert (await mode(client.graph(held_by("east")[0]).add_node, "n")).changed


async def test_directory_changes_reach_every_shard(mode, shards):
    admin = await mode.connect(epigraph, **options(shards))
    await mode(admin.agents.add, "lead")
    await mode(admin.teams.add, "core", manager="lead")
    old = await mode(admin.agents.add, "coder", manager="lead", teams=["core"])
    new = await mode(admin.agents.rotate, "coder")
    for daemon in shards.values():
        coder = await mode.connect(daemon, token=new)
        assert await mode(coder.agents.get, "coder") == epigraph.Agent("coder", "lead", ["core"], 2)
        with pytest.raises(AuthError):
            await mode.connect(daemon, token=old)


async def test_a_change_that_missed_a_shard_is_mended_by_repeating_it(mode, shards):
    east, west = shards.values()
    east.stop()
    admin = await mode.connect(epigraph, **options(shards))
    with pytest.raises(ShardUnavailable, match="shard east"):
        await mode(admin.agents.add, "coder")
    assert await mode((await mode.connect(west)).agents.get, "coder")
    east.start()
    token = await mode(admin.agents.add, "coder")
    coder = await mode.connect(epigraph, **options(shards, token=token))
    assert list(await mode(coder.status)) == ["east", "west"]


async def test_one_inbox_waits_on_every_shard(mode, shards, clients):
    admin = await clients.enter_async_context(epigraph.connect(**options(shards)))
    await admin.agents.add("a")
    reader = await mode.connect(epigraph, **options(shards, agent="a"))
    for shard in ["east", "west", "east"]:
        peer = next(p for p in "bcdefghijk" if owner(shards, f"channel:p2p:a:{p}") == shard)
        await admin.agents.add(peer)
        waiting = asyncio.create_task(mode(reader.inbox.wait, 30))
        async with epigraph.connect(**options(shards, agent=peer)) as sender:
            await (await sender.channels.direct("a")).send(shard)
        assert [message.text for message in await waiting] == [shard]
