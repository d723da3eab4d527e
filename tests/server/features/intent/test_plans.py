import asyncio
from datetime import UTC, datetime
from uuid import uuid4

import pytest

import epigraph
from epigraph import AccessDenied, Conflict, InvalidRequest, LimitExceeded, NotFound
from epigraph.shared.contracts.intent_records import SourceRef
from epigraph.shared.limits import MAX_WAITING_PROPOSALS

SOURCE = SourceRef("file", "pay.py:42", "validated twice")


def test_a_node_keeps_what_it_was_given(team):
    id = team.lead.create("plan", ["any", {"json": 1.5}], priority=3, source_refs=[SOURCE]).id
    team.lead.update(id, owner="ann", source_refs=[{"kind": "mail", "locator": "7"}])
    node = team.ann.get(id)
    assert (node.status, node.priority, node.owner) == ("active", 3, "ann")
    assert node.attributes == ["any", {"json": 1.5}]
    assert node.source_refs == [SOURCE, SourceRef("mail", "7")]
    assert node.updated_at > node.created_at
    version = team.graph.version()
    assert team.lead.update(id, priority=3).receipt is None
    assert team.graph.version() == version


def test_of_two_updates_from_one_read_the_second_is_a_conflict(team):
    read = team.lead.get(team.lead.create("plan", {"step": 0}).id)
    team.lead.update(read.node_id, {"step": 1}, if_updated_at=read.updated_at)
    with pytest.raises(Conflict, match="read it again"):
        team.lead.update(read.node_id, {"step": 2}, if_updated_at=read.updated_at)
    assert team.lead.get(read.node_id).attributes == {"step": 1}


def test_a_second_node_with_an_id_or_a_key_names_the_first(team):
    first = team.lead.create("goal", key="checkout", node_id=str(uuid4())).id
    for same in ({"key": "checkout"}, {"node_id": first}):
        with pytest.raises(Conflict, match=first):
            team.lead.create("task", **same)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"attributes": {"a": b"bytes"}}, InvalidRequest),
        ({"attributes": {1: 2}}, InvalidRequest),
        ({"attributes": float("nan")}, InvalidRequest),
        ({"attributes": [datetime.now(UTC)]}, InvalidRequest),
        ({"attributes": "x" * 300_000}, LimitExceeded),
        ({"node_id": "receipt/1"}, InvalidRequest),
        ({"criteria": ["only for tasks"]}, InvalidRequest),
        ({"source_refs": [{"kind": "file"}]}, InvalidRequest),
    ],
)
def test_bad_input_writes_nothing(team, fields, error):
    with pytest.raises(error):
        team.lead.create("goal", **fields)
    assert team.graph.node_count() == 0


def test_a_cycle_is_refused_with_the_cycle(team):
    a, b, c = team.tasks(3)
    team.lead.link(a, b, "depends_on")
    team.lead.link(c, b, "blocks")
    with pytest.raises(Conflict, match=f"{c} -> {a} -> {b} -> {c}$"):
        team.lead.link(c, a, "depends_on")
    with pytest.raises(Conflict, match=f"{a} -> {c} -> {b} -> {a}$"):
        team.lead.link(a, c, "blocks")
    with pytest.raises(Conflict, match=f"{a} -> {a}$"):
        team.lead.link(a, a, "depends_on")
    team.lead.unlink(a, b, "depends_on")
    assert team.lead.link(c, a, "depends_on").decision == "allow"
    part, whole = team.tasks(2)
    team.lead.link(part, whole, "part_of")
    with pytest.raises(Conflict, match=f"{whole} -> {part} -> {whole}$"):
        team.lead.link(whole, part, "part_of")
    with pytest.raises(Conflict, match=f"{part} -> {whole} -> {part}$"):
        team.lead.link(part, whole, "depends_on")


@pytest.mark.parametrize(
    ("who", "node_type", "gating", "status"),
    [
        ("lead", "goal", {}, "active"),
        ("admin", "intent", {}, "active"),
        ("lead", "goal", {"propose": True}, "proposed"),
        ("writer", "task", {}, "active"),
        ("writer", "goal", {}, "proposed"),
        ("writer", "intent", {"policy_decision": "approved"}, "proposed"),
        ("ann", "task", {"policy_decision": "approved"}, "proposed"),
    ],
)
def test_the_defaults(team, who, node_type, gating, status):
    outcome = getattr(team, who).create(node_type, **gating)
    assert team.lead.get(outcome.id).status == status
    waiting = [proposal.proposal_id for proposal in team.lead.proposals()]
    assert waiting == ([outcome.id] if status == "proposed" else [])


def test_a_callers_denial_leaves_only_a_receipt(team):
    with pytest.raises(AccessDenied, match="receipt 1"):
        team.lead.create("task", policy_decision="denied")
    assert team.lead.find() == []
    assert [receipt.decision for receipt in team.lead.receipts()] == ["deny"]


def test_only_another_with_authority_approves(team):
    id = team.lead.create("goal", propose=True).id
    for who in (team.lead, team.writer, team.ann):
        with pytest.raises(AccessDenied):
            who.approve(id)
    team.admin.approve(id)
    assert team.lead.get(id).status == "active"
    with pytest.raises(Conflict, match="approved already"):
        team.admin.deny(id)


def test_authority_over_an_agents_graph_is_its_managers(team):
    own, managed = (team.clients[who].graph("agent:ann").intent for who in ("ann", "lead"))
    goal = own.create("goal", policy_decision="approved")
    assert goal.decision == "ask"
    with pytest.raises(AccessDenied):
        own.approve(goal.id)
    managed.approve(goal.id)
    assert own.complete(goal.id).decision == "ask"
    assert own.get(goal.id).status == "active"


def test_a_reader_takes_no_part_outside_a_team_graph(team):
    team.clients["admin"].graph("global:plans").intent.create("task")
    board = team.clients["ann"].graph("global:plans").intent
    assert len(board.ready()) == 1
    for act in (board.claim, lambda: board.create("task")):
        with pytest.raises(AccessDenied, match="write grant"):
            act()


def test_whatever_a_reader_changes_waits_and_is_checked_again(team):
    a, b = team.tasks(2)
    forward, back = team.ann.link(a, b, "depends_on"), team.bob.link(b, a, "depends_on")
    raised, retired = team.ann.update(b, priority=9), team.ann.deprecate(b)
    assert team.ready() == [a, b]
    first = team.lead.proposals(limit=3)
    assert [p.action for p in first] == ["link", "link", "update"]
    assert [p.action for p in team.lead.proposals(cursor=first.cursor)] == ["deprecate"]

    team.lead.approve(forward.proposal_id)
    with pytest.raises(Conflict, match="cycle"):
        team.lead.approve(back.proposal_id)
    team.lead.deny(back.proposal_id)
    team.lead.approve(raised.proposal_id)
    assert (team.ready(), team.lead.get(b).priority) == ([b], 9)
    team.lead.approve(retired.proposal_id)
    assert (team.ready(), team.lead.proposals()) == ([a], [])


def test_a_proposal_cannot_be_altered_before_its_approval(team):
    id = team.ann.create("task", {"do": "little"}).id
    assert team.writer.update(id, {"do": "harm"}).decision == "ask"
    team.lead.approve(id)
    assert team.lead.get(id).attributes == {"do": "little"}


def test_a_denied_node_gives_up_its_key(team):
    id = team.ann.create("goal", key="launch").id
    team.lead.deny(id)
    assert team.lead.get(id).status == "deprecated"
    again = team.lead.create("goal", key="launch").id
    assert [node.node_id for node in team.lead.find(key="launch")] == [again]


def test_statuses_move_one_way(team):
    goal, proposed = team.lead.create("goal").id, team.ann.create("goal").id
    team.lead.complete(goal)
    for refused in (goal, proposed, *team.tasks(1)):
        with pytest.raises(Conflict):
            team.lead.complete(refused)
    with pytest.raises(Conflict, match="completed"):
        team.lead.update(goal, priority=1)
    for id in (goal, proposed):
        team.lead.deprecate(id)
        assert team.lead.get(id).status == "deprecated"
    assert team.lead.proposals() == []
    with pytest.raises(NotFound):
        team.lead.deprecate("receipt/1")


async def test_one_agents_proposals_are_bounded(shared_daemon, team):
    async with shared_daemon.connect(agent="ann") as ann:
        board = ann.graph(team.name).intent
        made = await asyncio.gather(*(board.create("task") for _ in range(MAX_WAITING_PROPOSALS)))
    with pytest.raises(LimitExceeded):
        team.ann.create("task")
    assert team.bob.create("task").decision == "ask"
    team.lead.deny(made[0].id)
    assert team.ann.create("task").decision == "ask"


async def test_attributes_that_are_no_object_erase_nothing(admin):
    board = admin.graph("g").intent
    id = (await board.create("task", {"title": "Ship"})).id
    with pytest.raises(epigraph.InvalidRequest, match="erase them all"):
        await board.update(id, "urgent")
    assert (await board.get(id)).attributes == {"title": "Ship"}
