"""Health, metrics and the log."""

import asyncio
import json
import logging
import re
import resource
import socket
from unittest.mock import Mock
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from epigraph import AccessDenied, AuthError
from epigraph.server.process import logs
from epigraph.server.runtime import health as health_module
from epigraph.server.runtime.registry import Registry
from epigraph.shared.settings import Settings
from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import SECRET, wait_until


def limit_files(daemon, size):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def health(client):
    return next(iter(client.status().values())).health


def log_lines(daemon):
    return [json.loads(line) for line in daemon.log.splitlines()]


def test_status_fails_while_an_idle_daemon_has_no_room(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.add("coder")
        assert health(admin) == "ok"
        limit_files(daemon, 4096)
        wait_until(lambda: health(admin) == "failing", "the next probe")
        as_operator, as_agent = (
            daemon.run("status", *who, check=False) for who in ([], ["--as", "coder"])
        )
        assert (as_operator.returncode, as_agent.returncode) == (1, 1)
        assert f"cannot write in {daemon.data}" in as_operator.stdout
        assert str(daemon.data) not in as_agent.stdout
        limit_files(daemon, resource.RLIM_INFINITY)
        wait_until(lambda: health(admin) == "ok", "the next probe")


async def test_a_commit_that_hangs_is_a_failure_until_it_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(health_module, "_HUNG_SECS", 0.05)
    committed = asyncio.Event()
    probed = health_module.Health(
        Mock(
            settings=Settings(persist_dir=str(tmp_path)),
            journal=Mock(settled=committed.wait, failure=None),
            features=Registry(),
            store=Mock(damage={}, fault=lambda: None),
            disk_reserve=Mock(in_force=False),
        )
    )
    await probed.refresh()
    assert probed.verdict()[0] == "failing"
    committed.set()
    monkeypatch.setattr(health_module, "_HUNG_SECS", 60)
    await probed.refresh()
    assert probed.verdict() == ("ok", [])


def test_a_stop_with_no_room_for_a_checkpoint_is_clean(daemon):
    with daemon.connect_sync() as admin:
        admin.graph("g").add_node("n", {"text": "x" * 100_000})
        limit_files(daemon, 20_000)
        daemon.stop()
        assert "no last checkpoint" in daemon.log
        daemon.start()
        assert admin.graph("g").has_node("n")


async def test_metrics_count_and_name_nothing(start_daemon, clients):
    daemon = start_daemon("--metrics-addr", "127.0.0.1:0")
    port = int(re.search(r"metrics are on port (\d+)", daemon.log)[1])

    def scrape():
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
            text = reply.read().decode()
        assert "hush" not in text
        samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return {(s.name, *s.labels.values()): s.value for s in samples}

    admin = await clients.enter_async_context(daemon.connect())
    token = await admin.agents.add("hush")
    coder = await clients.enter_async_context(daemon.connect(token=token))
    before = scrape()
    for id in "abc":
        await coder.graph("agent:hush").add_node(id, {"text": "hush"})
    with pytest.raises(AccessDenied):
        await coder.graph("hush").node_count()
    with pytest.raises(AuthError):
        await daemon.connect(secret="another")
    after = scrape()

    counters = [(f"epigraph_{name}_total",) for name in ("calls", "events", "denials", "refusals")]
    assert [after[key] - before[key] for key in counters] == [4, 3, 1, 1]
    assert after["epigraph_connections",] == 2
    assert (after["epigraph_health", "ok"], after["epigraph_health", "failing"]) == (1, 0)
    with socket.create_connection(("127.0.0.1", port)):  # a silent scraper does not delay a stop
        daemon.stop()


async def test_a_flood_of_denials_is_counted_and_hides_no_other(daemon, agent):
    flooder, other = await agent("flooder"), await agent("other")
    calls = (flooder.graph(f"g{number}").node_count() for number in range(1000))
    assert {type(e) for e in await asyncio.gather(*calls, return_exceptions=True)} == {AccessDenied}
    with pytest.raises(AccessDenied):
        await other.graph("agent:flooder").add_node("n")
    daemon.stop()

    lines = log_lines(daemon)
    denials = [line for line in lines if line.get("event") == "denied"]
    assert [line["agent"] for line in denials] == ["flooder"] * logs.LINES_PER_CULPRIT + ["other"]
    assert denials[-1]["graph"] == "agent:flooder"
    (flood,) = [line for line in lines if line.get("event") == "flood"]
    assert flood["left_out"] == {"denied": 1000 - logs.LINES_PER_CULPRIT}


async def test_no_secret_reaches_the_log(start_daemon, clients):
    daemon = start_daemon()
    admin = await clients.enter_async_context(daemon.connect())
    token = await admin.agents.add("coder")
    for pasted in (token, SECRET, "line\nbreak"):
        with pytest.raises(AuthError):
            await daemon.connect(token=Credentials(pasted, 1, b"", b"").token)
    assert len([line for line in log_lines(daemon) if line.get("event") == "refused"]) == 3
    assert SECRET not in daemon.log
    assert token[:60] not in daemon.log


def test_no_worker_gets_the_secret_or_the_stores_url(start_daemon, postgresql):
    daemon = start_daemon(store=postgresql.new_store())
    with daemon.connect_sync() as admin:
        admin.graph("g").add_node("n")
        admin.graph("g").pagerank()
        assert health(admin) == "ok"
    (worker,) = psutil.Process(daemon.process.pid).children()
    ours = [name for name in worker.environ() if name.startswith("GRAPH_SERVICE_")]
    assert ours == ["GRAPH_SERVICE_EMBEDDING_MODEL"]


@pytest.mark.parametrize(
    "store", ["postgresql://me:p%40ssword@db/x", "postgresql://db/x?password=p%40ssword&user=me"]
)
def test_the_stores_password_is_kept_out_of_tracebacks(store, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    handler = logging.FileHandler(tmp_path / "log")
    with logs.logging_to(handler, Settings(store=store), SECRET):
        logging.error("cannot reach %s", store, exc_info=OSError("bad password p@ssword"))
    handler.close()
    line = json.loads((tmp_path / "log").read_text())
    assert line["message"] == "cannot reach " + store.replace("p%40ssword", "[secret]")
    assert line["traceback"] == "OSError: bad password [secret]"
