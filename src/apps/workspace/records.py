"""JSON and TOML that people type."""

import json
from typing import Any, TypeVar

import msgspec

from ...shared.errors import InvalidRequest

T = TypeVar("T")

_FREE_FORM = ("inputs_schema", "outputs_schema", "verification", "providers")
_CHOICES = ("tier", "tool_tiers_allowed", "conflict_resolution", "state")


def parse_json(text: str, kind: type[T], where: str) -> T:
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        msgspec.json.encode(value)  # half a surrogate pair could be read, but never written
        return convert(value, kind, where)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{where}: not valid JSON: {error}") from None


def convert(value: object, kind: type[T], where: str) -> T:
    """Keys and choices may be in any letter case, lest `Approval` be passed over as unknown."""
    try:
        return msgspec.convert(_folded(value), kind, strict=False)
    except ValueError as error:
        raise InvalidRequest(f"{where}: {error}") from None


def to_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _folded(value: Any, key: str = "") -> Any:
    if key in _FREE_FORM:
        return value
    if isinstance(value, list):
        return [_folded(item, key) for item in value]
    if isinstance(value, dict):
        fields = _without_repeats([(_keyword(name), item) for name, item in value.items()])
        return {name: _folded(item, name) for name, item in fields.items() if item is not None}
    return _keyword(value) if isinstance(value, str) and key in _CHOICES else value


def _keyword(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is given twice")
        found[key] = value
    return found
