"""What turns texts into vectors: the daemon's model, or one that the caller gives."""

from itertools import islice
from typing import NamedTuple, Protocol

from langgraph.store.base import Embeddings

from ...shared.contracts.search import MAX_EMBEDDED_TEXTS, MAX_QUERY_CHARS, Embed
from ...shared.vectors import check_vector, pack_vector
from .connections import Connection


class Vectors(NamedTuple):
    model: str
    packed: list[bytes]


class NoModel(Exception):
    """The daemon has no embedding model loaded."""


class Model(Protocol):
    async def query(self, connection: Connection, text: str) -> Vectors: ...

    async def documents(self, connection: Connection, texts: list[str]) -> Vectors: ...


class DaemonsModel:
    async def query(self, connection: Connection, text: str) -> Vectors:
        return await self.documents(connection, [text])

    async def documents(self, connection: Connection, texts: list[str]) -> Vectors:
        clipped = (text[:MAX_QUERY_CHARS] for text in texts)  # the model reads less than that
        model, packed = "", []
        while some := [*islice(clipped, MAX_EMBEDDED_TEXTS)]:
            embedded = await connection.call(Embed(connection.graph, some))
            if embedded.model is None:
                raise NoModel(embedded.note)
            model = embedded.model
            packed += embedded.vectors
        return Vectors(model, packed)


class CallersModel:
    def __init__(self, embeddings: Embeddings, dims: int | None) -> None:
        self._embeddings = embeddings
        self._dims = dims

    async def query(self, connection: Connection, text: str) -> Vectors:
        model = self._embeddings
        vector = model.embed_query(text) if connection.blocking else await model.aembed_query(text)
        return self._checked([vector], 1)

    async def documents(self, connection: Connection, texts: list[str]) -> Vectors:
        model = self._embeddings
        if connection.blocking:
            return self._checked(model.embed_documents(texts), len(texts))
        return self._checked(await model.aembed_documents(texts), len(texts))

    def _checked(self, vectors: list[list[float]], count: int) -> Vectors:
        if len(vectors) != count:
            raise ValueError(f"`embed` gave {len(vectors)} vectors for {count} texts")
        dims = self._dims or len(vectors[0])
        if others := {*map(len, vectors)} - {dims}:
            raise ValueError(f"`embed` gave a vector of {min(others)} dimensions, not {dims}")
        return Vectors(f"{dims} dimensions", [check_vector(pack_vector(one)) for one in vectors])
