from itertools import permutations
from pathlib import Path

import pytest

from epigraph import AccessDenied, InvalidRequest
from epigraph.server.features.intent.policy import load_rules
from epigraph.shared.rules import Judgement, judge

EXAMPLE = Path(__file__).parents[4] / "config" / "policy.rules"
DEFAULT = Judgement("allow", "default")


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "policy").write_bytes(content)
        return load_rules(str(tmp_path / "policy"))

    return load


@pytest.mark.parametrize(
    ("content", "decision"),
    [
        (b"deny\nask actor=a*\nallow actor=ann", "allow"),
        (b"allow actor=a*\ndeny actor=an*", "deny"),
        (b"allow actor=a[a-z][a-z]\ndeny actor=an*", "deny"),
        (b"allow actor=ann\ndeny owner=bob", "deny"),
        (b"deny actor=ann\nallow actor=a* owner=b*", "allow"),
        (b"deny actor=cat,dan", "allow"),
        (b"deny attributes.cost>5", "deny"),
        (b"deny attributes.cost<10", "allow"),
        (b"allow attributes.absent=x", "ask"),
        (b"deny attributes.name>5", "ask"),
        (b"deny actor=cat attributes.absent>5", "allow"),
        (b"deny\nallow attributes.absent<5", "deny"),
    ],
)
def test_the_most_specific_rule_wins_in_any_order(load, content, decision):
    facts = {"actor": "ann", "owner": "bob", "attributes": {"cost": 10, "name": "x"}}
    for rules in permutations(load(content)):
        assert judge(rules, facts, DEFAULT).decision == decision


@pytest.mark.parametrize(
    "line",
    [
        b"permit actor=ann",
        b"deny agent=ann",
        b"deny node_type=gaol",
        b"deny actor='ann'",
        b"deny actor==ann",
        b"deny actor!=ann",
        b"deny actor=ann, bob",
        b"deny actor=ann#why",
        b"deny actor=ann\xe2\x80\x8b",
        b"deny actor=\xff",
        b"deny priority=5",
        b"deny priority>nan",
        b"deny priority>high",
    ],
)
def test_a_rule_that_is_not_understood_is_named_by_its_line(load, line):
    with pytest.raises(InvalidRequest, match="line 3: "):
        load(b"# comment\r\n\r\n" + line)


def test_the_daemon_does_not_start_without_its_policy(start_daemon, tmp_path, load):
    (tmp_path / "policy").write_text("allow\nmaybe\n")
    with pytest.raises(AssertionError, match="policy, line 2: a rule starts with"):
        start_daemon(intent_policy=tmp_path / "policy")
    with pytest.raises(InvalidRequest, match="cannot read"):
        load_rules(str(tmp_path / "absent"))
    with pytest.raises(InvalidRequest, match="is empty"):
        load(b"")


def test_the_example_policy_does_what_it_says(start_daemon, team_on):
    daemon = start_daemon(intent_policy=EXAMPLE)
    team = team_on(daemon)
    a, b = team.tasks(2)
    assert team.writer.deprecate(a).rule == "ask action=deprecate,unlink role=writer"
    assert [team.writer.update(b, priority=p).decision for p in (100, 101)] == ["allow", "ask"]
    costs = [{"cost": 999}, {"cost": 1000}, {}]
    assert [team.lead.create("plan", cost).decision for cost in costs] == ["allow", "ask", "ask"]
    assert team.lead.create("plan", policy_decision="approved").decision == "allow"
    assert team.ann.create("plan", costs[0]).decision == "ask"

    for agent in ("planner", "contractor-1"):
        team.clients["admin"].agents.add(agent)
    with daemon.connect_sync(agent="planner") as planner:
        assert planner.graph("agent:planner").intent.create("goal").decision == "allow"
    with daemon.connect_sync(agent="contractor-1") as contractor:
        board = contractor.graph("agent:contractor-1").intent
        with pytest.raises(AccessDenied, match="deny actor=contractor"):
            board.create("decision", policy_decision="approved")
        assert board.find() == []
