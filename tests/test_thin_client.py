"""epigraph-client, as `make thin` installs it, against a daemon of the full package."""

import json
import os
import subprocess
from contextlib import chdir
from pathlib import Path

import pytest

from tests.support.daemons import SECRET
from tests.support.machines import name_in, new_machine, write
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
    print(memory.context("When was I in Lima?").text)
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


async def test_a_coding_agent_needs_only_a_gateway_and_a_token(daemon, variables):
    daemons = {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint, "GRAPH_SERVICE_AUTH_SECRET": SECRET}
    token = variables["GRAPH_SERVICE_TOKEN"]
    with new_machine(**daemons) as server, new_machine(GRAPH_SERVICE_TOKEN=token) as laptop:
        shop = laptop.repository()
        laptop.run([*COMMAND, "setup", "claude-code", "--gateway", server.start_gateway()], shop)
        hooks = json.loads((shop / ".claude/settings.local.json").read_text())["hooks"]

        def hook(event, session, **fields):
            command = hooks[event][0]["hooks"][0]["command"]
            assert str(ENVIRONMENT) in command
            given = json.dumps({"session_id": session, "cwd": str(shop), **fields})
            done = run(laptop.environment, command, program=["sh", "-c"], input=given, cwd=shop)
            assert (done.returncode, done.stderr) == (0, "")
            return done.stdout

        holder = name_in(hook("SessionStart", "first"))
        hook("UserPromptSubmit", "first", prompt="Should invoices use floats? password=hunter22")
        config = json.loads((laptop.home / ".claude.json").read_text())
        entry = config["projects"][str(shop)]["mcpServers"]["epigraph"]
        with chdir(shop):
            command = [entry["command"], *entry["args"]]
            async with host_of_process(command, laptop.environment) as tools:
                await tools("reserve_files", patterns=["src/prices.py"])
                # A briefing this long has its tokens counted.
                for number in range(4):
                    await tools("remember", text=f"Rule {number}: {'be kind ' * 25}", pinned=True)
        hook("Stop", "first", last_assistant_message="No. Whole cents never round.")

        assert "Rule 3" in hook("SessionStart", "second")
        recalled = hook("UserPromptSubmit", "second", prompt="Why do invoices avoid floats?")
        assert ("Whole cents" in recalled, "hunter22" in recalled) == (True, False)
        edit = {"tool_name": "Write", "tool_input": {"file_path": "src/prices.py"}}
        assert f"is reserved by {holder}" in hook("PreToolUse", "second", **edit)
        write(shop / "src/prices.py", "changed")
        assert f"is reserved by {holder}" in laptop.run("git commit -am Mine", shop, False).stderr
        laptop.run([*COMMAND, "conversations", "erase", holder], shop)
        assert "floats" not in laptop.run([*COMMAND, "conversations", "list"], shop).stdout
        assert "nothing wrong" in laptop.run([*COMMAND, "doctor"], shop).stdout
        assert not laptop.data.exists()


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
