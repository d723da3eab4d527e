import json
import sys
from pathlib import Path

import pytest

from epigraph.apps.contracts.conformance import NO_SCENARIO
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.names import TOPICS
from epigraph.shared.wire.placement import owner, parse_endpoints
from tests.support import daemons


@pytest.fixture
def conform(contracts):
    def run(daemon, *flags):
        secret = {"GRAPH_SERVICE_AUTH_SECRET": daemons.SECRET}
        result = contracts("conform", "--json", daemon.endpoint, *flags, env=secret)
        report = json.loads(result.output)
        assert result.exit_code == bool(report["faults"])
        assert sorted([*report["covered"], *report["not_run"]]) == sorted(OPERATIONS)
        return report

    return run


def test_a_live_daemon_conforms_and_is_left_as_it_was(conform, daemon):
    with daemon.connect_sync() as client:
        client.agents.add("coder")
        client.graph("team:core").add_node("api", {"port": 8443})  # the examples name this graph

        def state():
            names = [*client.graphs(), "__directory__", "__topics__"]
            return {name: client.graph(name).version() for name in names}

        before, report = state(), conform(daemon)
        assert report["faults"] == []
        assert state() == before
    unplaced = [name for name, reason in report["not_run"].items() if reason == NO_SCENARIO]
    assert unplaced == [], "call these in scenarios.py, or give a reason in conformance._NOT_RUN"


def test_each_disposable_shard_of_two_gets_all_but_what_moves_graphs_or_lies_on_the_other(
    conform, start_daemon
):
    shards = {daemon.endpoint: daemon for daemon in (start_daemon(), start_daemon())}
    first, second = shards
    with shards[first].connect_sync() as client:
        client.shards.add(second)
    with_bus = owner(parse_endpoints(shards), TOPICS).url
    for endpoint, shard in shards.items():
        report = conform(shard, "--disposable")
        assert report["faults"] == []
        families = {name.partition(".")[0] for name in report["not_run"]}
        assert families - {"bus", "memory"} == {"shard", "mirror", "service"}
        elsewhere = None if endpoint == with_bus else "another shard holds the bus"
        assert [report["not_run"].get(name) for name in ("bus.read", "bus.publish")] == [
            elsewhere
        ] * 2
    with shards[second].connect_sync() as client:
        assert client.graphs() == ["__bus__"]
        # A run removes its agents on one shard, and the other fetches that by itself.
        daemons.wait_until(lambda: not client.agents.list(), "the shards to agree")


def test_each_fault_of_a_daemon_is_found(conform, start_daemon, monkeypatch):
    script = Path(__file__).with_name("faulty_daemon.py")
    monkeypatch.setattr(daemons.Daemon, "command", [sys.executable, script])
    daemon = start_daemon()
    found = "\n".join(
        f"{each['location']}: {each['problem']}" for each in conform(daemon)["faults"]
    )
    for fault in (
        "node.update: it neither raised the version nor reported a no-op",
        "ledger.clear: it should have written nothing",
        "ledger.read: its result breaks its schema",
        "receipt.list: its result breaks its schema: $.items[0].signature",
        "edge.count: it gave 7, unlike 1",
        "task.await: an invalid request (out_of_range) was accepted",
    ):
        assert fault in found
    with daemon.connect_sync() as client:
        assert client.graphs() == ["__bus__"]


def test_no_daemon_is_an_error_and_none_is_started(contracts, tmp_path):
    secret = {"GRAPH_SERVICE_AUTH_SECRET": daemons.SECRET}
    result = contracts("conform", f"unix://{tmp_path}/socket", env=secret)
    assert "cannot reach" in str(result.exception)
