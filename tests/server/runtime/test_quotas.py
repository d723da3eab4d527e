"""One agent can neither fill the daemon's memory nor keep its event loop to itself."""

import asyncio

import pytest

from epigraph import LimitExceeded, StorageError
from epigraph.server.runtime.disk_reserve import DiskReserve
from epigraph.shared.settings import Settings
from tests.support.daemons import wait_until

PAGE = {"text": "x" * 100_000}


@pytest.fixture
def daemon(start_daemon):
    return start_daemon(quota_mb=8, memory_mb=4)


async def fill(write):
    """How many writes of 100 kB are taken before one is refused."""
    for count in range(1000):
        try:
            await write(count)
        except LimitExceeded as error:
            refusal = str(error)
            break
    assert "quota of 8388608 bytes" in refusal
    return count


async def test_a_full_graph_takes_only_what_does_not_grow_it(daemon, admin, agent):
    notes = (await agent("greedy")).graph("agent:greedy")
    count = await fill(lambda number: notes.add_node(str(number), PAGE))
    assert count == await notes.node_count() == 84

    await asyncio.to_thread(daemon.restart)
    for growing in (
        notes.update_node("0", {"more": 1}),
        notes.add_edge("0", "1"),
        notes.set_vector("0", [1.0]),
    ):
        with pytest.raises(LimitExceeded, match="graph_service_quota_mb"):
            await growing
    await notes.add_node("0", {"text": "y" * 100_000})
    await admin.graph(notes.name).add_node("the operator's", PAGE)
    await (await agent("modest")).graph("agent:modest").add_node("n", PAGE)

    await notes.remove_node("1")
    await notes.remove_node("2")
    await notes.add_node("fits again", PAGE)


async def test_a_large_batch_past_the_quota_writes_nothing(agent):
    notes = (await agent("greedy")).graph("agent:greedy")
    await notes.add_node("kept")

    async def write():
        async with notes.batch() as batch:
            for number in range(30_000):
                batch.add_node(str(number))

    with pytest.raises(LimitExceeded, match="past its quota"):
        await write()
    assert (await notes.node_count(), await notes.version()) == (1, 1)


@pytest.mark.parametrize("how", ["staged", "merged"])
async def test_a_batch_is_bounded_while_it_is_under_way(agent, how):
    notes = (await agent("greedy")).graph("agent:greedy")
    await notes.add_node("n", PAGE)

    async def write():
        async with notes.batch() as batch:
            for number in range(100):
                if how == "staged":
                    batch.add_node("n", {**PAGE, "number": number})
                else:
                    batch.update_node("n", {"number": number})

    with pytest.raises(LimitExceeded, match="batches under way are past the quota"):
        await write()
    assert await notes.get_node("n") == PAGE


async def test_a_full_channel_can_still_be_read_and_closed(agent):
    await agent("listener")
    chat = await (await agent("talker")).channels.direct("listener")
    count = await fill(lambda number: chat.send("", PAGE))
    await chat.acknowledge(count)
    assert (await chat.close()).message_count == count


async def test_channels_in_use_do_not_pass_the_budget(daemon, agent):
    await agent("listener")
    talker = await agent("talker")
    chats = [await talker.channels.group(["listener"]) for _ in range(20)]
    for chat in chats:
        await chat.send("", {"text": "x" * 900_000})

    def all_are_used_and_few_stay():
        with daemon.connect_sync(agent="talker") as user, daemon.connect_sync() as admin:
            for chat in chats:
                assert user.graph(chat.name).node_count()
            return next(iter(admin.status().values())).usage.graph_bytes < 12_000_000

    await asyncio.to_thread(wait_until, all_are_used_and_few_stay, "channels to be evicted")


@pytest.mark.parametrize("work", ["plain calls", "tasks"])
async def test_a_backlog_waits_behind_other_agents(daemon, agent, clients, work):
    notes = (await agent("greedy")).graph("agent:greedy")
    async with notes.batch() as batch:
        for number in range(5000):
            batch.add_node(str(number), {"number": number})
    modest = (await agent("modest")).graph("agent:modest")
    await modest.add_node("n")
    past = await notes.as_of(1)
    greedy = notes if work == "plain calls" else past
    await greedy.node_count()

    scan = {"number": {"$not": {"$gte": 0}}}  # no index can answer it
    backlog = [asyncio.create_task(greedy.nodes(where=scan)) for _ in range(250)]
    await backlog[20]  # the first few leave in frames of their own
    for _ in range(5):
        await modest.get_node("n")
    assert sum(call.done() for call in backlog) < len(backlog) / 2
    for call in backlog:
        call.cancel()


def test_a_nearly_full_disk_is_rationed_by_agent(start_daemon):
    daemon = start_daemon(reserve_mb=2**40)
    with daemon.connect_sync() as admin:
        assert next(iter(admin.status().values())).usage.problems
        greedy, modest = (daemon.connect_sync(token=admin.agents.add(id)) for id in "ab")
        with greedy, modest:
            for number in range(41):
                greedy.graph("agent:a").add_node("n", {**PAGE, "number": number})
            with pytest.raises(StorageError, match="graph_service_reserve_mb"):
                greedy.graph("agent:a").add_node("n", PAGE)
            assert modest.graph("agent:b").add_node("n", PAGE).changed
            assert admin.graph("agent:a").add_node("n", PAGE).changed


def test_the_reserve_holds_before_the_first_look_at_the_disk(tmp_path):
    assert DiskReserve(Settings(persist_dir=str(tmp_path), reserve_mb=2**40)).in_force
