"""Orders, cycles, components, spanning forests and colourings."""

import numpy as np
import rustworkx
from scipy.sparse import csgraph, csr_array

from .....shared.contracts import algorithms as ops
from .....shared.errors import Conflict
from .network import Ints, Network

_NAMED_NODES = 20  # of a cycle, in an error


def topological_sort(network: Network, _: object) -> list[str]:
    if cycle := find_cycle(network, None):
        names = list(map(repr, cycle[:_NAMED_NODES]))
        if len(cycle) > _NAMED_NODES:
            names.append(f"({len(cycle) - _NAMED_NODES} more)")
        raise Conflict(f"the graph has a cycle: {' -> '.join([*names, names[0]])}")
    graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    network.fill(graph, network.pairs())
    # Of the nodes that may come next, the oldest does. The key must be text.
    return network.ids(rustworkx.lexicographical_topological_sort(graph, "{:010}".format))


def find_cycle(network: Network, _: object) -> list[str] | None:
    """Return a shortest cycle through the oldest node that is on any cycle, or None."""
    labels = _components(network, "strong")
    on_cycles = np.flatnonzero(labels[network.sources] == labels[network.targets])
    if not on_cycles.size:
        return None
    start = network.sources[on_cycles[0]]
    order, came_from = csgraph.breadth_first_order(network.matrix(), start)
    closing = np.isin(order, network.sources[network.targets == start])
    cycle = [order[closing.argmax()]]
    while cycle[-1] != start:
        cycle.append(came_from[cycle[-1]])
    return network.ids(cycle[::-1])


def connected_components(network: Network, _: object) -> ops.Groups:
    return network.groups(_components(network, "weak"))


def strongly_connected_components(network: Network, _: object) -> ops.Groups:
    return network.groups(_components(network, "strong"))


def minimum_spanning_tree(
    network: Network, request: ops.GetMinimumSpanningTree
) -> list[tuple[str, str, float]]:
    weights = network.weights(request.weight, signed=True)
    if weights is None:
        weights = np.ones(len(network.targets))
    # scipy treats a weight of 0 as no edge, and adds up parallel edges. So it is given only the
    # lightest edge of each pair, with that edge's rank as its weight. The ranks in the result then
    # show which edges it chose.
    by_weight = np.argsort(weights, kind="stable")
    sources, targets = network.sources[by_weight], network.targets[by_weight]
    _, ranks = np.unique(sources.astype(np.int64) * network.size + targets, return_index=True)
    ranked = csr_array((ranks + 1.0, (sources[ranks], targets[ranks])), (network.size,) * 2)
    chosen = np.sort(csgraph.minimum_spanning_tree(ranked).data).astype(np.intp) - 1
    ends = network.ids(sources[chosen]), network.ids(targets[chosen])
    return list(zip(*ends, weights[by_weight[chosen]].tolist(), strict=True))


def colouring(network: Network, _: object) -> dict[str, int]:
    graph: rustworkx.PyGraph[int, None] = rustworkx.PyGraph()
    network.fill(graph, network.pairs(directed=False))
    colours = rustworkx.graph_greedy_color(graph)
    return {id: colours[node] for node, id in enumerate(network.all_ids)}


def _components(network: Network, connection: str) -> Ints:
    matrix = network.matrix().copy()
    matrix.sum_duplicates()  # scipy's search for strong components needs each entry to be unique
    labels: Ints = csgraph.connected_components(matrix, connection=connection)[1]
    return labels
