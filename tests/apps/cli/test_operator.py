"""The person in charge answers agents and acts on their work from a terminal."""

import json

import pytest
from click.testing import CliRunner

from epigraph.apps.cli.channels import channels, inbox
from epigraph.apps.cli.directory import teams
from epigraph.apps.cli.intent import intent
from epigraph.apps.cli.reservations import reservations
from epigraph.shared.errors import Conflict
from tests.support.daemons import SECRET


@pytest.fixture
def run(daemon):
    runner = CliRunner(
        env={"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_AUTH_SECRET": SECRET}
    )

    def run(command, *words):
        done = runner.invoke(command, [*map(str, words)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    return run


@pytest.fixture
def session(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.join("coder", "shop")
    with daemon.connect_sync(agent="coder") as account:
        return account.sessions.open("shop", "key")


def test_a_question_stays_in_the_inbox_until_it_is_answered(run, session):
    run(channels, "ask", "human", "Which port?", "--choice", 8443, "--as", session.id)
    run(inbox, "--ack")
    [question] = json.loads(run(inbox, "--json").stdout)
    assert question["choices"] == ["8443"]
    assert "--reply-to 1" in run(channels, "send", session.name, "Let me see").stderr
    run(channels, "send", session.name, "8443", "--reply-to", 1)
    assert run(inbox).stdout == ""
    assert "@operator" in run(channels, "messages", "human", "--as", session.id).stdout
    assert session.name in run(teams, "sessions", "team:shop").stdout


def test_a_task_is_verified_by_its_id_and_taken_back_only_from_the_holder_seen(run, session):
    def board(command, *words):
        return json.loads(run(intent, command, "team:shop", *words, "--json").stdout)

    worker = ("--as", session.id)
    task = board("add", "task", "--criterion", "a", "--criterion", "b")["id"]
    seen = board("claim", *worker)["fence"]
    board("report", task, *worker)
    assert board("verify", task, "fail", "--note", "No test") == "failed"
    assert [it["detail"] for it in board("notices", "--ack", *worker)] == ["a: No test"]
    board("claim", *worker)
    with pytest.raises(Conflict, match="reclaimed"):
        board("take-back", task, "--fence", seen)
    board("report", task, *worker)
    assert board("verify", task, "pass") == "completed"
    board("reopen", task)
    assert [it["node_id"] for it in board("ready")] == [task]


def test_a_reservation_that_has_changed_hands_is_not_said_to_be_ended(run, session):
    end = ("release", "team:shop", "a.py", "--holder", session.name, "--if-held")
    run(reservations, "add", "team:shop", "a.py", "--as", session.id)
    run(reservations, *end)
    with pytest.raises(Conflict, match="no longer holds"):
        run(reservations, *end)
