"""Scores nodes by PageRank, with power iteration.

On a large graph, most steps are taken in single precision, which moves less memory. Those steps
carry only the *change* of the scores, so their rounding errors shrink along with it. A step in
double precision then corrects what is left, and only such a step can end the iteration.
"""

from concurrent.futures import Executor, ThreadPoolExecutor
from math import inf
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import coo_array

from .....shared.contracts import algorithms as ops
from .network import Floats, Network

Vector = NDArray[np.floating[Any]]

# PageRank stops when the errors of all scores together must be below these.
_ERROR_PER_NODE = 1e-11
_MAX_ERROR = 1e-6
_ROUNDING = 1e-14  # rounding alone can change the scores by this much in each step

_SINGLE_PRECISION = 1e-5  # a change that has shrunk to this share of itself is partly rounding
_LARGE_EDGES = 200_000  # with fewer, a second core and a second precision cost what they save


class _Walk:
    """The random walk's transitions, in one precision."""

    def __init__(
        self, network: Network, shares: Floats, precision: DTypeLike, helper: Executor
    ) -> None:
        seeds = network.seeds()
        self.restart = np.asarray(
            1 / network.size if seeds is None else seeds / seeds.sum(), precision
        )
        # The matrix is in coordinate form, because a loop over rows of a few edges each mostly
        # mispredicts its end. A large one comes in two halves for two cores, on any machine, so
        # that the sums are rounded alike everywhere.
        count = 2 if len(shares) > _LARGE_EDGES else 1
        columns = shares.astype(precision, copy=False), network.targets, network.sources
        parts = zip(*(np.array_split(each, count) for each in columns), strict=True)
        self._parts = [coo_array((part, ends), (network.size,) * 2) for part, *ends in parts]
        self._helper = helper

    def step(self, before: Vector, total: float) -> Vector:
        """Return a vector after one step. Both sum to `total`: 1 for scores, and 0 for a change."""
        first, *others = self._parts
        other_halves = [self._helper.submit(half.dot, before) for half in others]
        after: Vector = np.atleast_1d(first @ before)
        for half in other_halves:
            after += half.result()
        lost = total - float(after.sum())  # what was damped, or met a dead end
        after += (max(lost, 0) if total else lost) * self.restart
        return after

    def follow(self, change: Vector, least: float, most_steps: float) -> tuple[Vector, int]:
        """Return the sum of the changes that come after this one, and the number of those.

        It stops once they are smaller than `least`, or no longer shrink.
        """
        latest: Vector = change.astype(self.restart.dtype)
        total, steps, size, before = np.zeros_like(latest), 0, _size(latest), inf
        while least <= size < before and steps < most_steps:
            latest = self.step(latest, 0)
            total += latest
            steps, size, before = steps + 1, _size(latest), size
        return total, steps


def pagerank(network: Network, request: ops.GetPageRank) -> ops.Scores:
    if not network.size:
        return {}
    damping, shares = request.damping, _shares(network, request.weight, request.damping)
    # Each step shrinks the error by `damping` at least, so the last change bounds what is left.
    enough = max(min(network.size * _ERROR_PER_NODE, _MAX_ERROR) * (1 - damping), _ROUNDING)
    steps_left = inf if request.iterations is None else request.iterations
    with ThreadPoolExecutor(1) as helper:
        exact = _Walk(network, shares, np.float64, helper)
        quick = _Walk(network, shares, np.float32, helper) if len(shares) > _LARGE_EDGES else None
        scores: Vector = np.full(network.size, exact.restart)
        size = inf
        while steps_left:
            before, scores = scores, exact.step(scores, 1)
            change = np.subtract(scores, before, out=before)
            steps_left, size, last_size = steps_left - 1, _size(change), size
            if size * damping < enough:
                break
            if size > last_size / 2:  # rounding undoes its gains, as it can at a very large hub
                quick = None
            if quick:
                # The exact step that follows will shrink the change once more.
                least = max(size * _SINGLE_PRECISION, enough / damping * 1.5)
                gains, steps = quick.follow(change, least, steps_left - 1)
                scores += gains
                np.maximum(scores, 0, out=scores)
                steps_left -= steps
    return network.scores(np.asarray(scores, float), request.top)


def _shares(network: Network, weight: str | None, damping: float) -> Floats:
    """Return, for each edge, the share of its source's score that flows along it."""
    weights, sources = network.weights(weight), network.sources
    if weights is None:
        return (damping / np.maximum(network.out_degrees, 1)).take(sources)
    totals = np.bincount(sources, weights, network.size)
    shares: Floats = weights / np.where(totals, totals, 1)[sources] * damping
    return shares


def _size(change: Vector) -> float:
    # BLAS's `asum` is avoided, because its threads keep spinning on the helper thread's core.
    return float(np.abs(change).sum())
