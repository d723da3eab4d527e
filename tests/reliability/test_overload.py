from reliability import overload


def test_an_agent_is_served_while_another_overloads_the_daemon(daemon):
    assert overload.try_workload(daemon, overload.list_pages, seed=1, seconds=1)["served"] > 1
