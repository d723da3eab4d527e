import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from epigraph import AccessDenied, Edge, InvalidRequest, Node, NotFound
from epigraph.shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from epigraph.shared.contracts.reconcile import MAX_LISTED_DIFFERENCES, Difference, Tally
from epigraph.shared.limits import MAX_EVENT_CHANGES

BEFORE = (
    {"kept": {"n": 1}, "edited": {"n": 1}, "gone": {}},
    [("kept", "gone"), ("kept", "edited", {"type": "x"}), ("kept", "edited", {"type": "y"})],
)
AFTER = (
    [Node("kept", {"n": 1}), ("edited", {"n": 2}), "new"],
    [Edge("kept", "edited", {"type": "x", "weight": 2}), ("new", "kept")],
)


@pytest.fixture
def graph(shared_daemon, request):
    with shared_daemon.connect_sync() as client:
        yield client.graph(request.node.name)


def test_only_the_difference_is_written_in_one_event(graph):
    graph.reconcile(*BEFORE)
    report = graph.reconcile(*AFTER, cause="start-up")
    assert (report.version, report.changed) == (2, True)
    assert (report.nodes, report.edges) == (Tally(1, 1, 1), Tally(1, 1, 2))
    assert Difference("removed", ("kept", "edited", "y")) in report.differences
    [event] = graph.events(after=1)
    assert event.cause == "start-up"
    assert list(map(type, event.changes)) == [DropNode, *[PutNode] * 2, DropEdge, *[PutEdge] * 2]


def test_a_dry_run_gives_the_same_report_and_writes_nothing(graph):
    graph.reconcile(*BEFORE)
    dry = graph.reconcile(*AFTER, dry_run=True)
    assert (dry.version, dry.changed, graph.version()) == (1, False, 1)
    assert dry.differences == graph.reconcile(*AFTER).differences


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ({"a": 1, "b": [{"c": 2, 4: 3}]}, {"b": [{4: 3, "c": 2}], "a": 1}, False),
        ({"a": float("nan"), "b": 1}, {"b": 1, "a": float("nan")}, False),
        ({"a": 1}, {"a": True}, True),
        ({"a": 1}, {"a": 1.0}, True),
        ({"a": [1, 2]}, {"a": [2, 1]}, True),
    ],
)
def test_what_counts_as_a_difference(graph, before, after, differs):
    graph.reconcile({"n": before}, [("n", "n", before)])
    report = graph.reconcile({"n": after}, [("n", "n", after)])
    assert report.changed == report.nodes.changed == report.edges.changed == differs


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("nodes", "edges", "error", "cause"),
    [
        (["kept"], [("kept", "gone")], NotFound, "'gone' not found among the given"),
        ([("a", [1])], [], InvalidRequest, "must be a map"),
        ([7], [], InvalidRequest, "a node is"),
        (["a"], ["aa"], InvalidRequest, "an edge is"),
    ],
)
def test_a_bad_graph_changes_nothing(graph, nodes, edges, error, cause, dry_run):
    graph.reconcile(*BEFORE)
    with pytest.raises(error, match=cause):
        graph.reconcile(nodes, edges, dry_run=dry_run)
    assert graph.version() == 1


def test_any_graph_becomes_any_other(graph):
    chance = random.Random(1)
    for _ in range(50):
        ids = chance.sample("abcdef", chance.randint(1, 6))
        nodes = {id: {"n": chance.randrange(2)} for id in ids}
        keys = {(*chance.choices(ids, k=2), chance.choice(["", "x"])) for _ in range(8)}
        graph.reconcile(nodes, [(source, target, {"type": type}) for source, target, type in keys])
        assert {node.id: node.properties for node in graph.nodes()} == nodes
        assert {(e.source, e.target, e.properties["type"]) for e in graph.edges()} == keys


def test_a_small_change_to_a_large_graph_is_one_event(graph):
    ids = [str(number) for number in range(MAX_EVENT_CHANGES + 1)]
    edges = [(id, "0") for id in ids]
    first = graph.reconcile(ids, edges)
    assert first.nodes.added == first.edges.added == graph.edge_count() == len(ids)
    assert len(first.differences) == MAX_LISTED_DIFFERENCES
    second = graph.reconcile(ids, edges[1:])
    assert (second.version, second.edges) == (first.version + 1, Tally(removed=1))


async def test_a_reader_may_not_reconcile(agent):
    reader = await agent("reader")
    with pytest.raises(AccessDenied):
        await reader.graph("global:facts").reconcile([])


def test_the_gateway_example_writes_nothing_at_its_second_start(daemon):
    example = Path(__file__).parents[4] / "examples/gateway.py"
    environment = os.environ | daemon.environment | {"GRAPH_SERVICE_ENDPOINTS": daemon.endpoint}
    for _ in range(2):
        output = subprocess.check_output(
            [sys.executable, example], input="db\n", env=environment, text=True, timeout=60
        )
        assert output == "db is needed by: api\n"
    with daemon.connect_sync() as client:
        assert (client.graph("global:services").version(), client.checkpoint()) == (1, 0)
