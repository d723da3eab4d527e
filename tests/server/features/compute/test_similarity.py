import numpy as np
import pytest

from epigraph import LimitExceeded


def test_pairs_agree_with_numpy_across_blocks_and_gaps(shared_daemon):
    vectors = np.random.default_rng(0).normal(size=(2500, 3)).astype(np.float32)
    with shared_daemon.connect_sync() as client:
        graph = client.graph("many")
        with graph.batch() as batch:
            batch.add_node("gap")
            for number, vector in enumerate(vectors):
                batch.add_node(str(number))
                batch.set_vector(str(number), vector)
            batch.remove_node("gap")
        pairs = graph.similar_pairs(0.9999)
        with pytest.raises(LimitExceeded, match="raise the threshold"):
            graph.similar_pairs(-1)
    units = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    expected = np.argwhere(np.triu(units @ units.T >= 0.9999, 1)).tolist()
    assert sorted([int(one), int(other)] for one, other, _ in pairs) == expected != []
    assert pairs == sorted(pairs, key=lambda pair: -pair[2])


def test_a_property_stands_in_for_a_missing_vector(shared_daemon):
    values = {"a": [0, 1], "b": [1e300, 3e300], "zero": [0, 0], "short": [1], "text": ["1", "3"]}
    with shared_daemon.connect_sync() as client:
        graph = client.graph("few")
        assert graph.similar_pairs(0) == []
        for id, value in values.items():
            graph.add_node(id, {"v": value})
        graph.set_vector("a", [1, 3])
        assert graph.similar_pairs(-1) == []
        assert graph.similar_pairs(-1, property="v") == [("a", "b", 1)]
