import random
from itertools import pairwise

import networkx as nx
import pytest

from epigraph.server.features.intent.ordering import Ordering


def add(ordering, first, second):
    """Returns the path that forbids the edge, and the steps that were taken."""
    work, steps = ordering.make_room(first, second), 0
    try:
        while True:
            next(work)
            steps += 1
    except StopIteration as end:
        if end.value is None:
            ordering.add(first, second)
        return end.value, steps


@pytest.mark.parametrize("seed", range(5))
def test_it_refuses_exactly_the_cycles_that_networkx_finds(seed):
    chance, ordering, model = random.Random(seed), Ordering(), nx.MultiDiGraph()
    names = [f"n{number}" for number in range(30)]
    model.add_nodes_from(names)
    for _ in range(1000):
        first, second = chance.sample(names, 2)
        path, _ = add(ordering, first, second)
        assert bool(path) == nx.has_path(model, second, first)
        if path:
            assert (path[0], path[-1], nx.is_path(model, path)) == (second, first, True)
        else:
            model.add_edge(first, second)
        if model.number_of_edges() > 60:
            edge = chance.choice(list(model.edges()))
            model.remove_edge(*edge)
            ordering.remove(*edge)


@pytest.mark.parametrize("direction", [1, -1])
def test_an_edge_between_two_long_chains_searches_neither(direction):
    ordering = Ordering()
    chains = [[f"{letter}{number}" for number in range(2000)] for letter in "ab"]
    edges = [edge for chain in chains for edge in pairwise(chain)][::direction]
    assert max(add(ordering, *edge)[1] for edge in [*edges, ("a1000", "b1000")]) < 5
