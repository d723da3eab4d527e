"""One life of the index process: its scopes, its background embedding and its memory."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count
from time import monotonic

from msgspec import Raw, msgpack

from ....shared.contracts.events import Event
from ....shared.limits import MIB
from ....shared.names import DIRECTORY, INTERNAL_KINDS
from ...concurrency.waiting import NotYet, when_ready
from ...runtime.call import Call
from ...runtime.core import Core
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import RETRY_SECS, Embedder, NoModel
from .index_client import IndexClient, IndexLost
from .messages import KeepVectors, ListUnembedded, Question, Text
from .scopes import Everything, Outdated, Scope, changes_access, check_readable

_IDLE_SECS = 540  # a little less than a worker lasts unused
_IN_USE_SECS = 10  # a scope used this lately stays, even over the budget: it would only thrash
_MAX_SCOPES = 1024
_SWEEP_SECS = 1


class Indexing:
    def __init__(self, core: Core, embedder: Embedder) -> None:
        self._embedder = embedder
        self.index = IndexClient(core, embedder.model, self._start_embedding)
        self._core = core
        self._numbers = count()
        self._scopes: OrderedDict[str | frozenset[str], Scope] = OrderedDict()  # idlest first
        self._views: dict[str, Everything] = {}
        self._embedding_turn = asyncio.Lock()
        self._embedding: asyncio.Task[None] | None = None
        self._sweeping = asyncio.create_task(self._sweep())

    @asynccontextmanager
    async def scope(self, call: Call, named: list[str] | None) -> AsyncIterator[Scope]:
        await when_ready(partial(check_readable, call, named or ()))
        key = call.agent if named is None else frozenset(named)
        scope = self._scopes.pop(key, None)
        if scope is None and named is None:
            scope = self._views[call.agent] = Everything(next(self._numbers), self.index)
        self._scopes[key] = scope = scope or Scope(next(self._numbers), self.index)
        scope.users += 1
        try:
            await scope.refresh(call, named)
            yield scope
        finally:
            scope.users -= 1
            scope.used_at = monotonic()

    async def ask(self, call: Call, scope: Scope, question: Question, dated: bool = False) -> Raw:
        while True:
            try:
                confirm = partial(scope.confirm, call)
                return await self.index.ask(question, scope.graphs, confirm, dated)
            except NotYet as later:
                await asyncio.shield(later.until)
            except Outdated:
                await scope.refresh(call, None)

    async def embed_all(self, call: Call, scope: Scope) -> None:
        """Its rounds alternate with the background's, so a backlog elsewhere does not hold it."""
        lacking = msgpack.decode(await self.ask(call, scope, ListUnembedded(scope.number)))
        while lacking:
            lacking = await self._embed_some(scope.number)

    async def close(self) -> None:
        for task in {self._embedding, self._sweeping} - {asyncio.current_task()}:
            if task:
                task.cancel()
        self._scopes.clear()
        await self.index.close()

    def observe(self, loaded: LoadedGraph, events: list[Event]) -> None:
        if loaded.name == DIRECTORY:
            for view in self._views.values():
                view.doubt_all()
        elif loaded.kind not in INTERNAL_KINDS:
            self.index.observe(loaded.name, events)
            if self._views and changes_access(events):
                for view in self._views.values():
                    view.doubt(loaded.name)

    async def _embed_some(self, scope: int | None) -> bool:
        async with self._embedding_turn:
            texts = msgpack.decode(await self.index.ask(ListUnembedded(scope)), type=list[Text])
            if texts:
                vectors = await self._embedder.embed_in_bulk([text.text for text in texts])
                await self.index.ask(KeepVectors(texts, vectors))
            return bool(texts)

    def _start_embedding(self) -> None:
        if self._embedding is None or self._embedding.done():
            self._embedding = asyncio.create_task(self._embed_in_background())

    async def _embed_in_background(self) -> None:
        with suppress(IndexLost):
            while True:
                try:
                    if not await self._embed_some(None):
                        return
                except NoModel:
                    await asyncio.sleep(RETRY_SECS)

    async def _sweep(self) -> None:
        """Drop unwanted scopes. With the last goes the process, and so all of its memory."""
        while not self.index.lost:
            await asyncio.sleep(_SWEEP_SECS)
            if self.index.idle and all(map(self._is_abandoned, self._scopes.values())):
                break
            while key := self._unwanted():
                if isinstance(key, str):
                    del self._views[key]
                await self._scopes.pop(key).dissolve()
        await self.close()

    def _is_abandoned(self, scope: Scope) -> bool:
        embedding = self._embedding_turn.locked()
        return not (scope.users or embedding) and monotonic() - scope.used_at > _IDLE_SECS

    def _unwanted(self) -> str | frozenset[str] | None:
        # The estimate is good only once the last graphs that were dropped have been forgotten.
        heavy = self.index.estimated_bytes > self._core.settings.memory_mb * MIB
        heavy = heavy and self.index.idle
        for key, scope in [*self._scopes.items()][:-1]:
            if not scope.users and (
                len(self._scopes) > _MAX_SCOPES
                or self._is_abandoned(scope)
                or (heavy and monotonic() - scope.used_at > _IN_USE_SECS)
            ):
                return key
        return None
