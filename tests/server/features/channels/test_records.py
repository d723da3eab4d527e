import asyncio
import math

import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest
from epigraph.shared.contracts.channels import ListRecords


async def test_the_close_writes_the_whole_record_in_one_event(cast):
    a, b, *_ = cast
    chat = await a.channels.direct(b.agent, topic="API port")
    await chat.send("Move to 9443?")
    await b.channels.get(chat.name).send("Yes.")
    graph = a.graph(chat.name)
    before = await graph.version()
    record = await b.channels.get(chat.name).close()
    assert await graph.version() == before + 1
    assert (record.topic, record.summary) == ("API port", "Move to 9443? Yes.")
    assert (record.message_count, record.closed_by, record.embedding) == (2, b.agent, None)
    assert record.opened_at < (await chat.messages())[0].sent_at < record.closed_at
    assert await graph.successors("record:1") == [f"agent:{a.agent}", f"agent:{b.agent}"]


async def test_a_pair_talks_again_with_one_record_for_each_conversation(cast):
    a, b, *_ = cast
    closed = [await (await a.channels.direct(b.agent, topic=topic)).close() for topic in "xy"]
    closed.append(await (await b.channels.group([a.agent])).close("given"))
    assert [(r.conversation, r.summary) for r in closed] == [(1, "x"), (2, "y"), (1, "given")]
    assert await a.channels.records() == await b.channels.records() == closed
    chat = await a.channels.direct(b.agent)
    assert [await chat.record(1), await chat.record(), await chat.record(3)] == [*closed[:2], None]


async def test_not_even_a_participants_manager_reads_a_record(cast, connect):
    a, b, manager, _ = cast
    await (await connect()).agents.set_manager(a.agent, manager.agent)
    record = await (await a.channels.direct(b.agent)).close("private")
    assert await manager.channels.records() == await manager.graphs("channel:") == []
    with pytest.raises(AccessDenied):
        await manager.channels.get(record.channel).record()


async def test_a_callers_vector_is_kept_and_a_bad_one_leaves_the_channel_open(cast):
    chat = await cast[0].channels.group()
    for bad in ([], [math.nan], [1e100]):
        with pytest.raises(InvalidRequest):
            await chat.close(embedding=bad)
    record = await chat.close("done", embedding=(0.5, -2))
    assert (record.embedding, record.model) == ([0.5, -2], None)


async def test_a_race_with_the_close_gives_one_record_that_counts_each_message(agent):
    a, b = await agent("a"), await agent("b")
    mine, theirs = await a.channels.direct("b"), await b.channels.direct("a")
    sends = [theirs.send(f"Line {number}. " * 50) for number in range(40)]
    racing = [*sends[:20], mine.close(), theirs.close(), *sends[20:]]
    outcomes = await asyncio.gather(*racing, return_exceptions=True)
    sent = [outcome for outcome in outcomes if isinstance(outcome, int)]
    (record,) = [outcome for outcome in outcomes if not isinstance(outcome, int | Conflict)]
    assert record.message_count == len(sent) == len(await mine.messages())


@pytest.mark.parametrize("limit", [1, 2, 4])
async def test_pages_of_records_give_each_once(admin, agent, limit):
    a = await agent("a")
    for other in "bcd":
        await admin.agents.add(other)
        for topic in "12":
            await (await a.channels.direct(other, topic=other + topic)).close()
    topics, cursor = [], ""
    while cursor is not None:
        page = await a.router.call(ListRecords(limit, cursor))
        topics, cursor = topics + [record.topic for record in page.items], page.cursor
    assert topics == ["b1", "b2", "c1", "c2", "d1", "d2"]
    assert len(await admin.channels.records()) == 6
    with pytest.raises(InvalidRequest, match="not a cursor"):
        await a.router.call(ListRecords(limit, "junk"))


async def test_closed_conversations_are_paged_latest_first(cast):
    a, b, c, _ = cast
    closed = []
    for number in range(9):
        start = a.channels.direct((b, c)[number % 2].agent) if number % 3 else a.channels.group()
        closed.insert(0, await (await start).close(str(number)))
    listed, cursor = [], None
    while True:
        page = await a.channels.closed(limit=2, cursor=cursor)
        listed += page
        if (cursor := page.cursor) is None:
            break
    assert listed == closed
