import gc
import random

import pytest

from epigraph.server.graph import snapshot
from epigraph.server.graph.adjacency import FEW_SOURCES, FEW_TARGETS
from epigraph.server.graph.model import Graph
from epigraph.shared.contracts.events import DropEdge, DropNode, PutEdge, PutNode
from epigraph.shared.properties import EMPTY, pack


def graph_of(count):
    graph = Graph()
    graph.apply([PutNode(str(number), EMPTY) for number in range(count)])
    return graph


def test_a_load_leaves_the_garbage_collector_no_backlog():
    graph = graph_of(20_000)
    for offset in (1, 2):  # the second round only replaces rows
        gc.collect()
        graph.apply([PutEdge(id, graph.ids[n - offset], EMPTY) for n, id in enumerate(graph.ids)])
        assert len(gc.get_objects(0)) < 5000


def test_the_bytes_of_two_neighbours_are_not_taken_for_a_third():
    graph = graph_of(257)
    # Packed, 256 and 0 hold the bytes of 1.
    graph.apply([PutEdge("2", "256", EMPTY), PutEdge("2", "0", EMPTY)])
    assert graph.link("2", "1") is None
    assert not graph.apply([DropEdge("2", "1")])
    assert graph.apply([PutEdge("2", "1", EMPTY)])
    assert [*graph.edges.targets[2]] == [256, 0, 1]
    assert graph.apply([DropEdge("2", "1")])
    assert [*graph.edges.targets[2]] == [256, 0]


@pytest.mark.parametrize("past", [-1, 0, 1, 20])
@pytest.mark.parametrize("most", [FEW_TARGETS, FEW_SOURCES])
def test_rows_keep_their_order_as_they_grow_long_and_through_a_checkpoint(most, past):
    graph, dice = graph_of(most + past + 2), random.Random(1)
    hub, doomed, *others = dice.sample(graph.ids, len(graph.ids))
    weights = {id: pack({"n": dice.randrange(3)}) for id in (doomed, *others)}
    graph.apply([PutEdge(hub, id, packed) for id, packed in weights.items()])
    graph.apply([PutEdge(id, hub, EMPTY) for id in weights])
    graph.apply([DropNode(doomed)])
    restored = Graph()
    list(snapshot.restore(restored, list(snapshot.dump(graph))))
    for each in (graph, restored):
        slot = each.slots[hub]
        for rows in (each.edges.targets, each.edges.sources):
            assert [each.ids[other] for other in rows[slot]] == others
            assert rows.count(slot) == len(others)
            assert rows.joined([slot, slot], 2 * len(others)) == (*rows[slot], *rows[slot])
            assert rows.joined([slot, slot], 2 * len(others) - 1) is None
        assert [each.edge(hub, id, "") for id in others] == [weights[id] for id in others]
