from datetime import UTC, datetime, timedelta

from epigraph.shared.names import conversations_name
from tests.support.daemons import wait_until


def test_messages_are_purged_after_90_days_with_no_session_running(daemon):
    def add(graph, **ages):
        for id, days in ages.items():
            at = datetime.now(UTC) - timedelta(days)
            client.graph(graph).add_node(id, {"type": "Message", "text": f"{id} words", "at": at})

    def ids(graph):
        return {node.id for node in client.graph(graph).iter_nodes()}

    before, after = conversations_name("coder", "shop"), conversations_name("coder", "ferry")
    with daemon.connect_sync() as client:
        client.agents.add("coder")
        add(before, old=91, recent=89)
        add("agent:coder/notes", old=91)
    daemon.stop()
    with daemon.start().connect_sync() as client:
        wait_until(lambda: ids(before) == {"recent"}, "the expiry after a start")
        add(after, old=91, recent=0)
        wait_until(lambda: ids(after) == {"recent"}, "the expiry of a new message")
        assert "old words" not in repr(client.graph(before).events())
        assert ids("agent:coder/notes") == {"old"}
