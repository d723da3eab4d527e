import asyncio

import pytest

from epigraph import NotFound
from tests.support.stores import flip


def texts(messages):
    return [message.text for message in messages]


async def test_an_acknowledgement_outlives_a_crash_and_moves_one_cursor(cast, shards):
    a, b, c, _ = cast
    group = await a.channels.group([b.agent, c.agent])
    await group.send("m1")
    (m1,) = await b.inbox.wait()
    await asyncio.gather(b.inbox.acknowledge(m1), group.send("m2"))
    for shard in shards:
        shard.restart(kill=True)
    assert texts(await b.inbox.wait()) == ["m2"]
    assert await b.inbox.wait(0.05) == []
    assert texts(await b.inbox.unread()) == ["m2"]
    assert texts(await c.inbox.unread()) == ["m1", "m2"]
    assert [await member.channels.get(group.name).cursor() for member in (a, b, c)] == [0, 1, 0]


async def test_one_wait_covers_channels_that_do_not_exist_yet(cast):
    a, b, *_ = cast
    for number in range(8):  # enough for both shards to get some
        waiting = asyncio.ensure_future(b.inbox.wait(30))
        await (await a.channels.group([b.agent])).send(str(number))
        assert texts(await waiting) == [str(number)]
    assert texts(await b.inbox.unread()) == list("01234567")
    await b.inbox.acknowledge(await b.inbox.unread())
    assert await b.inbox.unread() == []


async def test_the_inbox_holds_others_messages_past_the_close_for_a_new_client(cast, connect):
    a, b, *_ = cast
    chat = await a.channels.direct(b.agent)
    await chat.send("question")
    await b.channels.get(chat.name).send("own")
    await chat.send("thanks")
    await chat.close()
    for client in (b, await connect(agent=b.agent)):
        assert texts(await client.inbox.wait()) == ["question", "thanks"]


async def test_a_cursor_moves_only_forward_and_only_to_a_message(cast):
    a, b, *_ = cast
    chat = await a.channels.direct(b.agent)
    for text in "123":
        await chat.send(text)
    theirs = b.channels.get(chat.name)
    await theirs.acknowledge(2)
    assert not (await theirs.acknowledge(1)).changed
    with pytest.raises(NotFound, match="the last is 3"):
        await theirs.acknowledge(4)
    assert texts(await b.inbox.unread()) == ["3"]


async def test_a_busy_channel_neither_hides_a_quiet_one_nor_leaves_the_page_short(agent):
    a, b = await agent("a"), await agent("b")
    busy, quiet = await a.channels.group("b"), await a.channels.group("b")
    await asyncio.gather(*(busy.send("busy") for _ in range(20)))
    await quiet.send("quiet")
    assert texts(await b.inbox.unread(limit=10)) == ["busy"] * 9 + ["quiet"]


async def test_with_more_channels_than_the_page_the_longest_waiting_comes_first(agent):
    reader = await agent("reader")
    for id in "cab":
        await (await (await agent(id)).channels.direct("reader")).send(id)
    assert [texts(await reader.inbox.wait(limit=1)) for _ in range(3)] == [["c"], ["a"], ["b"]]


async def test_a_waiting_agent_is_not_woken_by_its_own_messages(agent):
    a, b = await agent("a"), await agent("b")
    mine, theirs = await a.channels.direct("b"), await b.channels.direct("a")
    await theirs.send("unacknowledged")
    await a.inbox.wait()
    waiting = asyncio.ensure_future(a.inbox.wait(30))
    for _ in range(3):
        await mine.send("own")
    await theirs.send("reply")
    assert texts(await waiting) == ["reply"]


@pytest.mark.parametrize("ending", ["delete", "purge_all"])
async def test_a_channel_that_is_made_again_uses_no_id_twice(admin, agent, ending):
    a, b = await agent("a"), await agent("b")
    chat = await a.channels.direct("b")
    for text in "123":
        await chat.send(text)
    old = await b.inbox.wait()
    await getattr(admin.graph(chat.name), ending)()

    await a.channels.direct("b")
    assert await chat.send("new") > old[-1].id
    assert texts(await b.inbox.wait(5)) == ["new"]
    await b.inbox.acknowledge(old)
    assert texts(await b.inbox.unread()) == texts(await chat.messages()) == ["new"]
    assert (await chat.close()).message_count == 1


def test_a_damaged_channel_is_left_out_and_named(start_daemon):
    daemon = start_daemon(store="", persist_on_shutdown=False)
    with daemon.connect_sync() as admin:
        for id in "abc":
            admin.agents.add(id)
    for sender, word in (("b", "zebra"), ("c", "okapi")):
        with daemon.connect_sync(agent=sender) as client:
            client.channels.direct("a").close("earlier")
            client.channels.direct("a").send(word)
    daemon.stop()
    flip(daemon.data / "journal.db", "zebra")
    with daemon.start().connect_sync(agent="a") as a:
        reads = a.inbox.unread, a.inbox.wait, a.channels.records, a.channels.closed
        for found in (read() for read in reads):
            assert [item.channel for item in found] == ["channel:p2p:a:c"]
            assert "'channel:p2p:a:b' was left out" in found.missing[0]
        assert len(a.channels.list()) == 2
