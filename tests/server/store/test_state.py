"""Marks that are overwritten in place, and what a restore makes void."""

import asyncio
import json

import pytest

from epigraph import Conflict


def heads(daemon):
    return json.loads(daemon.run("verify", daemon.data, "--json").stdout)["heads"]


def restored(daemon, copy, file):
    """Put a store from a backup behind the daemon's socket."""
    copy.run("restore", file, "--persist-dir", copy.data)
    daemon.stop()
    daemon.data, daemon.environment = copy.data, copy.environment
    daemon.start()


async def test_a_read_cursor_leaves_nothing_in_the_log_and_lasts(
    daemon, admin, agent, start_daemon, tmp_path
):
    ann, bob = await agent("ann"), await agent("bob")
    chat = await ann.channels.direct("bob")
    ids = [await chat.send(text) for text in "abcd"]
    before = heads(daemon)

    async def unread():
        return [message.text for message in await bob.inbox.unread()]

    await bob.channels.get(chat.name).acknowledge(ids[0])
    await admin.checkpoint()
    await bob.channels.get(chat.name).acknowledge(ids[1])
    daemon.restart(kill=True)
    assert (await unread(), heads(daemon)) == (["c", "d"], before)

    await bob.channels.get(chat.name).acknowledge(ids[3])
    await chat.send("e")  # an event sets the mark that was overwritten
    await admin.graph(chat.name).compact(before=3)
    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    restored(daemon, start_daemon(launch=False), tmp_path / "backup.db")
    assert await unread() == ["e"]
    assert heads(daemon)


async def test_a_read_cursor_moves_with_its_graph(daemon, admin, agent, start_daemon, clients):
    ann, bob, other = await agent("ann"), await agent("bob"), start_daemon()
    chat = await ann.channels.direct("bob")
    first, _ = await chat.send("read"), await chat.send("unread")
    await bob.channels.get(chat.name).acknowledge(first)
    driver = await clients.enter_async_context(daemon.connect(endpoints=[f"a={daemon.endpoint}"]))

    await driver.shards.add(f"b={other.endpoint}")
    await driver.shards.remove("a")

    other.restart(kill=True)
    async with other.connect(agent="bob", endpoints=[f"b={other.endpoint}"]) as moved:
        assert [message.text for message in await moved.inbox.unread()] == ["unread"]
    assert chat.name in heads(other)


async def test_a_restore_repeats_no_token_or_fence_and_no_reader_skips_in_silence(
    daemon, admin, agent, start_daemon, tmp_path
):
    ann, bob = await agent("ann"), await agent("bob")
    await admin.agents.add("coder")
    graph, board = admin.graph("g"), admin.graph("board").intent
    task = (await board.create("task", {"title": "Move"})).id
    chat = await ann.channels.direct("bob")
    daemon.run("backup", tmp_path / "backup.db", "--persist-dir", daemon.data)
    token, fence = await admin.agents.rotate("coder"), (await board.claim(task)).fence
    await graph.add_node("lost")
    await chat.send("lost")
    feed, _ = await graph.follow(), await bob.inbox.wait(5)

    await asyncio.to_thread(restored, daemon, start_daemon(launch=False), tmp_path / "backup.db")

    for id in ("skipped", "next"):
        await graph.add_node(id)
    await chat.send("new")
    with pytest.raises(Conflict, match="restored from a backup"):
        await anext(feed)
    assert [message.text for message in await bob.inbox.wait(5)] == ["new"]
    assert await admin.agents.rotate("coder") != token
    assert (await board.claim(task)).fence > fence
