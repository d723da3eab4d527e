from contextlib import ExitStack
from itertools import count

import pytest

MEMBERS = ["ann", "bob", "cat"]


class Team:
    """A new team's graph: `lead` manages it, `writer` has a grant, and the members read it."""

    def __init__(self, clients, name):
        clients["admin"].teams.add(name, manager="lead")
        for member in MEMBERS:
            clients["admin"].agents.set_teams(member, [name])
        self.name = f"team:{name}"
        self.clients = clients
        self.graph = clients["lead"].graph(self.name)
        self.graph.grant("write", agent="writer")
        for who, client in clients.items():
            setattr(self, who, client.graph(self.name).intent)

    def tasks(self, number, **fields):
        return [self.lead.create("task", **fields).id for _ in range(number)]

    def ready(self):
        return [task.node_id for task in self.lead.ready()]


def team_maker(daemon, stack):
    admin = stack.enter_context(daemon.connect_sync())
    clients = {"admin": admin}
    for who in ["lead", "writer", *MEMBERS]:
        token = admin.agents.add(who, manager=None if who == "lead" else "lead")
        clients[who] = stack.enter_context(daemon.connect_sync(token=token))
    return (Team(clients, f"t{number}") for number in count())


@pytest.fixture(scope="module")
def teams(shared_daemon):
    with ExitStack() as stack:
        yield team_maker(shared_daemon, stack)


@pytest.fixture
def team(teams):
    return next(teams)


@pytest.fixture
def team_on():
    """For a test with a daemon of its own."""
    with ExitStack() as stack:
        yield lambda daemon: next(team_maker(daemon, stack))
