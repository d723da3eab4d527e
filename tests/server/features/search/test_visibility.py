import pytest

from epigraph import AccessDenied, InvalidRequest, NotFound, StorageError
from tests.support.stores import flip


async def graphs_found(client, query="heron"):
    return {hit.graph for hit in await client.search(query)}


async def test_agents_with_similar_ids_find_only_their_own(agent):
    agents = [await agent(id) for id in ("a_1", "a-1", "a_10")]
    for client in agents:
        await client.graph(f"agent:{client.agent}").add_node("note", {"text": "heron"})
    for client in agents:
        assert await graphs_found(client) == {f"agent:{client.agent}"}
    for graphs in (["agent:a-1"], ["agent:a_1", "agent:a_10"], ["agent:nobody"]):
        with pytest.raises(AccessDenied):
            await agents[0].search("heron", graphs=graphs)
    with pytest.raises(AccessDenied):
        await agents[0].context(roots=[("agent:a-1", "note")])


async def test_scores_depend_only_on_what_was_searched(admin, agent):
    coder = await agent("coder")
    for id, text in (("x", "heron egret"), ("y", "heron"), ("z", "stork stork")):
        await coder.graph("agent:coder").add_node(id, {"text": text})
    before = await coder.search("heron egret crane")
    async with admin.graph("secret").batch() as batch:
        for n in range(500):
            batch.add_node(f"n{n}", {"text": "egret crane and much else"})
    assert len(await admin.search("egret")) == 10
    assert await coder.search("heron egret crane") == before
    assert await admin.search("heron egret crane", graphs=["agent:coder"]) == before


async def test_grants_and_the_directory_take_effect_at_once(admin, agent):
    lead, coder = await agent("lead"), await agent("coder")
    notes = coder.graph("agent:coder")
    await notes.add_node("x", {"text": "heron"})
    assert await graphs_found(lead) == set()
    await notes.grant("read", agent="lead")
    assert await graphs_found(lead) == {"agent:coder"}
    assert await lead.graph("agent:coder").search("heron")
    await notes.revoke(agent="lead")
    assert await graphs_found(lead) == set()
    with pytest.raises(AccessDenied):
        await lead.graph("agent:coder").search("heron")
    await admin.agents.set_manager("coder", "lead")
    assert await graphs_found(lead) == {"agent:coder"}
    await admin.graph("global:facts").add_node("x", {"text": "heron"})
    await admin.agents.set_manager("coder", None)
    assert await graphs_found(lead) == {"global:facts"}
    await admin.graph("global:facts").delete()
    assert await graphs_found(lead) == set()


async def test_closed_conversations_are_found_by_their_participants(daemon, agent):
    coder, reviewer, outsider = [await agent(id) for id in ("coder", "reviewer", "outsider")]
    assert await graphs_found(outsider) == set()
    chat = await coder.channels.direct("reviewer")
    await chat.send("I saw a heron")
    await reviewer.channels.get(chat.name).send("I saw a heron")
    await chat.close("birds")
    assert await graphs_found(outsider) == set()
    daemon.restart()
    for sender, first in (("coder", "message:1"), ("reviewer", "message:2")):
        hits = await reviewer.search(f"what heron did {sender} see", type="Message")
        assert (hits[0].graph, hits[0].id) == (chat.name, first)
    assert [hit.id for hit in await coder.search("birds")] == ["record:1"]
    assert await graphs_found(outsider) == set()


async def test_a_cursor_shows_nothing_that_has_become_unreadable(agent):
    lead, coder = await agent("lead"), await agent("coder")
    notes = coder.graph("agent:coder")
    async with notes.batch() as batch:
        for n in range(20):
            batch.add_node(f"n{n}", {"text": f"heron {n}"})
    await notes.grant("read", agent="lead")
    first = await lead.context("heron", 100)
    with pytest.raises(NotFound, match="cursor"):
        await coder.context("heron", 100, cursor=first.cursor)
    await notes.revoke(agent="lead")
    rest = await lead.context("heron", 100, cursor=first.cursor)
    assert (rest.text, rest.cursor) == ("", None)


async def test_a_ranking_grows_only_into_what_is_still_readable(agent):
    lead, coder = await agent("lead"), await agent("coder")
    for client in (lead, coder):
        async with client.graph(f"agent:{client.agent}").batch() as batch:
            for n in range(300):
                batch.add_node(
                    f"n{n}", {"text": "heron " + "pad " * (n % 7) + client.agent, "n": n}
                )
    await coder.graph("agent:coder").grant("read", agent="lead")
    first = await lead.context("heron", 2000)
    assert {source.graph for source in first.sources} == {"agent:lead", "agent:coder"}
    await coder.graph("agent:coder").revoke(agent="lead")
    rest = await lead.context("heron", 10**6, cursor=first.cursor)
    assert {source.graph for source in rest.sources} == {"agent:lead"}
    own = [source.id for source in first.sources + rest.sources if source.graph == "agent:lead"]
    assert len(own) == len({*own}) == 300


async def test_the_directory_is_not_searched(admin, agent):
    await agent("heron")
    assert await admin.search("heron") == []
    with pytest.raises(InvalidRequest):
        await admin.search("heron", graphs=["__directory__"])


async def test_shards_score_as_one_daemon_would(start_daemon, clients):
    daemons = [start_daemon() for _ in range(3)]
    whole = await clients.enter_async_context(daemons[0].connect())
    endpoints = [f"s{n}={daemon.endpoint}" for n, daemon in enumerate(daemons[1:])]
    sharded = await clients.enter_async_context(daemons[1].connect(endpoints=endpoints))
    for client in (whole, sharded):
        for n in range(12):
            text = "heron " + "egret " * (n % 5 == 0) + "filler " * n
            await client.graph(f"g{n}").add_node("x", {"text": text})
    for daemon in daemons[1:]:
        async with daemon.connect() as alone:
            assert await alone.search("heron")
    expected, hits = await whole.search("heron egret", 8), await sharded.search("heron egret", 8)
    assert [hit.graph for hit in hits] == [hit.graph for hit in expected]
    assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in expected])

    seen, cursor = [], None
    while cursor or not seen:
        page = await sharded.context("heron", 150, cursor=cursor)
        seen, cursor = seen + [source.graph for source in page.sources], page.cursor
    assert seen == [hit.graph for hit in await whole.search("heron", 20)]


async def test_a_shard_that_is_down_is_left_out_and_named(start_daemon, clients):
    daemons = [start_daemon() for _ in range(2)]
    endpoints = [f"s{n}={daemon.endpoint}" for n, daemon in enumerate(daemons)]
    client = await clients.enter_async_context(daemons[0].connect(endpoints=endpoints, timeout=1))
    async with daemons[0].connect(endpoints=endpoints) as patient:
        for n in range(30):
            await patient.graph(f"g{n}").add_node("x", {"text": f"heron {n}"})
    async with daemons[1].connect() as alone:
        reachable = {hit.graph for hit in await alone.search("heron", 30)}
    daemons[0].stop()
    hits = await client.search("heron", 30)
    assert {hit.graph for hit in hits} == reachable
    assert len(hits.missing) == 1
    assert hits.missing[0] in hits.notes
    first = await client.context("heron", 100)
    rest = await client.context("heron", cursor=first.cursor)
    assert first.missing
    assert {source.graph for source in first.sources + rest.sources} == reachable


def test_a_damaged_graph_is_left_out_and_named(start_daemon):
    daemon = start_daemon(store="", persist_on_shutdown=False)
    with daemon.connect_sync() as admin:
        for name, word in (("one", "zebra"), ("other", "okapi")):
            admin.graph(name).add_node("x", {"text": f"heron {word}"})
        daemon.stop()
        flip(daemon.data / "journal.db", "zebra")
        daemon.start()
        hits = admin.search("heron")
        assert [hit.graph for hit in hits] == ["other"]
        assert "'one' is left out" in hits.missing[0]
        with pytest.raises(StorageError):
            admin.graph("one").search("heron")
