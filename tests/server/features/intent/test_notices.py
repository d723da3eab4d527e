"""The board tells each agent what concerns it, and actions hit only what their caller saw."""

import asyncio

import pytest

from epigraph import Conflict


@pytest.fixture
async def boards(admin, agent):
    """The team's board as the operator, ann, bob and cy see it."""
    await admin.teams.add("shop", members_write=True)
    members = [await agent(name, teams=["shop"]) for name in ("ann", "bob", "cy")]
    return [client.graph("team:shop").intent for client in (admin, *members)]


async def read(board):
    notices = await board.notices()
    await board.acknowledge(notices)
    return [(notice.kind, notice.title, notice.by) for notice in notices]


async def test_each_turn_of_a_task_reaches_the_agent_concerned_once(daemon, boards):
    operator, ann, bob, cy = boards
    waiting = asyncio.create_task(bob.notices(wait=20))
    first = (await ann.create("task", {"title": "A"}, assignee="bob", criteria=["x", "y"])).id
    await ann.create("task", {"title": "B"}, assignee="cy", depends_on=[first])
    assert [notice.node_id for notice in await waiting] == [first]
    assert await read(bob) == [("assigned", "A", None)]
    assert await read(cy) == [("assigned", "B", None)]

    await bob.report(await bob.claim())
    assert [await read(it) for it in (ann, bob, cy)] == [[("verify", "A", "bob")], [], []]
    assert await ann.verify(first, False, note="no test") == "failed"
    assert (await bob.notices())[0].detail == "x: no test"
    assert await read(bob) == [("failed", "A", "ann")]

    await operator.take_back(await bob.claim())
    assert await read(bob) == [("lost", "A", None)]
    daemon.restart()
    assert [await read(it) for it in (ann, bob, cy)] == [[], [], []]
    await bob.report(await bob.claim())
    assert await ann.verify(first, passed=True) == "completed"
    assert [await read(it) for it in (ann, bob, cy)] == [[], [], [("unblocked", "B", None)]]


async def test_a_report_awaits_its_verifiers_or_else_anyone_but_its_worker(boards):
    operator, ann, bob, cy = boards
    await ann.create("task", {"title": "open"}, criteria=["x"])
    await ann.create("task", {"title": "named"}, criteria=["x"], verifiers=["human"])
    for _ in range(2):
        await ann.report(await ann.claim())
    assert await read(ann) == []
    assert await read(bob) == await read(cy) == [("verify", "open", "ann")]
    assert ("verify", "named", "ann") in await read(operator)


async def test_a_holder_hears_of_a_lost_or_cancelled_task_even_after_it_is_closed(daemon, boards):
    _, ann, bob, _ = boards
    late, dropped = [(await bob.create("task", {"title": it})).id for it in ("late", "dropped")]
    await ann.claim(late, lease_secs=0.001)
    await ann.claim(dropped)
    await bob.report(await bob.claim(wait=20))
    await bob.deprecate(dropped)
    daemon.restart()
    assert await read(ann) == [("lost", "late", "bob"), ("cancelled", "dropped", None)]


async def test_a_take_back_or_an_assignment_is_refused_once_the_task_changed_hands(agent, boards):
    operator, ann, bob, _ = boards
    task = (await operator.create("task", {})).id
    seen = await ann.claim(lease_secs=0.001)
    await bob.claim(wait=20)
    with pytest.raises(Conflict, match="reclaimed by bob"):
        await operator.take_back(seen)
    with pytest.raises(Conflict, match="reclaimed by bob"):
        await operator.take_back(task, fence=seen.fence)
    with pytest.raises(Conflict, match="bob has claimed"):
        await operator.update(task, assignee="cy")
    await agent("outsider")
    with pytest.raises(Conflict, match="outsider may not work"):
        await operator.create("task", {}, assignee="outsider")
    assert (await operator.task(task)).holder == "bob"


@pytest.mark.parametrize("restarts", [False, True])
async def test_the_parts_of_a_proposed_or_cancelled_parent_are_not_ready(daemon, boards, restarts):
    operator, ann, _, _ = boards

    async def ready():
        if restarts:
            daemon.restart()
        return [node.title for node in await ann.ready()]

    goal = (await ann.create("goal", {}, propose=True)).id
    epic = (await ann.create("task", {"title": "epic"}, parent=goal)).id
    part = (await ann.create("task", {"title": "part"}, parent=epic)).id
    assert await ready() == []
    await operator.approve(goal)
    assert await ready() == ["part"]
    await ann.deprecate(goal)
    assert await ready() == []
    assert (await ann.task(part)).blocked_by == [goal]
    with pytest.raises(Conflict, match=rf"{goal} \(cancelled\)"):
        await ann.claim(part)
    await ann.reopen(goal)
    await ann.report(await ann.claim())
    assert await ready() == ["epic"]
    await ann.reopen(part)
    assert await ready() == ["part"]


async def test_a_denied_proposal_cannot_be_reopened(boards):
    operator, ann, _, _ = boards
    task = (await ann.create("task", {}, propose=True)).id
    await operator.deny(task)
    with pytest.raises(Conflict, match="never approved"):
        await ann.reopen(task)


async def test_tasks_are_filtered_by_text_and_label_and_sorted_by_their_last_change(boards):
    _, ann, _, _ = boards
    cart = (await ann.create("task", {"title": "Fix the Cart", "labels": ["Bug"]})).id
    await ann.create("task", {"title": "Ship", "description": "after the cart is fixed"})
    await ann.create("task", {"title": "Rest"})

    async def titles(**options):
        return [task.node.title for task in await ann.tasks(**options)]

    assert await titles(text="cart FIX") == ["Fix the Cart", "Ship"]
    assert await titles(label="bug") == ["Fix the Cart"]
    await ann.update(cart, priority=-1)
    await ann.add_note(cart, "BLOCKED")
    page = await ann.tasks(newest_first=True, limit=1)
    assert page[0].last_note.text == "BLOCKED"
    assert await titles(newest_first=True, cursor=page.cursor) == ["Rest", "Ship"]
