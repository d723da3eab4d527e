"""A large graph's PageRank, whose steps are mostly in single precision, keeps its error bound."""

import numpy as np
import pytest
from msgspec import Raw

from epigraph.server.features.compute.job import PIECE_SLOTS, Job, Piece
from epigraph.server.features.compute.solver.__main__ import solve
from epigraph.shared.contracts.algorithms import GetPageRank
from epigraph.shared.properties import pack

NODES, EDGES = 40_000, 210_000


def pieces(sources, targets):
    none = memoryview(b"")
    for first in range(0, NODES, PIECE_SLOTS):
        slots = range(NODES)[first : first + PIECE_SLOTS]
        own = slice(*sources.searchsorted([slots.start, slots.stop]))
        degrees = np.bincount(sources[own] - first, minlength=len(slots))
        arrays = (memoryview(it.astype(np.intc).tobytes()) for it in (degrees, targets[own]))
        yield pack(Piece(Raw(pack([*map(str, slots)])), [], *arrays, none, none))


def power_iteration(sources, targets, restart, steps):
    scores, degrees = restart, np.bincount(sources)[sources]
    for _ in range(steps):
        scores = np.bincount(targets, 0.85 * scores[sources] / degrees, NODES)
        scores += (1 - scores.sum()) * restart
    return scores


@pytest.mark.parametrize(
    ("skew", "seeds", "iterations"),
    [(3, {}, None), (200, {}, None), (3, {7: 1.0, 9: 3.0}, None), (3, {}, 1), (3, {}, 5)],
)
def test_the_scores_match_those_of_double_precision(skew, seeds, iterations):
    random = np.random.default_rng(1)
    sources = np.sort(random.integers(NODES, size=EDGES))
    targets = (NODES * random.random(EDGES) ** skew).astype(int)
    restart = np.bincount([*seeds], [*seeds.values()], NODES) if seeds else np.ones(NODES)
    expected = power_iteration(sources, targets, restart / restart.sum(), iterations or 120)

    packed = [*pieces(sources, targets)]
    job = Job(GetPageRank("global:g", iterations=iterations), len(packed), 0, seeds)
    scores = np.array([*solve(job, *packed).values()])
    assert np.abs(scores - expected).sum() < NODES * 1e-11
    assert scores.min() >= 0
    assert scores.sum() == pytest.approx(1, abs=1e-12)
