"""Vectors as they are stored: little-endian 32-bit floats."""

import math
import struct

from ...shared.errors import InvalidRequest

_LARGEST = 3.4e38


def pack_vector(vector: list[float]) -> bytes:
    if not all(math.fabs(value) <= _LARGEST for value in vector):
        raise InvalidRequest("a vector's values must be finite 32-bit floats")
    return struct.pack(f"<{len(vector)}f", *vector)


def unpack_vector(packed: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(packed) // 4}f", packed))
