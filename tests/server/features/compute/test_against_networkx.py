"""Each algorithm against networkx, on graphs with loops, parallel edges and removed nodes."""

from itertools import count, pairwise

import networkx as nx
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from epigraph import Conflict

IDS = [*"abcdefg", "é 名"]
NUMBERS = count()

ids = st.sampled_from(IDS)
types = st.sampled_from(["x", "y"])
kinds = st.fixed_dictionaries({}, optional={"kind": st.sampled_from([1, "one"])})
payloads = st.fixed_dictionaries(
    {}, optional={"type": types, "weight": st.sampled_from([0, 0.5, 1, 2, 7])}
)
recipes = st.tuples(
    st.dictionaries(ids, kinds),
    st.lists(st.tuples(ids, ids, payloads), max_size=24),
    st.sets(ids, max_size=2),
)
directions = st.sampled_from(["out", "in", "both"])
weights = st.sampled_from(["weight", None])

quickly = settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture(scope="module")
def build(shared_daemon):
    """Gives a handle on a new graph, and that graph in networkx."""

    def build(recipe):
        nodes, edges, removed = recipe
        graph = client.graph(f"global:g{next(NUMBERS)}")
        with graph.batch() as batch:
            for id, properties in nodes.items():
                batch.add_node(id, properties)
            for source, target, properties in edges:
                batch.ensure_node(source)
                batch.ensure_node(target)
                batch.add_edge(source, target, properties)
        for id in sorted(removed):
            graph.remove_node(id)
        return graph, graph.to_networkx()

    with shared_daemon.connect_sync() as client:
        yield build


def followed(oracle, direction, type):
    view = nx.MultiDiGraph()
    view.add_nodes_from(oracle)
    for source, target, data in oracle.edges(data=True):
        if type in (None, data.get("type")):
            ways = {"out": [(source, target)], "in": [(target, source)]}
            view.add_edges_from(ways.get(direction, ways["out"] + ways["in"]), **data)
    return view


def as_groups(oracle, sets):
    """In the order that the daemon promises."""
    age = list(oracle).index
    groups = [sorted(members, key=age) for members in sets]
    return sorted(groups, key=lambda group: (-len(group), age(group[0])))


@quickly
@given(recipes, directions, st.none() | types, st.integers(0, 3))
def test_neighbourhoods(build, recipe, direction, type, hops):
    graph, oracle = build(recipe)
    view = followed(oracle, direction, type)
    for id in oracle:
        found = graph.neighbourhood(id, hops, direction=direction, type=type)
        assert {id: 0, **found} == nx.single_source_shortest_path_length(view, id, hops)


@quickly
@given(recipes, directions, st.none() | types, weights)
def test_shortest_paths(build, recipe, direction, type, weight):
    graph, oracle = build(recipe)
    view = followed(oracle, direction, type)
    for source, lengths in nx.shortest_path_length(view, weight=weight):
        for target in oracle:
            path = graph.shortest_path(
                source, target, direction=direction, type=type, weight=weight
            )
            if target not in lengths:
                assert path is None
                continue
            assert (path[0], path[-1]) == (source, target)
            assert len(set(path)) == len(path)
            steps = [view[one][other].values() for one, other in pairwise(path)]
            assert sum(min(edge.get(weight, 1) for edge in s) for s in steps) == lengths[target]


@quickly
@given(recipes, st.lists(ids))
def test_subgraphs(build, recipe, chosen):
    graph, oracle = build(recipe)
    found, expected = graph.subgraph(chosen), oracle.subgraph(chosen)
    assert [(node.id, node.properties) for node in found.nodes] == [
        (id, oracle.nodes[id]) for id in dict.fromkeys(chosen) if id in oracle
    ]
    assert len(found.edges) == expected.number_of_edges()
    assert {
        (e.source, e.target, e.properties.get("type", 0)): e.properties for e in found.edges
    } == dict(expected.edges.items())


@quickly
@given(recipes, st.booleans())
def test_orders_and_cycles(build, recipe, acyclic):
    nodes, edges, removed = recipe
    graph, oracle = build((nodes, [e for e in edges if not acyclic or e[0] < e[1]], removed))
    cycle = graph.find_cycle()
    if nx.is_directed_acyclic_graph(oracle):
        assert cycle is None
        expected = nx.lexicographical_topological_sort(oracle, list(oracle).index)
        assert graph.topological_sort() == list(expected)
    else:
        closed = [*cycle, cycle[0]]
        assert len(set(cycle)) == len(cycle)
        assert nx.is_path(oracle, closed)
        with pytest.raises(Conflict, match=" -> ".join(map(repr, closed))):
            graph.topological_sort()


@quickly
@given(recipes)
def test_components(build, recipe):
    graph, oracle = build(recipe)
    assert graph.connected_components() == as_groups(oracle, nx.weakly_connected_components(oracle))
    assert graph.strongly_connected_components() == as_groups(
        oracle, nx.strongly_connected_components(oracle)
    )


@quickly
@given(recipes, weights)
@example(({}, [("a", "b", {"weight": -2}), ("b", "a", {"weight": 0})], set()), "weight")
def test_spanning_forests(build, recipe, weight):
    graph, oracle = build(recipe)
    forest = graph.minimum_spanning_tree(weight)
    undirected = nx.MultiGraph()  # `to_undirected` would merge opposite edges of one type
    undirected.add_weighted_edges_from(
        (source, target, data.get(weight, 1)) for source, target, data in oracle.edges(data=True)
    )
    expected = nx.minimum_spanning_tree(undirected)
    assert [edge[2] for edge in forest] == sorted(w for *_, w in expected.edges(data="weight"))
    joined = nx.utils.UnionFind()
    for source, target, amount in forest:
        assert amount in [edge.get(weight, 1) for edge in oracle[source][target].values()]
        assert joined[source] != joined[target]
        joined.union(source, target)


@quickly
@given(recipes)
def test_colourings(build, recipe):
    graph, oracle = build(recipe)
    simple = nx.Graph(oracle)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    assert graph.colouring() == nx.greedy_color(simple)


@quickly
@given(recipes, st.sampled_from([0, 0.5, 1, 3]), weights)
def test_no_two_communities_are_better_as_one(build, recipe, resolution, weight):
    graph, oracle = build(recipe)
    found = graph.communities(resolution, weight=weight)
    assert nx.community.is_partition(oracle, found)
    assert found == as_groups(oracle, found) == graph.communities(resolution, weight=weight)
    if not oracle.size(weight):
        assert len(found) == len(oracle)
        return
    reached = nx.community.modularity(oracle, found, weight, resolution) + 1e-9
    assert reached >= nx.community.modularity(oracle, [{n} for n in oracle], weight, resolution)
    for later, group in enumerate(found):
        for other in found[:later]:
            merged = [group + other, *(g for g in found if g not in (group, other))]
            assert reached >= nx.community.modularity(oracle, merged, weight, resolution)


def test_communities_are_as_good_as_networkx_finds(build):
    planted = nx.planted_partition_graph(12, 25, 0.25, 0.02, seed=1, directed=True)
    graph, oracle = build(({}, [(str(u), str(v), {}) for u, v in planted.edges], set()))
    theirs = nx.community.modularity(oracle, nx.community.louvain_communities(oracle, seed=1))
    assert nx.community.modularity(oracle, graph.communities()) > theirs - 0.01


@quickly
@given(recipes, st.data())
def test_matches(build, recipe, data):
    graph, oracle = build(recipe)
    nodes = data.draw(st.dictionaries(st.sampled_from("pqr"), kinds, min_size=1))
    names = st.sampled_from(sorted(nodes))
    conditions = st.fixed_dictionaries({}, optional={"type": types})
    edges = data.draw(st.dictionaries(st.tuples(names, names), conditions, max_size=4))
    pattern = nx.MultiDiGraph()
    pattern.add_nodes_from(nodes.items())
    pattern.add_edges_from((*ends, wanted) for ends, wanted in edges.items())
    matcher = nx.isomorphism.MultiDiGraphMatcher(
        oracle,
        pattern,
        lambda has, wanted: wanted.items() <= has.items(),
        lambda has, wanted: any(wanted[0].items() <= edge.items() for edge in has.values()),
    )
    expected = [
        sorted((name, id) for id, name in match.items())
        for match in matcher.subgraph_monomorphisms_iter()
    ]
    links = list(pattern.edges(data=True))
    found = graph.subgraph_matches(nodes, links)
    assert sorted(sorted(match.items()) for match in found) == sorted(expected)
    assert graph.subgraph_matches(nodes, links, limit=2) == found[:2]


@quickly
@given(recipes, st.integers(0, 9))
def test_degree_centrality(build, recipe, top):
    graph, oracle = build(recipe)
    scores = graph.degree_centrality()
    assert list(scores) == list(oracle)
    assert scores == pytest.approx(nx.degree_centrality(oracle))
    best = sorted(scores.items(), key=lambda item: -item[1])[:top]
    assert list(graph.degree_centrality(top=top).items()) == best
    for id, score in scores.items():
        assert graph.degree_centrality(id) == {id: score}


@quickly
@given(recipes, st.none() | st.integers(2, 6))
def test_betweenness(build, recipe, sample):
    graph, oracle = build(recipe)
    k = sample if sample and sample < len(oracle) else None
    expected = nx.betweenness_centrality(oracle, k, seed=0)
    assert graph.betweenness_centrality(sample=sample) == pytest.approx(expected)


@quickly
@given(
    recipes, st.sampled_from([0, 0.5, 0.85, 0.99]), weights, st.dictionaries(ids, st.integers(1, 3))
)
def test_pagerank(build, recipe, damping, weight, seeds):
    graph, oracle = build(recipe)
    seeds = {id: share for id, share in seeds.items() if id in oracle} or None
    expected = nx.pagerank(oracle, damping, seeds, max_iter=10_000, tol=1e-14, weight=weight)
    assert graph.pagerank(damping, seeds=seeds, weight=weight) == pytest.approx(expected, abs=1e-9)
