import copy
import json
import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime
from itertools import count

import networkx as nx
import pytest

from epigraph import AccessDenied, GraphComputeEngine, InvalidRequest, NotFound
from epigraph.client.net.blocking_link import BlockingLink
from epigraph.shared.epistemic.snapshot import decode_snapshot
from tests.support.daemons import SECRET

NAMES = (f"g{number}" for number in count())


@pytest.fixture
def new_engine(shared_daemon):
    options = {"endpoints": [shared_daemon.endpoint], "secret": SECRET, "autostart": False}
    with ExitStack() as stack:
        yield lambda *name, **more: stack.enter_context(
            GraphComputeEngine(*name, **options, **more)
        )


@pytest.fixture
def engine(new_engine):
    return new_engine(next(NAMES))


@pytest.fixture
def chain(engine):
    engine.add_node("a", type="Service")
    engine.add_node("b", type="Store")
    engine.add_edge("a", "b", weight=2)
    engine.add_edge("b", "c", type="calls")
    return engine


def test_the_engine_is_loaded_on_first_use():
    code = (
        "import sys, epigraph; print([m for m in sys.modules if 'engine' in m or 'formats' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_tenant_has_its_own_bus_unless_a_graph_is_named(new_engine):
    assert new_engine().graph_name == "__bus__"
    assert new_engine("__bus__", tenant="acme").graph_name == "__bus__"
    assert new_engine(tenant="acme").client.graphs("tenant") == ["tenant__acme____bus__"]


def test_a_reader_can_open_a_graph(new_engine):
    owner = new_engine("global:shared")
    owner.add_node("a")
    reader = new_engine("global:shared", token=owner.client.agents.add("reader"))
    properties = reader["a"]
    with pytest.raises(AccessDenied):
        properties["x"] = 1
    assert properties == {}


def test_values_become_plain(engine):
    class Model:
        def model_dump(self):
            return {"at": datetime(2026, 1, 31)}

    engine.add_node("a", {"tags": {"y", "x"}, "n": 1}, n=2, id="own", inner=[Model()])
    inner = [{"at": "2026-01-31T00:00:00"}]
    assert engine["a"] == {"tags": ["x", "y"], "n": 2, "id": "own", "inner": inner}


def test_an_edge_replaces_the_pairs_others_in_one_event(chain):
    version = chain.handle.version()
    chain.add_edge(source="a", target="b", type="new")
    assert chain.get_edge_data("a", "b") == {0: {"type": "new"}}
    assert (chain["a"], chain.handle.version()) == ({"type": "Service"}, version + 1)


def test_parallel_edges_have_keys(chain):
    chain.handle.add_edge("a", "b", {"type": "second"})
    assert chain.out_edges("a", keys=True) == [("a", "b", 0), ("a", "b", 1)]
    chain.remove_edge("a", "b", key=0)
    assert chain.get_edge_data("a", "b") == {0: {"type": "second"}}
    chain.remove_edge("a", "b")
    assert chain.get_edge_data("a", "b") is None


def test_a_batch_is_counted_and_atomic(chain):
    add = {"op": "add_node", "id": "d", "properties": {"tags": {"x"}}}
    with pytest.raises(NotFound):
        chain.batch_update([add, {"op": "add_edge", "source": "d", "target": "absent"}])
    with pytest.raises(InvalidRequest, match="rename"):
        chain.batch_update([add, {"op": "rename"}])
    assert "d" not in chain
    result = chain.bulk_mutate([add, {"op": "remove_node", "id": "c"}])
    assert [key for key, value in result.items() if value] == ["added_nodes", "removed_nodes"]
    assert chain.node_ids() == ["a", "b", "d"]


def test_reads_agree_with_networkx(chain):
    twin = chain.handle.to_networkx()
    assert chain.nodes(data=True) == list(twin.nodes(data=True))
    assert chain.nodes("type", "?") == list(twin.nodes("type", "?"))
    assert list(chain.edges) == list(twin.edges())
    assert chain.edges(data=True) == list(twin.edges(data=True))
    assert (len(chain.nodes), len(chain.edges)) == (3, 2)
    assert [edge in chain.edges for edge in (("a", "b"), ("b", "a"), "ab")] == [True, False, False]
    for id in twin:
        for name in ("in_degree", "out_degree", "degree"):
            assert getattr(chain, name)(id) == getattr(twin, name)(id)
        for name in ("successors", "predecessors", "in_edges", "out_edges"):
            assert getattr(chain, name)(id) == list(getattr(twin, name)(id))


def test_a_missing_node_reads_as_empty(chain):
    assert (chain.in_degree("z"), chain.get_neighbors("z"), chain.in_edges("z")) == (0, [], [])
    assert (chain.get_shortest_path("a", "z"), chain.get_blast_radius("z", 1)) == (None, [])
    with pytest.raises(KeyError):
        chain.nodes["z"]


def test_properties_write_through_and_spare_other_keys(chain):
    stale = chain.nodes["a"]
    chain.nodes["a"].update(port=1, old=True)
    stale["tags"] = {"x"}
    del chain.nodes["a"]["old"]
    copy.deepcopy(stale)["private"] = True
    assert chain.handle.get_node("a") == {"type": "Service", "port": 1, "tags": ["x"]}
    chain.edges["a", "b"]["weight"] += 1
    chain.edges["a", "b", 0]["type"] = "uses"
    assert chain.get_edge_data("a", "b") == {0: {"weight": 3, "type": "uses"}}


def test_views_read_pages(new_engine, monkeypatch):
    calls, call = [], BlockingLink.call
    monkeypatch.setattr(BlockingLink, "call", lambda *given: calls.append(given) or call(*given))
    engine = new_engine(next(NAMES))
    engine.handle.from_networkx(nx.path_graph(500))
    calls.clear()
    assert (len(engine.nodes(data=True)), len(engine.edges(data=True))) == (500, 998)
    assert len(calls) == 2


def test_paths_and_groups_have_epistemic_graphs_shapes(chain):
    assert chain.topological_sort() == chain.get_shortest_path("a", "c") == ["a", "b", "c"]
    assert chain.get_blast_radius("a", 2) == [
        {"id": "b", "type": "Store", "depth": 1},
        {"id": "c", "type": None, "depth": 2},
    ]
    assert chain.minimum_spanning_tree() == [("b", "c", 1), ("a", "b", 2)]
    assert chain.connected_components() == chain.community_detection(0.1) == [["a", "b", "c"]]
    colours = dict(chain.graph_coloring())
    assert colours["a"] != colours["b"] != colours["c"]
    assert chain.find_cycle() is None
    chain.add_edge("c", "b")
    assert chain.find_cycle() in (["b", "c", "b"], ["c", "b", "c"])
    assert chain.strongly_connected_components() == [["b", "c"], ["a"]]
    with pytest.raises(ValueError, match="cycle"):
        chain.topological_sort()


def test_scores_agree_with_networkx(chain):
    twin = nx.DiGraph(chain.handle.to_networkx())
    for ours, theirs in [
        (dict(chain.degree_centrality_all()), nx.degree_centrality(twin)),
        (dict(chain.betweenness_centrality()), nx.betweenness_centrality(twin)),
        (dict(chain.pagerank(0.5)), nx.pagerank(twin, 0.5)),
        (chain.personalized_pagerank([("b", 1.0)]), nx.pagerank(twin, personalization={"b": 1})),
    ]:
        assert ours == pytest.approx(theirs, abs=1e-4)


def test_another_engine_is_the_pattern(chain, new_engine):
    pattern = new_engine(next(NAMES))
    pattern.add_node("x", type="Store")
    pattern.add_edge("x", "y")
    assert chain.vf2_subgraph_match(pattern) == [{"x": "b", "y": "c"}]


@pytest.mark.parametrize("form", ["json", "msgpack"])
def test_a_copy_replaces_the_graph(chain, new_engine, form):
    chain["a"]["raw"] = b"\0"
    other = new_engine(next(NAMES))
    other.add_node("stale")
    getattr(other, f"from_{form}")(getattr(chain, f"to_{form}")())
    with pytest.raises(InvalidRequest):
        getattr(other, f"from_{form}")(b"{}")
    assert other.nodes(data=True) == chain.nodes(data=True)
    assert json.loads(other.to_json())["edges"] == [
        {"source": "a", "target": "b", "properties": {"weight": 2}},
        {"source": "b", "target": "c", "properties": {"type": "calls"}},
    ]


def test_a_snapshot_carries_vectors(chain, new_engine):
    with chain.handle.batch() as batch:
        batch.set_vector("a", [0.5])
    other = new_engine(next(NAMES))
    other.from_msgpack(list(chain.to_msgpack()))
    assert decode_snapshot(other.to_msgpack()).embeddings == {"a": [0.5]}


def test_the_ledger_replays_elsewhere(chain, new_engine):
    other = new_engine(next(NAMES))
    other.apply_ledger(chain.get_ledger())
    assert other.to_json() == chain.to_json()
    chain.clear_ledger()
    assert chain.get_ledger() == []


def test_memory(engine):
    engine.add_node("old", created_at=1, embedding=[1, 0])
    engine.add_node("kept", lifecycle_state="archived", embedding=[2, 0], text="word " * 2000)
    engine.add_edge("me", "old", type="saw")
    engine.add_edge("kept", "old")
    assert engine.compute_similarity_edges(0.9) == [("old", "kept", 1)]
    assert engine.get_context_view("me")["nodes"] == ["me", "old", "kept"]
    view = engine.get_context_view("me", 2000)
    assert (view["nodes"], view["edges"]) == (["me", "old"], [("me", "old", {"type": "saw"})])
    assert 0 < view["budget_used"] <= view["budget_max"] == 2000
    assert engine.prune_by_lifecycle(0, 0)["nodes_removed"] == 0
    assert engine.prune_by_lifecycle(60, 0)["edges_removed"] == 2
    counts = engine.metrics()
    assert (counts["node_count"], counts["active_nodes"], counts["archived_nodes"]) == (2, 1, 1)
    assert (engine.evict_lru(1), engine.node_ids()) == (1, ["me"])
