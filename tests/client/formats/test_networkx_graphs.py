import networkx as nx
import numpy as np
import pytest

from epigraph.client.formats import from_networkx, to_networkx
from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.errors import InvalidRequest


def test_parallel_edges_survive():
    nodes = [Node("a", {"type": "T"}), Node("b", {})]
    edges = [Edge("a", "b", {"type": "x", "key": 1}), Edge("a", "b", {})]
    edges += [Edge("a", "b", {"type": "x"}, "k"), Edge("a", "b", {}, "k")]
    assert list(from_networkx(to_networkx(nodes, edges))) == nodes + edges


def test_a_text_key_becomes_the_type_and_numpy_values_become_plain():
    graph = nx.MultiDiGraph([(1, 1, "likes", {"weight": np.float32(0.5)})])
    assert list(from_networkx(graph))[-1] == Edge("1", "1", {"weight": 0.5, "type": "likes"})


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (nx.Graph([(1, "1")]), "would both become"),
        (nx.DiGraph([(1, 2, {"w": object()})]), "cannot be kept"),
        (nx.DiGraph([(1, 2, {3: 4})]), "name must be a string"),
    ],
)
def test_a_graph_that_would_lose_something_is_refused(graph, cause):
    with pytest.raises(InvalidRequest, match=cause):
        list(from_networkx(graph))


def test_a_multigraphs_edges_are_all_kept():
    graph = nx.MultiGraph([(1, 2, {"w": 1}), (1, 2, {"w": 1}), (1, 2, "k", {"type": "t"})])
    edges = list(from_networkx(graph))[2:]
    assert [edge.key for edge in edges] == ["", "", "1", "1", "k", "k"]
