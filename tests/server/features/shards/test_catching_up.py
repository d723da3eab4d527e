"""Shards that miss a change to the agents and teams, and calls that miss a shard."""

import signal

import pytest

from epigraph import AccessDenied, AuthError, InvalidRequest, ShardUnavailable
from tests.support.daemons import wait_until


def test_a_shard_that_returns_catches_up_before_it_serves_a_token(fleet):
    a, b = fleet.start("ab").daemons.values()
    patient, admin = fleet.client("ab"), fleet.client("ab", timeout=1)
    patient.teams.add("core")
    tokens = {id: patient.agents.add(id, teams=["core"]) for id in ("gone", "rotated", "moved")}
    b.kill()
    for change in (
        lambda: admin.agents.remove("gone"),
        lambda: admin.agents.rotate("rotated"),
        lambda: admin.agents.add("boss"),
        lambda: admin.agents.set_teams("moved", []),
        lambda: admin.agents.set_manager("moved", "boss"),
    ):
        with pytest.raises(ShardUnavailable, match="shard b"):
            change()
    renewed = admin.agents.token("rotated")
    b.start()
    b.connect_sync(token=renewed).close()
    for id in ("gone", "rotated"):
        with pytest.raises(AuthError):
            b.connect_sync(token=tokens[id])
    with b.connect_sync(token=tokens["moved"]) as moved, pytest.raises(AccessDenied):
        moved.graph("team:core").nodes()
    assert fleet.client("a").agents.list() == fleet.client("b").agents.list()
    a.kill()
    b.restart()
    with b.connect_sync(token=tokens["moved"]) as moved:
        assert moved.agents.get("moved").manager == "boss"


def test_a_shard_that_was_suspended_catches_up_before_it_serves_an_open_connection(fleet):
    b = fleet.start("ab").daemons["b"]
    with b.connect_sync(token=fleet.client("ab").agents.add("gone")) as gone:
        b.process.send_signal(signal.SIGSTOP)
        with pytest.raises(ShardUnavailable):
            fleet.client("ab", timeout=1.5).agents.remove("gone")
        b.process.send_signal(signal.SIGCONT)
        with pytest.raises(AuthError):
            gone.graph("agent:gone").nodes()


def test_an_agent_with_too_short_a_list_is_refused_before_there_is_a_map(fleet):
    admin = fleet.start("ab").client("ab")
    (id,), (stray,) = fleet.names("agent:{}", "b"), fleet.names("global:{}", "b")
    token = admin.agents.add(id)
    fleet.client("ab", token=token).graph(f"agent:{id}").add_node("kept")
    fleet.client("a").graph(f"global:{stray}").add_node("already here")
    short = fleet.client("a", token=token)
    for _ in range(2):
        own = short.graph(f"agent:{id}")
        for call in (lambda: own.add_node("lost"), own.nodes, short.graphs):  # noqa: B023
            with pytest.raises(InvalidRequest, match=r"set the endpoints to a=\S+,b="):
                call()
        assert short.graph(f"global:{stray}").node_count() == 1
        fleet.daemons["a"].restart()
    assert fleet.client("a").graph(f"agent:{id}").node_count() == 0


def test_doctor_compares_the_shards_and_one_that_knew_no_peers_is_told_of_them(fleet):
    a, b = fleet.start("ab").daemons.values()
    for name in "ab":
        fleet.client(name).agents.add("gone")
    fleet.client("a").agents.remove("gone")
    endpoints = ",".join(map(fleet.endpoint, "ab"))
    report = a.run("doctor", "--endpoints", endpoints, check=False)
    assert report.returncode
    assert "differ on agent:gone: on a it is removed" in report.stdout

    b.stop()
    with pytest.raises(ShardUnavailable):
        fleet.client("ab").agents.remove("gone")
    b.start()
    alone = fleet.client("b")
    wait_until(lambda: alone.agents.list() == [], "the removal to reach b")
    assert "differ" not in a.run("doctor", "--endpoints", endpoints, check=False).stdout


def test_shards_that_each_missed_a_change_make_no_cycle_of_managers(fleet):
    a, b = fleet.start("ab").daemons.values()
    for id in "xy":
        fleet.client("ab").agents.add(id)
    b.stop()
    fleet.client("a").agents.set_manager("x", "y")
    a.stop()
    b.start()
    fleet.client("b").agents.set_manager("y", "x")
    a.start()
    for name in "ab":
        agents = fleet.client(name, agent="x").agents.list() + fleet.client(name).agents.list()
        assert len({agent.manager for agent in agents} - {None}) == 1


def test_the_inbox_and_listings_go_on_without_a_shard_and_say_so(fleet, caplog):
    fleet.start("ab")
    admin = fleet.client("ab")
    admin.agents.add("me")
    for shard in "ab":
        (peer,) = fleet.names("channel:p2p:me:{}", shard)
        admin.agents.add(peer)
        sender = fleet.client("ab", agent=peer)
        sender.channels.direct("me").close("earlier")
        sender.channels.direct("me").send(shard)
    fleet.daemons["a"].kill()
    me = fleet.client("ab", agent="me")
    assert [message.text for message in me.inbox.unread()] == ["b"]
    reads = me.inbox.wait, me.channels.list, me.channels.records, me.channels.closed
    for found in (*(read() for read in reads), me.graphs("channel:")):
        assert len(found) == 1
        assert "shard a" in found.missing[0]
    assert "shard a" in me.inbox.wait(0.1).missing[0]
    assert "the result is incomplete" in caplog.text
    assert [agent.id for agent in me.agents.list()] == ["me"]
    fleet.daemons["b"].kill()
    with pytest.raises(ShardUnavailable):
        fleet.client("ab", agent="me").inbox.unread()
