import json

from tests.support.daemons import wait_until


def test_it_shows_teammates_and_the_line_of_management_with_what_they_hold(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.add("boss")
        admin.agents.add("me", manager="boss")
        admin.agents.add("cousin", manager="boss")
        admin.agents.add("hidden")
        admin.agents.add("mate", manager="hidden")
        for id, team in (("me", "shop"), ("mate", "shop"), ("mate", "private")):
            admin.agents.join(id, team)
        assert len(admin.agents.presence()) == 5
    with daemon.connect_sync(agent="me") as me:
        with daemon.connect_sync(agent="mate") as mate:
            mate.agents.set_status("Moving\nthe API")
            for name in ("team:shop/api", "team:private"):
                graph = mate.graph(name)
                graph.intent.claim(graph.intent.create("task", {"title": "Move"}).id)
                graph.reserve(["src/*.py"])
            boss, seen, _ = me.agents.presence()
        assert (boss.id, boss.connected, boss.last_seen) == ("boss", False, None)
        assert (seen.id, seen.connected, seen.status) == ("mate", True, "Moving the API")
        assert (seen.manager, seen.teams) == (None, ["shop"])
        assert [(task.graph, task.title) for task in seen.tasks] == [("team:shop/api", "Move")]
        assert [(it.graph, it.pattern) for it in seen.files] == [("team:shop/api", "src/*.py")]
        wait_until(lambda: not me.agents.presence()[1].connected, "the connection to close")
        left = me.agents.presence()[1]
        daemon.restart()
        assert me.agents.presence()[1] == left
    listed = json.loads(daemon.run("agents", "presence", "--as", "cousin", "--json").stdout)
    assert [agent["id"] for agent in listed] == ["boss", "cousin"]
    assert "src/*.py" in daemon.run("agents", "presence").stdout


def test_a_removed_agents_status_leaves_the_disk(daemon):
    with daemon.connect_sync() as admin:
        for id in ("gone", "staying"):
            with daemon.connect_sync(token=admin.agents.add(id)) as agent:
                agent.agents.set_status(f"The plans of {id}")
        admin.agents.remove("gone")
    daemon.stop()
    assert json.loads((daemon.data / "presence.json").read_text())["statuses"].keys() == {"staying"}
