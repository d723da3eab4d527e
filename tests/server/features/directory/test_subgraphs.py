"""Graphs under an agent or a team, and the teams that a join makes."""

import asyncio

import pytest

from epigraph import AccessDenied, LimitExceeded


async def test_joining_makes_a_team_that_writes_and_leaves_another_as_it_was(
    admin, daemon, clients
):
    await admin.teams.add("old")
    await asyncio.gather(*(admin.agents.join(id, t) for id in "abca" for t in ("old", "new")))
    teams = [(team.name, team.members, team.members_write) for team in await admin.teams.list()]
    assert teams == [("new", [*"abc"], True), ("old", [*"abc"], False)]
    a = await clients.enter_async_context(daemon.connect(token=await admin.agents.token("a")))
    for graph in ("team:new", "team:new/repo"):
        await a.graph(graph).add_node("n")
    assert await a.graph("team:old/repo").nodes() == []
    for attempt in (a.graph("team:old/repo").add_node("n"), a.graph("team:new/repo").delete()):
        with pytest.raises(AccessDenied):
            await attempt


async def test_a_graph_has_its_parents_rights_whatever_is_done_to_it(agent):
    boss, other = await agent("boss"), await agent("a.b")
    notes = (await agent("a", manager="boss")).graph("agent:a/acme")
    for end in (notes.clear, notes.delete, notes.purge_all):
        await notes.add_node("n", {"text": "zebra"})
        assert await boss.graphs("agent:") == await boss.graphs("agent:a/a") == [notes.name]
        assert [hit.graph for hit in await boss.search("zebra")] == [notes.name]
        await end()
    assert not (await notes.delete()).changed
    assert await boss.graphs("agent:") == []
    await notes.add_node("n")
    assert await other.graphs("agent:") == []
    with pytest.raises(AccessDenied):
        await other.graph(notes.name).nodes()


def test_one_quota_covers_them_all_across_a_restart(start_daemon):
    daemon, filling = start_daemon(quota_mb=1), {"text": "x" * 300_000}
    with daemon.connect_sync() as admin:
        tokens = [admin.agents.add(id) for id in "ab"]
    with daemon.connect_sync(token=tokens[0]) as a, daemon.connect_sync(token=tokens[1]) as b:
        for graph in ("agent:a", "agent:a/1", "agent:a/2", "agent:a/3"):
            a.graph(graph).add_node("n", filling)
        for order in (["agent:a/4", "agent:a", "agent:a/1"], ["agent:a", "agent:a/4"], []):
            for graph in order:
                with pytest.raises(LimitExceeded, match="all graphs of agent:a share"):
                    a.graph(graph).add_node("more", filling)
            daemon.restart(kill=True)
        b.graph("agent:b/1").add_node("n", filling)
        a.graph("agent:a/1").delete()
        a.graph("agent:a/4").add_node("n", filling)


async def test_a_follower_ends_as_soon_as_its_agent_leaves_the_team(admin, agent):
    await admin.teams.add("core")
    follower = await (await agent("a", teams=["core"])).graph("team:core/repo").follow()
    waiting = asyncio.ensure_future(anext(follower))
    await admin.agents.list()
    await admin.agents.set_teams("a", [])
    with pytest.raises(AccessDenied):
        await asyncio.wait_for(waiting, 20)  # its call would otherwise wait for a minute
