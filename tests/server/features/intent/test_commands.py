import json

import pytest
from click.testing import CliRunner

from epigraph import AuthError, Conflict
from epigraph.apps.cli.intent import intent
from epigraph.apps.cli.reservations import reservations
from tests.support.daemons import SECRET


@pytest.fixture
def run(shared_daemon, team):
    """In this process, as starting twenty would take most of these tests' time."""
    settings = {"GRAPH_SERVICE_ENDPOINTS": shared_daemon.endpoint}
    runner = CliRunner(env=settings | {"GRAPH_SERVICE_AUTH_SECRET": SECRET})

    def run(who, name, *words, text=False, group=intent):
        line = [name, team.name, *map(str, words), "--as", who, *([] if text else ["--json"])]
        done = runner.invoke(group, line, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output if text else json.loads(done.output)

    return run


def test_a_task_from_proposal_to_completion(run):
    goal = run("lead", "add", "goal", "title=Ship \x1b[2J", "--source", "file:a.py:4")["id"]
    task = run("ann", "add", "task", "--criterion", "good", "--key", "k")["id"]
    assert [row["proposal_id"] for row in run("lead", "proposals")] == [task]
    run("lead", "approve", task)
    run("lead", "deny", run("ann", "deprecate", task)["proposal_id"])
    run("lead", "link", task, "part_of", goal, "why=needed")
    run("lead", "update", task, "--priority", 4)
    assert run("ann", "find", "--key", "k") == run("ann", "ready") == [run("ann", "show", task)]
    assert run("ann", "show", goal)["source_refs"][0]["locator"] == "a.py:4"
    assert "needed" in run("ann", "subgraph", goal, "--direction", "in", text=True)
    for view in ("agenda", "window"):
        shown = run("ann", view, goal, text=True)
        assert ("Ship" in shown, "\x1b" in shown) == (True, False)

    assert run("bob", "release", task, run("bob", "claim")["fence"]) == "released"
    fence = run("ann", "claim", task)["fence"]
    with pytest.raises(Conflict):
        run("ann", "report", task, fence - 1)
    run("ann", "heartbeat", task, fence)
    assert run("ann", "report", task, fence, "--source", "commit:4f2a") == "reported"
    assert run("bob", "reports")[0]["fence"] == fence
    assert run("bob", "verify", task, fence, "good", "pass") == "completed"
    run("lead", "unlink", task, "part_of", goal)
    run("lead", "complete", goal)
    assert [row["action"] for row in run("bob", "events", goal)] == ["create", "complete"]


def test_receipts_are_audited_from_a_file(run, team):
    team.tasks(2)
    receipts, key = json.dumps(run("ann", "receipts")), run("ann", "key")

    def audit(text):
        return CliRunner().invoke(intent, ["audit", "-", key], text, catch_exceptions=False)

    assert audit(receipts).output.split() == ["verified", "2"]
    with pytest.raises(AuthError):
        audit(receipts.replace("lead", "ann"))


def test_a_board_with_assignees_notes_and_files(run):
    first = run("lead", "add", "task", "title=Pay", "due=March", "draft=yes")["id"]
    second = run("lead", "add", "task", "--depends-on", first, "--assignee", "bob")["id"]
    asked = run("ann", "update", first, "due=June", "--unset", "draft", "--cause", "late")
    run("lead", "update", first, "due=May")
    seen = run("lead", "show", first)["updated_at"]
    run("lead", "approve", asked["proposal_id"], "--if-updated-at", seen, "--cause", "agreed")
    assert run("ann", "task", first)["node"]["attributes"] == {"title": "Pay", "due": "June"}
    assert run("ann", "proposals", "--decided") == [run("ann", "proposal", asked["proposal_id"])]
    assert "agreed" in run("ann", "proposals", "--decided", text=True)

    run("ann", "claim")
    run("ann", "note", first, "Halfway")
    run("ann", "add", "src/pay/", "--task", first, "--reason", "paying", group=reservations)
    assert "Halfway" in run("bob", "notes", first, text=True)
    assert "paying" in run("bob", "list", "src/pay/card.py", text=True, group=reservations)
    _, held, blocked = map(str.split, run("bob", "tasks", text=True).splitlines())
    assert {first, "in_progress", "ann", "Pay"} <= {*held}
    assert {second, "blocked", "bob", first} <= {*blocked}
    assert [it["holder"] for it in run("bob", "tasks", "--agent", "ann")] == ["ann"]
    assert run("lead", "release", "--holder", "ann", group=reservations) == {"released": 1}
    assert run("lead", "take-back", first) == "released"
    assert run("lead", "hand-over", "bob", "cat") == {"changed": 1}
