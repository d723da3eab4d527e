import pytest

from epigraph import AccessDenied, InvalidRequest, NotFound, ShardUnavailable
from epigraph.shared.contracts.entities import Entity


@pytest.mark.parametrize("removed_first", [False, True])
def test_a_successor_gets_memory_tasks_and_past_conversations(fleet, removed_first):
    admin = fleet.start("ab").client("ab")
    for id, team in (("old", "shop"), ("peer", "shop"), ("old", "idle")):
        admin.agents.join(id, team)
    admin.agents.add("new")
    old, new, peer = (fleet.client("ab", agent=id) for id in ("old", "new", "peer"))
    with old.graph("agent:old").batch() as batch:
        batch.add_node("api", {"port": 9443})
        batch.add_node("user", {"name": "Dana"})
        batch.add_edge("user", "api", {"type": "owns"})
        batch.set_vector("api", [1, 0])
    old.graph("agent:old/acme").add_node("plan", {"text": "annual"})
    for client, seen in ((old, "pays late"), (new, "has moved")):
        client.graph(f"agent:{client.agent}/acme").add_entities([Entity("Acme", "firm", [seen])])
    new.graph("agent:new").add_node("user", {"name": "Dana Q."})
    board = old.graph("team:shop").intent
    task = board.create("task", {"title": "Move"}, assignee="old").id
    board.claim(task)
    old.graph("team:shop").reserve(["src/"])
    old.graph("team:idle").add_node("no board")
    old.channels.direct("peer").send("the key is under the mat")
    record = old.channels.direct("peer").close()
    group = old.channels.group(["peer"])
    group.send("earlier")
    if removed_first:
        admin.agents.remove("old")

    done = admin.agents.handover("old", "new")
    assert done.graphs == ["agent:new", "agent:new/acme"]
    assert done.kept == {"agent:new": ["user"], "agent:new/acme": ["Acme"]}
    (acme,) = new.graph("agent:new/acme").entities(["Acme"]).entities
    assert acme.observations == ["has moved", "pays late"]
    assert (done.tasks, done.teams) == (1, ["shop"])
    notes = new.graph("agent:new")
    assert [notes.get_node(id) for id in ("api", "user")] == [{"port": 9443}, {"name": "Dana Q."}]
    assert len(notes.edges()) == 1
    assert notes.search(vector=[1, 0])[0].id == "api"
    assert new.graph("agent:new/acme").has_node("plan")
    assert new.graph("agent:old").get_node("user") == {"name": "Dana"}
    assert new.graph("team:shop").intent.claim(task)
    assert new.graph("team:shop").reserve(["src/"])
    assert new.channels.records() == [record]
    assert new.search("mat", mode="keywords")[0].graph == record.channel

    versions = [admin.graph(name).version() for name in admin.graphs()]
    assert admin.agents.handover("old", "new").tasks == 0
    assert [admin.graph(name).version() for name in admin.graphs()] == versions
    peer.channels.get(group.name).send("later")
    assert [message.text for message in new.channels.get(group.name).messages()] == ["earlier"]
    with pytest.raises(AccessDenied):
        new.channels.get(group.name).send("I am no member")
    for pair, error in ((("new", "new"), InvalidRequest), (("typo", "new"), NotFound)):
        with pytest.raises(error):
            admin.agents.handover(*pair)


def test_facts_that_both_hold_under_one_key_end_each_other(daemon):
    with daemon.connect_sync() as admin:
        for id in ("old", "new"):
            admin.agents.add(id)
        old, new = admin.graph("agent:old"), admin.graph("agent:new")
        for graph, city, year in ((new, "Oslo", 2020), (old, "Rome", 2022), (new, "Bern", 2024)):
            graph.remember(f"Lives in {city}", about="dana", key="home", at=f"{year}-01-01")
            graph.remember("Likes tea", about="dana", key="drink", at=f"{year}-01-01")
        assert admin.agents.handover("old", "new").kept == {}
        assert [fact.text for fact in new.facts()] == ["Likes tea", "Lives in Bern"]
        assert [fact.text for fact in new.facts(key="home", at="2023-01-01")] == ["Lives in Rome"]
        version = new.version()
        assert admin.agents.handover("old", "new").kept == {}
        assert new.version() == version


def test_a_removed_agents_leases_and_files_end_on_every_shard(fleet):
    admin = fleet.start("ab").client("ab")
    for id in ("gone", "peer"):
        admin.agents.join(id, "shop")
    gone, peer = (fleet.client("ab", agent=id) for id in ("gone", "peer"))
    boards = [f"team:shop/{fleet.names('team:shop/{}', shard)[0]}" for shard in "ab"]
    for graph in map(gone.graph, boards):
        graph.intent.claim(graph.intent.create("task", assignee="gone").id, lease_secs=3600)
        graph.reserve("src/")
    fleet.daemons["b"].stop()
    with pytest.raises(ShardUnavailable):
        fleet.client("ab", timeout=1).agents.remove("gone")
    fleet.daemons["b"].start()
    for graph in map(peer.graph, boards):
        assert graph.intent.claim()
        assert graph.reserve("src/a.py")
