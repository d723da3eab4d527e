import random

import pytest

from epigraph import Edge, InvalidRequest
from epigraph.server.graph import snapshot
from epigraph.server.graph.model import Graph
from epigraph.shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from epigraph.shared.properties import EMPTY, pack


@pytest.fixture
def paid(graph):
    with graph.batch() as batch:
        batch.add_node("a")
        batch.add_node("b")
        batch.add_edge("a", "b", {"type": "paid", "sum": 1}, key="may")
        batch.add_edge("a", "b", {"type": "paid", "sum": 2}, key="june")
    return graph


def sums(graph):
    return {edge.key: edge.properties["sum"] for edge in graph.iter_edges()}


def test_a_key_chooses_among_parallel_edges(paid):
    assert (paid.edge_count(), paid.degree("a"), paid.successors("a", "paid")) == (2, 2, ["b"])
    with pytest.raises(InvalidRequest, match="give a key"):
        paid.get_edge("a", "b", "paid")
    with pytest.raises(InvalidRequest, match="give a key"):
        paid.update_edge("a", "b", {"sum": 0}, type="paid")
    paid.update_edge("a", "b", {"sum": 3}, key="may")
    assert paid.get_edge("a", "b", key="may")["sum"] == 3
    paid.remove_edge("a", "b", "paid", key="june")
    assert sums(paid) == {"may": 3}
    assert not paid.has_edge("a", "b", key="june")


def test_calls_without_a_key_mean_the_edge_without_one(paid):
    paid.add_edge("a", "b", {"type": "paid", "sum": 7, "key": "may"})
    paid.update_edge("a", "b", {"sum": 8}, type="paid")
    assert paid.get_edge("a", "b", "paid") == {"type": "paid", "sum": 8, "key": "may"}
    assert sums(paid) == {"may": 1, "june": 2, "": 8}


def test_the_past_keeps_keys(paid):
    paid.remove_edge("a", "b", key="may")
    assert [(it.key, it.after is None) for it in paid.edge_history("a", "b")] == [
        ("may", False),
        ("june", False),
        ("may", True),
    ]
    assert [it.key for it in paid.diff(1)] == ["may"]
    paid.revert(1)
    assert sums(paid) == sums(paid.as_of(1)) == {"may": 1, "june": 2}


def test_reconcile_the_ledger_and_a_rename_keep_keys(paid):
    report = paid.reconcile(["a", "b"], [Edge("a", "b", {"type": "paid", "sum": 2}, "june")])
    assert [it.key for it in report.differences] == [("a", "b", "paid", "may")]
    lines = paid.ledger()
    paid.clear()
    paid.apply_ledger(lines)
    paid.supersede_node("b", "c")
    assert sums(paid) == {"june": 2}
    assert [edge.key for edge in paid.subgraph(["a", "c"]).edges] == ["june"]


def test_many_parallel_edges_are_paged_and_each_comes_once(paid):
    with paid.batch() as batch:
        for number in range(6000):
            batch.add_edge("b", "a", key=str(number))
    first = paid.edges(source="b", limit=1000)
    paid.remove_edge("b", "a", key=first[0].key)
    rest = paid.edges(source="b", limit=10_000, cursor=first.cursor)
    assert len(first) == 1000
    assert sorted(int(edge.key) for edge in first + rest) == list(range(6000))


@pytest.mark.parametrize("nodes", ["abc", ["a"] * 120 + [*map(str, range(60))]])
def test_the_model_and_its_checkpoint_agree_with_a_dict(nodes):
    dice, graph, model = random.Random(1), Graph(), {}
    for _ in range(1200):
        ends = dice.choice(nodes), dice.choice(nodes)
        type, key = dice.choice(["", "t", None]), dice.choice(["", "1", "2", None])
        graph.apply(PutNode(end, EMPTY) for end in ends)
        if dice.random() < 0.005:
            graph.apply([DropNode(ends[0])])
            model = {edge: packed for edge, packed in model.items() if ends[0] not in edge[:2]}
        elif type is None or key is None or dice.random() < 0.2:
            graph.apply([DropEdge(*ends, type, key)])
            for edge in [*model]:
                if edge[:2] == ends and type in (None, edge[2]) and key in (None, edge[3]):
                    del model[edge]
        else:
            assert (*ends, type, graph.unused_key(*ends, type)) not in model
            packed = model[*ends, type, key] = pack({"type": type, "n": dice.randrange(2)})
            graph.apply([PutEdge(*ends, packed, key)])
        restored = Graph()
        list(snapshot.restore(restored, list(snapshot.dump(graph))))
        for each in (graph, restored):
            assert {edge[:4]: edge[4] for edge in each.all_edges()} == model
            assert each.edges.count == len(model)
            sources = {
                (each.ids[s], id) for id, at in each.slots.items() for s in each.edges.sources[at]
            }
            assert sources == {edge[:2] for edge in model}
    graph.apply(map(DropNode, nodes))
    assert graph.edges.content_bytes == 0
