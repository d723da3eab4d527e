"""Conversions to and from this protocol's forms of values."""

from collections.abc import AsyncIterable

import msgspec

from ...shared.epistemic.snapshot import Blob, packed_properties
from ...shared.errors import InvalidRequest
from ...shared.properties import pack
from ...shared.wire.framing import MALFORMED
from ...shared.wire.outline import array_of, byte_slices
from ..concurrency.steps import pause

_ARRAY_OF_TWO = b"\x92"
# By a MessagePack value's first byte, how many more hold its length, or the number itself.
_MAP_LENGTH_BYTES = {0xDE: 2, 0xDF: 4}
_TEXT_LENGTH_BYTES = {0xD9: 1, 0xDA: 2, 0xDB: 4}
_NUMBER_BYTES = {0xCB: 8, 0xCC: 1, 0xCD: 2, 0xCE: 4, 0xCF: 8}
_SHORT_TEXT_LENGTH = 0x1F


async def bytes_of(blob: msgspec.Raw) -> bytearray:
    """Decode an encoded `Blob` of any size, in steps."""
    data = bytearray()
    try:
        for piece in byte_slices(blob):
            if data:
                await pause()
            data += piece
    except MALFORMED as error:
        raise InvalidRequest(f"not a list of byte values: {error}") from None
    return data


def properties_of(blob: Blob) -> bytes:
    try:
        return packed_properties(blob)
    except MALFORMED as error:
        raise InvalidRequest(f"the properties are unreadable: {error}") from None


async def long_array(items: AsyncIterable[object]) -> msgspec.Raw:
    """Encodes items as they come, so that a long reply is not one long step on the event loop."""
    body, count = bytearray(), 0
    async for item in items:
        body += pack(item)
        count += 1
    return array_of(count, body)


async def pairs_of(scores: bytes) -> msgspec.Raw:
    """Convert an encoded map from text to numbers into an encoded list of pairs.

    It copies the entries in steps, because msgspec decodes only a whole map and holds the GIL
    meanwhile. The numbers must be floats or unsigned integers.
    """
    body, count = bytearray(), 0
    start = 1 + _MAP_LENGTH_BYTES.get(scores[0], 0)
    while start < len(scores):
        if width := _TEXT_LENGTH_BYTES.get(scores[start], 0):
            length = int.from_bytes(scores[start + 1 : start + 1 + width])
        else:
            length = scores[start] & _SHORT_TEXT_LENGTH
        number = start + 1 + width + length
        end = number + 1 + _NUMBER_BYTES.get(scores[number], 0)
        body += _ARRAY_OF_TWO + scores[start:end]
        start, count = end, count + 1
        await pause()
    return array_of(count, body)
