"""Scores nodes by degree and betweenness."""

from random import Random

import numpy as np
import rustworkx
from scipy.sparse import csgraph, csr_array
from scipy.sparse.linalg import spsolve_triangular

from .....shared.contracts import algorithms as ops
from .....shared.errors import LimitExceeded
from .network import Floats, Ints, Network


def degree(network: Network, request: ops.GetDegreeCentrality) -> ops.Scores:
    degrees = network.out_degrees + np.bincount(network.targets, minlength=network.size)
    others = network.size - 1
    return network.scores(degrees / others if others > 0 else np.ones(network.size), request.top)


def betweenness(network: Network, request: ops.GetBetweennessCentrality) -> ops.Scores:
    if request.sample is None or request.sample >= network.size:
        graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
        network.fill(graph, network.pairs())
        # On one thread: several would add up in a varying order, and take the daemon's core.
        exact = rustworkx.digraph_betweenness_centrality(graph, parallel_threshold=network.size + 1)
        scores = np.fromiter(exact.values(), float)
    else:
        scores = _estimate_betweenness(network, request.sample)
    if not np.isfinite(scores).all():
        raise LimitExceeded("two nodes have more shortest paths between them than can be counted")
    return network.scores(scores, request.top)


def _estimate_betweenness(network: Network, sample: int) -> Floats:
    """Estimate betweenness from the shortest paths that start at a sample of the nodes."""
    starts = Random(0).sample(range(network.size), sample)
    matrix, pairs = network.matrix(), network.pairs()
    scores = np.zeros(network.size)
    for start in starts:
        reached, dependencies = _dependencies(matrix, pairs, start)
        scores[reached[1:]] += dependencies[1:]
    chances = np.full(network.size, sample)
    chances[starts] -= 1  # a node is not between the ends of its own paths
    scores /= chances * (network.size - 2)
    return scores


def _dependencies(matrix: csr_array, pairs: tuple[Ints, Ints], start: int) -> tuple[Ints, Floats]:
    """Return the nodes that `start` reaches, nearest first, and the betweenness that it gives each.

    These are the two passes of Brandes's algorithm. In that order of nodes, the edges on shortest
    paths form a triangular matrix, so each pass is one call to a solver in C.
    """
    distances = csgraph.dijkstra(matrix, indices=start, unweighted=True)
    size = np.isfinite(distances).sum()
    order = np.argsort(distances, kind="stable")
    ranks = np.empty(len(order), np.intc)
    ranks[order] = np.arange(len(order))
    sources, targets = pairs
    onward = distances[sources] < distances[targets]
    ends = ranks[sources[onward]], ranks[targets[onward]]
    steps = csr_array((np.full(len(ends[0]), -1.0), ends), (size, size))
    paths = spsolve_triangular(steps.T, np.eye(1, size)[0], lower=True, unit_diagonal=True)
    beyond = spsolve_triangular(steps, 1 / paths, lower=False, unit_diagonal=True)
    with np.errstate(invalid="ignore"):  # the caller refuses an overflow
        return order[:size], paths * (beyond - 1 / paths)
