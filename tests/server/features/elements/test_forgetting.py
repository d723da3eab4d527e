import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from epigraph import InvalidRequest
from epigraph.apps.cli import cli
from epigraph.shared.limits import MAX_PROPERTIES_BYTES
from tests.support.daemons import SECRET

DAY = 86400
UNDATED = {
    "bare": {},
    "future": {"created_at": 2**40},
    "words": {"created_at": "last year", "score": "low"},
    "zoneless": {"created_at": "2999-01-01T00:00"},
    "flags": {"created_at": False, "score": False, "lifecycle_state": []},
    "nan": {"created_at": float("-inf"), "score": None},
}


@pytest.fixture
def graph(shared_daemon, request):
    with shared_daemon.connect_sync() as client:
        yield client.graph(f"global:{request.node.name[:60]}")


def fill(graph, nodes, edges=()):
    with graph.batch() as batch:
        for node in nodes.items():
            batch.add_node(*node)
        for edge in edges:
            batch.add_edge(*edge)


def contents(graph):
    return {node.id: node.properties for node in graph.iter_nodes()}


def days_ago(days):
    return time.time() - days * DAY


def test_decay_follows_the_half_life_and_compounds(graph):
    moment = datetime.now(UTC) - timedelta(days=1)
    nodes = {
        "number": {"created_at": days_ago(9), "last_access": days_ago(1)},
        "datetime": {"updated_at": moment},
        "text": {"created_at": moment.isoformat()},
        "own": {"last_access": days_ago(2), "half_life": 2 * DAY},
    }
    fill(graph, nodes, [("number", "own", {"type": "x", "last_access": days_ago(1)})])
    report = graph.decay(DAY)
    assert (report.nodes_updated, report.edges_updated, report.nodes_removed) == (4, 1, 0)
    graph.decay(DAY)
    items = [*graph.iter_nodes(), *graph.iter_edges()]
    assert [item.properties["confidence"] for item in items] == pytest.approx([0.5] * 5, abs=0.001)


def test_what_cannot_be_judged_stays_as_it_is(graph):
    nodes = UNDATED | {
        "sure": {"last_access": 1, "confidence": "high"},
        "full": {"last_access": 1, "text": "x" * (MAX_PROPERTIES_BYTES - 30)},
        "used": {"last_access": "today", "updated_at": 1},
        "archived": {"lifecycle_state": "archived", "score": 0},
    }
    fill(graph, nodes, [("bare", "words")])
    assert not graph.decay(1, floor=1).changed
    assert not graph.prune(max_age_secs=1, min_score=2).changed
    assert not graph.prune().changed
    assert contents(graph) == nodes


@pytest.mark.parametrize(
    "forget",
    [
        lambda graph, **options: graph.decay(DAY, floor=0.3, **options),
        lambda graph, **options: graph.prune(max_age_secs=2 * DAY, **options),
        lambda graph, **options: graph.prune(min_score=0.5, **options),
        lambda graph, **options: graph.evict(1, **options),
    ],
    ids=["decay", "age", "score", "evict"],
)
def test_a_dry_run_foretells_and_the_history_restores(graph, forget):
    old = {"created_at": days_ago(3), "score": 0.1}
    nodes = {"a": old, "b": old, "c": {"score": 0.5}}
    edges = [("a", "a"), ("a", "b"), ("c", "a", {"type": "x"}), ("c", "a"), ("c", "c")]
    fill(graph, nodes, edges)
    plan = forget(graph, dry_run=True)
    assert (plan.changed, graph.version()) == (False, 1)
    for report in (plan, forget(graph)):
        assert (report.removed, report.nodes_removed, report.edges_detached) == (["a", "b"], 2, 4)
    assert (list(contents(graph)), graph.info().edges) == (["c"], 1)
    assert graph.events(1)[0].cause in ("decay", "prune", "evict")
    graph.revert(1)
    assert (contents(graph), graph.info().edges) == (nodes, 5)


def test_a_faint_edge_goes_and_its_parallel_stays(graph):
    fill(graph, {"a": {}}, [("a", "a", {"confidence": 0.1}), ("a", "a", {"type": "x"})])
    assert graph.decay(floor=0.2).edges_removed == 1
    assert [edge.properties for edge in graph.iter_edges()] == [{"type": "x"}]


def test_eviction_takes_the_faded_and_then_the_least_recent(graph):
    fill(graph, {"touched": {}, "idle": {}, "written": {}, "faded": {"last_access": days_ago(1)}})
    graph.update_node("written", {"k": 1})
    assert graph.touch(["touched", "touched", "missing"]).nodes_updated == 1
    graph.decay(DAY * 365)
    assert not graph.evict(4).changed
    assert graph.evict(2).removed == ["faded", "idle"]


def test_more_nodes_than_a_slice_or_an_event_holds(graph):
    fill(graph, {str(n): {"last_access": 1, "confidence": 1 / (n + 2)} for n in range(12_000)})
    report = graph.evict(3)
    assert (report.nodes_removed, len(report.removed), report.version) == (11_997, 1000, 4)
    assert list(contents(graph)) == ["0", "1", "2"]


def test_intent_is_skipped(graph):
    for title in "ab":
        graph.intent.create("intent", {"title": title})
    intent = contents(graph)
    fill(graph, {"plain": {}})
    assert not graph.touch(list(intent)).changed
    assert not graph.evict(1).changed
    assert not graph.decay(1e-9, floor=1).changed
    assert graph.evict(0).removed == ["plain"]
    assert contents(graph) == intent


def test_bad_arguments_are_refused(graph):
    for name, arguments in [
        ("decay", {"half_life_secs": 0}),
        ("decay", {"floor": -1}),
        ("prune", {"max_age_secs": -1}),
        ("evict", {"max_nodes": -1}),
    ]:
        with pytest.raises(InvalidRequest):
            getattr(graph, name)(**arguments)


def test_the_commands(graph, shared_daemon):
    def run(verb, *words):
        env = {"GRAPH_SERVICE_AUTH_SECRET": SECRET}
        line = ["forget", verb, graph.name, *words, "--endpoints", shared_daemon.endpoint, "--json"]
        result = CliRunner().invoke(cli, line, env=env)
        return result.exit_code or json.loads(result.stdout)

    fill(graph, {"a": {"created_at": 1}, "b": {"created_at": 1}, "c": {"score": 0}, "d": {}})
    assert run("prune") == 2
    assert run("touch", "a")["nodes_updated"] == 1
    assert run("evict", "0", "--dry-run")["nodes_removed"] == 4
    assert run("decay", "--floor", "0.5")["removed"] == ["b"]
    assert run("prune", "--min-score", "1")["removed"] == ["c"]
