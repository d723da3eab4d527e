"""Reads and checks edges' weights."""

from math import isnan, nan

from ....shared.contracts.algorithms import MAX_WEIGHT
from ....shared.errors import InvalidRequest
from ....shared.properties import unpack


def weight_of(packed: bytes, name: str) -> float:
    """Return an edge's weight: 1 if it lacks the property, and NaN if the value is unusable."""
    if name.encode() not in packed:
        return 1.0
    value = unpack(packed).get(name, 1)
    return float(value) if type(value) in (int, float) and abs(value) <= MAX_WEIGHT else nan


def bad_weight(source: str, target: str, name: str, weight: float) -> InvalidRequest:
    fault = f"not a number within ±{MAX_WEIGHT:g}" if isnan(weight) else f"negative ({weight:g})"
    return InvalidRequest(
        f"the {name!r} of the edge from {source!r} to {target!r} is {fault}:"
        " correct it, or weigh by another property or none"
    )
