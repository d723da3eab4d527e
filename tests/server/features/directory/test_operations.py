import asyncio

import pytest

from epigraph import (
    AccessDenied,
    Agent,
    AuthError,
    Conflict,
    InvalidRequest,
    LimitExceeded,
    NotFound,
    ShardUnavailable,
    Team,
)
from epigraph.shared.contracts.directory import MAX_MANAGER_LEVELS


async def test_adding_again_gives_the_same_token_unless_it_differs(admin):
    await admin.teams.add("core")
    token = await admin.agents.add("coder", teams="core")
    assert await admin.agents.add("coder", teams=["core", "core"]) == token
    assert await admin.agents.token("coder") == token
    with pytest.raises(Conflict, match="set-teams"):
        await admin.agents.add("coder")
    with pytest.raises(Conflict, match="set-manager"):
        await admin.teams.add("core", manager="coder")


async def test_a_bad_agent_is_refused_whole(admin):
    for id in ("", "@operator", "a:b", "a b", "é", "a\n", "a" * 65):
        with pytest.raises(InvalidRequest, match="not a valid agent id"):
            await admin.agents.add(id)
    for relations in ({"manager": "nobody"}, {"manager": "coder"}, {"teams": ["nothing"]}):
        with pytest.raises(NotFound):
            await admin.agents.add("coder", **relations)
    assert await admin.agents.list() == []


async def test_managers_form_no_cycle_and_no_endless_chain(admin):
    for level in range(MAX_MANAGER_LEVELS):
        await admin.agents.add(f"m{level}", manager=f"m{level - 1}" if level else None)
    with pytest.raises(Conflict, match="m0 -> m2 -> m1 -> m0"):
        await admin.agents.set_manager("m0", "m2")
    await admin.agents.add("top")
    with pytest.raises(LimitExceeded, match=str(MAX_MANAGER_LEVELS)):
        await admin.agents.set_manager("m0", "top")


async def test_rights_move_with_the_manager(admin, agent):
    old, new = await agent("old"), await agent("new")
    await admin.agents.add("coder", manager="old")
    await admin.teams.add("core", manager="old")
    for name in ("agent:coder", "team:core"):
        await old.graph(name).add_node("note")
    await admin.agents.set_manager("coder", "new")
    await admin.teams.set_manager("core", "new")
    for name in ("agent:coder", "team:core"):
        assert await new.graph(name).has_node("note")
        with pytest.raises(AccessDenied):
            await old.graph(name).has_node("note")


async def test_an_agent_sees_itself_those_below_it_and_its_teams(admin, agent):
    await admin.teams.add("core")
    await admin.teams.add("ops")
    await admin.agents.add("chief")
    lead = await agent("lead", manager="chief", teams=["core"])
    await admin.agents.add("coder", manager="lead")
    assert await lead.agents.list() == [
        Agent("coder", "lead", [], 1),
        Agent("lead", "chief", ["core"], 1),
    ]
    assert await lead.agents.get("chief") is None
    assert await lead.teams.list() == [Team("core", None, ["lead"])]
    with pytest.raises(AccessDenied, match="only the operator"):
        await lead.agents.token("coder")


async def test_rotation_ends_the_token_and_its_followers_and_keeps_the_graph(daemon, admin, agent):
    notes = (coder := await agent("coder")).graph("agent:coder")
    await notes.add_node("api")
    waiting = [asyncio.ensure_future(w) for w in (anext(await notes.follow()), coder.inbox.wait())]
    await coder.status()
    token = await admin.agents.rotate("coder")
    for attempt in (*waiting, notes.node_count()):
        with pytest.raises(AuthError):
            await attempt
    assert await admin.agents.add("coder") == token
    async with daemon.connect(token=token) as again:
        assert await again.graph("agent:coder").has_node("api")


async def test_removal_retires_the_id_and_leaves_the_graph_to_the_manager(daemon, admin, agent):
    chief = await agent("chief")
    lead = await agent("lead", manager="chief")
    await admin.agents.add("coder", manager="lead")
    await admin.teams.add("core", manager="lead")
    await lead.graph("agent:lead").add_node("plan")
    assert (await admin.agents.remove("lead")).changed
    assert not (await admin.agents.remove("lead")).changed

    with pytest.raises(AuthError):
        await lead.graphs()
    daemon.restart(kill=True)
    with pytest.raises(AuthError, match="removed"):
        await daemon.connect(agent="lead")
    with pytest.raises(Conflict, match="never used again"):
        await admin.agents.add("lead")
    with pytest.raises(NotFound, match="was removed"):
        await admin.agents.rotate("lead")
    assert [(a.id, a.manager) for a in await admin.agents.list()] == [
        ("chief", None),
        ("coder", "chief"),
    ]
    assert await admin.teams.list() == [Team("core", None, [])]
    assert await chief.graph("agent:lead").has_node("plan")


async def test_a_removed_team_loses_its_members_and_its_name(admin, agent):
    await admin.teams.add("core")
    coder = await agent("coder", teams=["core"])
    await admin.teams.remove("core")
    assert (await admin.agents.get("coder")).teams == await admin.teams.list() == []
    with pytest.raises(AccessDenied):
        await coder.graph("team:core").node_count()
    with pytest.raises(Conflict, match="never used again"):
        await admin.teams.add("core")


def test_a_change_that_missed_a_shard_is_mended_by_repeating_it(start_daemon):
    one, other = start_daemon(), start_daemon()
    with one.connect_sync(endpoints=[one.endpoint, other.endpoint], timeout=2) as admin:
        other.kill()
        for change in (admin.agents.add, admin.agents.rotate):
            with pytest.raises(ShardUnavailable, match=other.endpoint):
                change("coder")
    other.start()
    with one.connect_sync(endpoints=[one.endpoint, other.endpoint]) as patient:
        token = patient.agents.add("coder")
    for shard in (one, other):
        with shard.connect_sync(token=token) as coder:
            assert coder.agents.get("coder").epoch == 2
