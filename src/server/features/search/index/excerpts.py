"""Cuts a long node into excerpts and ranks them, so that only the useful ones need be shown."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .....shared.contracts.search import MAX_CONTEXT_ITEMS
from .....shared.properties import Properties, pack
from .....shared.slicing import cut
from .....shared.words import terms_of
from .documents import Document, leaves, split_text
from .ranking.scores import Scores
from .replica import Replica

EXCERPT_BYTES = 512
_MAX_EXCERPTS = 4 * MAX_CONTEXT_ITEMS  # that are ranked; a list may have a million items


def excerpts_of(
    contents: list[Properties], terms: list[str], cosines: dict[str, float]
) -> list[bytes]:
    """Returns packed excerpts of some properties, the best match first.

    It stops at one more than a ranking can hold, so that the ranking knows that it is cut.
    """
    split = (excerpt for content in contents for excerpt in _split(content))
    excerpts = [*islice(split, _MAX_EXCERPTS)] or [{}]
    if terms and len(excerpts) > 1:
        texts = ["\n".join(map(str, leaves([excerpt]))) for excerpt in excerpts]
        ranks = passage_scores(texts, cosines, terms)
        excerpts = [excerpts[at] for at in sorted(range(len(ranks)), key=lambda at: -ranks[at])]
    return [*map(pack, islice(excerpts, MAX_CONTEXT_ITEMS + 1))]


def cosines_of_passages(
    replica: Replica, documents: dict[int, Document], scores: Scores
) -> dict[str, float]:
    """Returns the query's cosine with each passage of the long ones among these documents."""
    cosines: dict[str, float] = {}
    if scores.vectors and scores.vectors.by_model:
        for slot, document in documents.items():
            if len(passages := document.passages()) > 1:
                found = scores.vectors.comparison.by_passage(replica.docs[slot])
                cosines |= {passages[number]: it for number, it in found.items() if number}
    return cosines


def passage_scores(texts: list[str], cosines: dict[str, float], terms: list[str]) -> list[float]:
    """Returns how well each of a node's texts matches. A term that many hold counts for less."""
    wanted = {*terms}
    # A stem differs from its word only at its end, so most texts need not be split into terms.
    starts = [term[: 1 if term.isdigit() else max(len(term) - 3, 1)] for term in terms]
    held = [
        wanted.intersection(terms_of(text))
        if not text.isascii() or any(map(text.lower().__contains__, starts))
        else set()
        for text in texts
    ]
    holders = {term: sum(term in each for each in held) for term in wanted}
    return [
        sum(holders[term] ** -0.5 for term in each) / max(len(wanted), 1)
        + cosines.get(text.strip(), 0)
        for text, each in zip(texts, held, strict=True)
    ]


def _split(value: Any) -> Iterator[Any]:
    """Yields pieces of a value that each have its shape. Long binary values are left out."""
    if len(pack(value)) <= EXCERPT_BYTES:
        yield value
    elif isinstance(value, str):
        yield from split_text(value)
    elif isinstance(value, list):
        yield from ([excerpt] for item in value for excerpt in _split(item))
    elif isinstance(value, dict):
        long = {key: item for key, item in value.items() if len(pack(item)) > EXCERPT_BYTES // 2}
        short = (entry for entry in value.items() if entry[0] not in long)
        yield from map(dict, cut(short, len(value), EXCERPT_BYTES))
        yield from ({key: excerpt} for key, item in long.items() for excerpt in _split(item))
