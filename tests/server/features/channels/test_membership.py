from contextlib import suppress

import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest, LimitExceeded, NotFound
from epigraph.shared.contracts.channels import MAX_CHANNEL_PARTICIPANTS, CreateGroup
from epigraph.shared.contracts.feeds import ReadEvents


def ids(*clients):
    return [client.agent for client in clients]


async def test_a_pair_has_one_channel(cast, connect):
    a, b, *_ = cast
    chat = await b.channels.direct(a.agent, topic="ports")
    assert (await a.channels.direct(b.agent, topic="other")).name == chat.name
    assert chat.name == f"channel:p2p:{a.agent}:{b.agent}"
    info = await chat.info()
    assert (info.conversation, info.topic, info.members) == (1, "ports", ids(a, b))
    assert await a.channels.list() == [chat.name]
    with pytest.raises(InvalidRequest, match="does not apply"):
        await chat.invite(cast[2].agent)
    with pytest.raises(InvalidRequest, match="different"):
        await a.channels.direct(a.agent)
    for start in (a.channels.direct, a.channels.group):
        with pytest.raises(NotFound, match="nobody"):
            await start("nobody")


async def test_only_the_invited_join_and_they_read_nothing_before_they_do(cast):
    a, b, c, d = cast
    group = await a.channels.group([b.agent])
    await group.send("earlier")
    await b.channels.get(group.name).invite(c.agent)
    assert await c.channels.invitations() == [group.name]
    for attempt in (d.channels.join(group.name), c.channels.get(group.name).messages()):
        with pytest.raises(AccessDenied):
            await attempt
    joined = await c.channels.join(group.name)
    assert [message.text for message in await joined.messages()] == ["earlier"]
    assert await c.channels.invitations() == await c.inbox.unread() == []
    assert (await group.info()).members == ids(a, b, c)


async def test_anyone_joins_an_open_group_until_it_is_closed(cast):
    a, b, c, _ = cast
    group = await a.channels.group(open=True)
    await (await b.channels.join(group.name)).send("hello")
    await group.close()
    with pytest.raises(AccessDenied):
        await c.channels.join(group.name)


async def test_one_who_left_reads_the_past_but_cannot_act_until_invited_again(cast):
    a, b, c, _ = cast
    group = await a.channels.group([b.agent])
    await group.send("before")
    left = b.channels.get(group.name)
    assert (await left.leave()).changed
    assert not (await left.leave()).changed
    await group.send("after")
    assert await b.inbox.unread() == await b.channels.list() == []
    assert [message.text for message in await left.messages()] == ["before"]
    for attempt in (left.send("x"), left.invite(c.agent), b.channels.join(group.name)):
        with pytest.raises(AccessDenied):
            await attempt
    await group.invite(b.agent)
    assert await (await b.channels.join(group.name)).send("back") == 3


async def test_only_the_creator_closes_a_group_even_after_leaving(cast):
    a, b, c, _ = cast
    group = await a.channels.group([b.agent])
    await group.invite(c.agent)
    with pytest.raises(AccessDenied, match="creator"):
        await b.channels.get(group.name).close()
    await group.leave()
    assert (await group.close()).participants == ids(a, b)
    assert await b.channels.list() == await c.channels.invitations() == []
    for attempt in (group.close(), group.send("x"), group.invite(c.agent)):
        with pytest.raises(Conflict, match="closed"):
            await attempt


async def test_the_last_to_leave_closes(cast):
    a, b, *_ = cast
    for chat in (await a.channels.direct(b.agent), await a.channels.group([b.agent])):
        await chat.send("Bye.")
        await chat.leave()
        assert await chat.record() is None
        await b.channels.get(chat.name).leave()
        record = await chat.record()
        assert (record.closed_by, record.summary) == (b.agent, "Bye.")


async def test_a_removed_member_keeps_no_conversation_open(cast, connect):
    a, b, *_ = cast
    group = await a.channels.group([b.agent])
    await (await connect()).agents.remove(a.agent)
    await b.channels.get(group.name).leave()
    assert [record.participants for record in await b.channels.records()] == [ids(a, b)]


async def test_invitations_count_towards_the_size_of_a_group(admin):
    members = [f"m{number}" for number in range(MAX_CHANNEL_PARTICIPANTS)]
    for id in (*members, "extra"):
        await admin.agents.add(id)
    group = await admin.channels.group(members)
    with pytest.raises(LimitExceeded, match=str(MAX_CHANNEL_PARTICIPANTS)):
        await group.invite("extra")


async def everything_read_by(client, channel):
    """What each way of reading gives, or its refusal."""
    chat, graph, seen = client.channels.get(channel), client.graph(channel), []
    for read in (
        *(chat.messages, chat.record, chat.info, graph.nodes, client.inbox.unread),
        *(client.channels.records, client.channels.closed),
        lambda: chat.messages(conversation=1),
        lambda: graph.history("message:2"),
        lambda: client.router.call(ReadEvents(channel)),
        lambda: client.search("zebra", mode="keywords"),
    ):
        with suppress(AccessDenied):
            seen.append(await read())
    return repr(seen)


@pytest.mark.parametrize("later", ["message", "summary"])
async def test_one_who_left_reads_nothing_later_by_any_way(agent, later):
    a, b = await agent("a"), await agent("b")
    group = await a.channels.group(["b"])
    await group.send("earlier")
    await b.search("earlier", mode="keywords")
    await b.channels.get(group.name).leave()
    if later == "message":
        await group.send("zebra")
    await group.close("zebra" if later == "summary" else None)
    assert "zebra" in await everything_read_by(a, group.name)
    seen = await everything_read_by(b, group.name)
    assert "earlier" in seen
    assert "zebra" not in seen
    assert group.name not in await b.graphs()


async def test_a_follower_ends_where_its_agent_left(agent):
    a, b = await agent("a"), await agent("b")
    group = await a.channels.group(["b"])
    await group.send("earlier")
    follower = await b.channels.get(group.name).follow()
    await b.channels.get(group.name).leave()
    await group.send("later")
    assert [message.text async for message in follower] == ["earlier"]


async def test_the_creator_or_the_operator_puts_a_member_out(admin, agent):
    a, b, c = [await agent(id) for id in "abc"]
    group = await a.channels.group(["b", "c"], open=True)
    await group.send("zebra")
    with pytest.raises(AccessDenied, match="creator"):
        await b.channels.get(group.name).remove_member("c")
    with pytest.raises(NotFound, match="nobody"):
        await group.remove_member("nobody")
    await group.remove_member("c")
    assert "zebra" not in await everything_read_by(c, group.name)
    for way_back in (c.channels.join(group.name), b.channels.get(group.name).invite("c")):
        with pytest.raises(AccessDenied):
            await way_back
    await group.invite("c")
    assert len(await (await c.channels.join(group.name)).messages()) == 1
    await admin.channels.get(group.name).remove_member("a")
    assert (await b.channels.get(group.name).info()).members == ["b", "c"]


async def test_a_removed_agent_is_no_member_and_takes_no_message(admin, agent):
    a, _, _ = [await agent(id) for id in "abc"]
    chat, group = await a.channels.direct("b"), await a.channels.group(["b"])
    await group.invite("c")
    for id in "bc":
        await admin.agents.remove(id)
    with pytest.raises(NotFound, match="'b' was removed"):
        await chat.send("anyone?")
    info = await group.info()
    assert (info.members, info.invited) == (["a"], [])
    assert (await chat.close()).participants == ["a", "b"]


async def test_a_teams_channel_follows_the_team(admin, agent):
    a, b, c = [await agent(id) for id in "abc"]
    for id in "ab":
        await admin.agents.join(id, "shop")
    talk = await a.channels.team("shop")
    assert await talk.messages() == []
    assert await talk.send("first") == 1
    with pytest.raises(AccessDenied):
        await c.channels.team("shop")
    await admin.agents.join("c", "shop")
    await admin.agents.set_teams("b", [])
    await admin.channels.get(talk.name).send("zebra")
    assert [(m.sender, m.text) for m in await c.inbox.unread()] == [("@operator", "zebra")]
    assert await c.channels.list() == await c.graphs("channel:") == [talk.name]
    assert [hit.id for hit in await c.search("first", mode="keywords")][:1] == ["message:1"]
    seen = await everything_read_by(b, talk.name)
    assert "zebra" not in seen
    assert "first" not in seen
    for change in (talk.leave(), talk.close(), talk.invite("b"), talk.remove_member("c")):
        with pytest.raises(Conflict, match="change the team"):
            await change
    with pytest.raises(InvalidRequest, match="reserved"):
        await b.router.call(CreateGroup("channel:group:team:future"))


async def test_the_same_people_and_topic_have_one_group(cast):
    a, b, c, _ = cast

    async def group(client, topic="API"):
        return await client.channels.group(ids(c, a, b), topic=topic, reuse=True)

    first = await group(a)
    assert (await group(b)).name == first.name != (await group(a, "Other")).name
    await first.close()
    assert await (await group(c)).send("again") == 1
    assert (await first.info()).conversation == 2
    await first.leave()
    assert (await group(a)).name == (await group(b)).name != first.name
