"""A session sees nothing of its account's other projects."""

import pytest

from epigraph import AccessDenied
from epigraph.shared.names import conversations_name

SHOP, BANK = "team:shop", "team:bank"


@pytest.fixture
async def shop(session):
    return await session("a")


@pytest.fixture
async def bank(admin, session):
    await admin.agents.join("coder", "bank")
    return await session("a", "bank")


async def searched(client):
    return {hit.graph for hit in await client.search("walnut", mode="keywords")}


async def unread(client):
    return [message.text for message in await client.inbox.unread()]


@pytest.mark.parametrize("right", ["member", "manager", "grant"])
async def test_the_other_projects_graph_is_closed(admin, account, shop, bank, right):
    if right == "manager":
        await admin.teams.set_manager("shop", "coder")
    assert await searched(bank) == set()
    await shop.graph(SHOP).remember("walnut")
    if right == "grant":
        await admin.graph(SHOP).grant("write", agent="coder")
    assert await searched(shop) == await searched(account) == {SHOP}
    assert await searched(bank) == set()
    assert await bank.graphs("team:") == [BANK]
    with pytest.raises(AccessDenied, match="grant to team:bank"):
        await bank.graph(SHOP).facts()
    with pytest.raises(AccessDenied):
        await bank.sessions.open("shop", "b")

    await admin.graph(SHOP).grant("read", team="bank")
    assert await searched(bank) == {SHOP}
    assert not (await bank.graph(SHOP).rights()).write


async def test_the_accounts_own_graphs_must_be_named(shop, bank):
    await shop.graph("agent:coder/before").remember("walnut")
    assert await searched(bank) == set()
    await shop.graph("agent:coder").remember("walnut")
    assert await searched(bank) == set()
    assert await bank.graphs("agent:") == []
    assert len(await bank.graph("agent:coder").facts()) == 1


async def test_conversations_are_for_the_projects_sessions(admin, agent, account, shop, bank):
    manager = await agent("lead")
    await admin.agents.set_manager("coder", "lead")
    conversations = conversations_name("coder", "shop")
    await shop.graph(conversations).add_node("turn", {"text": "walnut"})
    assert await searched(shop) == {conversations}
    for outsider in (bank, account, manager):
        assert conversations not in await outsider.graphs()
        with pytest.raises(AccessDenied):
            await outsider.graph(conversations).get_node("turn")


async def test_mail_to_the_account_stays_in_its_project(daemon, admin, agent, session, shop, bank):
    sender, mate = await session("b"), await agent("mate")
    await admin.agents.join("mate", "shop")
    channels = [
        await sender.channels.direct("coder"),
        await sender.channels.group(["coder", "mate"]),
        await mate.channels.direct("coder"),
        await mate.channels.group(["coder", shop.agent]),
    ]
    for channel in channels:
        await channel.send("walnut")
    daemon.restart()  # so that the gate must decide without the channels in memory
    assert await bank.graphs("channel:") == []
    for channel in channels:
        with pytest.raises(AccessDenied):
            await bank.channels.get(channel.name).messages()
    assert await unread(bank) == []
    assert await searched(bank) == set()
    assert await unread(shop) == ["walnut"] * len(channels)


async def test_an_answer_takes_the_accounts_channel_into_its_project(admin, shop, bank):
    channel = await admin.channels.direct("coder")
    await channel.send("Who has the walnut?")
    assert await unread(shop) == await unread(bank) == ["Who has the walnut?"]
    assert await searched(bank) == {channel.name}
    await shop.channels.get(channel.name).send("The walnut is in the cart")
    assert await unread(bank) == []
    assert await searched(bank) == set()
    assert "project" not in await admin.graph(channel.name).grants()


async def test_presence_and_the_directory_name_no_other_project(admin, agent, shop, bank):
    await agent("mate")
    await admin.agents.join("mate", "shop")
    await shop.agents.set_status("cracking a walnut")
    seen = {it.id: (it.teams, it.status) for it in await bank.agents.presence()}
    assert seen == {"coder": (["bank"], ""), bank.agent: (["bank"], "")}
    assert [it.name for it in await bank.teams.list()] == ["bank"]
    assert [it.teams for it in await bank.agents.list()] == [["bank"]]
    for insider in (shop, admin):
        assert "cracking a walnut" in [it.status for it in await insider.agents.presence()]


async def test_a_session_adds_nothing_to_the_shared_taxonomy_unless_asked(admin, shop):
    await admin.taxonomy().init()
    await admin.taxonomy().teach([("Ship it", "ops/deploy.staging")])
    taxonomy, axes = shop.taxonomy(), {"walnut": {"name": "walnut"}}
    assert (await taxonomy.classify("Ship it")).source == "cache"
    with pytest.raises(AccessDenied, match="open_to"):
        await taxonomy.propose("Crack it", "ops/walnut", axes=axes)
    await admin.taxonomy().configure(open_to=["*", "team:shop"])
    assert await taxonomy.propose("Crack it", "ops/walnut", axes=axes) == "approved"
