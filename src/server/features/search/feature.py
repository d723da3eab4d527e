"""Search, as the rest of the daemon uses it.

The index lives in a process of its own, so that neither building it nor scanning it holds up the
event loop. Until the first search there is no process.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import Raw

from ....shared import properties
from ....shared.contracts import search as ops
from ....shared.contracts.events import Event
from ....shared.names import OPERATOR
from ....shared.vectors import check_vector
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import Embedder, NoModel
from .index_client import IndexLost
from .indexing import Indexing
from .messages import VECTORS_FILE, Ask, DiscardVectors, Erase

T = TypeVar("T")

_MODEL_WAIT_SECS = 2  # enough to load a model from the disk, and not to download one


class Search(Feature):
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._embedder = embedder
        self._core = core
        self._indexing: Indexing | None = None

    async def answer(
        self, call: Call, request: ops.Search | ops.CountTerms | ops.Gather | ops.GatherMore
    ) -> Raw:
        query = request.query if isinstance(request, ops.Search | ops.Gather) else ops.Query()
        properties.check(query.where)
        check_vector(query.vector)
        embedding, note = await self._embed(query)

        async def attempt(indexing: Indexing) -> Raw:
            async with indexing.scope(call, request.graphs) as scope:
                question = Ask(scope.number, call.agent, request, embedding, note)
                return await indexing.ask(call, scope, question, bool(query.since or query.until))

        return await self._with_index(attempt)

    async def await_vectors(self, call: Call, request: ops.AwaitVectors) -> bool:
        async def attempt(indexing: Indexing) -> None:
            async with indexing.scope(call, request.graphs) as scope:
                await self._embedder.embed("")  # the query that follows needs it loaded
                await indexing.embed_all(call, scope)

        try:
            with suppress(NoModel):  # there is nothing to wait for, as the search will say
                await asyncio.wait_for(self._with_index(attempt), request.wait)
        except TimeoutError:
            return False
        return True

    async def reembed(self, call: Call, request: ops.Reembed) -> Raw:
        async def attempt(indexing: Indexing) -> Raw:
            async with indexing.scope(call, request.graphs) as scope:
                question = DiscardVectors(scope.number, call.agent == OPERATOR)
                return await indexing.ask(call, scope, question)

        return await self._with_index(attempt)

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Remove all trace of nodes, or of a whole graph, from the index and from its file.
        The removal from the graph must be committed. The graph may be frozen."""
        if self._indexing or (self._core.settings.data_folder / VECTORS_FILE).exists():
            await self._with_index(lambda it: it.index.erase(graph, Erase(graph, nodes)))

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if self._indexing and not self._indexing.index.lost:
            self._indexing.observe(loaded, events)

    async def close(self) -> None:
        if self._indexing:
            await self._indexing.close()

    async def _embed(self, query: ops.Query) -> tuple[bytes | None, str | None]:
        """The embedding, as `Ask` takes it, and why there is none if one was wanted."""
        if query.mode == "keywords" or query.vector or not query.text.strip():
            return None, None
        try:
            if embedding := await self._embedder.embed_within(_MODEL_WAIT_SECS, query.text):
                return embedding, None
        except NoModel as error:
            return None, f"keywords only: {error}"
        return b"", "keywords only: the embedding model is still loading"

    async def _with_index(self, attempt: Callable[[Indexing], Awaitable[T]]) -> T:
        with suppress(IndexLost):
            return await attempt(self._current())
        return await attempt(self._current())

    def _current(self) -> Indexing:
        if self._indexing is None or self._indexing.index.lost:
            self._indexing = Indexing(self._core, self._embedder)
        return self._indexing
