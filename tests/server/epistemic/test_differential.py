"""The same calls, through epistemic-graph's client, to its daemon and to ours."""

import json
import random
import time

import msgspec
import networkx
import pytest

from tests.server.epistemic.peer import drive, real_daemon

IDS = "abcdefgh"
ORDERED = {"ledger.get", "channels.get_messages"}
CLOCKS = {"timestamp", "created_at", "closed_at"}


def comparable(method, value):
    """Without what its daemon leaves to chance: the order of sets, the time, an error's text."""
    if isinstance(value, RuntimeError):
        return "error", "not found" in str(value), "already exists" in str(value)
    if isinstance(value, dict):
        return {
            k: type(v) if k in CLOCKS else comparable(method, v) for k, v in sorted(value.items())
        }
    if isinstance(value, list):
        items = [comparable(method, item) for item in value]
        return items if method in ORDERED else sorted(items, key=repr)
    return round(value, 9) if isinstance(value, float) else value


def in_order(method, result):
    """The parts of a result whose order has a meaning, as tuples."""
    if isinstance(result, list) and method == "edges.list":
        return [(source, target, bytes(packed)) for source, target, packed in result]
    if isinstance(result, list) and method == "graph.shortest_path":
        return result[0], len(result), result[-1]
    return result


@pytest.fixture
def both(daemon):
    """Its answers and ours."""
    with real_daemon() as theirs:
        yield lambda calls: (drive(theirs, calls), drive(daemon, calls))


def assert_same(both, calls):
    for call, *results in zip(calls, *both(calls), strict=True):
        theirs, ours = (comparable(call[1], in_order(call[1], result)) for result in results)
        assert ours == theirs, (call, results)


def random_calls(chance):
    """No edge is added twice, since the daemons differ there on purpose."""
    pairs = set()
    yield ("nodes.count",)
    yield "nodes.add", "too early"
    yield from [("tenants.create", "g")] * 2
    for _ in range(600):
        one, other = chance.choices(IDS, k=2)
        properties = {"n": chance.randrange(999), "text": "é" * chance.randrange(3), "type": one}
        match chance.randrange(12):
            case 0 | 1:
                yield "nodes.add", one, properties
            case 2 | 3 | 4 | 5 if (one, other) not in pairs:
                pairs.add((one, other))
                yield "edges.add", one, other, properties
            case 6:
                pairs.discard((one, other))
                yield "edges.remove", one, other
            case 7 if chance.random() < 0.4:
                pairs = {pair for pair in pairs if one not in pair}
                yield "nodes.remove", one
        yield chance.choice(
            [
                *((f"nodes.{read}",) for read in ("count", "ids", "list")),
                *((f"nodes.{read}", one) for read in ("has", "properties", "neighbors")),
                *((f"nodes.{read}", one) for read in ("in_degree", "out_degree")),
                *((f"nodes.{read}", one) for read in ("predecessors", "successors")),
                *((f"edges.{read}",) for read in ("count", "list")),
                *((f"edges.{read}", one, other) for read in ("has", "properties")),
                ("graph.get_subgraph", chance.sample(IDS, 4)),
                ("graph.shortest_path", one, other),
                ("graph.blast_radius", one, chance.randrange(4)),
                ("graph.connected_components",),
                ("graph.strongly_connected_components",),
                ("analytics.degree_centrality", one),
                ("analytics.degree_centrality_all",),
                ("analytics.betweenness_centrality",),
            ]
        )
    yield from [("graph.clear",), ("nodes.count",), ("ledger.get",), ("tenants.list",)]
    yield from [("tenants.delete", "g")] * 2
    yield from [("tenants.delete", "__bus__"), ("tenants.create", "__bus__"), ("nodes.count",)]


@pytest.mark.parametrize("seed", range(2))
def test_seeded_operations(both, seed):
    assert_same(both, [("g", *call) for call in random_calls(random.Random(seed))])


def test_the_ledger_and_metrics(both):
    calls = [
        ("nodes.add", "a", {"k": 1}),
        ("nodes.add", "b"),
        ("edges.add", "a", "b", {"type": "x"}),
        ("lifecycle.metrics",),
        ("ledger.get",),
        ("ledger.clear",),
        ("edges.remove", "a", "b"),
        ("nodes.remove", "a"),
        ("nodes.remove", "a"),
        ("ledger.get",),
        ("ledger.apply", ["REMOVE_NODE|b"]),
        ("lifecycle.metrics",),
        ("consensus.register_identity", "lead", {"Manager": {"subordinates": ["a"]}}, ["t"], ""),
        ("ping",),
    ]
    assert_same(both, [("__bus__", *call) for call in calls])


def test_a_batch_goes_on_past_a_loose_edge(both):
    steps = [
        {"op": "add_node", "id": "a", "properties": {"k": 1}},
        {"op": "add_edge", "source": "a", "target": "b"},
        {"op": "add_node", "id": "b"},
        {"op": "add_edge", "source": "a", "target": "b"},
        {"op": "add_edge", "source": "b", "target": "b"},
        {"op": "remove_edge", "source": "b", "target": "b"},
        {"op": "remove_node", "id": "c"},
        {"op": "add_edge", "source": "c", "target": "a"},
    ]
    calls = [("lifecycle.batch_update", steps), ("lifecycle.batch_update", []), ("edges.count",)]
    assert_same(both, [("__bus__", *call) for call in calls])


@pytest.mark.parametrize(
    ("id", "type", "a", "b"),
    [
        ("channel:p2p:a:b", "PeerToPeer", "a", "b"),
        ("channel:p2p:b:a", "PeerToPeer", "agent:a", "agent:b"),
        ("channel:group:1", "Group", "a", "b"),
        ("any: text", "Group", "é_1", "eg@b"),
    ],
)
def test_channels(both, id, type, a, b):
    life = [
        *[("create", id, type, a, [b])] * 2,
        ("join", id, "c"),
        ("get_members", id),
        *(("send_message", id, sender, f"from {sender}") for sender in (a, b, "stranger")),
        *(("get_messages", id, limit) for limit in (None, 0, 1, 5)),
        ("list",),
        ("leave", id, "c"),
    ]
    calls = [
        ("get_members", id),
        ("create", id, "PeerToPeer", a, []),
        *life,
        *[("close", id, [0.5], "a topic")] * 2,
        ("get_messages", id),
        *life,
        *(("leave", id, member) for member in (a, b)),
        ("list",),
    ]
    assert_same(both, [("__bus__", f"channels.{method}", *rest) for method, *rest in calls])


def test_algorithms_that_have_one_answer(both):
    calls = [("g", "tenants.create", name) for name in ("g", "pattern")]
    calls += [("g", "nodes.add", id, {"type": id}) for id in "abc"]
    calls += [("g", "edges.add", *ends) for ends in ("ab", "bc")]
    calls += [("pattern", "nodes.add", "x", {"type": "b"}), ("pattern", "nodes.add", "y")]
    calls += [("pattern", "edges.add", "x", "y")]
    calls += [("g", "graph.vf2_subgraph_match", name) for name in ("pattern", "none", "__bus__")]
    asks = ["topological_sort", "find_cycle", "minimum_spanning_tree"]
    calls += [(graph, f"graph.{ask}") for graph in ("g", "__bus__") for ask in asks]
    calls += [("g", "edges.add", "c", "a"), *(("g", f"graph.{ask}") for ask in asks[:2])]
    calls += [("g", "nodes.add", "apart"), ("g", "graph.community_detection")]
    assert_same(both, calls)


def test_forgetting(both):
    year = 365 * 86400  # so that the seconds between the two daemons' runs count for nothing
    then = int(time.time()) - year
    nodes = {
        "bare": {},
        "touched": {"confidence": 0.1},
        "doubted": {"confidence": 0.1},
        "faint": {"last_access": then, "confidence": 0.5},
        "updated": {"created_at": 1, "updated_at": then},
        "quick": {"created_at": then, "half_life": year // 4},
        "future": {"last_access": then + 2 * year},
    }
    calls = [("nodes.add", *node) for node in nodes.items()]
    calls += [("edges.add", "bare", "faint"), ("edges.add", "faint", "bare", nodes["faint"])]
    calls += [("lifecycle.decay_sweep", year, 0.3, False), ("nodes.count",)]
    calls += [("lifecycle.touch_nodes", ["touched", "missing"])]
    sweep = len(calls)
    calls += [("lifecycle.decay_sweep", year, 0.3, True), ("nodes.ids",), ("edges.count",)]
    calls += [("lifecycle.evict_lru", 9), ("lifecycle.evict_lru", 1), ("nodes.count",)]
    calls += [("lifecycle.evict_lru", 0)]
    # Its daemon prunes only the nodes that a batch wrote.
    old, low, archived = {"created_at": then}, {"score": 0.1}, {"lifecycle_state": "archived"}
    steps = [
        {"op": "add_node", "id": id, "properties": properties}
        for id, properties in {"old": old, "low": low, "kept": old | archived, "bare": {}}.items()
    ]
    calls += [("lifecycle.batch_update", steps), ("edges.add", "old", "kept")]
    for limits in [(0, 0.0), (2 * year, 0.1), (60, 0.0), (0, 0.5)]:
        calls += [("lifecycle.prune", *limits), ("nodes.ids",)]
    calls += [("graph.clear",), ("nodes.add", "a", nodes["faint"])]
    calls += [("lifecycle.decay_sweep", year), ("nodes.properties", "a")]
    theirs, ours = both([("__bus__", *call) for call in calls])
    for results in (theirs, ours):  # these depend on whether a second has passed
        results[sweep] |= {"nodes_decayed": 0, "edges_decayed": 0}
    assert ours.pop() == pytest.approx(theirs.pop(), rel=1e-4)
    for call, their, our in zip(calls[:-1], theirs, ours, strict=True):
        assert comparable(call[0], our) == comparable(call[0], their), call


def test_embeddings_and_context(both):
    vectors = {"a": [1.0, 0.0], "b": [1.0, 1.0], "c": [-1.0, 0.1], "d": [0.0, 0.0]}
    steps = [{"op": "add_node", "id": id, "properties": {"embedding": vectors[id]}} for id in "abc"]
    calls = [("lifecycle.batch_update", steps), ("nodes.add", "d"), ("nodes.add", "apart")]
    calls += [("edges.add", *ends, {"type": "x"}) for ends in ("ab", "cb", "cd")]
    calls += [("graph.semantic_search", [1.0, 0.0])]
    calls += [("graph.add_embedding", *vector) for vector in vectors.items()]
    calls += [("graph.semantic_search", [1.0, 0.2], count) for count in (0, 1, 2, 9)]
    calls += [("graph.semantic_search", [0.0, 0.0]), ("graph.compute_similarity_edges", 0.5)]
    calls += [("lifecycle.get_context_view", *view) for view in [("a",), ("a", 0), ("missing",)]]
    for call, theirs, ours in zip(calls, *both([("__bus__", *c) for c in calls]), strict=True):
        if call[0] == "graph.semantic_search":
            assert [id for id, _ in ours] == [id for id, _ in theirs]
            assert dict(ours) == pytest.approx(dict(theirs), abs=0.01)
        elif call[0] == "lifecycle.get_context_view":
            assert ours.pop("budget_used") <= ours["budget_max"]
            del theirs["budget_used"]
            assert ours["nodes"] == theirs["nodes"]
            assert comparable(call[0], ours) == comparable(call[0], theirs)
        else:
            assert comparable(call[0], ours) == comparable(call[0], theirs), call


def test_the_faults_that_are_not_kept(both):
    wanted = json.dumps({"nodes": [{"id": "c", "properties": {"k": 1}}], "edges": []})
    calls = [("nodes.add", "a"), ("nodes.add", "b"), *[("edges.add", "a", "b")] * 2]
    calls += [("nodes.successors", "a"), ("analytics.pagerank",), ("reconcile", "__bus__", wanted)]
    calls += [("nodes.list",)]
    theirs, ours = (results[4:] for results in both([("__bus__", *call) for call in calls]))
    assert (theirs[0], ours[0]) == (["b", "b"], ["b"])
    assert sum(dict(theirs[1]).values()) < 0.5
    assert dict(ours[1]) == pytest.approx(networkx.pagerank(networkx.DiGraph(["ab"])), abs=1e-5)
    assert isinstance(theirs[2], RuntimeError)
    assert ours[2:] == ["reconciled", [["c", {"k": 1}]]]


def test_a_snapshot_goes_there_and_back(daemon):
    calls = [("nodes.add", "a", {"raw": b"\xff" * 70_000}), ("edges.add", "a", "a", {"type": "x"})]
    calls += [("graph.add_embedding", "a", [0.5, 2.0]), ("lifecycle.to_msgpack",)]
    with real_daemon() as theirs:
        original = drive(theirs, [("__bus__", *call) for call in calls])[-1]
        snapshot = original
        for side in (daemon, theirs):
            calls = [("nodes.add", "old"), ("lifecycle.from_msgpack", snapshot)]
            calls += [("lifecycle.to_msgpack",)]
            snapshot = drive(side, [("__bus__", *call) for call in calls])[-1]
    assert msgspec.msgpack.decode(bytes(snapshot)) == msgspec.msgpack.decode(bytes(original))


def test_embeddings_that_do_not_fit_are_refused(daemon):
    calls = [("nodes.add", "a"), ("graph.add_embedding", "a", [1.0, 0.0])]
    calls += [("graph.add_embedding", "ghost", [1.0, 0.0]), ("graph.semantic_search", [1.0])]
    *_, stray, short = drive(daemon, [("__bus__", *call) for call in calls])
    assert "not found" in str(stray)
    assert "1 dimensions" in str(short)
