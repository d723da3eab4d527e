"""Values as this protocol has them."""

from collections.abc import AsyncIterable

import msgspec

from ...shared.epistemic_snapshot import Blob, packed_properties
from ...shared.errors import InvalidRequest
from ...shared.properties import pack

MALFORMED = (ValueError, TypeError, OverflowError, RecursionError)

_ARRAY_32 = b"\xdd"


def bytes_of(blob: Blob) -> bytes:
    try:
        return bytes(blob)
    except ValueError as error:
        raise InvalidRequest(f"not a list of byte values: {error}") from None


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


def array_of(count: int, encoded_items: bytes | bytearray) -> msgspec.Raw:
    return msgspec.Raw(_ARRAY_32 + count.to_bytes(4) + encoded_items)
