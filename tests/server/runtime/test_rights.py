"""`graph.rights` says what the daemon then does."""

import pytest

from epigraph import AccessDenied, EpigraphError

GRAPHS = ["team:core", "team:flat", "agent:worker", "global:tools"]
AGENTS = ["lead", "worker", "writer", "reader"]


@pytest.fixture(scope="module")
def operator(shared_daemon):
    with shared_daemon.connect_sync() as client:
        client.agents.add("lead")
        client.teams.add("core", manager="lead")
        client.agents.add("worker", manager="lead", teams=["core"])
        client.agents.join("worker", "flat")
        for agent, level in (("writer", "write"), ("reader", "read")):
            client.agents.add(agent)
            for graph in GRAPHS:
                client.graph(graph).grant(level, agent=agent)
        client.graph("team:flat").grant("read", agent="lead")
        yield client


def is_admitted(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except EpigraphError as error:
        return not isinstance(error, AccessDenied)
    return True


@pytest.mark.parametrize("agent", AGENTS)
def test_each_right_agrees_with_the_operation_that_needs_it(shared_daemon, operator, agent):
    with shared_daemon.connect_sync(agent=agent) as client:
        for graph in map(client.graph, GRAPHS):
            rights = graph.rights()
            assert rights.write == is_admitted(graph.add_node, "a")
            assert rights.full == is_admitted(graph.purge, "none")
            assert rights.work == is_admitted(graph.reserve, [agent])
            assert rights.decide == is_admitted(graph.intent.deny, "none")
            assert rights.authority == is_admitted(graph.intent.take_back, "none")


def test_nobody_writes_nodes_in_a_channel(operator):
    rights = operator.graph(operator.channels.group(["lead"]).name).rights()
    assert (rights.write, rights.work, rights.full) == (False, False, True)
