"""The console while a daemon is paused or stopped, or one of two shards is down."""

import signal

import pytest
from playwright.sync_api import expect

import epigraph
from tests.support.browsers import button, expect_outcome, go_to, link, refresh
from tests.support.daemons import SECRET


@pytest.fixture
def visit_own(page, start_console):
    def go(endpoints, place):
        console = start_console(endpoints, "--no-browser")
        go_to(page, console.address)
        link(page, place).click()

    return go


def test_a_paused_daemon_leaves_the_outcome_unknown_and_a_stopped_one_is_out_of_reach(
    page, daemon, visit_own
):
    with daemon.connect_sync() as operator:
        for title in ("one", "two"):
            operator.graph("plans").intent.create("goal", {"title": title}, propose=True)
    visit_own(daemon.endpoint, "Approvals")
    page.route(
        "**/intent.decide",
        lambda route: (daemon.process.send_signal(signal.SIGSTOP), route.continue_()),
        times=1,
    )
    try:
        button(page, "Approve: create one").click()
        expect_outcome(page, "Outcome unknown: create one")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    expect_outcome(page, "Approved: create one")
    expect(page.locator(".waiting")).to_have_count(1)

    daemon.stop()
    refresh(page)
    main = page.locator("main")
    expect(main.get_by_role("alert")).to_contain_text(["The daemon is out of reach"] * 3)
    expect(main.locator(".state:not(.failure), .waiting")).to_have_count(0)
    link(page, "Graphs").click()
    expect(main.get_by_role("alert")).to_have_count(1)
    expect(main.get_by_role("alert")).to_contain_text("The daemon is out of reach")
    expect(main).not_to_contain_text("There are no graphs")


def test_with_a_shard_down_the_others_channels_and_hits_come_with_a_warning(
    page, start_daemon, visit_own
):
    shards = {"a": start_daemon(), "b": start_daemon()}
    endpoints = ",".join(f"{name}={it.endpoint}" for name, it in shards.items())
    with epigraph.connect_sync(endpoints=endpoints, secret=SECRET, autostart=False) as operator:
        operator.agents.add("coder")
        for number in range(24):
            operator.channels.group(["coder"], topic=f"talk {number}")
            operator.graph(f"notes{number}").add_node("n", {"text": "a needle"})
    with shards["a"].connect_sync() as alone:
        channels, graphs = len(alone.channels.list()), len(alone.graphs("notes"))
    visit_own(endpoints, "Fleet")
    expect(page.locator(".shards .badge")).to_have_text(["ok", "ok"])
    shards["b"].kill()
    refresh(page)
    expect(page.locator(".shards .badge")).to_have_text(["ok", "out of reach"])

    link(page, "Channels").click()
    expect(page.locator(".picker a")).to_have_count(channels)
    expect(page.locator(".picker .notice").first).to_contain_text("Incomplete")
    link(page, "Graphs").click()
    page.get_by_role("searchbox", name="Search").fill("needle")
    page.keyboard.press("Enter")
    expect(page.locator(".hits li")).to_have_count(graphs)
    expect(page.locator(".stage .notice").first).to_contain_text("Incomplete")
    link(page, "Approvals").click()
    expect(page.locator(".notice")).to_contain_text(["Shard b"] * 3)
    expect(page.get_by_text("No change waits")).to_have_count(0)
