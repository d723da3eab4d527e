import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest, LimitExceeded, NotFound
from epigraph.shared.limits import MAX_CHANNEL_PARTICIPANTS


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
    with pytest.raises(InvalidRequest, match="connect as one"):
        await (await connect()).channels.direct(a.agent)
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


async def test_one_who_left_reads_but_cannot_act_until_invited_again(cast):
    a, b, c, _ = cast
    group = await a.channels.group([b.agent])
    await group.send("before")
    left = b.channels.get(group.name)
    assert (await left.leave()).changed
    assert not (await left.leave()).changed
    await group.send("after")
    assert await b.inbox.unread() == await b.channels.list() == []
    assert len(await left.messages()) == 2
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
