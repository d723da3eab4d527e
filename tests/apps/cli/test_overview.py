import json
import re
import shlex
import subprocess

from tests.support.daemons import COMMAND
from tests.support.fleets import busy_fleet
from tests.support.requests import sent  # noqa: F401


def overview(run, *flags):
    status, output, errors = run("overview", "--json", *flags)
    assert (status, errors) == (0, "")
    return json.loads(output)


def test_an_empty_store_shows_the_first_step(run):
    assert "epigraph setup" in run("overview")[1]
    run("remember", "notes", "A fact in a graph that is no project")
    assert "nothing here yet" not in run("overview")[1]


def test_a_task_is_stuck_if_its_last_note_calls_for_help(run):
    calls = ["Help!", "help needed: no key", "I'm stuck on the tests", "This needs a human"]
    others = ["Help page rewritten", "It doesn\u2019t need a human", "I am not blocked"]
    for note in calls + others:
        task = json.loads(run("intent", "add", "team:shop", "task", "title=Fix", "--json")[1])["id"]
        run("intent", "note", "team:shop", task, note)
    assert [need["detail"] for need in overview(run)["needs_you"]] == calls


def test_it_lists_what_needs_the_operator_and_each_command_beside_it_works(run, daemon):
    with busy_fleet(daemon):
        assert {need["kind"]: need["title"] for need in overview(run)["needs_you"]} == {
            "question": "Which port?",
            "proposal": "create goal Rewrite it all",
            "verification": "Add login",
            "failed": "Fix refunds",
            "stuck": "Migrate",
            "abandoned": "Tune the cache",
        }
        text = run("overview")[1]
        assert re.search(r"coder +shop +.*Migrate.* holds db/\*\*", text)
        for line in re.findall(r"\$ epigraph (.*)", text):
            if " deny " not in line and " fail " not in line:
                assert run(*shlex.split(line))[::2] == (0, ""), line
        assert [need["kind"] for need in overview(run)["needs_you"]] == ["failed"]


def test_news_is_what_came_after_the_last_look_even_across_a_restart(run, daemon):
    with busy_fleet(daemon) as fleet:
        news = [(it["kind"], it["agent"], it["text"]) for it in overview(run)["news"]]
        assert news == [
            ("learned", "coder", "Tests need Redis"),
            ("finished", "coder", "Set up CI"),
        ]
        fleet.coder.graph("team:shop").remember("Deploys are on Fridays")
        fleet.coder.graph("agent:coder").remember("A private note")
    daemon.stop()
    daemon.start()
    assert [it["text"] for it in overview(run)["news"]] == ["Deploys are on Fridays"]
    assert overview(run)["news"] == []
    assert len(overview(run, "--since", "2001")["news"]) == 3


def test_an_agent_sees_nothing_of_a_project_that_it_is_not_in(run, daemon):
    with busy_fleet(daemon):
        run("agents", "join", "stranger", "bank")
        found = overview(run, "--as", "stranger")
    assert (found["needs_you"], found["news"]) == ([], [])
    assert [agent["id"] for agent in found["now"]] == ["stranger"]


def test_watch_prints_again_when_something_changes(run, daemon):
    with subprocess.Popen([*COMMAND, "overview", "--watch", "--json"], stdout=-1) as watching:
        try:
            assert json.loads(watching.stdout.readline())["is_empty"]
            run("remember", "global:notes", "A new fact")
            assert json.loads(watching.stdout.readline())["news"][0]["text"] == "A new fact"
        finally:
            watching.kill()


def test_nothing_is_asked_twice(run, daemon, sent):  # noqa: F811
    with busy_fleet(daemon):
        sent.clear()
        overview(run)
        assert len(sent) == len({*map(repr, sent)}) > 10


def test_a_goal_is_news_only_until_the_next_look(run):
    for title in "Launch", "Grow":
        goal = json.loads(run("intent", "add", "team:shop", "goal", f"title={title}", "--json")[1])
        assert run("intent", "complete", "team:shop", goal["id"])[0] == 0
        assert [it["text"] for it in overview(run)["news"]] == [title]
