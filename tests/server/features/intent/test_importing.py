"""Exports that hold tasks, and beads files."""

import json

import pytest

from epigraph import AccessDenied, Conflict, InvalidRequest
from epigraph.shared.contracts.intent_records import PREFIX
from epigraph.shared.limits import MAX_EVENT_CHANGES
from epigraph.shared.receipts import verify_receipts


def states(board):
    return {task.node.node_id: task.state for task in board.tasks()}


def load(graph, file, **options):
    warnings = []
    graph.import_file(file, on_warning=warnings.append, **options)
    return "\n".join(warnings)


def issue(id, *dependencies, **fields):
    links = [{"issue_id": id, "depends_on_id": on, "type": type} for type, on in dependencies]
    times = dict.fromkeys(["created_at", "updated_at"], "2025-10-12T00:43:03.123456789-07:00")
    return {"id": id, "title": f"Do {id}", "priority": 2, **times, "dependencies": links, **fields}


@pytest.fixture
def beads(tmp_path):
    def write(*records):
        (tmp_path / "issues.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records))
        return tmp_path / "issues.jsonl"

    return write


@pytest.mark.parametrize("suffix", ["epigraph", "json"])
def test_an_export_becomes_a_working_board(teams, tmp_path, suffix):
    old = next(teams)
    done, held, reported = old.tasks(3, criteria=["good"])
    waiting = old.lead.create("task", depends_on=[held], key="k").id
    proposed = old.ann.create("task", depends_on=[held]).id
    old.ann.update(held, priority=3)
    for task in (done, reported):
        old.ann.report(old.ann.claim(task), [{"kind": "commit", "locator": "4f2a"}])
    old.lead.verify(old.lead.attempt(done), "good", True)
    lease = old.bob.claim(held)
    old.bob.add_note(held, "halfway")
    old.graph.add_node("api")
    old.graph.add_edge("api", PREFIX + held)
    old.graph.export_file(file := tmp_path / f"old.{suffix}", on_warning=print)

    new = next(teams)
    (own,) = new.tasks(1)
    assert "to be proposed again: 1" in load(new.graph, file)
    assert states(new.lead) == states(old.lead) | {held: "ready", own: "ready"}
    assert new.graph.has_edge("api", PREFIX + held)
    assert new.lead.notes(held)[0].text == "halfway"
    assert new.lead.attempt(done).evidence[0].locator == "4f2a"
    with pytest.raises(Conflict):
        new.bob.report(lease)
    assert new.lead.verify(new.lead.attempt(reported), "good", True) == "completed"
    new.admin.approve(proposed)
    assert [new.lead.task(id).blocked_by for id in (waiting, proposed)] == [[held]] * 2
    assert new.writer.deprecate(held).decision == "ask"
    assert verify_receipts(new.lead.receipts(), new.lead.public_key()) == 5

    version = new.graph.version()
    assert "has already, and whose changes are not imported: 2" in load(new.graph, file)
    assert new.graph.version() == version
    with pytest.raises(Conflict, match="cannot be replaced"):
        load(new.graph, file, replace=True)


def test_an_import_passes_the_gate_as_its_importer(teams, tmp_path):
    old, new = next(teams), next(teams)
    goal, (task,) = old.lead.create("goal").id, old.tasks(1)
    old.graph.export_file(file := tmp_path / "old.epigraph")
    with pytest.raises(AccessDenied):
        load(new.clients["ann"].graph(new.name), file)
    assert "wait for approval: 1" in load(new.clients["writer"].graph(new.name), file)
    assert (new.lead.get(goal).status, new.ready()) == ("proposed", [task])


def test_plain_copies_of_the_records_give_way_to_an_import(teams, tmp_path):
    old, new = next(teams), next(teams)
    (task,) = old.tasks(1)
    for node in old.graph.iter_nodes():
        new.graph.add_node(node.id, node.properties)
    new.graph.export_file(file := tmp_path / "stuck.epigraph")
    load(new.graph, file)
    assert [task, *new.tasks(1)] == new.ready()


def test_a_beads_file_is_ready_where_beads_is(team, beads):
    comment = {"id": 1, "author": "sam", "text": "Seen twice", "created_at": "2025-10-13T00:00:00Z"}
    file = beads(
        {"_schema": "beads-jsonl/1"},
        issue("bd-1", issue_type="epic"),
        issue("bd-1.1", ("parent-child", "bd-1"), priority=0, comments=[comment], labels=["pay"]),
        issue("bd-1.2", ("parent-child", "bd-1"), ("blocks", "bd-1.1"), status="blocked"),
        issue("bd-2", ("blocks", "bd-3"), ("blocks", "bd-6"), ("related", "bd-1.1")),
        issue("bd-3", status="closed", updated_at="2025-11-01T00:00:00Z"),
        issue("bd-3"),
        issue("bd-4", status="deferred"),
        issue("bd-5", status="tombstone"),
        issue("bd-6", status="pinned"),
        issue("bd-7", ("blocks", "x:1"), assignee="ann", acceptance_criteria="It pays", priority=4),
        {"_type": "memory", "key": "ports", "value": "The API uses 8443"},
    )
    warnings = load(team.graph, file)
    assert all(part in warnings for part in ("'x:1'", "deleted", "more than once", "set aside"))
    assert list(states(team.lead).items()) == [
        ("bd-1.1", "ready"),
        ("bd-1", "blocked"),
        ("bd-1.2", "blocked"),
        ("bd-2", "ready"),
        ("bd-3", "done"),
        ("bd-4", "proposed"),
        ("bd-7", "ready"),
    ]
    assert team.lead.get("bd-1.1").attributes == {"title": "Do bd-1.1", "labels": ["pay"]}
    assert [(note.author, note.text) for note in team.lead.notes("bd-1.1")] == [
        ("sam", "Seen twice")
    ]
    assert "The API uses 8443" in repr(team.lead.find("memory"))
    assert team.ann.report(team.ann.claim("bd-7")) == "reported"
    assert not team.graph.import_file(file, on_warning=print).changed


@pytest.mark.parametrize(
    ("records", "error", "message"),
    [
        ([issue("a"), {"id": "b"}], InvalidRequest, "line 2.*title"),
        ([issue("a", priority=9)], InvalidRequest, "line 1.*priority"),
        ([issue("a b")], InvalidRequest, "not a valid issue id"),
        ([issue("receipt/1")], InvalidRequest, "not a valid issue id"),
        ([issue("a", ("blocks", "b")), issue("b", ("blocks", "a"))], Conflict, "cycle"),
        ([issue("a", ("parent-child", "a"))], Conflict, "cycle"),
    ],
)
def test_a_faulty_beads_file_writes_nothing(team, beads, records, error, message):
    with pytest.raises(error, match=message):
        load(team.graph, beads(*records))
    assert team.graph.node_count() == 0


def test_a_beads_file_with_a_merge_conflict_says_so(team, beads):
    file = beads(issue("a"))
    file.write_text(f"<<<<<<< HEAD\n{file.read_text()}\n=======\n>>>>>>> theirs\n")
    with pytest.raises(InvalidRequest, match="line 1: a merge in git has left a conflict"):
        load(team.graph, file)


def test_an_imported_deadlock_is_broken_until_it_is_unlinked(team, beads):
    file = beads(
        issue("whole", ("blocks", "between"), ("blocks", "other")),
        issue("between", ("blocks", "part")),
        issue("part", ("parent-child", "whole")),
        issue("other"),
    )
    load(team.graph, file)
    assert team.ready() == ["part", "other"]
    team.lead.unlink("between", "part", "depends_on")
    assert team.ready() == ["between", "other"]


def test_an_import_cannot_deadlock_the_board_that_it_joins(team, beads):
    records = [issue("review"), issue("part", ("parent-child", "whole"))]
    load(team.graph, beads(*records, issue("whole", ("blocks", "review"))))
    file = beads(*records, issue("whole", ("blocks", "new")), issue("new", ("blocks", "part")))
    with pytest.raises(Conflict, match="cycle"):
        load(team.clients["writer"].graph(team.name), file)
    assert team.ready() == ["review"]


def test_a_board_past_one_event_is_imported_whole(team, beads):
    count = MAX_EVENT_CHANGES // 2 + 2
    load(
        team.graph,
        beads(issue("0"), *(issue(str(n), ("blocks", str(n - 1))) for n in range(1, count))),
    )
    assert team.ready() == ["0"]
    assert len(team.lead.tasks("blocked")) == count - 1


def test_a_changed_beads_file_brings_its_issues_up_to_date(team, beads):
    comments = [{"author": "sam", "text": text} for text in ("first", "second")]
    load(
        team.graph,
        beads(
            issue("a", ("blocks", "b"), labels=["old"], assignee="sam", comments=comments[:1]),
            *(issue(id) for id in ("b", "closes", "edited", "finished", "later", "newer")),
            issue("reopens", status="closed"),
            issue("wakes", status="deferred"),
        ),
    )
    team.ann.add_note("a", "ours")
    team.lead.update("edited", {"branch": "x"}, criteria=["good"])
    team.lead.update("newer", {"title": "Ours"})
    team.ann.report(team.ann.claim("finished"))
    late = {"updated_at": "2999-01-01T00:00:00Z"}
    file = beads(
        issue("a", comments=comments, priority=0, **late),
        issue("b", ("blocks", "a")),
        issue("closes", status="closed", **late),
        *(issue(id, title="New", **late) for id in ("edited", "finished", "reopens", "wakes")),
        issue("later", status="deferred", **late),
        issue("newer", title="Theirs", updated_at="2025-11-01T00:00:00Z"),
    )
    assert "not imported: 1" in load(team.graph, file)
    ready = dict.fromkeys(["a", "edited", "newer", "reopens", "wakes"], "ready")
    others = {"b": "blocked", "closes": "done", "finished": "done", "later": "proposed"}
    assert states(team.lead) == ready | others
    a, edited = team.lead.get("a"), team.lead.get("edited")
    assert (a.attributes, a.priority, a.assignee) == ({"title": "Do a"}, 2, None)
    assert (edited.attributes, edited.criteria) == ({"title": "New", "branch": "x"}, ["good"])
    assert team.lead.get("newer").attributes == {"title": "Ours"}
    assert [note.text for note in team.lead.notes("a")] == ["first", "ours", "second"]
    assert [it.node_id for it in team.lead.proposals()] == ["later"]
    assert not team.graph.import_file(file, on_warning=print).changed


def test_a_changed_beads_file_lifts_no_gate_and_closes_no_cycle(team, beads):
    load(team.graph, beads(issue("review"), issue("deploy", ("blocks", "review"))))
    late = {"updated_at": "2999-01-01T00:00:00Z"}
    file = beads(issue("review", status="closed", **late), issue("deploy"))
    assert "not imported: 2" in load(team.clients["writer"].graph(team.name), file)
    file = beads(issue("review", ("blocks", "deploy")), issue("deploy", ("blocks", "review")))
    with pytest.raises(Conflict, match="cycle"):
        load(team.graph, file)
    assert team.ready() == ["review"]


def test_an_approval_does_not_overwrite_what_an_import_changed(team, beads):
    load(team.graph, beads(issue("a")))
    proposal = team.ann.update("a", {"title": "Proposed"}).proposal_id
    load(team.graph, beads(issue("a", title="Imported", updated_at="2025-11-01T00:00:00Z")))
    with pytest.raises(Conflict, match="has changed"):
        team.lead.approve(proposal)


def test_what_beads_withholds_is_not_ready(team, beads):
    kinds = ["merge-request", "gate", "molecule", "message", "agent", "role", "rig"]
    file = beads(
        *(issue(kind, issue_type=kind) for kind in kinds),
        issue("wisp", ephemeral=True),
        issue("hooked", status="hooked"),
        issue("after-wisp", ("blocks", "wisp")),
        issue("spawner"),
        issue("child", ("parent-child", "spawner")),
        issue("waiter", ("waits-for", "spawner")),
    )
    load(team.graph, file)
    assert team.ready() == ["child"]
    team.ann.report(team.ann.claim("child"))
    assert sorted(team.ready()) == ["spawner", "waiter"]


def exported(graph, file):
    graph.export_file(file, format="beads", on_warning=print)
    return {it.get("id"): it for it in map(json.loads, file.read_text().splitlines())}


def test_a_beads_file_comes_back_as_it_went_in(team, beads, tmp_path):
    at = "2025-10-12T07:43:03Z"
    comment = {"issue_id": "b", "author": "sam", "text": "Seen twice", "created_at": at}
    records = [
        issue("a", ("blocks", "elsewhere"), ("related", "b"), ("blocks", "c"), status="blocked"),
        issue("b", ("waits-for", "c"), comments=[comment], assignee="ann", comment_count=1),
        issue("c", ("tracks", "f"), status="hooked", owner="x", acceptance_criteria="It pays"),
        issue("d", ("parent-child", "c"), status="closed", closed_at=at, labels=["ui"], priority=0),
        issue("e", ("blocks", "f"), ephemeral=True, defer_until="2999-01-01T00:00:00Z"),
        issue("f", ("discovered-from", "a"), status="pinned", assignee="bob", metadata={"k": 1}),
    ]
    records = [{"status": "open"} | it | {"created_at": at, "updated_at": at} for it in records]
    records.append({"_type": "memory", "key": "ports", "value": "The API uses 8443"})
    load(team.graph, beads(*records))
    assert [*exported(team.graph, tmp_path / "out.jsonl").values()] == records


def test_a_board_is_exported_with_the_work_that_was_done_on_it(teams, beads, tmp_path):
    old = next(teams)
    load(old.graph, beads(issue("done"), issue("held")))
    goal = old.lead.create("goal", attributes={"title": "Ship", "quarter": 3}).id
    (task,) = old.tasks(1, depends_on=["held"], criteria=["Tested", "Reviewed"], priority=9)
    old.lead.link(task, goal, "part_of")
    old.ann.report(old.ann.claim("done"))
    old.bob.claim("held")
    issues = exported(old.graph, file := tmp_path / "out.jsonl")
    assert (issues["done"]["status"], issues["done"]["closed_at"] > "2026") == ("closed", True)
    assert (issues["held"]["status"], issues["held"]["updated_at"] > "2026") == (
        "in_progress",
        True,
    )
    assert (issues[goal]["issue_type"], issues[goal]["metadata"]) == ("epic", {"quarter": 3})
    assert (issues[task]["priority"], issues[task]["acceptance_criteria"]) == (
        0,
        "Tested\nReviewed",
    )
    new = next(teams)
    load(new.graph, file)
    assert states(new.lead) == {"done": "done", "held": "ready", task: "blocked", goal: "blocked"}
