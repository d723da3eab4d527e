"""With `type`, each algorithm must answer as on a copy of the graph that has only those edges."""

import json
from random import Random

import pytest

from epigraph import Conflict, Edge, InvalidRequest

IDS = [f"n{number}" for number in range(30)]


@pytest.fixture(scope="module")
def graphs(shared_daemon):
    dice = Random(1)
    edges = [
        Edge(*dice.choices(IDS, k=2), {"type": dice.choice("abc"), "weight": dice.random()}, key)
        for key in ["", "1"] * 60
    ]
    with shared_daemon.connect_sync() as admin:
        whole, part = admin.graph("whole"), admin.graph("part")
        whole.reconcile(IDS, edges)
        part.reconcile(IDS, [edge for edge in edges if edge.properties["type"] != "c"])
        for graph in (whole, part):
            graph.pagerank()  # which leaves a packed copy of all the edges
            graph.remove_node("n5")
        yield whole, part


CALLS = {
    "neighbourhood": lambda run: [
        run(id, 2, direction=way) for id in IDS[:4] for way in ("in", "both")
    ],
    "shortest_path": lambda run: [
        (len(run("n0", id) or ""), run("n0", id, weight="weight")) for id in IDS[6:]
    ],
    "subgraph": lambda run: sorted(map(repr, run(IDS[:15]).edges)),
    "neighbours": lambda run: [sorted(run(id)) for id in IDS[6:]],
    "degree": lambda run: [run(id) for id in IDS[6:]],
    "degree_centrality": lambda run: (run(), run("n1")),
    "subgraph_matches": lambda run: run({"x": {}, "y": {}}, [("x", "y", {"weight": {"$gt": 0.5}})]),
    "pagerank": lambda run: {id: round(score, 9) for id, score in run().items()},
    "find_cycle": lambda run: run() and len(run()),
} | dict.fromkeys(
    [
        "connected_components",
        "strongly_connected_components",
        "minimum_spanning_tree",
        "colouring",
        "communities",
        "betweenness_centrality",
    ],
    lambda run: run(),
)


@pytest.mark.parametrize("name", CALLS)
def test_an_algorithm_sees_only_the_given_types(graphs, name):
    whole, part = (getattr(graph, name) for graph in graphs)
    typed = CALLS[name](lambda *given, **more: whole(*given, **more, type=["a", "b"]))
    assert typed == CALLS[name](part)


def test_no_type_at_all_is_refused_and_an_unknown_one_has_no_edges(graphs):
    with pytest.raises(InvalidRequest):
        graphs[0].pagerank(type=[])
    with pytest.raises(Conflict):
        graphs[0].topological_sort()
    assert graphs[0].topological_sort(type="other") == [id for id in IDS if id != "n5"]


def test_the_commands_take_types(graphs, shared_daemon):
    done = shared_daemon.run("compute", "degree", "whole", "--type", "a", "--type", "b", "--json")
    assert json.loads(done.stdout) == graphs[1].degree_centrality()
