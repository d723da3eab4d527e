"""The board as agents run it: making, listing, changing and passing on tasks."""

import re
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest, NotFound
from epigraph.shared.contracts.intent_records import PREFIX

BRIEF = 0.001  # seconds of a lease that is meant to run out


def ids(tasks):
    return [task.node.node_id for task in tasks]


def test_an_update_keeps_what_it_does_not_mention(team):
    (task,) = team.tasks(1, attributes={"title": "Redesign", "due": "March", "draft": True})
    team.lead.update(task, {"due": "June", "size": None}, unset="draft")
    assert team.lead.get(task).attributes == {"title": "Redesign", "due": "June", "size": None}
    with pytest.raises(InvalidRequest, match="both"):
        team.lead.update(task, {"due": "May"}, unset=["due"])
    team.lead.update(task, criteria=["good"], assignee="ann")
    team.lead.update(task, assignee="")
    assert (team.lead.get(task).criteria, team.lead.get(task).assignee) == (["good"], None)


def test_an_approval_does_not_overwrite_a_later_change_unseen(team):
    (task,) = team.tasks(1, attributes={"title": "Old", "due": "March", "draft": True})
    retitle = team.ann.update(
        task, {"title": "Ann's"}, unset=["draft"], cause="clearer"
    ).proposal_id
    postpone = team.bob.update(task, {"due": "June"}).proposal_id
    team.lead.update(task, {"title": "Lead's"})
    team.lead.approve(postpone)
    with pytest.raises(Conflict, match="changed since"):
        team.lead.approve(retitle)
    seen = team.lead.get(task)
    assert seen.attributes == {"title": "Lead's", "due": "June", "draft": True}
    team.lead.approve(retitle, if_updated_at=seen.updated_at, cause="agreed")
    assert team.lead.get(task).attributes == {"title": "Ann's", "due": "June"}

    first = team.ann.proposals(decided=True, limit=1)
    (latest,), (earlier,) = first, team.ann.proposals(decided=True, cursor=first.cursor)
    assert (latest, earlier.proposal_id) == (team.ann.proposal(retitle), postpone)
    assert latest.before == {"attributes": {"title": "Old", "draft": True}}
    assert latest.after == {"attributes": {"title": "Ann's"}}
    assert (latest.reason, latest.decided_by, latest.decision_reason) == (
        "clearer",
        "lead",
        "agreed",
    )
    with pytest.raises(Conflict, match="approved already, by lead"):
        team.admin.approve(retitle)

    retire = team.ann.deprecate(task).proposal_id
    team.bob.report(team.bob.claim())
    with pytest.raises(Conflict, match="status"):
        team.lead.approve(retire)


def test_a_task_is_made_with_its_edges_or_not_at_all(team):
    whole, first = team.tasks(2)
    after = team.lead.create("task", depends_on=whole).id
    version = team.graph.version()
    for fields, error in [
        ({"depends_on": [first, "t-mistyped"]}, NotFound),
        ({"assignee": "nobody"}, NotFound),
        ({"parent": whole, "depends_on": [first, after]}, Conflict),
        ({"node_id": "t-1\n"}, InvalidRequest),
    ]:
        with pytest.raises(error):
            team.lead.create("task", **fields)
    made = team.lead.create("task", parent=whole, depends_on=[first, first]).id
    assert team.graph.version() == version + 1
    assert re.fullmatch("t-[a-z2-9]{7}", made)
    assert (team.lead.task(made).parents, team.lead.task(made).blocked_by) == ([whole], [first])
    assert team.lead.claim(team.lead.create("task", node_id=str(uuid4())).id)


def test_a_proposed_part_holds_nothing_back_until_it_is_approved(team):
    (whole,) = team.tasks(1)
    part = team.ann.create("task", parent=whole).id
    assert team.ready() == [whole]
    team.lead.approve(part)
    assert team.ready() == [part]


def test_parts_come_before_their_task_and_wait_for_what_it_waits_for(team):
    build, launch = team.tasks(2)
    (write,), (announce,) = team.tasks(1, parent=build), team.tasks(1, parent=launch)
    (draft,) = team.tasks(1, parent=announce)
    team.lead.create("artifact", parent=build)
    team.lead.link(launch, build, "depends_on")
    assert team.lead.task(draft).blocked_by == [build]
    for next_task in (write, build, draft, announce, launch):
        assert team.ready() == [next_task]
        team.ann.report(team.ann.claim())


@pytest.mark.parametrize("parent_type", ["task", "goal"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_parent_may_depend_on_its_own_part(team, parent_type, order):
    parent, (part,) = team.lead.create(parent_type).id, team.tasks(1)
    for edge in [(part, parent, "part_of"), (parent, part, "depends_on")][::order]:
        team.lead.link(*edge)
    assert team.ready() == [part]
    team.lead.unlink(part, parent, "part_of")
    assert team.ready() == [part]


def test_only_its_assignee_claims_a_task(team):
    (hers,), (anyones,) = team.tasks(1, assignee="ann", priority=1), team.tasks(1)
    with pytest.raises(Conflict, match="assigned to ann"):
        team.bob.claim(hers)
    assert team.bob.claim().node_id == anyones
    assert team.bob.claim(wait=0.01) is None
    assert team.ann.claim().node_id == hers


def test_the_list_gives_each_state_its_holder_and_its_blockers_across_a_restart(daemon, team_on):
    team = team_on(daemon)
    made = team.tasks(7, criteria=["good"])
    failed, working, lapsed, blocked, reported, done, cancelled = made
    proposed = team.ann.create("task").id
    team.lead.link(blocked, working, "depends_on")
    for task in (failed, reported, done):
        team.bob.report(team.bob.claim(task))
    team.lead.verify(team.lead.attempt(failed), "good", False, note="no tests")
    team.bob.release(team.bob.claim(failed))
    team.lead.verify(team.lead.attempt(done), "good", True)
    team.lead.deprecate(cancelled)
    team.ann.heartbeat(team.ann.claim(working, lease_secs=BRIEF), lease_secs=600)
    team.cat.claim(lapsed, lease_secs=1e-6)
    for _ in range(2):
        assert [(it.state, it.holder, it.blocked_by) for it in team.ann.tasks()] == [
            ("ready", None, []),
            ("in_progress", "ann", []),
            ("lease_expired", "cat", []),
            ("blocked", None, [working]),
            ("awaiting_verification", "bob", []),
            ("done", None, []),
            ("cancelled", None, []),
            ("proposed", None, []),
        ]
        assert team.ann.task(failed).attempt.failure.note == "no tests"
        assert ids(team.ann.tasks(["proposed", "blocked"])) == [blocked, proposed]
        assert ids(team.ann.tasks(agent="bob")) == [reported]
        daemon.restart(kill=True)


def test_a_goal_has_only_its_own_tasks_and_pages_hold_each_once(team):
    goal, other = (team.lead.create("goal").id for _ in range(2))
    memory = team.lead.create("memory").id
    for each in (goal, other):
        team.lead.link(memory, each, "context_for")
    (whole,), (loose,) = team.tasks(1, parent=goal), team.tasks(1, priority=-5)
    parts, (foreign,) = team.tasks(2, parent=whole, priority=5), team.tasks(1)
    team.lead.link(foreign, other, "implements")
    team.lead.link(foreign, whole, "depends_on")
    assert ids(team.ann.tasks(goal=goal)) == [*parts, whole]
    assert ids(team.ann.tasks(no_goal=True)) == [loose]
    assert [team.ann.task(id).goals for id in (parts[0], foreign)] == [[goal], [other]]
    pages = [team.ann.tasks(limit=2)]
    while pages[-1].cursor:
        pages.append(team.ann.tasks(limit=2, cursor=pages[-1].cursor))
    assert [*map(ids, pages)] == [parts, [whole, foreign], [loose]]


def test_notes_are_kept_in_order_and_purged_with_their_task(team):
    (task,) = team.tasks(1)
    assert [team.ann.add_note(task, f"zanzibar {number}") for number in range(3)] == [1, 2, 3]
    team.graph.purge(f"{PREFIX}note/{task}:2")
    first = team.bob.notes(task, limit=1)
    rest = team.bob.notes(task, cursor=first.cursor)
    assert [(note.number, note.author) for note in first + rest] == [(1, "ann"), (3, "ann")]
    team.graph.purge(PREFIX + task)
    assert "zanzibar" not in repr(team.graph.events())
    assert team.lead.tasks() == []


def test_authority_takes_back_any_claim(team):
    leased, reported = team.tasks(2, criteria=["good"])
    lease = team.ann.claim(leased)
    team.ann.report(team.ann.claim(reported))
    with pytest.raises(AccessDenied):
        team.writer.take_back(leased)
    for task in (leased, reported):
        team.lead.take_back(task, cause="stuck")
    assert team.ready() == [leased, reported]
    with pytest.raises(Conflict, match="taken back"):
        team.ann.heartbeat(lease)


def test_a_removed_agents_tasks_come_free_even_in_a_graph_that_is_not_loaded(daemon, team_on):
    team = team_on(daemon)
    (first,), (second,), (reported,) = (team.tasks(1, criteria="good") for _ in range(3))
    team.lead.update(second, assignee="bob")
    team.ann.claim(first, lease_secs=86_400)
    team.bob.claim(second, lease_secs=86_400)
    team.bob.report(team.bob.claim(reported))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(team.cat.claim, wait=50)
        assert team.lead.claim(wait=0.05) is None
        team.clients["admin"].agents.remove("ann")
        assert waiting.result(20).node_id == first
    daemon.restart()
    team.clients["admin"].agents.remove("bob")
    assert team.lead.attempt(second).state == "released"
    assert team.cat.claim().node_id == second
    assert team.cat.verify(team.cat.attempt(reported), "good", True) == "completed"


def test_a_handover_passes_on_what_is_open(team):
    assigned = team.tasks(70, assignee="ann")
    held, done = team.tasks(2)
    (checked,) = team.tasks(1, owner="ann", criteria="good", verifiers=["ann", "bob"])
    team.ann.claim(held)
    team.ann.report(team.ann.claim(done))
    assert team.lead.hand_over("ann", "bob") == 72
    assert ids(team.lead.tasks("ready", agent="bob")) == [*assigned, held]
    assert (team.lead.get(checked).owner, team.lead.get(checked).verifiers) == ("bob", ["bob"])
    assert team.lead.hand_over("ann", "bob") == 0
