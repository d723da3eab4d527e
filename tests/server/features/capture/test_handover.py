import pytest

from epigraph import AccessDenied
from epigraph.shared.names import conversations_name, session_id


async def test_a_successor_gets_no_captured_conversation(start_daemon):
    daemon, captured = start_daemon(), conversations_name("old", "shop")
    async with daemon.connect() as admin:
        await admin.agents.join("old", "shop")
        await admin.agents.add("new")
        async with daemon.connect(agent=session_id("otter", "old", "shop")) as session:
            await session.graph(captured).add_node("prompt")
            await session.graph("agent:old/notes").add_node("note")

        assert (await admin.agents.handover("old", "new")).graphs == ["agent:new/notes"]

    async with daemon.connect(agent="new") as successor:
        with pytest.raises(AccessDenied):
            await successor.graph(captured).get_node("prompt")
