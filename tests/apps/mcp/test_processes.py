"""`epigraph mcp` as hosts run it."""

import asyncio
import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import epigraph
from epigraph import InvalidRequest, ShardUnavailable
from epigraph.apps.cli import cli
from epigraph.shared.folders import LOCK_FILE
from tests.support.daemons import COMMAND
from tests.support.mcp_hosts import entity, host_of_process, relation


@pytest.fixture
def home():
    """Too long for a socket, with no daemon yet. One that starts there ends with the test."""
    with tempfile.TemporaryDirectory(prefix="epigraph-") as root:
        home = Path(root, "h" * 150).resolve()
        config = home / ".config/epigraph/config.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"graph_service_embedding_model": "none"}))
        yield home
        for lock in home.rglob(LOCK_FILE):
            try:
                with epigraph.connect_sync(persist_dir=lock.parent, autostart=False) as client:
                    (status,) = client.status().values()
            except ShardUnavailable:
                continue
            os.kill(status.pid, signal.SIGKILL)


async def test_four_hosts_start_one_daemon_and_lose_nothing_even_when_it_is_killed(home):
    together = asyncio.Barrier(4)
    bare = ["env", "-i", f"HOME={home}", f"PATH={os.environ['PATH']}"]

    async def work(number):
        async with host_of_process([*bare, *COMMAND, "mcp", "--agent", "coder"], None) as host:
            await together.wait()
            created = await host("create_entities", entities=[entity("api")])
            linked = await host("create_relations", relations=[relation("api", "db")])
            for step in range(25):
                assert await host.observe("api", f"{number}.{step}") == [f"{number}.{step}"]
                if (number, step) == (0, 12):
                    os.kill(int(next(home.rglob(LOCK_FILE)).read_text()), signal.SIGKILL)
            await together.wait()
            return created["entities"], linked["relations"], await host.observations("api")

    created, linked, seen = zip(*await asyncio.gather(*map(work, range(4))), strict=True)
    assert sum(map(len, created)) == sum(map(len, linked)) == 1
    assert sorted(seen[0]) == sorted(f"{n}.{step}" for n in range(4) for step in range(25))
    assert seen == (seen[0],) * 4


def test_a_token_is_enough_and_stdout_has_only_answers(shared_daemon, monkeypatch):
    with shared_daemon.connect_sync() as admin:
        monkeypatch.setenv("GRAPH_SERVICE_TOKEN", admin.agents.add("piped"))
    greeting = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "pipe", "version": "1"},
    }
    halves = [entity("\ud83d", "\udc00 \ud83d\ude42"), entity("\ud83e")]
    calls = [
        ("initialize", greeting),
        ("tools/call", {"name": "create_entities", "arguments": {"entities": halves}}),
        ("tools/call", {"name": "open_nodes", "arguments": {"names": ["\ud83d"]}}),
    ]
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        for id, (method, params) in enumerate(calls)
    ]
    done = shared_daemon.run("mcp", input="\nnot JSON\n".join(lines))
    hello, created, opened = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert "agent:piped" in hello["instructions"]
    assert len(created["structuredContent"]["entities"]) == 2
    assert opened["structuredContent"]["entities"] == [entity("\ufffdd83d", "\ufffddc00 🙂")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --agent NAME"),
        (["--agent", "two words"], "not a valid agent id"),
        (["--agent", "a", "--graph", "channel:p2p:a:b"], "cannot hold entities"),
    ],
)
def test_a_mistake_in_the_config_is_named(arguments, cause):
    with pytest.raises(InvalidRequest, match=cause):
        CliRunner().invoke(cli, ["mcp", *arguments], catch_exceptions=False)


def test_joining_keeps_an_agents_place_and_checks_its_rights(shared_daemon, monkeypatch):
    def refusal(*flags):
        done = shared_daemon.run("mcp", *flags, input="", check=False)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    with shared_daemon.connect_sync() as admin:
        token = admin.agents.add("lead")
        admin.agents.add("managed", manager="lead")
        admin.agents.add("gone")
        admin.agents.remove("gone")
        shared_daemon.run("mcp", "--agent", "managed", input="")
        assert admin.agents.get("managed").manager == "lead"
    assert "agent:lead" in refusal("--agent", "managed", "--graph", "agent:lead")
    assert "gone" in refusal("--agent", "gone")
    monkeypatch.setenv("GRAPH_SERVICE_TOKEN", token)
    assert "the token is lead's" in refusal("--agent", "other")
