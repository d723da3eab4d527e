"""A long node in excerpts, so that the useful ones can enter a context without the rest."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .....shared.contracts.search import MAX_CONTEXT_ITEMS
from .....shared.properties import Properties, pack
from .....shared.slicing import cut
from .documents import leaves, split_text
from .hits import merits

_EXCERPT_BYTES = 512
_MAX_EXCERPTS = 4 * MAX_CONTEXT_ITEMS  # those that are weighed; a list may have a million items


def excerpts_of(
    contents: list[Properties], terms: list[str], cosines: dict[str, float]
) -> list[bytes]:
    """The best matches first. One more than a ranking holds shows that it is cut."""
    split = (excerpt for content in contents for excerpt in _split(content))
    excerpts = [*islice(split, _MAX_EXCERPTS)] or [{}]
    if terms and len(excerpts) > 1:
        texts = ["\n".join(map(str, leaves([excerpt]))) for excerpt in excerpts]
        ranks = merits(texts, cosines, terms)
        excerpts = [excerpts[at] for at in sorted(range(len(ranks)), key=lambda at: -ranks[at])]
    return [*map(pack, islice(excerpts, MAX_CONTEXT_ITEMS + 1))]


def _split(value: Any) -> Iterator[Any]:
    """Each has the shape of the whole. Long binary values are of no use in a prompt."""
    if len(pack(value)) <= _EXCERPT_BYTES:
        yield value
    elif isinstance(value, str):
        yield from split_text(value)
    elif isinstance(value, list):
        yield from ([excerpt] for item in value for excerpt in _split(item))
    elif isinstance(value, dict):
        long = {key: item for key, item in value.items() if len(pack(item)) > _EXCERPT_BYTES // 2}
        short = (entry for entry in value.items() if entry[0] not in long)
        yield from map(dict, cut(short, len(value), _EXCERPT_BYTES))
        yield from ({key: excerpt} for key, item in long.items() for excerpt in _split(item))
