import asyncio
from datetime import UTC, datetime

import pytest

from epigraph import AccessDenied, InvalidRequest, NotFound


def changes(revisions):
    return [(revision.before, revision.after) for revision in revisions]


async def test_a_nodes_history_says_who_when_why_before_and_after(agent):
    lead = await agent("lead")
    coder = await agent("coder", manager="lead")
    notes, started = coder.graph("agent:coder"), datetime.now(UTC)
    await notes.add_node("api", {"port": 8443}, cause="read the config")
    await notes.add_node("other")
    await lead.graph("agent:coder").update_node("api", {"port": 9443}, cause="moved it")
    await notes.remove_node("api")
    await notes.add_node("api", {"port": 1})
    await notes.clear()

    history = await notes.history("api")

    assert [(r.version, r.actor, r.cause) for r in history] == [
        (1, "coder", "read the config"),
        (3, "lead", "moved it"),
        (4, "coder", None),
        (5, "coder", None),
        (6, "coder", None),
    ]
    assert changes(history) == [
        (None, {"port": 8443}),
        ({"port": 8443}, {"port": 9443}),
        ({"port": 9443}, None),
        (None, {"port": 1}),
        ({"port": 1}, None),
    ]
    assert started <= history[0].time <= history[-1].time <= datetime.now(UTC)
    assert await notes.history("never there") == []


async def test_a_history_is_picked_out_of_large_batches_that_share_a_commit(agent):
    lead = await agent("lead")
    coder = await agent("coder", manager="lead")

    async def write(client, value):
        async with client.graph("agent:coder").batch() as batch:
            for number in range(300):
                batch.add_node(f"n{number}", {"value": value, "other": "n7"})
            batch.add_edge("n7", "n8", {"value": value})
            batch.add_edge("n8", "n7")
            batch.update_node("n7", {"last": value})

    await write(coder, 0)
    await asyncio.gather(write(lead, 1), write(lead, 2), write(lead, 3))
    notes = coder.graph("agent:coder")
    await notes.add_edge("n7", "n9")

    history = await notes.history("n7")
    assert [(r.version, r.actor, r.after["last"]) for r in history] == [
        (1, "coder", 0),
        (2, "lead", 1),
        (3, "lead", 2),
        (4, "lead", 3),
    ]
    assert [r.after["value"] for r in await notes.edge_history("n7", "n8")] == [0, 1, 2, 3]


async def test_pages_of_a_history_join_up(admin):
    graph = admin.graph("g")
    for count in range(7):
        await graph.add_node("n", {"count": count})
        await graph.add_edge("n", "n", {"count": count})

    for read in (
        lambda **page: graph.history("n", **page),
        lambda **page: graph.edge_history("n", "n", **page),
    ):
        pages = [await read(limit=3)]
        while pages[-1].cursor:
            pages.append(await read(limit=3, cursor=pages[-1].cursor))
        assert list(map(len, pages)) == [3, 3, 1]
        assert [revision for page in pages for revision in page] == await read()
        with pytest.raises(InvalidRequest, match="not a cursor"):
            await read(cursor=str(2**64))


async def test_an_edges_history_is_by_type_and_ends_with_its_node(admin):
    graph = admin.graph("g")
    async with graph.batch() as batch:
        batch.add_node("a")
        batch.add_node("b")
        batch.add_edge("a", "b", {"type": "calls"})
        batch.add_edge("a", "b", {"type": "owns"})
    await graph.remove_edge("a", "b", "owns")
    await graph.remove_node("b")

    assert [(r.version, r.after) for r in await graph.edge_history("a", "b", "calls")] == [
        (1, {"type": "calls"}),
        (3, None),
    ]
    assert [r.version for r in await graph.edge_history("a", "b")] == [1, 1, 2, 3]
    assert await graph.edge_history("b", "a") == []


async def test_ids_whose_keys_collide_keep_their_own_histories(admin):
    graph = admin.graph("g")
    await graph.add_node("plumless", {"n": 1})
    await graph.add_node("buckeroo", {"n": 2})  # the same CRC-32

    assert changes(await graph.history("plumless")) == [(None, {"n": 1})]
    assert await (await graph.as_of(2)).get_node("plumless") == {"n": 1}


async def test_a_long_history_is_the_same_from_its_saved_index(daemon, admin):
    graph = admin.graph("g")
    for start in range(0, 12_000, 1000):
        await asyncio.gather(
            *(graph.add_node(f"n{i % 4000}", {"i": i}) for i in range(start, start + 1000))
        )
    before = await graph.history("n7")
    daemon.restart(kill=True)
    await graph.remove_node("n7")

    assert [revision.after for revision in before] == [{"i": 7}, {"i": 4007}, {"i": 8007}]
    assert (await graph.history("n7"))[:-1] == before


async def test_a_superseded_fact_is_gone_now_and_there_before(agent):
    facts = (await agent("coder")).graph("agent:coder")
    for id in ("api", "h1", "h2", "ops"):
        await facts.add_node(id)
    await facts.add_edge("api", "h1", {"type": "runs_on"})
    await facts.add_edge("api", "ops", {"type": "owned_by"})
    earlier = datetime.now(UTC)

    written = await facts.supersede_edge("api", "h1", "h2")

    assert set(await facts.successors("api")) == {"h2", "ops"}
    assert await facts.get_edge("api", "h2") == {"type": "runs_on"}
    for moment in (earlier, written.version - 1):
        assert set(await (await facts.as_of(moment)).successors("api")) == {"h1", "ops"}
    ending = (await facts.edge_history("api", "h1"))[-1]
    assert (ending.actor, ending.cause, ending.after) == ("coder", "h2 supersedes h1", None)
    assert ending.time >= earlier


async def test_a_superseding_node_takes_over_the_edges(admin):
    graph = admin.graph("g")
    async with graph.batch() as batch:
        for id in ("old", "x"):
            batch.add_node(id)
        for source, target in [("old", "x"), ("x", "old"), ("old", "old")]:
            batch.add_edge(source, target, {"type": "t"})

    with pytest.raises(NotFound):
        await graph.supersede_edge("x", "old", "missing")
    with pytest.raises(InvalidRequest):
        await graph.supersede_node("old", "old")
    assert (await graph.supersede_node("old", "new", {"v": 2})).version == 2

    assert [node.id for node in await graph.nodes()] == ["x", "new"]
    edges = {(edge.source, edge.target) for edge in await graph.edges("t")}
    assert edges == {("new", "x"), ("x", "new"), ("new", "new")}


async def test_a_grant_does_not_open_a_deleted_graph_of_the_same_name(admin, agent):
    guest = (await agent("guest")).graph("plans")
    plans = admin.graph("plans")
    await plans.add_node("n", {"secret": 1})
    with pytest.raises(AccessDenied):
        await guest.history("n")
    await plans.delete()
    await plans.add_node("n", {"public": 1})
    await plans.grant("write", agent="guest")

    assert changes(await guest.history("n")) == [(None, {"public": 1})]
    past = await guest.as_of(1)
    for attempt in (past.get_node("n"), past.nodes(), guest.diff(1), guest.revert(1)):
        with pytest.raises(NotFound, match="version 1"):
            await attempt


@pytest.mark.parametrize("compacted", [False, True])
async def test_newest_first_gives_the_same_revisions_page_by_page(admin, compacted):
    graph = admin.graph("notes")
    for number in range(4):
        await graph.add_node("a", {"number": number})
        await graph.add_node("b")
        for type in ("calls", "reads"):
            await graph.add_edge("a", "b", {"type": type, "number": number})
        await (graph.remove_node("a") if number % 2 else graph.add_node("other", {"of": "a"}))
    if compacted:
        await graph.compact(before=7)
    for read, ids in ((graph.history, ["a"]), (graph.edge_history, ["a", "b"])):
        pages = [await read(*ids, limit=2, newest_first=True)]
        while cursor := pages[-1].cursor:
            pages.append(await read(*ids, limit=2, newest_first=True, cursor=cursor))
        assert len(pages) > 1
        assert [it for page in pages for it in page] == (await read(*ids))[::-1]
