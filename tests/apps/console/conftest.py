"""`epigraph console` in front of a real daemon, and a real browser.

The browser is Chromium, or Firefox if CONSOLE_BROWSER is `firefox-esr`.

The browser lasts for a module, not the session: while it is open, Playwright's event loop keeps
pytest's from running.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from epigraph.shared.wire.auth import Credentials
from tests.support.browsers import go_to
from tests.support.daemons import COMMAND, SECRET

PATIENCE_MS = 30_000
BROWSER = os.environ.get("CONSOLE_BROWSER", "chromium")

_numbers = count()


@contextmanager
def _running(arguments, stdin=subprocess.DEVNULL, **environment):
    """A program that prints the console's address, and must end quietly at Ctrl-C."""
    with subprocess.Popen(
        arguments,
        env=os.environ | environment,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            process.address = next((it.strip() for it in process.stdout if "#ticket=" in it), None)
            assert process.address, process.stderr.read()
            process.home = process.address.partition("#")[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=30)[1]
    assert process.returncode == 0, log
    assert "Traceback" not in log, log


def _console(endpoints, *flags, program=None, **details):
    command = [sys.executable, "-c", program] if program else COMMAND
    arguments = [*command, "console", "--endpoints", endpoints, *flags]
    return _running(arguments, GRAPH_SERVICE_AUTH_SECRET=SECRET, **details)


@pytest.fixture
def start_console():
    with ExitStack() as stack:
        yield lambda *given, **details: stack.enter_context(_console(*given, **details))


@pytest.fixture
def demo(request):
    script = request.config.rootpath / "examples" / "console_demo.py"
    with _running([sys.executable, script, "--no-browser", "--model", "none"]) as process:
        yield process


@pytest.fixture(scope="module")
def console(shared_daemon):
    with _console(shared_daemon.endpoint, "--no-browser") as process:
        yield process


@pytest.fixture(scope="module")
def operator(shared_daemon):
    with shared_daemon.connect_sync() as client:
        client.token = Credentials.from_secret(SECRET).token
        yield client


@pytest.fixture
def new_agent(shared_daemon, operator):
    """Gives the client of a new agent, whose `token` and own graph, `notes`, are attributes."""

    def register(**relations):
        token = operator.agents.add(f"a{next(_numbers)}", **relations)
        client = stack.enter_context(shared_daemon.connect_sync(token=token))
        client.token, client.notes = token, client.graph(f"agent:{client.agent}")
        return client

    with ExitStack() as stack:
        yield register


@pytest.fixture
def team(new_agent):
    """A manager, an agent under it, and the manager's handle on that agent's graph."""
    lead = new_agent()
    coder = new_agent(manager=lead.agent)
    return lead, coder, lead.graph(coder.notes.name)


def _launch(driver, program):
    if BROWSER == "chromium":
        return driver.chromium.launch(executable_path=program)
    return driver.firefox.launch(executable_path=program, channel="moz-firefox")


@pytest.fixture(scope="module")
def tab():
    """Its `faults` are scripts' errors, breaches of the policy and requests to other hosts."""
    program = shutil.which(BROWSER)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs {BROWSER}")
    faults, visited = [], set()

    def on_message(message):
        # A refusal by the gateway is logged too, and some tests ask for one.
        if message.type in ("error", "warning") and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_request(request):
        # The frame's own URL cannot be used: Firefox may report a new page's requests before it.
        host = urlparse(request.url).netloc
        if request.is_navigation_request():
            visited.add(host)
        if host not in visited or re.search(r"eg[1s]\.", request.url):
            faults.append(request.url)

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver, _launch(driver, program) as browser:
        context = browser.new_context()
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda it: faults.append(it.error))
        context.on("dialog", lambda it: faults.append(it.message))
        context.on("console", on_message)
        context.on("request", on_request)
        page = context.new_page()
        page.faults = faults
        yield page


@pytest.fixture
def page(tab):
    """Signed out. Tests share a tab, because loading the console costs more than most of them."""
    tab.faults.clear()
    yield tab
    tab.mouse.move(0, 0)
    tab.set_viewport_size({"width": 1280, "height": 720})
    if tab.url.startswith("http"):
        tab.evaluate("""localStorage.clear(); dispatchEvent(new StorageEvent("storage"));
                        performance.clearResourceTimings()""")
    assert tab.faults == []


@pytest.fixture
def phone(tab, console):
    """Gives a function that opens a place on a narrow touch screen, signed in as a client."""
    if BROWSER != "chromium":
        pytest.skip("Playwright cannot send touches to a stock Firefox")
    narrow = {"width": 400, "height": 900}
    with tab.context.browser.new_context(has_touch=True, viewport=narrow) as context:
        page = context.new_page()

        def go(client, place):
            page.goto(f"{console.home}#/{place}")
            page.get_by_label("Token").fill(client.token)
            page.get_by_role("button", name="Sign in").tap()
            return page

        yield go


@pytest.fixture
def visit(page, console):
    """Follows a deep link, and signs in with a client's token on the way."""

    def go(client, place):
        go_to(page, f"{console.home}#/{place}")
        if page.evaluate("'epigraph.session' in localStorage"):
            if page.locator(".account .agent").text_content() == client.agent:
                return
            page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").fill(client.token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("banner")).to_contain_text(client.agent)

    return go
