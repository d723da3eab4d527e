"""Measures and splits MessagePack without decoding it.

msgspec decodes only whole values, holds the GIL meanwhile, and can turn one byte into a
seventy-byte object. So large data is first measured or split here, in short steps. Malformed bytes
raise `ValueError`, though some faults show only when the data is decoded.
"""

import re
import sys
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from ..limits import KIB, MAX_PROPERTIES_BYTES, SLICE_BYTES

Packed = bytes | bytearray | memoryview | Raw

MAP_HEADERS = frozenset({*range(0x80, 0x90), 0xDE, 0xDF})
ARRAY_HEADERS = frozenset({*range(0x90, 0xA0), 0xDC, 0xDD})
CONTAINER_HEADERS = MAP_HEADERS | ARRAY_HEADERS

# By a value's first byte: its whole size, if that is fixed.
_SIZES = {
    **dict.fromkeys((*range(0x80), 0xC0, 0xC2, 0xC3, *range(0xE0, 0x100)), 1),
    **{0xA0 + length: 1 + length for length in range(32)},
    **dict(zip(range(0xCA, 0xD9), (5, 9, 2, 3, 5, 9, 2, 3, 5, 9, 3, 4, 6, 10, 18), strict=True)),
}
# Or how many of the next bytes hold its length.
_LENGTH_BYTES = {
    **dict(zip(range(0xC4, 0xCA), (1, 2, 4, 1, 2, 4), strict=True)),
    **dict(zip(range(0xD9, 0xE0), (1, 2, 4, 2, 4, 2, 4), strict=True)),
}
_EXTENSIONS = range(0xC7, 0xCA)
_SHORT_ARRAYS = frozenset(range(0x90, 0xA0))
_BIN_8, _BIN_16 = 0xC4, 0xC5
_FLOATS = (0xCA, 0xCB)
_SHORT_COUNT = 0x0F
_ARRAY_32 = b"\xdd"

_BYTE_VALUES = re.compile(rb"(?:[\x00-\x7f]++|\xcc.)*+", re.DOTALL)
_WIDE_BYTE = b"\xcc"
_RUN_BYTES = 32 * KIB
_SHORTEST_RUN = 16
_ITEM_VALUES = 2 * MAX_PROPERTIES_BYTES
_MAX_LEVELS = 1000  # about where the decoder gives up

_split = msgspec.msgpack.Decoder(list[Raw]).decode


def array_of(count: int, encoded_items: bytes | bytearray | memoryview) -> Raw:
    """Return an array made of items that are already encoded."""
    return Raw(_ARRAY_32 + count.to_bytes(4) + encoded_items)


def width(packed: Packed) -> int:
    """Return the number of an array's items, or of a map's keys and values. Anything else has 0."""
    return _step(memoryview(packed), 0)[0]


def members(packed: Packed) -> list[Raw]:
    """Return an array's items, or a map's keys and values including repeated keys, in one step."""
    view = memoryview(packed)
    count, start = _step(view, 0)
    return _split(array_of(count, view[start:]))


def items(packed: Packed) -> Iterator[Raw]:
    """Yield the items of an array of any size.

    Each may be as large as a node with its properties.
    """
    return _parts(memoryview(packed), ARRAY_HEADERS, _ITEM_VALUES, _ITEM_VALUES)


def entries(packed: Packed, containers: int = sys.maxsize) -> Iterator[tuple[str, Raw]]:
    """Yield the entries of a map of any size whose keys are text.

    In a large map, a value with more than `containers` nested arrays and maps raises `ValueError`.
    """
    parts = _parts(memoryview(packed), MAP_HEADERS, sys.maxsize, containers)
    for key, value in zip(parts, parts, strict=True):
        yield msgspec.msgpack.decode(key, type=str), value


def byte_slices(packed: Packed) -> Iterator[bytes]:
    """Yield the bytes of a `bin`, or of an array of byte values, a piece at a time."""
    view = memoryview(packed)
    left, at = _step(view, 0)
    if view[0] not in ARRAY_HEADERS:
        yield msgspec.msgpack.decode(view, type=bytes)
    while left and view[0] in ARRAY_HEADERS:
        count, end = _byte_run(view, at, 2 * left)
        if not count:  # a number in a wider form than it needs, or else a fault
            count, end = 1, _step(view, at)[1]
        yield bytes(msgspec.msgpack.decode(array_of(count, view[at:end]), type=list[int]))
        left, at = left - count, end


def holds_more_than(packed: Packed, values: int) -> bool:
    """Whether the data has more than this many values at all levels.

    It stops as soon as it knows.
    """
    view = memoryview(packed)
    return len(view) > values and _end(view, 0, values, values) is None


def _parts(
    view: memoryview, headers: frozenset[int], values: int, containers: int
) -> Iterator[Raw]:
    count, at = _step(view, 0)
    if view[0] not in headers:
        raise ValueError(f"expected {'a map' if headers is MAP_HEADERS else 'an array'}")
    if len(view) <= SLICE_BYTES:
        yield from members(view)
        return
    for _ in range(count):
        start, end = at, _end(view, at, values, containers)
        if end is None:
            raise ValueError("it announces too many values")
        if end > len(view):
            raise ValueError("the data is cut short")
        yield Raw(view[start : (at := end)])
    if at != len(view):
        raise ValueError("there is more data after the value")


def _end(view: memoryview, at: int, values: int, containers: int) -> int | None:
    """Return where the value at `at` ends, or None if it exceeds either of these limits."""
    left, size_of = 1, _SIZES.get
    outer: list[int] = []  # what is left of each container around this one
    try:
        while left or outer:
            if not left:
                left = outer.pop()
                continue
            left -= 1
            first = view[at]
            # A batch is tens of thousands of values, so the commonest kinds take no call.
            if size := size_of(first):
                at += size
            elif first == _BIN_8:
                at += 2 + view[at + 1]
            elif first == _BIN_16:
                at += 3 + (view[at + 1] << 8 | view[at + 2])
            elif first not in CONTAINER_HEADERS:
                at = _step(view, at)[1]
            else:
                count, at = (
                    (first & _SHORT_COUNT, at + 1) if first in _SHORT_ARRAYS else _step(view, at)
                )
                values, containers = values - count, containers - 1
                if values <= 0 or containers < 0:
                    return None
                if len(outer) > _MAX_LEVELS:
                    raise ValueError("values are nested too deeply")
                outer.append(left)
                left = count
                while count >= _SHORTEST_RUN:  # epistemic-graph sends mostly lists of numbers
                    count, at = _number_run(view, at, left)
                    left -= count
    except IndexError:
        raise ValueError("the data is cut short") from None
    return at


def _step(view: memoryview, at: int) -> tuple[int, int]:
    """Return a value's number of children, and where its first child or the next value starts."""
    if at >= len(view):
        raise ValueError("the data is cut short")
    first = view[at]
    if size := _SIZES.get(first):
        return 0, at + size
    start = at + 1 + _LENGTH_BYTES.get(first, 0)
    length = int.from_bytes(view[at + 1 : start]) if start > at + 1 else first & _SHORT_COUNT
    if first in CONTAINER_HEADERS:
        return length * (1 + (first in MAP_HEADERS)), start
    if first not in _LENGTH_BYTES:
        raise ValueError(f"no MessagePack value starts with the byte {first:#x}")
    return 0, start + length + (first in _EXTENSIONS)


def _number_run(view: memoryview, at: int, most: int) -> tuple[int, int]:
    if at < len(view) and view[at] in _FLOATS:
        size = _SIZES[view[at]]
        firsts = bytes(view[at : at + min(most * size, _RUN_BYTES) : size])
        count = len(firsts) - len(firsts.lstrip(firsts[:1]))
        return count, at + count * size
    return _byte_run(view, at, most)


def _byte_run(view: memoryview, at: int, max_bytes: int) -> tuple[int, int]:
    """Return how many byte values follow each other from `at` on, and where they end."""
    match = _BYTE_VALUES.match(view, at, at + min(max_bytes, _RUN_BYTES))
    run = bytes(match[0]) if match else b""
    return len(run) - run.count(_WIDE_BYTE) + run.count(2 * _WIDE_BYTE), at + len(run)
