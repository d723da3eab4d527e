"""epigraph-client, as `make thin` installs it, against a daemon of the full package."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.mcp_hosts import host_of_process

ENVIRONMENT = Path(os.environ.get("THIN_ENVIRONMENT", "")).absolute()
COMMAND = [str(ENVIRONMENT / "bin" / "epigraph")]

pytestmark = pytest.mark.skipif("THIN_ENVIRONMENT" not in os.environ, reason="run `make thin`")


@pytest.fixture
def variables(daemon, tmp_path):
    """The whole environment of an agent on another machine."""
    with daemon.connect_sync() as operator:
        operator.agents.join("coder", "shop")
        token = operator.agents.token("coder")
    reach = {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_TOKEN": token}
    return {"HOME": str(tmp_path), "PATH": os.defpath, **reach}


def run(variables, *words, program=COMMAND, **details):
    given = {"cwd": variables["HOME"], "env": variables, "text": True, "timeout": 60} | details
    return subprocess.run([*program, *words], capture_output=True, **given)


def test_it_takes_under_30_mb():
    files = [file for file in (ENVIRONMENT / "lib").rglob("*") if file.is_file()]
    assert any(file.name.endswith(".pyc") for file in files)
    assert sum(file.stat().st_size for file in files) < 30_000_000


def test_the_api_works(variables):
    program = """
import epigraph
with epigraph.connect_sync() as client:
    memory = client.memory("jane@example.com")
    memory.add([{"role": "user", "content": "I went to Lima in July"}])
    memory.remember("Allergic to peanuts", pinned=True)
    print(memory.context("Where did I go in July?").text)
    print(client.graph("team:shop").query("RETURN 1 + 1 AS two")[0])
"""
    done = run(variables, "-c", program, program=[ENVIRONMENT / "bin" / "python"])
    assert done.stderr == ""
    assert all(text in done.stdout for text in ("Lima", "peanuts", "{'two': 2}"))


def test_the_client_commands_work(variables):
    for words, expected in [
        (["remember", "team:shop", "Tests need Redis"], "Redis"),
        (["context", "what do tests need"], "Redis"),
        (["intent", "add", "team:shop", "task", "title=Fix"], "allow"),
        (["intent", "tasks", "team:shop"], "Fix"),
        (["query", "team:shop", "RETURN 6 * 7 AS n"], "42"),
        (["call", "graph.version", "team:shop"], "2"),
        (["export", "team:shop", "shop.json"], "nodes"),
        (["overview"], "Redis"),
        (["status"], "ok"),
        (["doctor"], "nothing wrong"),
    ]:
        done = run(variables, *words)
        assert (done.returncode, expected in done.stdout) == (0, True), (words, done)


async def test_the_mcp_server_works(variables):
    async with host_of_process([*COMMAND, "mcp", "--team", "shop"], variables) as host:
        await host("remember", text="Tests need Redis")
        assert "Redis" in (await host("recall", query="what do tests need"))["text"]


@pytest.mark.parametrize(
    "line", ["serve", "http", "console", "verify", "backup copy.db", "ingest team:shop ."]
)
def test_what_it_lacks_says_what_to_install(variables, line):
    done = run(variables, *line.split(), "--json")
    assert "pip uninstall epigraph-client" in json.loads(done.stderr)["message"]


def test_with_no_daemon_it_says_how_to_find_or_get_one(tmp_path):
    message = run({"HOME": str(tmp_path)}, "graphs", "list").stderr
    assert "GRAPH_SERVICE_ENDPOINTS" in message
    assert "pip uninstall epigraph-client" in message
