"""The operator has an inbox, and a question stays open until it is answered."""

import asyncio

import pytest

from epigraph import Conflict


async def test_an_agent_asks_the_operator_and_waits_for_the_answer(admin, agent):
    coder = await agent("coder")
    channel = await coder.channels.direct("human")
    assert channel.name == (await coder.channels.direct("@operator")).name
    question = await channel.ask("Which database?", ["SQLite", "PostgreSQL"])
    assert await channel.answer_to(question, timeout=0) is None
    waiting = asyncio.create_task(channel.answer_to(question, timeout=20))

    [message] = await admin.inbox.unread()
    assert (message.sender, message.choices) == ("coder", ["SQLite", "PostgreSQL"])
    await admin.inbox.acknowledge(message)
    assert await admin.inbox.unread() == []
    await admin.channels.get(channel.name).send("One moment")
    assert await admin.inbox.questions() == [message]
    await admin.channels.get(channel.name).send("SQLite", reply_to=question)
    answer = await waiting
    assert (answer.sender, answer.text) == ("@operator", "SQLite")
    assert await admin.inbox.questions() == []


async def test_the_operator_starts_a_conversation(admin, agent):
    coder = await agent("coder")
    await (await admin.channels.direct("coder")).send("Stop after this task")
    assert [message.sender for message in await coder.inbox.unread()] == ["@operator"]


async def test_an_agent_called_human_keeps_its_mail(admin, agent):
    coder, human = await agent("coder"), await agent("human")
    await (await coder.channels.direct("human")).send("Hello")
    assert (len(await human.inbox.unread()), await admin.inbox.unread()) == (1, [])


async def test_a_reply_to_a_conversation_that_has_been_replaced_is_refused(admin, agent):
    coder = await agent("coder")
    channel = await coder.channels.direct("human")
    question = await channel.ask("Deploy?")
    seen = await admin.channels.get(channel.name).info()
    assert seen.last_message == question
    await channel.close("Never mind")
    assert await channel.answer_to(question) is None
    assert await admin.inbox.questions() == []
    await (await coder.channels.direct("human")).ask("Drop the table?")
    with pytest.raises(Conflict, match="another has begun"):
        await admin.channels.get(channel.name).send("Yes", conversation=seen.conversation)
