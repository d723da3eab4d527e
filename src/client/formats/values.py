"""Reversible encodings of values that JSON lacks, and of property names that a format reserves.

Such a value becomes an object whose only key is a tag, such as `$bytes`. A user's own map of that
shape therefore has to be tagged too.
"""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Container
from datetime import datetime
from typing import Any

import msgspec

from ...shared.times import with_zone
from .items import quote

_NAME_PREFIX = "property."
_TAGS: dict[str, Callable[[str], Any]] = {
    "$bytes": lambda text: b64decode(text, validate=True),
    "$datetime": lambda text: with_zone(datetime.fromisoformat(text)),
    "$float": float,
    "$msgpack": lambda text: msgspec.msgpack.decode(b64decode(text, validate=True)),
}


def tag(value: Any) -> Any:
    """Returns a value in a form that JSON can hold. `untag` reverses it."""
    match value:
        case float() if not math.isfinite(value):
            return {"$float": repr(value)}
        case str() | int() | float() | None:
            return value
        case bytes():
            return {"$bytes": b64encode(value).decode()}
        case datetime():
            return {"$datetime": value.isoformat()}
        case list() | tuple():
            return [tag(member) for member in value]
        case dict() if all(isinstance(key, str) for key in value) and not _is_tagged(value):
            return tag_each(value)
    return {"$msgpack": b64encode(msgspec.msgpack.encode(value)).decode()}


def untag(value: Any) -> Any:
    if isinstance(value, list):
        return [untag(member) for member in value]
    if not isinstance(value, dict):
        return value
    if not _is_tagged(value):
        return untag_each(value)
    [(name, text)] = value.items()
    try:
        return _TAGS[name](text)
    except (TypeError, ValueError, msgspec.DecodeError):
        raise ValueError(f"{quote(text)} is not a valid {name} value") from None


def tag_each(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: tag(value) for name, value in properties.items()}


def untag_each(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: untag(value) for name, value in properties.items()}


def json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def escape_name(name: str, reserved: Container[str]) -> str:
    """Returns a property's name, with the prefix `property.` if the format reserves it."""
    return _NAME_PREFIX + name if _clashes(name, reserved) else name


def unescape_name(name: str, reserved: Container[str]) -> str:
    if name.startswith(_NAME_PREFIX) and _clashes(name, reserved):
        return name.removeprefix(_NAME_PREFIX)
    return name


def _clashes(name: str, reserved: Container[str]) -> bool:
    *prefixes, bare = name.split(_NAME_PREFIX)
    return bare in reserved and not any(prefixes)


def _is_tagged(value: dict[Any, Any]) -> bool:
    return len(value) == 1 and next(iter(value)) in _TAGS
