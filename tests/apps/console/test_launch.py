"""The command, and what its gateway lets a session do."""

import os
import pty
import stat
from pathlib import Path
from urllib.parse import urlparse

import httpx
from playwright.sync_api import expect

from epigraph.apps.console.routes import SESSION_PATHS
from epigraph.shared.contracts.base import GraphOperation
from epigraph.shared.contracts.table import OPERATIONS
from tests.support.daemons import wait_until


def post(console, path, bearer, **body):
    headers = {"Authorization": f"Bearer {bearer}"}
    return httpx.post(
        console.home + path, headers=headers, json=body, trust_env=False, verify=False
    )


def write_stand_in(program):
    """A program that only writes its arguments to the file that this returns."""
    seen = program.with_name("seen")
    program.write_text(f'#!/bin/sh\necho "$@" > {seen}.part && /bin/mv {seen}.part {seen}\n')
    program.chmod(0o700)
    return seen


def redeem(console, address):
    return post(console, "api/redeem", address.strip().partition("#ticket=")[2])


def test_the_browser_gets_a_private_file_and_a_session_has_few_rights(
    start_console, shared_daemon, new_agent, tmp_path
):
    agent, browser = new_agent(), tmp_path / "browser"
    seen = write_stand_in(browser)
    console = start_console(shared_daemon.endpoint, "--as", agent.agent, BROWSER=str(browser))
    wait_until(seen.exists, "the browser")
    assert "ticket" not in seen.read_text()
    file = Path(urlparse(seen.read_text().strip()).path)
    assert console.address in file.read_text()
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700

    session = redeem(console, console.address).json()
    assert session["agent"] == agent.agent
    assert redeem(console, console.address).status_code == 401
    key = session["key"]
    assert post(console, "api/graphs", key).status_code == 200
    assert post(console, "../ops/graph.info", key, graph="others").status_code == 403
    for path in ("../ops/agent.add", "../ops/agent.rotate", "../mcp", "api/sign-in"):
        assert "session may not" in post(console, path, key).json()["message"]
    assert post(console, "api/sign-out", key).status_code == 200
    assert post(console, "api/graphs", key).status_code == 401


def test_enter_prints_another_address(start_console, shared_daemon):
    keyboard, terminal = pty.openpty()
    try:
        console = start_console(shared_daemon.endpoint, "--no-browser", stdin=terminal)
        os.write(keyboard, b"\n")
        address = console.stdout.readline()
        assert address.strip() != console.address
        assert redeem(console, address).json()["agent"] == "@operator"
    finally:
        os.close(terminal)
        os.close(keyboard)


def test_a_sessions_writes_keep_to_its_token_its_site_and_single_graphs(
    console, operator, new_agent
):
    agent, other = new_agent(), new_agent()
    other.notes.add_node("a", {"owner": "other"})
    key, root = (post(console, "api/sign-in", it.token).json()["key"] for it in (agent, operator))
    offered = {name: it for name, it in OPERATIONS.items() if f"/ops/{name}" in SESSION_PATHS}
    writes = [name for name, operation in offered.items() if operation.writes]
    assert all(issubclass(offered[name], GraphOperation) for name in writes)
    assert not any(name.startswith(("agent.", "grant.")) for name in offered)
    for name in writes:
        url = console.home.replace("console/", f"ops/{name}")
        foreign = {"Authorization": f"Bearer {root}", "Origin": "http://127.0.0.1:1"}
        assert httpx.post(url, headers=foreign, trust_env=False, verify=False).status_code == 403
        assert httpx.post(url, trust_env=False, verify=False).status_code == 401

    change = {"id": "a", "properties": {"owner": "me"}}
    refused = post(console, "../ops/node.update", key, graph=other.notes.name, **change)
    assert refused.status_code == 403
    for name, body in {
        "node.remove": {"id": f"agent:{agent.agent}"},
        "history.revert": {"version": 0},
        "history.purge": {},
        "query.write": {"query": "MATCH (n) DETACH DELETE n"},
    }.items():
        refused = post(console, f"../ops/{name}", root, graph="__directory__", **body)
        assert "does not apply" in refused.json()["message"]


def test_the_page_that_the_desktops_browser_gets_signs_in(
    start_console, shared_daemon, page, tmp_path
):
    seen = write_stand_in(tmp_path / "xdg-open")  # and the only program on the path
    start_console(shared_daemon.endpoint, PATH=str(tmp_path), DISPLAY=":99", BROWSER="")
    wait_until(seen.exists, "the desktop's opener")
    page.goto(seen.read_text().strip(), wait_until="commit")
    expect(page.get_by_role("banner")).to_contain_text("@operator")
