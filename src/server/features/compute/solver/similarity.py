"""The pairs of nodes whose vectors are alike, by comparing every pair."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .....shared.contracts import algorithms as ops
from .....shared.contracts.algorithms import MAX_SIMILAR_PAIRS
from .....shared.errors import LimitExceeded
from .....shared.properties import unpack
from .network import Floats, Network

_BLOCK_COSINES = 1 << 22  # held at once, so memory does not grow with the number of pairs
_DECIMALS = 12  # so that equal directions reach a threshold of 1


def similar_pairs(network: Network, request: ops.GetSimilarPairs) -> list[tuple[str, str, float]]:
    by_dimensions: defaultdict[int, dict[str, Floats]] = defaultdict(dict)
    for id, vector in zip(network.all_ids, _vectors(network, request.property), strict=True):
        if 0 < (largest := np.abs(vector).max(initial=0)) < np.inf:
            scaled = vector / largest  # or its norm could overflow
            by_dimensions[len(vector)][id] = scaled / np.linalg.norm(scaled)
    pairs: list[tuple[str, str, float]] = []
    for units in by_dimensions.values():
        ids, matrix = list(units), np.stack(list(units.values()))
        rows = max(_BLOCK_COSINES // len(ids), 1)
        for start in range(0, len(ids), rows):
            cosines = (matrix[start : start + rows] @ matrix[start:].T).round(_DECIMALS)
            older, newer = np.nonzero(np.triu(cosines >= request.threshold, 1))
            if len(pairs) + len(older) > MAX_SIMILAR_PAIRS:
                raise LimitExceeded(
                    f"more than {MAX_SIMILAR_PAIRS} pairs are similar: raise the threshold"
                )
            pairs += zip(
                map(ids.__getitem__, (older + start).tolist()),
                map(ids.__getitem__, (newer + start).tolist()),
                cosines[older, newer].tolist(),
                strict=True,
            )
    return sorted(pairs, key=lambda pair: -pair[2])


def _vectors(network: Network, property: str | None) -> Iterator[Floats]:
    """Yield each node's vector, or an empty array if it has none."""
    payloads = list(network.node_payloads())
    for node, given in enumerate(network.vectors()):
        if given or property is None:
            yield np.frombuffer(given, "<f4").astype(np.float64)
        else:
            yield np.array(_numbers(unpack(payloads[node]).get(property)), np.float64)


def _numbers(value: Any) -> list[float]:
    return value if type(value) is list and {*map(type, value)} <= {int, float} else []
