from reliability import greed


def test_a_modest_agent_is_served_beside_a_greedy_one(daemon):
    assert greed.try_appetite(daemon, greed.list_pages, seed=1, seconds=1)["served"] > 1
