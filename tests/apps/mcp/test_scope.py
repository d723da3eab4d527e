"""A server shows only what it was set up for, and only while the agent may read it."""

import pytest

from tests.support.gateways import running_gateway
from tests.support.mcp_hosts import entity, host_of, remote_host


async def test_a_server_recalls_only_from_its_own_graph_or_team(shared_daemon):
    async with (
        host_of(shared_daemon, "bot", "--graph", "agent:bot/ann") as ann,
        host_of(shared_daemon, "bot", "--team", "red") as red,
        host_of(shared_daemon, "bot", "--team", "blue") as blue,
        host_of(shared_daemon, "peer", "--team", "blue") as peer,
    ):
        await ann("remember", text="The password is anns")
        await red("remember", text="The password is reds", graph="team:red")
        await blue("remember", text="The password is blues", graph="team:blue")
        await peer("send_message", to="team:blue", text="The password is mailed")
        await blue("reserve_files", patterns="blue.py")

        async def recalled(host, **arguments):
            text = (await host("recall", query="password", **arguments))["text"]
            return {word for word in ("anns", "reds", "blues", "mailed") if word in text}

        assert await recalled(ann) == {"anns"}
        assert await recalled(red) == {"anns", "reds"}
        assert await recalled(red, graph="team:blue") == {"blues"}
        assert await red("read_inbox") == {"messages": []}
        assert len((await blue("read_inbox"))["messages"]) == 1
        assert "blue" not in str(await red("list_agents"))


@pytest.mark.parametrize("event", ["purge", "purge_all", "revoke", "write"])
async def test_later_pages_are_refused_after_a_purge_or_a_revocation(shared_daemon, event):
    async with (
        host_of(shared_daemon, f"owner-{event}") as owner,
        host_of(shared_daemon, f"reader-{event}") as reader,
    ):
        filler = [f"filler text number {number} " * 5 for number in range(1100)]
        await owner.graph.add_entities([entity("A", *filler), entity("Z", "secret")])
        await owner.graph.grant("read", agent=f"reader-{event}")
        page = await reader("read_graph", graph=owner.graph.name)
        await {
            "purge": lambda: owner.graph.purge("Z"),
            "purge_all": owner.graph.purge_all,
            "revoke": lambda: owner.graph.revoke(agent=f"reader-{event}"),
            "write": lambda: owner.graph.add_node("B"),
        }[event]()
        if event == "write":
            assert await reader("read_more", cursor=page["cursor"])
        else:
            assert owner.graph.name in await reader.error("read_more", cursor=page["cursor"])


async def test_a_users_later_pages_are_neither_anothers_nor_outlast_an_erasure(shared_daemon):
    with running_gateway([shared_daemon]) as gateway:
        url, token = f"{gateway.url}/mcp", gateway.agent().token
        async with remote_host(url, token, "ann") as ann, remote_host(url, token, "bob") as bob:
            turns = [{"role": "user", "content": f"turn {number} " * 99} for number in range(200)]
            await ann("add_messages", messages=turns)
            cursor = (await ann("export_memory"))["cursor"]
            assert "unknown" in await bob.error("read_more", cursor=cursor)
            assert await ann("read_more", cursor=cursor)

            await ann("erase_memory")
            for text in "Back again", "With more events than before":
                await ann("remember", text=text)
            assert "erased" in await ann.error("read_more", cursor=cursor)
