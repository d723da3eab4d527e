"""Scores nodes by degree, PageRank and betweenness."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

import numpy as np
import rustworkx
from scipy.sparse import coo_array, csgraph, csr_array
from scipy.sparse.linalg import spsolve_triangular

from .....shared.contracts import algorithms as ops
from .....shared.errors import LimitExceeded
from .network import Floats, Ints, Network

# PageRank stops when the errors of all scores together must be below these.
_ERROR_PER_NODE = 1e-11
_MAX_ERROR = 1e-6
_ROUNDING = 1e-14  # rounding alone can change the scores by this much in each step

_CACHED_SCORES = 65_536  # 512 KiB of them, which fit a second-level cache
_EDGES_FOR_ONE_CORE = 200_000  # with fewer, waking a thread at each step costs what it saves


def degree(network: Network, request: ops.GetDegreeCentrality) -> ops.Scores:
    degrees = network.out_degrees + np.bincount(network.targets, minlength=network.size)
    others = network.size - 1
    return network.scores(degrees / others if others > 0 else np.ones(network.size), request.top)


def pagerank(network: Network, request: ops.GetPageRank) -> ops.Scores:
    if not network.size:
        return {}
    damping = request.damping
    first, *others = _transitions(network, request.weight, damping)
    seeds = network.seeds()
    restart = 1 / network.size if seeds is None else seeds / seeds.sum()
    # Each step shrinks the error by `damping` at least, so the last change bounds what is left.
    enough = max(min(network.size * _ERROR_PER_NODE, _MAX_ERROR) * (1 - damping), _ROUNDING)
    scores = np.full(network.size, restart)
    with ThreadPoolExecutor(1) as helper:
        for _ in count() if request.iterations is None else range(request.iterations):
            before = scores
            other_halves = [helper.submit(half.dot, before) for half in others]
            scores = np.atleast_1d(first @ before)
            for half in other_halves:
                scores += half.result()
            scores += max(1 - scores.sum(), 0) * restart  # what was damped, or met a dead end
            before -= scores
            # BLAS's `dasum` is avoided, because its threads keep spinning on the core that the
            # helper thread needs.
            if np.abs(before, out=before).sum() * damping < enough:
                break
    return network.scores(scores, request.top)


def _transitions(network: Network, weight: str | None, damping: float) -> list[coo_array]:
    """Return the share of each node's score that flows along each edge, by target and source.

    The matrix is in coordinate form, because a loop over rows of a few edges each mostly
    mispredicts its end. A large one comes in two halves for two cores, on any machine, so that
    the sums are rounded alike everywhere.
    """
    weights, sources, targets = network.weights(weight), network.sources, network.targets
    if network.size > 2 * _CACHED_SCORES:
        # Each step adds to the targets' scores in random order. Taking the targets a block at a
        # time keeps those scores in the processor's cache.
        blocks = targets // _CACHED_SCORES
        order = np.argsort(blocks.astype(np.min_scalar_type(blocks.max(initial=0))), kind="stable")
        sources, targets = sources.take(order), targets.take(order)
        weights = None if weights is None else weights.take(order)
    if weights is None:
        shares = (damping / np.maximum(network.out_degrees, 1)).take(sources)
    else:
        totals = np.bincount(sources, weights, network.size)
        shares = weights / np.where(totals, totals, 1)[sources] * damping
    count = 2 if len(shares) > _EDGES_FOR_ONE_CORE else 1
    parts = (np.array_split(each, count) for each in (shares, targets, sources))
    return [
        coo_array((part, ends), (network.size,) * 2) for part, *ends in zip(*parts, strict=True)
    ]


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
