"""A command's time is nearly all imports, so these tests hold each to the modules that it needs."""

import os
import subprocess
import sys

import pytest

from epigraph.apps.cli.index import COMMANDS
from tests.support.daemons import SECRET

PROGRAM = "import sys; from epigraph.apps.cli import main; main(); print(*sys.modules)"
SLOW = {
    *("asyncio", "logging", "ssl", "subprocess", "zoneinfo", "importlib.metadata"),
    *("dateutil", "markdown_it", "numpy", "psutil", "tiktoken", "yaml"),
    "epigraph.server",
    "epigraph.client.api.graph",
    "epigraph.client.formats",
    "epigraph.client.search",
    *(f"epigraph.shared.contracts.{it}" for it in ("channels", "graphs", "intent", "table")),
}
GRAPH = {"epigraph.client.api.graph", "epigraph.shared.contracts.graphs"}
SEARCH = {"epigraph.client.search", "epigraph.shared.contracts.graphs"}


def imported_by(line, folder=None, **variables):
    command = [sys.executable, "-c", PROGRAM, *line.split()]
    output = subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)
    return {*output.splitlines()[-1].split()}


def test_the_first_help_imports_only_click():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & {*SLOW, "msgspec", "platformdirs", "cryptography"}
    assert not modules & {f"epigraph.apps.cli.{it.module}" for it in COMMANDS.values()}


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("status", set()),
        ("nodes add notes api", {"epigraph.shared.contracts.graphs"}),
        ("facts notes", GRAPH),
        ("search port", SEARCH),
        ("context port", {*SEARCH, "tiktoken", "logging"}),
        ("ingest notes note.md", {*GRAPH, "markdown_it", "logging"}),
    ],
)
def test_a_command_imports_only_the_slow_modules_that_it_needs(daemon, tmp_path, line, needed):
    (tmp_path / "note.md").write_text("The API listens on port 8443.")
    variables = {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_AUTH_SECRET": SECRET}
    modules = imported_by(line, tmp_path, **variables)
    assert modules & SLOW <= needed
    commands = {f"epigraph.apps.cli.{it.module}" for it in COMMANDS.values()}
    assert len(modules & commands) == 1
