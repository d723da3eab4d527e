"""Scores items against a query. An item's score is the best of those of its texts.

Stored vectors are a cache. They carry a digest of their model and texts, and a search recomputes
those that are missing or stale. So no write has to keep them right, and the daemon's model, which
is far slower than a put, runs only for items that somebody searches.
"""

import logging
from collections.abc import Awaitable, Callable
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from ...shared.contracts.events import Edit, PutNode
from ...shared.limits import MAX_PROPERTIES_BYTES
from ...shared.properties import pack
from ...shared.words import terms_of
from .connections import Connection
from .entries import StoredItem, vectors_id
from .models import Model, NoModel, Vectors

logger = logging.getLogger(__name__)

SCORES: dict[str, Callable[[Any, Any], Any]] = {
    "cosine": lambda one, other: one @ other / ((one @ one) * (other @ other) or 1) ** 0.5,
    "inner_product": lambda one, other: one @ other,
    "l2": lambda one, other: -np.linalg.norm(one - other),
}
"""By `distance_type`, as LangGraph's PostgresStore scores: higher is closer."""

Scores = dict[StoredItem, float]
Scorer = Callable[[list[StoredItem]], Awaitable[Scores]]
"""Scores items against a query. It leaves out those that have no text to search."""


class ItemVectors(NamedTuple):
    """The vectors of one item's texts."""

    digest: bytes
    vectors: bytes

    def edits(self, entry: StoredItem) -> list[Edit]:
        packed = pack(self._asdict())
        fits = len(packed) <= MAX_PROPERTIES_BYTES
        return [PutNode(vectors_id(entry.id), packed)] if fits else []


async def embed(
    connection: Connection, model: Model, entries: list[StoredItem]
) -> dict[StoredItem, ItemVectors]:
    """Embed the items' texts in one call, and each distinct text once."""
    texts = {entry: found for entry in entries if (found := entry.texts())}
    distinct = [*{text: None for found in texts.values() for text in found}]
    if not distinct:
        return {}
    made = await model.documents(connection, distinct)
    vector_of = dict(zip(distinct, made.packed, strict=True)).__getitem__
    return {
        entry: ItemVectors(_digest(made.model, found), b"".join(map(vector_of, found)))
        for entry, found in texts.items()
    }


async def scorer(
    connection: Connection, model: Model, distance: str, prefix: str, query: str
) -> Scorer:
    """Return a scorer for the items whose ids start with `prefix`."""
    try:
        asked = await model.query(connection, query)
    except NoModel as reason:
        logger.warning("searching by words alone: %s", reason)
        return _by_words(query)
    best = _best_score(asked, distance)
    # A stale vector may be of any length, and its score is never used.
    stored = {
        node.id: (node.properties["digest"], best(node.properties["vectors"]))
        async for node in connection.scan(vectors_id(prefix))
        if len(node.properties["vectors"]) % len(asked.packed[0]) == 0
    }

    async def score(entries: list[StoredItem]) -> Scores:
        scores: Scores = {}
        for entry in entries:
            digest, found = stored.get(vectors_id(entry.id), (b"", 0))
            if digest and digest == _digest(asked.model, entry.texts()):
                scores[entry] = found
        made = await embed(connection, model, [entry for entry in entries if entry not in scores])
        await connection.try_write_unchanged(
            [(entry.unchanged, vectors.edits(entry)) for entry, vectors in made.items()]
        )
        return scores | {entry: best(vectors.vectors) for entry, vectors in made.items()}

    return score


def _best_score(asked: Vectors, distance: str) -> Callable[[bytes], float]:
    query, score = np.frombuffer(asked.packed[0], "<f4").astype(np.float64), SCORES[distance]

    def best(packed: bytes) -> float:
        rows = np.frombuffer(packed, "<f4").astype(np.float64).reshape(-1, len(query))
        return max(float(score(row, query)) for row in rows)

    return best


def _digest(model: str, texts: list[str]) -> bytes:
    return blake2b(pack([model, texts]), digest_size=16).digest()


def _by_words(query: str) -> Scorer:
    """Return a scorer that gives the share of the query's words that an item's texts hold."""
    wanted = {*terms_of(query)}

    async def score(entries: list[StoredItem]) -> Scores:
        return {
            entry: len(wanted.intersection(terms_of(" ".join(texts)))) / max(len(wanted), 1)
            for entry in entries
            if (texts := entry.texts())
        }

    return score
