import gc

from epigraph.server.graph.model import Graph
from epigraph.shared.contracts.events import PutEdge, PutNode
from epigraph.shared.properties import EMPTY


def test_a_load_leaves_the_garbage_collector_no_backlog():
    graph, ids = Graph(), [str(number) for number in range(20_000)]
    graph.apply([PutNode(id, EMPTY) for id in ids])
    for offset in (1, 2):  # the second round only replaces tuples
        gc.collect()
        for start in range(0, len(ids), 100):
            graph.apply(
                [PutEdge(ids[n], ids[n - offset], EMPTY) for n in range(start, start + 100)]
            )
        assert len(gc.get_objects(0)) < 5000
