"""Vectors as they travel and are stored: little-endian 32-bit floats."""

import math
import struct
from collections.abc import Iterable

from .errors import InvalidRequest, LimitExceeded
from .limits import MAX_VECTOR_DIMENSIONS

FLOAT_BYTES = 4


def pack_vector(vector: Iterable[float]) -> bytes:
    try:
        values = tuple(vector)
        return struct.pack(f"<{len(values)}f", *values)
    except (struct.error, OverflowError, TypeError) as error:
        raise InvalidRequest(f"a vector must be a list of 32-bit floats: {error}") from None


def unpack_vector(packed: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(packed) // FLOAT_BYTES}f", packed))


def check_vector(packed: bytes) -> bytes:
    if len(packed) > MAX_VECTOR_DIMENSIONS * FLOAT_BYTES:
        raise LimitExceeded(f"a vector has at most {MAX_VECTOR_DIMENSIONS} dimensions")
    if len(packed) % FLOAT_BYTES or not math.isfinite(sum(unpack_vector(packed))):
        raise InvalidRequest("a vector's values must be finite 32-bit floats")
    return packed
