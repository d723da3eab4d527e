import asyncio
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from epigraph import Conflict, InvalidRequest, LimitExceeded, NotFound, Written
from epigraph.shared.limits import MAX_ID_CHARS, MAX_NESTING_LEVELS, MAX_PROPERTIES_BYTES


def nested(levels):
    return {"in": nested(levels - 1)} if levels > 1 else {}


def test_properties_come_back_as_they_went_in(graph):
    properties = {"t": "数\x00", "n": [2**64 - 1, -0.5, None, True], "b": b"\xff", "m": {1: {}}}
    properties["at"] = datetime.now(UTC)
    graph.add_node("src/main.py", properties)
    assert graph.get_node("src/main.py") == properties
    assert (graph.get_node("other"), graph.has_node("other")) == (None, False)


def test_adding_replaces_and_updating_merges(graph):
    assert graph.add_node("a", {"x": 1}) == Written(1, True)
    assert graph.add_node("a", {"x": 1}) == Written(1, False)
    graph.add_node("a", {"y": 2, "z": 3, "log": [1]})
    graph.update_node("a", {"w": None}, unset="z", append={"log": [2], "new": [3]})
    assert graph.get_node("a") == {"y": 2, "w": None, "log": [1, 2], "new": [3]}
    with pytest.raises(InvalidRequest, match="lists"):
        graph.update_node("a", append={"y": [1]})
    with pytest.raises(NotFound):
        graph.update_node("b", {"x": 1})


@pytest.mark.parametrize(
    ("id", "properties", "error"),
    [
        ("", {}, InvalidRequest),
        ("x" * (MAX_ID_CHARS + 1), {}, (InvalidRequest, LimitExceeded)),
        ("\ud800", {}, InvalidRequest),
        ("a", {1: 2}, InvalidRequest),
        ("a", {"x": object()}, InvalidRequest),
        ("a", {"x": 2**64}, InvalidRequest),
        ("a", {"x": "x" * MAX_PROPERTIES_BYTES}, LimitExceeded),
        ("a", nested(MAX_NESTING_LEVELS + 1), LimitExceeded),
    ],
    ids=["empty", "long", "surrogate", "key", "object", "integer", "large", "deep"],
)
def test_a_bad_node_is_refused_and_creates_nothing(graph, id, properties, error):
    with pytest.raises(error):
        graph.add_node(id, properties)
    assert graph.info() is None


def test_an_edge_is_known_by_its_ends_and_type(graph):
    for id in "ab":
        graph.add_node(id)
    for properties in ({}, {"type": "uses", "w": 1}, {"type": "uses", "v": 2}):
        graph.add_edge("a", "b", properties)
    graph.update_edge("a", "b", {"u": 3}, type="uses", unset="v")
    assert graph.get_edge("a", "b", "uses") == {"type": "uses", "u": 3}
    assert (graph.edge_count(), graph.has_edge("b", "a")) == (2, False)
    for ambiguous in (graph.get_edge, graph.update_edge):
        with pytest.raises(InvalidRequest, match="give a type"):
            ambiguous("a", "b")
    with pytest.raises(InvalidRequest, match="identity"):
        graph.update_edge("a", "b", {"type": "owns"}, type="uses")
    with pytest.raises(NotFound, match="'c'"):
        graph.add_edge("a", "c")
    graph.remove_edge("a", "b", "")
    assert graph.get_edge("a", "b")["type"] == "uses"


def test_removing_a_node_takes_its_edges_for_good(graph):
    for id in "abc":
        graph.add_node(id)
    for source, target in ("ab", "ba", "bb", "bc", "ac"):
        graph.add_edge(source, target, {"type": source + target})
    assert (graph.successors("b", "bc"), sorted(graph.predecessors("b"))) == (["c"], ["a", "b"])
    assert (sorted(graph.neighbours("b")), graph.degree("b")) == (["a", "b", "c"], 5)
    graph.remove_node("b")
    assert not graph.remove_node("b").changed
    graph.add_node("b")
    assert (graph.edge_count(), graph.neighbours("b"), graph.neighbours("a")) == (1, [], ["c"])


def test_a_graph_is_created_cleared_and_deleted(graph):
    assert [graph.create().changed, graph.create().changed] == [True, False]
    graph.add_node("a")
    graph.clear()
    assert graph.info().nodes == 0
    assert graph.delete() == Written(4, True)
    assert (graph.info(), graph.delete().changed) == (None, False)


def test_compare_and_set_looks_at_one_node(graph):
    graph.add_node("a", if_version=0)
    graph.add_node("other")
    graph.update_node("a", {"x": 1}, if_version=graph.read_node("a").version)
    for write in (graph.add_node, graph.update_node, graph.remove_node):
        for stale in (0, 1, 99):
            with pytest.raises(Conflict):
                write("a", if_version=stale)
    graph.remove_node("a", if_version=3)
    with pytest.raises(Conflict):
        graph.add_node("a", if_version=3)


async def test_of_two_updates_that_expect_one_version_one_wins(admin, agent):
    for value in range(3):
        await admin.graph("__bus__").add_node("lock", {"holder": value})
    rivals = [(await agent(id)).graph("__bus__") for id in "ab"]
    updates = [
        g.update_node("lock", {"holder": n}, if_version=3)
        for n, g in zip("ab", rivals, strict=True)
    ]
    outcomes = dict(zip("ab", await asyncio.gather(*updates, return_exceptions=True), strict=True))
    winner = (await rivals[0].get_node("lock"))["holder"]
    assert outcomes.pop(winner) == Written(4, True)
    assert [type(loser) for loser in outcomes.values()] == [Conflict]


OBSERVER = """
import sys, epigraph
endpoint, token, name = sys.argv[1:]
with epigraph.connect_sync(endpoints=[endpoint], token=token) as client:
    print(flush=True), input()
    for number in range(25):
        client.graph("__bus__").update_node("entity", append={"seen": [f"{name}{number}"]})
"""


async def test_four_processes_append_without_losing_an_observation(daemon, admin):
    await admin.graph("__bus__").add_node("entity")
    command = [sys.executable, "-c", OBSERVER, daemon.endpoint, await admin.agents.add("observer")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    observers = [await asyncio.create_subprocess_exec(*command, name, **pipes) for name in "abcd"]
    for observer in observers:
        await observer.stdout.readline()
    await asyncio.gather(*(observer.communicate(b"go\n") for observer in observers))
    seen = (await admin.graph("__bus__").get_node("entity"))["seen"]
    assert sorted(seen) == sorted(f"{name}{number}" for name in "abcd" for number in range(25))


def test_a_hub_is_read_and_removed_in_steps(graph):
    spokes = [str(number) for number in range(5000)]
    edges = [(id, "hub", {"type": id[-1]}) for id in spokes] + [("hub", id) for id in spokes]
    graph.reconcile(["hub", *spokes], [*edges, ("0", "1")])
    assert graph.neighbours("hub") == list(graph.neighbourhood("hub")) == spokes
    assert graph.predecessors("hub", "7") == spokes[7::10]
    assert [edge.target for edge in graph.iter_edges(source="hub")] == spokes
    assert [edge.source for edge in graph.iter_edges(target="hub")] == spokes
    assert graph.degree("hub", type=["", "7"]) == 5500
    with graph.batch() as batch:
        batch.remove_node("hub")
        batch.add_node("hub")
        batch.add_edge("0", "hub")
    assert [(edge.source, edge.target) for edge in graph.iter_edges()] == [("0", "1"), ("0", "hub")]
    assert graph.edge_count() == 2
