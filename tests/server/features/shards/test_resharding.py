"""Adding and removing shards, as the operator and the clients see it."""

import asyncio
import json
from itertools import count

import pytest

import epigraph
from epigraph import AuthError, Conflict, InvalidRequest, NotFound, ShardUnavailable
from tests.support.tiny_client import owner

GRAPHS = [f"graph{number}" for number in range(12)]


def test_a_graph_moves_with_all_that_it_has_and_can_move_back(fleet, files_hold):
    admin = fleet.start("ab").client()
    kept, deleted = fleet.names("{}", "b", count=2)
    (peer,) = fleet.names("channel:p2p:me:{}", "b")
    for id in ("me", peer, "gone"):
        admin.agents.add(id)
    admin.agents.remove("gone")
    old_token, token = admin.agents.token("me"), admin.agents.rotate("me")
    graph = admin.graph(kept)
    graph.add_node("n", {"text": "zanzibar"})
    graph.add_node("private", {"text": "quixotic"})
    graph.purge("private")
    graph.grant("read", agent="me")
    admin.graph(deleted).add_node("n")
    deleted_at = admin.graph(deleted).delete().version
    me, chat = fleet.client(token=token), fleet.client(agent=peer).channels.direct("me")
    me.channels.get(chat.name).acknowledge(chat.send("read"))
    chat.send("unread")
    events, names = graph.events(), me.graphs()

    for change, old, new in [
        (lambda: admin.shards.add(fleet.endpoint("b")), "a", "b"),
        (lambda: admin.shards.remove("b"), "b", "a"),
        (lambda: admin.shards.add(fleet.endpoint("b")), "a", "b"),
    ]:
        assert [hit.id for hit in me.search("zanzibar")] == ["n"]
        assert change().moved == 3
        assert not files_hold(fleet.daemons[old], "zanzibar")
        assert files_hold(fleet.daemons[new], "zanzibar")
        assert [hit.id for hit in me.graph(kept).search("zanzibar")] == ["n"]
        assert graph.events() == events
        assert admin.graph(deleted).version() == deleted_at
        assert [message.text for message in me.inbox.unread()] == ["unread"]
        assert me.graphs() == names
    assert [hit.id for hit in me.search("zanzibar")] == ["n"]
    with pytest.raises(AuthError):
        fleet.client("b", token=old_token)
    with pytest.raises(Conflict, match="never used again"):
        admin.agents.add("gone")
    fleet.daemons["b"].run("verify", fleet.daemons["b"].data)


async def test_writers_followers_and_inboxes_carry_on(fleet, clients):
    admin = fleet.start("abc").client("ab")
    admin.agents.add("me")
    (peer,) = fleet.names("channel:p2p:me:{}", "c", "abc")
    admin.agents.add(peer)
    for number in range(100):  # more than one round's worth
        admin.graph(f"idle{number}").add_node("n")
    client, me, sender = [
        await clients.enter_async_context(epigraph.connect(**fleet.options("ab", agent=agent)))
        for agent in (None, "me", peer)
    ]
    done = asyncio.Event()

    async def write(graph):
        version = 1
        while not done.is_set():
            assert (await graph.add_node(str(version), cause="why")).version == version
            version += 1
        await graph.add_node("last", cause="why")
        return version

    def write_blocking(graph):
        for version in count(1):
            assert graph.add_node(str(version)).version == version
            if done.is_set():
                return

    async def follow(graph):
        versions = []
        async for event in graph.follow(0):
            assert event.cause == "why"
            versions.append(event.version)
            if event.changes[0].id == "last":
                break
        return versions

    async def list_all():
        while not done.is_set():
            assert len(await client.graphs("idle")) == 100

    (moving,) = fleet.names("{}", "c", "abc")
    messages = await client.bus.subscribe()
    async with asyncio.timeout(60), asyncio.TaskGroup() as group:
        writers = [group.create_task(write(client.graph(name))) for name in GRAPHS]
        followers = [group.create_task(follow(client.graph(name))) for name in GRAPHS]
        group.create_task(asyncio.to_thread(write_blocking, fleet.client("ab").graph(moving)))
        group.create_task(list_all())
        inbox, message = group.create_task(me.inbox.wait()), group.create_task(anext(messages))
        try:
            await asyncio.to_thread(admin.shards.add, fleet.endpoint("c"))
            await asyncio.to_thread(admin.shards.remove, "a", "b")
        finally:
            done.set()
        await (await sender.channels.direct("me")).send("hello")
        await sender.bus.publish("news")
    for writer, follower in zip(writers, followers, strict=True):
        assert follower.result() == list(range(1, writer.result() + 1))
    assert [found.text for found in inbox.result()] == ["hello"]
    assert message.result().topic == "news"


def test_a_client_with_an_old_list_reaches_every_shard(fleet):
    admin = fleet.start("abc").client("ab")
    token = admin.agents.add("coder")
    for name in GRAPHS:
        admin.graph(name).add_node("n", {"text": "zanzibar"})
    moving = [name for name in GRAPHS if owner("abc", name) == "c"]
    assert admin.shards.add(fleet.endpoint("c")).moved == len(moving) > 0

    assert fleet.client("ba").graph(moving[0]).add_node("m").version == 2
    assert fleet.client("ab").graphs("graph") == sorted(GRAPHS)
    assert sorted(hit.graph for hit in fleet.client("a").search("zanzibar", 99)) == sorted(GRAPHS)
    assert fleet.client("ab").agents.rotate("coder") != token
    with pytest.raises(AuthError):
        fleet.client("c", token=token)
    assert {event.cause for event in admin.graph("__directory__").events()} == {None}

    fleet.daemons["c"].kill()
    stale = fleet.client("ab")
    for call in (stale.graph(moving[0]).create, lambda: stale.agents.remove("coder")):
        with pytest.raises(ShardUnavailable, match="shard c"):
            call()
    assert "shard c" in stale.graphs().missing[0]


def test_the_commands_and_a_new_address(fleet):
    a, b = fleet.start("ab").daemons.values()
    client = fleet.client()
    for number in range(40):  # the names of the sockets, and so the placement, are random
        client.graph(f"graph{number}").create()

    def run(*words):
        return json.loads(a.run("shards", *words, "--json").stdout)

    added = run("add", fleet.endpoint("b"))
    assert added["moved"] > 0
    assert added["endpoints"] == f"{a.endpoint},{fleet.endpoint('b')}"
    address = f"unix://{b.data / 'daemon.sock'}"
    assert run("add", f"b={address}")["moved"] == 0
    assert run("status")[1] == {"name": "b", "url": address, "version": 4, "state": "serving"}
    assert run("remove", "b") == {"moved": added["moved"], "endpoints": a.endpoint}


def test_a_move_that_would_lose_something_is_refused(fleet):
    admin = fleet.start("abc").client("ab")
    with pytest.raises(NotFound, match="shard x not found"):
        admin.shards.remove("x")
    with pytest.raises(InvalidRequest, match="last shard"):
        admin.shards.remove("a", "b")
    with pytest.raises(Conflict, match="same daemon"):
        admin.shards.add(f"x={fleet.daemons['a'].endpoint}")
    with pytest.raises(ShardUnavailable, match="shard x"):
        admin.shards.add(f"x={fleet.daemons['a'].endpoint}-absent")
    fleet.client("c").graph("own").create()
    with pytest.raises(Conflict, match="shard c is in use"):
        admin.shards.add(fleet.endpoint("c"))
    fleet.client("a").agents.add("coder")
    with pytest.raises(Conflict, match="differ in their agents"):
        admin.shards.remove("b")
    admin.agents.add("coder")
    (stray,) = fleet.names("{}", "b")
    fleet.client("a").graph(stray).create()
    with pytest.raises(Conflict, match=f"shard a holds '{stray}'"):
        admin.shards.remove("b")
    assert [shard.version for shard in admin.shards.status()] == [0, 0]


def test_a_teams_graphs_and_channel_keep_their_rights_when_they_move(fleet):
    admin = fleet.start("ab").client()
    (team,) = fleet.names("channel:group:team:{}", "b")
    (sub,) = fleet.names(f"team:{team}/{{}}", "b")
    admin.agents.join("coder", team)
    coder = fleet.client(agent="coder")
    coder.graph(f"team:{team}/{sub}").add_node("n")
    admin.channels.team(team).send("before the move")
    admin.shards.add(fleet.endpoint("b"))
    assert coder.graph(f"team:{team}/{sub}").add_node("m").changed
    assert coder.graphs() == ["__bus__", f"channel:group:team:{team}", f"team:{team}/{sub}"]
    assert [message.text for message in coder.inbox.unread()] == ["before the move"]


def test_users_memories_and_their_key_move_between_shards(fleet, files_hold):
    admin = fleet.start("ab").client()
    token, users = admin.agents.add("bot"), [f"user{number}@example.com" for number in range(8)]
    bot = fleet.client(token=token)
    for user in users:
        bot.memory(user).remember("Likes zanzibar")
    admin.shards.add(fleet.endpoint("b"))
    admin.shards.remove("a")

    bot = fleet.client("b", token=token)  # a new client, which has to fetch the key again
    for user in users:
        assert [it.text for it in bot.memory(user).facts()] == ["Likes zanzibar"]
        bot.memory(user).erase()
    assert not any(files_hold(it, "zanzibar") for it in fleet.daemons.values())
