"""Converts callers' Python values to the plain ones that the engine stores."""

from collections.abc import Mapping, Set
from datetime import date, time
from typing import Any

from ...shared.errors import LimitExceeded
from ...shared.limits import MAX_NESTING_LEVELS


def plain(value: object) -> Any:
    """Return a value with dates and times as ISO text, sets as lists, and models as maps."""
    try:
        return _plain(value)
    except RecursionError:
        raise LimitExceeded(
            f"properties are nested past the limit of {MAX_NESTING_LEVELS} levels"
        ) from None


def _plain(value: object) -> Any:
    match value:
        case str() | int() | float() | None:
            return value
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case Set():
            # In a fixed order, so that writing the same set again changes nothing.
            items = [_plain(item) for item in value]
            try:
                return sorted(items)
            except TypeError:
                return sorted(items, key=repr)
    return _plain(value.model_dump()) if hasattr(value, "model_dump") else value
