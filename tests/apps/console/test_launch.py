"""The command, and what its gateway lets a session do."""

import os
import pty
import stat
from pathlib import Path
from urllib.parse import urlparse

import httpx

from tests.support.daemons import wait_until


def post(console, path, bearer, **body):
    headers = {"Authorization": f"Bearer {bearer}"}
    return httpx.post(
        console.home + path, headers=headers, json=body, trust_env=False, verify=False
    )


def redeem(console, address):
    return post(console, "api/redeem", address.strip().partition("#ticket=")[2])


def test_the_browser_gets_a_private_file_and_a_session_has_few_rights(
    start_console, shared_daemon, new_agent, tmp_path
):
    agent, seen, browser = new_agent(), tmp_path / "seen", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {seen}.part && mv {seen}.part {seen}\n')
    browser.chmod(0o700)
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
    for path in ("../ops/node.add", "../ops/agent.rotate", "api/sign-in"):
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
