import asyncio

import pytest

from epigraph import AccessDenied, InvalidRequest, NotFound
from epigraph.shared.contracts.graphs import ListGraphs, SetGrant


async def test_agents_with_like_names_see_only_their_own(agent):
    clients = {id: await agent(id) for id in ("a_1", "a-1", "a_10")}
    own = clients["a_1"].graph("agent:a_1")
    follower = await own.follow()
    for id in ("a-1", "a_10", "a_1"):
        await clients[id].graph(f"agent:{id}").add_node("note", {"by": id})

    assert await clients["a_1"].graphs() == ["__bus__", "agent:a_1"]
    assert await clients["a_1"].graphs("agent:a_1") == ["agent:a_1"]
    assert [node.properties for node in await own.find()] == [{"by": "a_1"}]
    assert await own.node_count() == 1
    assert (await anext(follower)).actor == "a_1"
    for other in map(clients["a_1"].graph, ("agent:a-1", "agent:a_10")):
        for attempt in (other.find(), other.node_count(), anext(other.follow(0))):
            with pytest.raises(AccessDenied):
                await attempt


async def test_a_grant_is_raised_kept_and_taken_back(daemon, agent):
    mine = (await agent("coder")).graph("agent:coder")
    theirs = (await agent("tester")).graph("agent:coder")
    await mine.grant("read", agent="tester")
    assert await theirs.node_count() == 0
    with pytest.raises(AccessDenied):
        await theirs.add_node("a")
    await mine.grant("write", agent="tester")
    await mine.clear()
    daemon.restart(kill=True)
    await theirs.add_node("a")  # decided from the index, as the graph is not in memory
    assert await mine.grants() == {"agent:tester": "write"}
    assert (await mine.revoke(agent="tester")).changed
    assert not (await mine.revoke(agent="tester")).changed
    daemon.restart(kill=True)
    with pytest.raises(AccessDenied):
        await theirs.get_node("a")


async def test_a_teams_grant_follows_its_membership(admin, agent):
    lead, tester = await agent("lead"), await agent("tester")
    await admin.teams.add("qa", manager="lead")
    await admin.graph("plans").grant("read", team="qa")
    assert await lead.graph("plans").node_count() == 0
    for teams, listed in (([], False), (["qa"], True), ([], False)):
        await admin.agents.set_teams("tester", teams)
        assert ("plans" in await tester.graphs()) == listed
    await admin.teams.remove("qa")
    with pytest.raises(AccessDenied):
        await lead.graph("plans").node_count()


async def test_revoking_ends_a_waiting_follower(agent):
    mine, tester = (await agent("coder")).graph("agent:coder"), await agent("tester")
    await mine.grant("read", agent="tester")
    waiting = asyncio.ensure_future(anext(await tester.graph("agent:coder").follow()))
    await tester.status()
    await mine.revoke(agent="tester")
    with pytest.raises(AccessDenied):
        await asyncio.wait_for(waiting, 30)


async def test_a_follower_who_left_the_team_gets_no_further_event(admin, agent):
    await admin.teams.add("core")
    coder = await agent("coder", teams=["core"])
    waiting = asyncio.ensure_future(anext(await coder.graph("team:core").follow()))
    await coder.status()
    await admin.agents.set_teams("coder", [])
    await admin.graph("team:core").add_node("plan")
    with pytest.raises(AccessDenied):
        await waiting


async def test_a_grant_does_not_open_a_deleted_graph_of_the_same_name(agent):
    mine = (await agent("coder")).graph("agent:coder")
    theirs = (await agent("tester")).graph("agent:coder")
    await mine.add_node("old secret")
    await mine.grant("read", agent="tester")
    await mine.delete()
    with pytest.raises(AccessDenied):
        await theirs.events()
    await mine.grant("read", agent="tester")
    assert [event.version for event in await theirs.events()] == [4]
    assert len(await mine.events()) == 4


async def test_a_grantee_must_be_a_known_agent_or_team(admin):
    graph = admin.graph("plans")
    with pytest.raises(NotFound, match="teams add"):
        await graph.grant("read", team="nobody")
    with pytest.raises(InvalidRequest, match="either"):
        await graph.grant("read")
    with pytest.raises(InvalidRequest, match="agent:<id> or team:<name>"):
        await admin.router.call(SetGrant("plans", "everyone", "read"))
    assert await graph.info() is None


async def test_pages_of_graphs_merge_every_source_of_rights(admin, agent):
    lead = await agent("lead")
    await admin.agents.add("coder", manager="lead")
    await admin.teams.add("core", manager="lead")
    by_role = ["agent:coder", "agent:lead", "global:a", "global:b", "global:c", "team:core"]
    for name in [*by_role, "hidden"]:
        await admin.graph(name).create()
    for name in ("a", "global:b", "z"):
        await admin.graph(name).grant("read", agent="lead")
    names, cursor = [], ""
    while cursor is not None:
        page = await lead.router.call(ListGraphs(limit=2, cursor=cursor))
        names, cursor = names + page.items, page.cursor
    assert names == ["__bus__", "a", *by_role, "z"]
    assert await lead.graphs("glo") == ["global:a", "global:b", "global:c"]
    assert await lead.graphs("global:b") == ["global:b"]
