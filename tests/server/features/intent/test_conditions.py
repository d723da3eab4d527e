"""Each way in which an agent could get past what its manager has put in its way."""

from contextlib import ExitStack
from itertools import count
from types import SimpleNamespace

import pytest

from epigraph import AccessDenied, Conflict

NUMBERS = count()


@pytest.fixture
def connect(shared_daemon):
    with ExitStack() as stack:
        yield lambda agent=None: stack.enter_context(shared_daemon.connect_sync(agent=agent))


@pytest.fixture
def line(connect):
    """A coder's own graph, in which its lead has made a deploy and its part wait for a review."""
    admin, number, manager, boards = connect(), next(NUMBERS), None, {}
    name = f"agent:coder{number}"
    for role in ("lead", "coder", "junior", "friend"):
        admin.agents.add(id := f"{role}{number}", manager=None if role == "friend" else manager)
        boards[role], manager = connect(id).graph(name).intent, id
    for role in ("junior", "friend"):
        connect(f"coder{number}").graph(name).grant("write", agent=f"{role}{number}")
    lead = boards["lead"]
    review = lead.create("task", {"title": "Review"}, criteria=["safe"]).id
    decision = lead.create("decision", {"go": False}).id
    deploy = lead.create("task", depends_on=[review]).id
    lead.link(decision, deploy, "blocks")
    part = lead.create("task", parent=deploy).id
    tasks = {"review": review, "decision": decision, "deploy": deploy, "part": part}
    return SimpleNamespace(admin=admin, number=number, **boards, **tasks)


WAYS = {
    "deprecate the gate": lambda it: it.coder.deprecate(it.review),
    "deprecate through a subordinate": lambda it: it.junior.deprecate(it.review),
    "complete a decision": lambda it: it.coder.complete(it.decision),
    "edit a decision": lambda it: it.coder.update(it.decision, {"go": True}),
    "deprecate the blocked parent": lambda it: it.coder.deprecate(it.deploy),
    "unlink a dependency": lambda it: it.coder.unlink(it.deploy, it.review, "depends_on"),
    "unlink a blocker": lambda it: it.coder.unlink(it.decision, it.deploy, "blocks"),
    "unlink a part": lambda it: it.coder.unlink(it.part, it.deploy, "part_of"),
    "make the gate a part": lambda it: it.coder.link(it.review, it.deploy, "part_of"),
    "drop the criteria": lambda it: it.coder.update(it.review, criteria=[]),
    "name a verifier": lambda it: it.coder.update(it.review, verifiers=[f"junior{it.number}"]),
    "take ownership": lambda it: it.coder.update(it.review, owner=f"coder{it.number}"),
    "retitle it": lambda it: it.coder.update(it.review, {"title": "Say hello"}),
}


@pytest.mark.parametrize("way", WAYS)
def test_lifting_a_managers_gate_waits_for_approval(line, way):
    assert line.coder.update(line.review, priority=1).decision == "allow"
    before = line.lead.tasks()
    outcome = WAYS[way](line)
    assert (outcome.decision, line.lead.tasks()) == ("ask", before)
    assert line.lead.approve(outcome.proposal_id).decision == "allow"


def test_a_node_named_after_a_gates_edge_does_not_make_it_the_agents(line):
    (edge,) = line.coder.subgraph(line.part).edges
    line.coder.create("task", node_id=edge.edge_id)
    assert line.coder.unlink(line.part, line.deploy, "part_of").decision == "ask"


def test_a_gate_outlasts_the_manager_who_set_it(line, connect):
    coder = f"coder{line.number}"
    line.admin.agents.set_manager(coder, None)
    connect(coder).graph(f"agent:{coder}").grant("write", agent=f"lead{line.number}")
    assert line.coder.deprecate(line.review).decision == "ask"
    line.admin.agents.remove(f"lead{line.number}")
    assert line.coder.deprecate(line.review).decision == "ask"


def test_an_agent_rearranges_its_own_plans_freely(line):
    first = line.coder.create("task", criteria=["good"], parent=line.deploy).id
    second = line.coder.create("task", depends_on=[first]).id
    outcomes = [
        line.coder.update(first, {"title": "First"}, criteria=[]),
        line.coder.unlink(second, first, "depends_on"),
        line.coder.deprecate(first),
        line.coder.update(line.deploy, {"progress": "none yet"}),
    ]
    assert {outcome.decision for outcome in outcomes} == {"allow"}
    line.lead.link(line.deploy, second, "depends_on")
    assert line.coder.deprecate(second).decision == "ask"


def test_nobody_whom_the_agent_chose_verifies_its_managers_task(line):
    for worker, verifiers in (line.coder, [line.junior, line.friend]), (line.junior, [line.coder]):
        lease = worker.claim(line.review)
        worker.report(lease)
        for verifier in verifiers:
            with pytest.raises(AccessDenied):
                verifier.verify(lease, "safe", True)
        line.lead.take_back(line.review)
    line.lead.update(line.review, verifiers=[f"junior{line.number}"])
    line.coder.report(lease := line.coder.claim(line.review))
    assert line.junior.verify(lease, "safe", True) == "completed"


def test_a_subordinate_does_not_verify_on_a_teams_board(team):
    team.clients["admin"].agents.set_manager("cat", "ann")
    team.tasks(1, criteria=["good"])
    team.ann.report(lease := team.ann.claim())
    with pytest.raises(AccessDenied, match="reports to ann"):
        team.cat.verify(lease, "good", True)
    assert team.bob.verify(lease, "good", True) == "completed"


def test_a_gate_that_comes_after_the_claim_holds_too(line):
    lease = line.coder.claim(line.coder.create("task").id)
    line.lead.link(lease.node_id, line.review, "depends_on")
    with pytest.raises(Conflict, match=f"waits for {line.review}"):
        line.coder.report(lease)


def test_a_self_managing_team_runs_its_board_but_for_the_operators_gates(connect):
    admin = connect()
    for agent in ("kim", "lee"):
        admin.agents.join(agent, "shop")
    kim, lee, operator = (connect(it).graph("team:shop").intent for it in ("kim", "lee", None))
    goal = kim.create("goal").id
    task, dropped = (kim.create("task", parent=goal, criteria="good").id for _ in range(2))
    assert lee.deprecate(dropped).decision == "allow"
    lee.report(lease := lee.claim())
    with pytest.raises(AccessDenied):
        kim.take_back(task)
    assert kim.verify(lease, "good", True) == "completed"
    lee.approve(kim.complete(goal, propose=True).proposal_id)
    assert lee.get(goal).status == "completed"

    asked = kim.deprecate(operator.create("task", criteria="safe").id).proposal_id
    with pytest.raises(AccessDenied, match="gate"):
        lee.approve(asked)
