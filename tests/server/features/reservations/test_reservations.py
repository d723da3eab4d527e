import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest, LimitExceeded, NotFound
from epigraph.shared.contracts.reservations import MAX_PATTERNS
from tests.server.features.intent.conftest import team, team_on, teams  # noqa: F401

OVER = 1e-6  # seconds of a lease that has run out by the next call

# ruff: noqa: F811  (the fixtures are imported)


def graphs(team):
    return (team.clients[who].graph(team.name) for who in ("ann", "bob"))


def held(team):
    return [(it.holder, it.pattern) for it in team.graph.reservations()]


def test_an_overlap_names_the_holder_its_reason_and_the_expiry_and_takes_nothing(team):
    ann, bob = graphs(team)
    (taken,) = ann.reserve("./src/pay/", lease_secs=600, reason="Split checkout")
    with pytest.raises(Conflict) as refusal:
        bob.reserve(["docs/**", "**/*.py"])
    expiry = taken.expires_at.isoformat(timespec="seconds")
    assert all(part in str(refusal.value) for part in ("ann", "Split checkout", expiry))
    assert bob.reservations() == bob.reservations(["README.md", "src/pay/card.py"]) == [taken]
    assert bob.reservations("src/cart.py") == bob.reservations([]) == []
    ann.reserve("src/pay/card.py")
    assert (bob.release(), ann.release("src/pay/**"), ann.release()) == (0, 1, 1)
    bob.reserve("**/*.py")


def test_shared_reservations_overlap_only_each_other(team):
    ann, bob = graphs(team)
    for graph in (ann, bob):
        graph.reserve("docs/*.md", shared=True)
    with pytest.raises(Conflict, match="bob"):
        ann.reserve("docs/*.md")
    bob.release()
    ann.reserve("docs/*.md")
    with pytest.raises(Conflict, match="ann"):
        bob.reserve("docs/a.md", shared=True)


def test_they_and_their_renewals_last_across_a_restart_and_end_with_their_agent(daemon, team_on):
    team = team_on(daemon)
    ann, bob = graphs(team)
    ann.reserve(["a", "b"], lease_secs=60)
    renewed = ann.reserve("a", lease_secs=600)
    ann.reserve("b", lease_secs=OVER)
    daemon.restart(kill=True)
    assert bob.reservations() == renewed
    bob.reserve("b")
    team.clients["admin"].agents.remove("ann")
    bob.reserve("a")
    assert held(team) == [("bob", "a"), ("bob", "b")]


ENDS = {
    "report": lambda team, lease: team.ann.report(lease),
    "release": lambda team, lease: team.ann.release(lease),
    "run out": lambda team, lease: team.ann.heartbeat(lease, lease_secs=OVER),
    "take back": lambda team, lease: team.lead.take_back(lease.node_id),
    "deprecate": lambda team, lease: team.lead.deprecate(lease.node_id),
    "claim again": lambda team, lease: (team.ann.release(lease), team.ann.claim()),
}


@pytest.mark.parametrize("way", ENDS)
def test_they_end_with_their_task(team, way):
    (ann, bob), (task,) = graphs(team), team.tasks(1)
    lease = team.ann.claim()
    with pytest.raises(Conflict, match="claim it first"):
        bob.reserve("b", task=task)
    ann.reserve("a", task=task)
    assert held(team) == [("ann", "a")]
    ENDS[way](team, lease)
    assert held(team) == []


def test_a_late_heartbeat_does_not_bring_back_files_that_another_took(team):
    (ann, bob), (task,) = graphs(team), team.tasks(1)
    lease = team.ann.claim()
    ann.reserve("src/**", task=task)
    team.ann.heartbeat(lease, lease_secs=OVER)
    bob.reserve("src/a.py")
    team.ann.heartbeat(lease)
    assert held(team) == [("bob", "src/a.py")]


def test_only_authority_ends_anothers(team):
    ann, bob = graphs(team)
    ann.reserve(["a", "b"])
    with pytest.raises(AccessDenied):
        bob.release(holder="ann")
    with pytest.raises(InvalidRequest):
        ann.release([])
    assert team.graph.release("a", holder="ann", cause="stuck") == 1
    assert (held(team), team.graph.events()[-1].cause) == ([("ann", "b")], "stuck")


def test_one_agent_cannot_take_every_place(team):
    ann, bob = graphs(team)
    for folder in "ab":
        ann.reserve([f"{folder}/{number}" for number in range(MAX_PATTERNS)])
    with pytest.raises(LimitExceeded):
        ann.reserve("c")
    assert len(bob.reserve([f"c/{number}" for number in range(MAX_PATTERNS)])) == MAX_PATTERNS


def test_they_count_towards_the_quota_that_a_teams_graphs_share(start_daemon, team_on):
    daemon = start_daemon(quota_mb=1)
    team = team_on(daemon)
    subgraphs = [team.clients["ann"].graph(f"{team.name}/{number}") for number in range(8)]
    patterns = [f"{number}/{'x' * 400}" for number in range(100)]
    with pytest.raises(LimitExceeded, match="quota"):
        [graph.reserve(patterns) for graph in subgraphs]
    subgraphs[0].reserve(patterns)  # a renewal adds nothing
    team.clients["admin"].checkpoint()
    daemon.restart()
    assert subgraphs[0].reservations()
    with pytest.raises(LimitExceeded, match="quota"):
        subgraphs[-1].reserve("a")
    for graph in subgraphs[:2]:
        graph.release()
    subgraphs[-1].reserve("a")


@pytest.mark.parametrize("who", ["ann", "writer"])
def test_leases_and_reservations_end_with_the_team_or_the_grant(team, who):
    graph, (task,) = team.clients[who].graph(team.name), team.tasks(1)
    graph.intent.claim(task, lease_secs=600)
    graph.reserve("src/")
    assert (team.ready(), held(team)) == ([], [(who, "src/**")])
    if who == "ann":
        team.clients["admin"].agents.set_teams(who, [])
    else:
        team.graph.revoke(agent=who)
    assert (team.ready(), held(team)) == ([task], [])
    assert team.bob.claim().node_id == task


def test_a_mistyped_name_does_not_seem_to_end_anything(team):
    with pytest.raises(NotFound, match="'anne'"):
        team.graph.release(holder="anne")
    with pytest.raises(NotFound, match="'writre'"):
        team.graph.revoke(agent="writre")
    assert (team.graph.release(holder="ann"), team.graph.revoke(agent="ann").changed) == (0, False)
