"""A long node in parts, so that the useful ones can enter a context without the rest."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from .....shared.limits import MAX_CONTEXT_ITEMS
from .....shared.properties import pack, unpack
from .....shared.slicing import cut
from .documents import leaves
from .terms import terms_of

_PART_BYTES = 512
_MAX_PARTS = 4 * MAX_CONTEXT_ITEMS  # those that are weighed; a list may have a million items
_PASSAGE = re.compile(r".{1,400}(?:\s|\Z)|.{400}", re.DOTALL)


def parts_of(packed: bytes, terms: set[str]) -> list[bytes]:
    """Those with more of the terms first. One more than a ranking holds shows that it is cut."""
    if len(packed) <= _PART_BYTES:
        return [packed]
    parts = [*islice(_split(unpack(packed)), _MAX_PARTS)] or [{}]
    if terms:
        parts.sort(key=lambda part: -len(terms.intersection(_terms(part))))
    return [*map(pack, islice(parts, MAX_CONTEXT_ITEMS + 1))]


def _terms(part: object) -> list[str]:
    return terms_of("\n".join(map(str, leaves(part))))


def _split(value: Any) -> Iterator[Any]:
    """Each part has the shape of the whole. Long binary values are of no use in a prompt."""
    if len(pack(value)) <= _PART_BYTES:
        yield value
    elif isinstance(value, str):
        yield from _PASSAGE.findall(value)
    elif isinstance(value, list):
        yield from ([part] for item in value for part in _split(item))
    elif isinstance(value, dict):
        long = {key: item for key, item in value.items() if len(pack(item)) > _PART_BYTES}
        short = (entry for entry in value.items() if entry[0] not in long)
        yield from map(dict, cut(short, len(value), _PART_BYTES))
        yield from ({key: part} for key, item in long.items() for part in _split(item))
