"""A session is an agent whose leases last as long as it lives."""

import asyncio

import pytest

from epigraph import AccessDenied, AuthError, Conflict, InvalidRequest
from epigraph.shared.contracts.sessions import MAX_SESSIONS
from epigraph.shared.names import short_name

SHOP = "team:shop"


async def held_task(client, *files):
    board = client.graph(SHOP)
    task = (await board.intent.create("task", {"title": "Fix the cart"})).id
    await board.intent.claim(task)
    if files:
        await board.reserve(files, task=task)
    return task


async def kinds(client):
    return [notice.kind for notice in await client.graph(SHOP).intent.notices()]


async def test_a_key_is_one_session_across_a_restart(daemon, admin, account):
    first, second = [await account.sessions.open("shop", key) for key in "ab"]
    assert first.name.isalpha()
    assert first.name != second.name
    assert first.id == f"{first.name}~coder~shop"
    daemon.restart()
    assert (await account.sessions.open("shop", "a")).id == first.id
    assert await admin.sessions.resolve(second.name) == second.id


async def test_thousands_of_sessions_leave_the_directory_and_the_log_as_they_were(admin, account):
    await account.sessions.open("shop", "first")
    graphs = [admin.graph(name) for name in ("__directory__", SHOP)]
    before = [await graph.version() for graph in graphs]
    names = []
    for batch in range(0, MAX_SESSIONS + 500, 500):
        opening = (
            account.sessions.open("shop", str(key), lease_secs=0.001)
            for key in range(batch, batch + 500)
        )
        names += [it.name for it in await asyncio.gather(*opening)]
    assert len({*names}) == len(names)
    assert [await graph.version() for graph in graphs] == before
    assert [agent.id for agent in await admin.agents.list()] == ["coder"]
    assert len(await admin.sessions.list("shop", ended=True)) <= MAX_SESSIONS
    assert len(await admin.sessions.list("shop")) == 1


async def test_two_sessions_of_one_account_hold_their_own_tasks_and_files(session):
    one, other = await session("a"), await session("b")
    task = await held_task(one, "src/cart.py")
    board = other.graph(SHOP)
    with pytest.raises(Conflict, match=short_name(one.agent)):
        await board.intent.claim(task)
    with pytest.raises(Conflict, match=short_name(one.agent)):
        await board.reserve(["src/"])
    with pytest.raises(AccessDenied):
        await board.intent.take_back(task)
    with pytest.raises(AccessDenied):
        await board.intent.report(task)
    assert await board.release() == 0
    assert await one.graph(SHOP).intent.report(task) == "completed"


async def test_leases_outlast_their_own_time_while_the_session_is_renewed(account, session):
    one, other = await session("a", lease_secs=1), await session("b")
    board = one.graph(SHOP)
    task = (await board.intent.create("task", {})).id
    await board.intent.claim(task, lease_secs=0.01)
    await board.reserve(["a.py"], lease_secs=0.01)
    await account.sessions.open("shop", "a", active=False)
    await asyncio.sleep(0.05)
    assert await other.graph(SHOP).intent.claim() is None
    assert len(await board.reservations()) == 1
    await account.sessions.open("shop", "a", active=False, lease_secs=0.1)
    assert (await other.graph(SHOP).intent.claim(wait=20)).node_id == task
    assert await board.reservations() == []


async def test_a_resumed_session_gets_back_what_nobody_has_taken(account, session):
    one, other = await session("a"), await session("b")
    kept, taken = await held_task(one, "kept.py"), await held_task(one)
    await one.graph(SHOP).reserve(["taken.py"])
    assert await account.sessions.end("shop", "a")
    board = other.graph(SHOP)
    assert await board.reservations() == []
    assert len(await board.intent.ready()) == 2
    await board.intent.claim(taken)
    await board.reserve(["taken.py"])

    assert (await account.sessions.open("shop", "a")).id == one.agent
    assert (await board.intent.task(kept)).state == "in_progress"
    assert [it.pattern for it in await board.reservations(holder=one.agent)] == ["kept.py"]
    [lost] = await board.reservations(holder=one.agent, lost=True)
    assert (lost.pattern, lost.lost_to) == ("taken.py", other.agent)
    [notice] = await one.graph(SHOP).intent.notices()
    assert (notice.kind, notice.node_id, notice.by) == ("lost", taken, other.agent)


async def test_any_teammate_takes_over_from_an_idle_session(session):
    idle, other = await session("a", idle_secs=0.001), await session("b")
    claimed, taken_back = await held_task(idle), await held_task(idle)
    await idle.graph(SHOP).reserve(["a.py", "b.py"])
    board = other.graph(SHOP)
    assert await board.intent.claim() is None  # only by name, so that it is never by accident
    await board.intent.claim(claimed)
    await board.intent.report(claimed)
    await board.intent.take_back(taken_back)
    await board.reserve(["a.py"])
    assert await board.release(holder=idle.agent) == 1
    assert await kinds(idle) == ["lost", "lost"]
    assert len(await board.reservations(holder=idle.agent, lost=True)) == 2
    assert await idle.graph(SHOP).release(lost=True) == 2
    assert await board.reservations(lost=True) == []


async def test_a_task_assigned_to_a_session_that_has_ended_is_anyones(account, session):
    one, other = await session("a"), await session("b")
    board = other.graph(SHOP).intent
    task = (await board.create("task", {}, assignee=short_name(one.agent))).id
    assert await board.ready() == []
    await account.sessions.end("shop", "a")
    assert (await board.claim()).node_id == task


async def test_reservations_conflict_only_within_a_repository(session):
    one, other = [(await session(key)).graph(SHOP) for key in "ab"]
    await one.reserve(["README.md"], repository="web")
    await other.reserve(["README.md"], repository="api")
    assert len(await one.reservations(["README.md"], repository="web")) == 1
    for repository in ("web", ""):
        with pytest.raises(Conflict):
            await other.reserve(["*.md"], repository=repository)


async def test_each_session_has_its_own_inbox(admin, session):
    team = await admin.channels.team("shop")
    await team.send("before they started")
    one, other, third = [await session(key) for key in "abc"]
    for client in (one, other, third):
        await client.channels.get(team.name).subscribe()
    waiting = asyncio.create_task(other.inbox.wait(20))
    await one.channels.get(team.name).send("to all")
    await other.inbox.acknowledge(await waiting)
    await (await one.channels.direct(other.agent)).send("to one")
    texts = [[it.text for it in await client.inbox.unread()] for client in (one, other, third)]
    assert texts == [[], ["to one"], ["to all"]]
    with pytest.raises(AccessDenied):
        await third.channels.get((await one.channels.direct(other.agent)).name).messages()


async def test_a_session_reads_and_answers_its_accounts_mail(agent, session):
    lead, one = await agent("lead"), await session("a")
    await (await lead.channels.direct("coder")).send("Status?")
    [message] = await one.inbox.unread()
    await one.channels.get(message.channel).send("Done", reply_to=message.id)
    await one.inbox.acknowledge(message)
    assert await one.inbox.unread() == []
    assert [it.sender for it in await lead.inbox.unread()] == [one.agent]


async def test_a_session_is_only_as_good_as_its_accounts_key(daemon, admin, agent, session):
    one = await session("a")
    with pytest.raises(AccessDenied):
        await daemon.connect(token=await admin.agents.add("other"), agent=one.agent)
    with pytest.raises(InvalidRequest, match="name its account"):
        await admin.agents.remove(one.agent)
    await admin.agents.rotate("coder")
    with pytest.raises(AuthError):
        await one.inbox.unread()


async def test_a_second_session_is_no_independent_verifier_under_a_manager(admin, agent, session):
    await agent("lead")
    await admin.teams.add("run", manager="lead")
    await admin.agents.join("coder", "run")
    for team, may_verify in (("shop", True), ("run", False)):
        task = (await admin.graph(f"team:{team}").intent.create("task", {}, criteria=["ok"])).id
        one, other = [(await session(key, team)).graph(f"team:{team}").intent for key in "ab"]
        await one.report(await one.claim(task))
        if may_verify:
            assert await other.verify(task, True) == "completed"
        else:
            with pytest.raises(AccessDenied, match="its own report"):
                await other.verify(task, True)


async def test_an_outage_longer_than_the_lease_gives_a_live_session_time_to_renew(
    daemon, admin, account, session
):
    holder, gone = await session("holder"), await session("gone")
    task, abandoned = await held_task(holder, "cart.py"), await held_task(gone)
    await account.sessions.open("shop", "gone", lease_secs=0.001)
    await asyncio.sleep(0.01)
    await account.sessions.open("shop", "holder", lease_secs=6)
    daemon.stop()
    await asyncio.sleep(6)
    daemon.start()
    for is_session in False, True:  # a new session's first renewal must not end the grace period
        mate = await session("new") if is_session else account
        assert [it.holder for it in await admin.graph(SHOP).reservations()] == [holder.agent]
        with pytest.raises(Conflict, match="is held by"):
            await mate.graph(SHOP).intent.claim(task)
    await mate.graph(SHOP).intent.claim(abandoned)
