import pytest

from epigraph import LimitExceeded
from tests.support.daemons import wait_until


def test_idle_graphs_leave_memory_but_the_latest_large_one_stays(start_daemon):
    with start_daemon(memory_mb=1).connect_sync() as admin:

        def usage():
            return next(iter(admin.status().values())).usage

        with admin.graph("large").batch() as batch:
            for number in range(110):
                batch.add_node(str(number), {"text": "x" * 1_000_000})
        for number in range(20):
            admin.graph(f"small{number}").add_node("n", {"number": number})

        wait_until(lambda: usage().graphs_in_memory <= 2, "the small graphs to leave")
        assert usage().graph_bytes > 100_000_000
        assert admin.graph("small7").get_node("n") == {"number": 7}


def test_users_memories_do_not_share_their_agents_quota(start_daemon):
    daemon = start_daemon(quota_mb=1)
    with daemon.connect_sync() as admin, daemon.connect_sync(token=admin.agents.add("bot")) as bot:
        for restarts in range(2):
            for number in range(5):
                bot.memory(f"user {restarts} {number}").add_node("n", {"bytes": bytes(600_000)})
            assert bot.graph("agent:bot/notes").add_node(f"n{restarts}").changed
            daemon.restart()
        bot.memory("user 0 0").add_node("second", {"bytes": bytes(600_000)})
        with pytest.raises(LimitExceeded, match="its quota"):
            bot.memory("user 0 0").add_node("third")
