"""Vectors as they travel and are stored: little-endian 32-bit floats."""

import math
import struct
from collections.abc import Iterable
from typing import Any

from .errors import InvalidRequest, LimitExceeded
from .limits import MAX_VECTOR_DIMENSIONS

FLOAT_BYTES = 4


def pack_vector(vector: Iterable[float]) -> bytes:
    try:
        array: Any = vector
        if getattr(getattr(array, "dtype", None), "str", "") == "<f4" and array.ndim == 1:
            return bytes(array.tobytes())  # NumPy's, whose items are slow to take one by one
        values = tuple(vector)
        return struct.pack(f"<{len(values)}f", *values)
    except (struct.error, OverflowError, TypeError) as error:
        raise InvalidRequest(f"a vector must be a list of 32-bit floats: {error}") from None


def unpack_vector(packed: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(packed) // FLOAT_BYTES}f", packed))


def check_vector(packed: bytes) -> bytes:
    if len(packed) > MAX_VECTOR_DIMENSIONS * FLOAT_BYTES:
        raise LimitExceeded(f"a vector has at most {MAX_VECTOR_DIMENSIONS} dimensions")
    exponents = packed[FLOAT_BYTES - 1 :: FLOAT_BYTES]
    # Infinities and NaN have one of these top bytes, so most vectors need no closer look.
    huge = 0x7F in exponents or 0xFF in exponents
    if len(packed) % FLOAT_BYTES or (huge and not math.isfinite(sum(unpack_vector(packed)))):
        raise InvalidRequest("a vector's values must be finite 32-bit floats")
    return packed
