"""Search, as the rest of the daemon uses it.

The index lives in a process of its own, so that neither building it nor scanning it holds up the
event loop. Until the first search there is no process, and no graph is embedded. A graph that has
vectors gets more as it is written, whether or not anyone searches it meanwhile.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import combinations
from operator import mul
from pathlib import Path
from typing import TypeVar

from msgspec import Raw

from ....shared.contracts import search as ops
from ....shared.contracts.events import Event
from ....shared.filters import matcher
from ....shared.names import INTERNAL_KINDS, OPERATOR
from ....shared.vectors import check_vector, unpack_vector
from ...runtime.call import Call
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import Embedder, NoModel
from .index_client import IndexLost
from .indexing import Indexing
from .messages import VECTORS_FILE, Ask, DiscardVectors, saved_index
from .vector_file import embedded_graphs, vector_bytes

T = TypeVar("T")

_MODEL_WAIT_SECS = 2  # enough to load a model from the disk, and not to download one

# Their cosines show what a model gives to unrelated texts: 0 with some models, 0.7 with others.
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Which compiler flag turns on warnings?",
    "Simmer the lentils until they are soft.",
    "Quarterly revenue fell short of the forecast.",
    "She practises the cello every evening.",
)
_MOST_NOISE = 0.9


class Search(Feature):
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._embedder = embedder
        self._core = core
        self._indexing: Indexing | None = None
        self._noise: float | None = None
        self._embedded: set[str] = set()
        # The graphs that are written before it is known which have vectors.
        self._written_early: set[str] | None = None
        if embedder.model and (file := core.settings.data_folder / VECTORS_FILE).exists():
            self._written_early = set()
            core.tasks.background(self._find_embedded(file, embedder.model))

    async def answer(
        self, call: Call, request: ops.Search | ops.CountTerms | ops.Gather | ops.GatherMore
    ) -> Raw:
        query = request.query if isinstance(request, ops.Search | ops.Gather) else ops.Query()
        matcher(query.where)  # refuses a bad filter before any graph is indexed
        check_vector(query.vector)
        embedding, note = await self._embed(query)

        async def attempt(indexing: Indexing) -> Raw:
            async with indexing.scope(call, request.graphs) as scope:
                noise, notes = self._noise or 0, [note] if note else []
                question = Ask(scope.number, call.agent, request, embedding, noise, notes, [])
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

    async def index_bytes(self, graphs: Sequence[str]) -> dict[str, int]:
        def measure(folder: Path) -> dict[str, int]:
            sizes = Counter(vector_bytes(folder / VECTORS_FILE, graphs))
            for graph in graphs:
                with suppress(FileNotFoundError):
                    sizes[graph] += saved_index(folder, graph).stat().st_size
            return sizes

        return await asyncio.to_thread(measure, self._core.settings.data_folder)

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        """Remove all trace of nodes, or of a whole graph, from the index and from its file.
        The removal from the graph must be committed. The graph may be frozen."""
        folder = self._core.settings.data_folder
        saved = saved_index(folder, graph)
        files = (folder / VECTORS_FILE, saved, saved.with_suffix(".new"))
        if nodes is None:
            self._embedded.discard(graph)
        if self._is_running() or any(map(Path.exists, files)):
            await self._with_index(lambda indexing: indexing.erase(graph, nodes))

    async def on_compact(self, graph: str, horizon: int) -> None:
        if self._is_running() or saved_index(self._core.settings.data_folder, graph).exists():
            await self._with_index(lambda indexing: indexing.compact(graph, horizon))

    def on_commit(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if not loaded.graph.exists and loaded.kind not in INTERNAL_KINDS:  # it has been deleted
            with suppress(OSError):
                saved_index(self._core.settings.data_folder, loaded.name).unlink()
        if loaded.name in self._embedded or self._is_running():
            self._current().observe(loaded, events)
        if self._written_early is not None:
            self._written_early.add(loaded.name)

    async def close(self) -> None:
        if self._indexing and self._is_running():
            await self._indexing.close()

    async def _embed(self, query: ops.Query) -> tuple[bytes | None, str | None]:
        """The embedding, as `Ask` takes it, and why there is none if one was wanted."""
        if query.mode == "keywords" or query.vector or not query.text.strip():
            return None, None
        try:
            if embedding := await self._embedder.embed_within(_MODEL_WAIT_SECS, query.text):
                if self._noise is None:
                    self._noise = await self._measure_noise()
                return embedding, None
        except NoModel as error:
            return None, f"keywords only: {error}"
        return b"", ops.MODEL_LOADING

    async def _measure_noise(self) -> float:
        vectors = [unpack_vector(await self._embedder.embed(text)) for text in _UNRELATED]
        cosines: list[float] = [sum(map(mul, *pair)) for pair in combinations(vectors, 2)]
        return min(max(min(cosines), 0), _MOST_NOISE)

    async def _find_embedded(self, file: Path, model: str) -> None:
        self._embedded.update(await asyncio.to_thread(embedded_graphs, file, model))
        written, self._written_early = self._written_early, None
        for name in self._embedded.intersection(written or ()):
            self._current().follow(name)

    async def _with_index(self, attempt: Callable[[Indexing], Awaitable[T]]) -> T:
        with suppress(IndexLost):
            return await attempt(self._current())
        return await attempt(self._current())

    def _is_running(self) -> bool:
        return self._indexing is not None and not self._indexing.index.lost

    def _current(self) -> Indexing:
        if self._indexing is None or self._indexing.index.lost:
            self._indexing = Indexing(self._core, self._embedder, self._embedded)
        return self._indexing
