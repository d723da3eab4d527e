"""Deep and wide graphs, bad input, and the commands."""

import json
from itertools import count, pairwise, product

import pytest

from epigraph import Conflict, InvalidRequest, LimitExceeded, NotFound
from epigraph.shared.contracts.algorithms import MAX_PATTERN_NODES

NUMBERS = count()


@pytest.fixture
def graph(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client.graph(f"global:g{next(NUMBERS)}")


def join(graph, edges):
    with graph.batch() as batch:
        for source, target, *properties in edges:
            batch.ensure_node(source)
            batch.ensure_node(target)
            batch.add_edge(source, target, *properties)


def test_nothing_recurses_on_a_long_chain(graph):
    ids = [str(number) for number in range(100_000)]
    join(graph, pairwise(ids))
    assert graph.topological_sort() == ids
    assert graph.shortest_path(ids[0], ids[-1]) == ids
    assert graph.shortest_path(ids[0], ids[-1], weight="weight") == ids
    assert list(graph.neighbourhood(ids[0], len(ids))) == ids[1:]
    assert graph.connected_components() == [ids]
    assert graph.strongly_connected_components() == [[id] for id in ids]
    assert graph.minimum_spanning_tree() == [(*pair, 1) for pair in pairwise(ids)]
    assert set(graph.colouring().values()) == {0, 1}
    assert 100 < len(graph.communities()) < 1000
    assert graph.betweenness_centrality(sample=2)[ids[-2]] > 0
    assert (
        len(graph.subgraph_matches({"p": None, "q": None}, [("p", "q")], limit=len(ids))) == 99_999
    )
    # Along a chain, each score is the first one's plus the damped score before it.
    exact = [1 - 0.85 ** (number + 1) for number in range(len(ids))]
    scores, total = graph.pagerank().values(), sum(exact)
    assert sum(abs(a - b / total) for a, b in zip(scores, exact, strict=True)) < 1e-6
    with pytest.raises(LimitExceeded, match="100000 nodes and edges"):
        graph.subgraph(ids)

    graph.add_edge(ids[-1], ids[0])
    assert graph.find_cycle() == ids
    assert graph.strongly_connected_components() == [ids]
    with pytest.raises(Conflict, match=r"'19' -> \(99980 more\) -> '0'$"):
        graph.topological_sort()


def test_pagerank_on_two_cores_adds_up_every_edge(graph):
    # Each of 450 nodes points at 450 others, so the two groups' scores follow from their balance.
    size = 450
    with graph.batch() as batch:
        for number in range(size):
            batch.add_node(f"a{number}")
            batch.add_node(f"b{number}")
        for source, target in product(range(size), repeat=2):
            batch.add_edge(f"a{source}", f"b{target}")
    low = 1 / size / (2 + 0.85)
    for id, score in graph.pagerank().items():
        assert score == pytest.approx(low if id[0] == "a" else low * 1.85, abs=1e-9)


def test_weights_stay_with_their_edges_along_a_hub(graph):
    join(graph, [("hub", str(number)) for number in range(7000)])
    join(graph, [("hub", "2500", {"type": "beside", "weight": 0.25}), ("hub", "10", {"type": "x"})])
    graph.update_edge("hub", "5000", {"weight": 0.5})
    assert graph.minimum_spanning_tree()[:2] == [("hub", "2500", 0.25), ("hub", "5000", 0.5)]
    assert graph.subgraph_matches({"p": {}, "q": {}}, [("p", "q", {"weight": 0.5})]) == [
        {"p": "hub", "q": "5000"}
    ]


@pytest.mark.parametrize("weight", [-1, "heavy", True, None, [1], float("nan"), float("inf")])
def test_a_bad_weight_is_refused_by_its_edge(graph, weight):
    join(graph, [("a", "b", {"weight": weight}), ("c", "a")])
    calls = [
        graph.pagerank,
        graph.communities,
        lambda: graph.shortest_path("a", "b", weight="weight"),
    ]
    for call in calls if weight == -1 else [*calls, graph.minimum_spanning_tree]:
        with pytest.raises(InvalidRequest, match="'weight' of the edge from 'a' to 'b' is n"):
            call()
    assert len(graph.pagerank(weight=None)) == 3
    graph.remove_node("b")
    assert list(graph.pagerank()) == ["a", "c"]


@pytest.mark.parametrize("cost", [-20, -200, -(2**40), -20.5])
@pytest.mark.parametrize("padding", [0, 5000])
def test_a_negative_edge_beyond_the_search_is_refused(graph, cost, padding):
    costs = {"st": 5, "sa": 6, "ab": 1, "bc": 1, "cd": 1, "dt": 6, "xy": -1}
    join(graph, [(*ends, {"cost": each}) for ends, each in costs.items()])
    assert graph.shortest_path("s", "t", weight="cost") == ["s", "t"]  # no path can take x to y
    graph.remove_node("x")
    assert graph.shortest_path("s", "t", weight="cost") == ["s", "t"]
    before = graph.version()
    join(graph, [*(("y", str(n)) for n in range(padding)), ("b", "c", {"cost": cost})])
    with pytest.raises(InvalidRequest, match="from 'b' to 'c' is negative"):
        graph.shortest_path("s", "t", weight="cost")
    assert graph.as_of(before).shortest_path("s", "t", weight="cost") == ["s", "t"]


def test_iterations_bound_pagerank(graph):
    join(graph, [("a", "b"), ("b", "c"), ("c", "a")])
    assert graph.pagerank(1, 2, seeds=["a"]) == {"a": 0, "b": 0, "c": 1}


def test_path_counts_that_overflow_are_refused(graph):
    layers = [[f"{depth}:{place}" for place in range(4)] for depth in range(3000)]
    join(graph, [(a, b) for one, other in pairwise(layers) for a in one for b in other])
    with pytest.raises(LimitExceeded, match="more shortest paths"):
        graph.betweenness_centrality(sample=5)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda g: g.pagerank(seeds=["z"]), NotFound, "'z'"),
        (lambda g: g.pagerank(seeds={"a": 0}), InvalidRequest, "above 0"),
        (lambda g: g.pagerank(seeds={"a": -1}), InvalidRequest, "seeds"),
        (lambda g: g.pagerank(1), InvalidRequest, "give iterations"),
        (lambda g: g.pagerank(float("nan")), InvalidRequest, "damping"),
        (lambda g: g.pagerank(top=-1), InvalidRequest, "top"),
        (lambda g: g.pagerank(deadline=10**6), LimitExceeded, "deadline"),
        (lambda g: g.degree_centrality("z"), NotFound, "'z'"),
        (lambda g: g.shortest_path("a", "z", weight="w"), NotFound, "'z'"),
        (lambda g: g.subgraph_matches({"p": {}}, [("p", "q")]), InvalidRequest, "'q'"),
        (lambda g: g.subgraph_matches({"p": {}}, [("p",)]), InvalidRequest, "two names"),
        (lambda g: g.subgraph_matches({"p": {1: 2}}), InvalidRequest, "string keys"),
        (
            lambda g: g.subgraph_matches({str(n): {} for n in range(MAX_PATTERN_NODES + 1)}),
            LimitExceeded,
            "nodes",
        ),
    ],
)
def test_bad_requests_name_their_cause(graph, call, error, words):
    join(graph, [("a", "b")])
    with pytest.raises(error, match=words):
        call(graph)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("neighbourhood {} c --hops 2 --direction in", {"a": 1, "b": 1}),
        ("path {} a c --weight weight", ["a", "b", "c"]),
        ("subgraph {} a", {"nodes": [{"id": "a", "properties": {}, "version": 1}], "edges": []}),
        ("order {}", ["a", "b", "c"]),
        ("cycle {}", []),
        ("components {} --strong", [["a"], ["b"], ["c"]]),
        (
            "spanning-tree {}",
            [{"source": s, "target": t, "weight": 1} for s, t in ("ab", "bc")],
        ),
        ("communities {} --resolution 0", [["a", "b", "c"]]),
        ("colouring {}", {"a": 0, "b": 1, "c": 2}),
        ("matches {0} {0}", [{"a": "a", "b": "b", "c": "c"}]),
        ("degree {} b", {"b": 1}),
        ("betweenness {} --top 1", {"a": 0}),
        ("pagerank {} --seed c --top 1 --weight=", {"c": 1}),
    ],
)
def test_commands(shared_daemon, graph, words, expected):
    join(graph, [("a", "b"), ("b", "c"), ("a", "c", {"weight": 5})])
    done = shared_daemon.run("compute", *words.format(graph.name).split(), "--json")
    assert json.loads(done.stdout) == expected
