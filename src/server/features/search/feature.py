"""Search as the rest of the daemon uses it, and the handlers of its operations.

The index lives in a process of its own, so that neither building it nor scanning it holds up the
event loop. Until the first search there is no process, and no graph is embedded. A graph that has
vectors gets more as it is written, whether or not anyone searches it meanwhile.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, datetime
from itertools import combinations
from operator import mul
from pathlib import Path
from typing import TypeVar

from msgspec import Raw

from ....shared.contracts import search as ops
from ....shared.contracts.events import Event
from ....shared.errors import InvalidRequest
from ....shared.filters import matcher
from ....shared.names import INTERNAL_KINDS, OPERATOR
from ....shared.periods import period_in
from ....shared.times import parse_time
from ....shared.vectors import check_vector, unpack_vector
from ...runtime.call import Call, handler
from ...runtime.core import Core
from ...runtime.feature import Feature
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import Embedder, NoModel
from ..embedding.encoding import UNRELATED_SENTENCES, Encoding
from .index_client import IndexLost
from .indexing import Indexing
from .protocol import VECTORS_FILE, CallerRequest, DiscardVectors, saved_index
from .vector_file import embedded_graphs, vector_bytes

T = TypeVar("T")

_MODEL_WAIT_SECS = 2  # enough to load a model from the disk, and not to download one

_MOST_NOISE = 0.9


class Search(Feature):
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._embedder = embedder
        self._core = core
        self._indexing: Indexing | None = None
        self._noise: float | None = None
        self._embedded: set[str] = set()
        # Graphs that are written while it is not yet known which graphs have vectors.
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
        now = _present(query.now)
        period = period_in(query.text, now)
        needs_times = bool(query.since or query.until or period)
        encoding, note = await self._encode(query)

        async def attempt(indexing: Indexing) -> Raw:
            async with indexing.scope(call, request.graphs) as scope:
                question = CallerRequest(
                    scope=scope.number,
                    agent=call.agent,
                    request=request,
                    encoding=encoding,
                    noise=self._noise or 0,
                    notes=[note] if note else [],
                    missing=[],
                    now=now.timestamp(),
                    period=period,
                )
                return await indexing.ask(call, scope, question, needs_times)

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
        """Removes all trace of nodes, or of a whole graph, from the index and from its files.

        Their removal from the graph must already be committed. The graph may be frozen.
        """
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

    async def _encode(self, query: ops.Query) -> tuple[Encoding | None, str | None]:
        """Returns the query's encoding, and a note for the caller if it should have had one."""
        if query.mode == "keywords" or query.vector or not query.text.strip():
            return None, None
        try:
            if encoding := await self._embedder.encode_query(query.text, _MODEL_WAIT_SECS):
                if self._noise is None:
                    self._noise = await self._measure_noise()
                return encoding, None
        except NoModel as error:
            return None, f"keywords only: {error}"
        return Encoding(b""), ops.MODEL_LOADING

    async def _measure_noise(self) -> float:
        """Returns the cosine of unrelated texts: 0 with some models, and 0.7 with others."""
        vectors = [unpack_vector(await self._embedder.embed(text)) for text in UNRELATED_SENTENCES]
        cosines: list[float] = [sum(map(mul, *pair)) for pair in combinations(vectors, 2)]
        return min(max(min(cosines), 0), _MOST_NOISE)

    async def _find_embedded(self, file: Path, model: str) -> None:
        self._embedded.update(await asyncio.to_thread(embedded_graphs, file, model))
        written, self._written_early = self._written_early, None
        for name in self._embedded.intersection(written or ()):
            self._current().follow(name)

    async def _with_index(self, attempt: Callable[[Indexing], Awaitable[T]]) -> T:
        """Runs `attempt`, and once more on a new index process if the first one is lost."""
        with suppress(IndexLost):
            return await attempt(self._current())
        return await attempt(self._current())

    def _is_running(self) -> bool:
        return self._indexing is not None and not self._indexing.index.lost

    def _current(self) -> Indexing:
        if self._indexing is None or self._indexing.index.lost:
            self._indexing = Indexing(self._core, self._embedder, self._embedded)
        return self._indexing


def _present(now: str | None) -> datetime:
    """Returns the time that a query gives as its present, with the offset that it was given in."""
    if now is None:
        return datetime.now()
    try:
        moment, is_local = datetime.fromisoformat(now), False
    except ValueError:
        moment, is_local = parse_time(now), True  # such as a month or a year alone
    if not MINYEAR + 100 < moment.year < MAXYEAR - 100:
        raise InvalidRequest(f"`now` is too far from the present: {now!r}")
    return moment.astimezone() if is_local else moment


# The index process packs the replies, and they go to the caller as they are.


@handler
async def search(call: Call, request: ops.Search) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def count_terms(call: Call, request: ops.CountTerms) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def gather(call: Call, request: ops.Gather) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def gather_more(call: Call, request: ops.GatherMore) -> Raw:
    return await call.feature(Search).answer(call, request)


@handler
async def await_vectors(call: Call, request: ops.AwaitVectors) -> bool:
    return await call.feature(Search).await_vectors(call, request)


@handler
async def reembed(call: Call, request: ops.Reembed) -> Raw:
    return await call.feature(Search).reembed(call, request)


@handler
async def embed(call: Call, request: ops.Embed) -> ops.Embedded:
    embedder, texts = call.feature(Embedder), request.texts
    try:
        if len(texts) == 1:  # probably a query, which must not wait behind bulk work
            return ops.Embedded(embedder.model, [await embedder.embed(texts[0])])
        return ops.Embedded(embedder.model, await embedder.embed_in_bulk(texts))
    except NoModel as error:
        return ops.Embedded(None, [], str(error))
