"""Users' properties. They stay packed from the client to memory, the journal and the reply."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NoReturn, cast

import msgspec

from .errors import InvalidRequest, LimitExceeded
from .limits import MAX_NESTING_LEVELS, MAX_PROPERTIES_BYTES
from .times import with_zone
from .wire.outline import CONTAINER_HEADERS, members

Properties = dict[str, Any]


def _as_builtin(value: object) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):  # a subclass, such as the text of a LangChain message
        return value[:]
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored")


def _refuse_extension(code: int, _: memoryview) -> NoReturn:
    raise ValueError(f"MessagePack extension type {code} is not supported")


_encode = msgspec.msgpack.Encoder(enc_hook=_as_builtin).encode
_ZONELESS_TIME = re.compile(rb"T(?<=[\xb3\xba]\d{4}-\d\d-\d\dT)")  # in a text of 19 or 26 bytes
_T = ord("T")  # looking for it costs a fifth of the search
_IS_HEADER = bytes(byte in CONTAINER_HEADERS for byte in range(256))

unpack = msgspec.msgpack.Decoder(Properties, ext_hook=_refuse_extension).decode

unopened = cast("Callable[[bytes], Properties]", msgspec.Raw)
"""Wraps packed properties for a reply, so they are sent without decoding.

The client gets a dict.
"""

EMPTY = _encode({})


def pack(value: object) -> bytes:
    try:
        return _encode(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidRequest(f"cannot encode the request: {error}") from None
    except RecursionError:
        raise _too_deep() from None


def pack_properties(properties: object) -> bytes:
    """Pack properties that a caller gave. A `datetime` with no zone is taken as local time."""
    packed = pack(properties)
    # The encoder writes such a time as text, and has no hook for it.
    if _T in packed and _ZONELESS_TIME.search(packed):
        kept = (bytes, bytearray, memoryview, datetime)
        return pack(
            _zoned(msgspec.to_builtins(properties, builtin_types=kept, enc_hook=_as_builtin))
        )
    return packed


def _zoned(value: object) -> object:
    if isinstance(value, dict):
        return {key: _zoned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_zoned, value))
    return with_zone(value) if isinstance(value, datetime) else value


def check(packed: bytes) -> Properties:
    """Unpack properties, and refuse any that a later reader could fail to decode."""
    if len(packed) > MAX_PROPERTIES_BYTES:
        raise LimitExceeded(
            f"properties of {len(packed)} bytes are past the limit of {MAX_PROPERTIES_BYTES}"
        )
    try:
        properties = unpack(packed)
    except RecursionError:
        raise _too_deep() from None
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidRequest(f"properties must be a map with string keys: {error}") from None
    # Each level starts with a header byte, so most values need no walk.
    if packed.translate(_IS_HEADER).count(1) > MAX_NESTING_LEVELS:
        _check_depth(packed)
    return properties


def _check_depth(packed: bytes) -> None:
    """Refuse deep nesting.

    It walks the bytes, as decoding would hide the value of a repeated key.
    """
    level = [packed]
    for room in reversed(range(MAX_NESTING_LEVELS)):
        longer = [
            bytes(child) for parent in level for child in members(parent) if len(child) > room
        ]
        level = [
            child
            for child in longer
            if child[0] in CONTAINER_HEADERS and child.translate(_IS_HEADER).count(1) > room
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> LimitExceeded:
    return LimitExceeded(f"properties are nested past the limit of {MAX_NESTING_LEVELS} levels")
