import pytest
from starlette.routing import Route

from reliability.canary import gateway, private_data, purges, scopes
from reliability.canary.__main__ import main

QUICK = ("--variants", 0, "--model", "none")


@pytest.mark.timeout(400)
def test_only_the_owner_sees_the_canaries(run_campaign):
    # The campaign's other three interfaces send the same calls as these, by another transport.
    chosen = "blocking", "cli", "http", "console", "feeds", "epistemic", "mcp", "langgraph"
    figures = run_campaign(main, *QUICK, *(f"--only={name}" for name in chosen))
    assert figures["violations"] == []
    assert all(each["routes_that_show_the_owner"] for each in figures["interfaces"].values())


def test_a_leak_and_a_route_that_is_not_covered_are_reported(run_campaign, monkeypatch):
    monkeypatch.setattr(gateway, "_ROUTES", [*gateway._ROUTES, Route("/new", print)])
    monkeypatch.setattr(private_data.PrivateData, "_route_words", lambda *_: {})
    figures = run_campaign(main, *QUICK, "--only", "blocking", "--grant")
    violations = "\n".join(figures["violations"])
    assert "blocking: node.get shows ['property']" in violations
    assert "blocking: query.read is not covered" in violations
    assert "no interface calls /new" in violations


@pytest.mark.timeout(300)
@pytest.mark.parametrize("pair", scopes.PAIRS)
def test_nothing_crosses_between_two_users_or_two_projects(run_campaign, pair):
    # These take the longest, and the test above has tried them on the same kinds of graph.
    slow = [] if pair == "users" else [f"--skip={it}" for it in ("cli", "http", "gateway-client")]
    assert run_campaign(scopes.main, *QUICK, "--pair", pair, *slow)["violations"] == []


def test_a_leak_between_two_users_or_two_projects_is_reported(run_campaign):
    chosen = "--pair", "users", "--pair", "projects", "--only", "client", "--only", "hooks"
    violations = "\n".join(run_campaign(scopes.main, *QUICK, *chosen, "--shared")["violations"])
    assert "users, client: memory.context shows" in violations
    assert "projects, hooks: prompt shows" in violations


def test_random_purges_leave_nothing_in_any_file(run_campaign):
    figures = run_campaign(purges.main, "--steps", 80)
    assert figures["violations"] == []
    assert figures["purged_words"] > 50


def test_a_purge_that_leaves_something_is_reported(run_campaign, monkeypatch):
    monkeypatch.setattr(purges._Trial, "pull", lambda _: None)  # the mirror misses the purges
    (violation,) = run_campaign(purges.main, "--steps", 80)["violations"]
    assert "mirror's files hold purged words" in violation
