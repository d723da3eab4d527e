import asyncio
from contextlib import closing
from datetime import UTC, datetime

import pytest

from epigraph import LimitExceeded, NotFound
from epigraph.shared.limits import MAX_PROPERTIES_BYTES
from tests.support.proxy import Proxy


async def test_the_sender_is_the_authenticated_agent(cast):
    a, b, *_ = cast
    chat = await a.channels.direct(b.agent)
    assert await chat.send("数据\n\x00", {"sender": b.agent}) == 1
    (message,) = await b.channels.get(chat.name).messages()
    assert (message.sender, message.text) == (a.agent, "数据\n\x00")
    assert message.data == {"sender": b.agent}


async def test_messages_are_paged_by_id_and_by_conversation(cast):
    a, b, *_ = cast
    for texts in ("abc", "de"):
        chat = await a.channels.direct(b.agent)
        for text in texts:
            await chat.send(text)
        await chat.close()

    async def page(*after, **options):
        return "".join(message.text for message in await chat.messages(*after, **options))

    assert [await page(), await page(2, limit=2), await page(5)] == ["abcde", "cd", ""]
    assert [await page(conversation=1), await page(conversation=2)] == ["abc", "de"]
    with pytest.raises(NotFound, match="from 1 to 2"):
        await page(conversation=3)


async def test_a_follower_gets_the_past_then_the_live_and_stops_at_the_close(cast):
    a, b, *_ = cast
    chat = await a.channels.direct(b.agent)
    await chat.send("past")
    follower = b.channels.get(chat.name).follow()
    assert (await anext(follower)).text == "past"
    waiting = asyncio.ensure_future(anext(follower))
    await chat.send("live")
    assert (await waiting).text == "live"
    await chat.send("last")
    await chat.close()
    await (await a.channels.direct(b.agent)).send("another conversation")
    assert [message.text async for message in follower] == ["last"]


async def test_large_messages_shorten_the_page_and_too_large_a_one_is_refused(agent):
    chat = await (await agent("a")).channels.group()
    with pytest.raises(LimitExceeded):
        await chat.send("x" * MAX_PROPERTIES_BYTES)
    for _ in range(5):
        await chat.send("x" * (MAX_PROPERTIES_BYTES - 1000))
    assert [message.id for message in await chat.messages()] == [1, 2, 3]


async def test_a_follower_behind_a_silent_proxy_gets_the_rest_and_the_close(daemon, admin, agent):
    await admin.agents.add("b")
    chat = await (await agent("a")).channels.direct("b")
    with closing(Proxy(daemon)) as proxy:
        async with daemon.connect(agent="b", endpoints=[proxy.endpoint]) as b:
            follower = b.channels.get(chat.name).follow()
            for _ in range(5):
                assert await chat.send("early") == (await anext(follower)).id
            proxy.latest.go_silent()
            for _ in range(5):
                await chat.send("late")
            await chat.close()
            assert [message.id async for message in follower] == [6, 7, 8, 9, 10]
        assert len(proxy.passages) == 2


async def test_a_message_keeps_when_it_was_said_and_what_it_answers(cast):
    a, b, *_ = cast
    chat, then = await a.channels.direct(b.agent), datetime(2023, 5, 8, 13, 56, tzinfo=UTC)
    await chat.send("now")
    await chat.send("then", at=then.astimezone().replace(tzinfo=None), reply_to=1)
    assert [(m.at, m.reply_to) for m in await b.inbox.unread()] == [(None, None), (then, 1)]
    assert (await a.graph(chat.name).get_node("message:2"))["at"] == then
    with pytest.raises(NotFound, match="message 3"):
        await chat.send("too early", reply_to=3)
