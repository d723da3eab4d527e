"""Manages one index process from its start to its end: its scopes, embedding and memory."""

import asyncio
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
from ...store.cache import LONG_IDLE_SECS
from ...store.loaded_graph import LoadedGraph
from ..embedding.embedder import RETRY_SECS, Embedder, NoModel
from .following import Follower
from .index_client import IndexClient, IndexLost
from .protocol import (
    CallerRequest,
    Compacted,
    Erase,
    IndexRequest,
    KeepVectors,
    ListUnembedded,
    PendingPassage,
    Reply,
    Save,
)
from .scopes import AgentScope, Outdated, Scope, changes_access, check_readable

_IDLE_SECS = 540  # a little less than an unused worker process lives
_IN_USE_SECS = 10  # a scope used this recently is kept even over the budget
_SHARE_OF_MEMORY = 0.4  # past this share of the budget, idle scopes are dropped
_MAX_SCOPES = 1024
_SWEEP_SECS = 1
_LAST_SAVE_SECS = 10

Key = str | frozenset[str]
"""Identifies a scope: an agent's id for all that it may read, or the names of graphs."""


class Indexing:
    def __init__(self, core: Core, embedder: Embedder, embedded: set[str]) -> None:
        """Starts no process yet. Graphs that get vectors are added to `embedded`."""
        self.index = IndexClient(core, embedder.model, self._note_reply)
        self._follower = Follower(core, self.index)
        self._core = core
        self._embedder = embedder
        self._embedded = embedded
        self._numbers = count()
        self._scopes: dict[Key, Scope] = {}  # idlest first
        self._views: dict[str, AgentScope] = {}
        self._estimated_bytes = 0
        self._unsaved = False
        self._embedding_turn = asyncio.Lock()
        self._embedding: asyncio.Task[None] | None = None
        self._sweeping = core.tasks.background(self._sweep())

    @asynccontextmanager
    async def scope(self, call: Call, named: list[str] | None) -> AsyncIterator[Scope]:
        await when_ready(partial(check_readable, call, named or ()))
        scope = self._use(call.agent if named is None else frozenset(named))
        scope.users += 1
        try:
            await scope.refresh(call, named)
            yield scope
        finally:
            scope.users -= 1
            scope.used_at = monotonic()

    async def ask(
        self, call: Call, scope: Scope, question: IndexRequest, dated: bool = False
    ) -> Raw:
        def confirm() -> None:
            scope.confirm(call)
            failures = self._follower.failures
            failed = sorted(failures.keys() & scope.graphs)
            if failed and not isinstance(scope, AgentScope):
                raise failures[failed[0]].with_traceback(None)
            if isinstance(question, CallerRequest):
                question.missing = [f"{name!r} is left out: {failures[name]}" for name in failed]

        while True:
            try:
                return await self._follower.ask(question, scope.graphs, confirm, dated)
            except NotYet as later:
                await asyncio.shield(later.until)
            except Outdated:
                await scope.refresh(call, None)

    async def embed_all(self, call: Call, scope: Scope) -> None:
        """Embeds all of a scope's nodes. It takes turns with the background work, so that a backlog
        in other graphs does not hold it up.
        """
        while msgpack.decode(await self.ask(call, scope, ListUnembedded(scope.number))):
            while await self._embed_some(scope.number):
                pass

    async def erase(self, graph: str, nodes: set[str] | None) -> None:
        prepare = partial(self._follower.prepare_erasure, graph, nodes)
        await self.index.ask(Erase(graph, nodes), confirm=prepare)

    async def compact(self, graph: str, horizon: int) -> None:
        self._follower.note_horizon(graph, horizon)
        await self.index.ask(Compacted(graph, horizon))

    async def close(self) -> None:
        for task in {self._embedding, self._sweeping} - {asyncio.current_task()}:
            if task:
                task.cancel()
        with suppress(IndexLost, TimeoutError):
            async with asyncio.timeout(_LAST_SAVE_SECS):
                while self._may_save():
                    await self.index.ask(Save())
        await self.index.close()

    def observe(self, loaded: LoadedGraph, events: list[Event]) -> None:
        name = loaded.name
        if name == DIRECTORY:
            for view in self._views.values():
                view.recheck_all()
        elif events and loaded.kind not in INTERNAL_KINDS:
            if name in self._embedded or self._follower.holds(name):
                self.follow(name, events[-1].version)
            if self._views and changes_access(events):
                for view in self._views.values():
                    view.recheck(name)

    def follow(self, name: str, version: int | None = None) -> None:
        """Bring a graph's index and vectors up to date, though no search has asked for it."""
        if not self._follower.holds(name):
            self._use(frozenset([name])).add([name])
        self._follower.note_commit(name, version)

    def _use(self, key: Key) -> Scope:
        scope = self._scopes.pop(key, None)
        if scope is None and isinstance(key, str):
            scope = self._views[key] = AgentScope(next(self._numbers), self._follower)
        self._scopes[key] = scope = scope or Scope(next(self._numbers), self._follower)
        return scope

    def _note_reply(self, reply: Reply) -> None:
        self._estimated_bytes = reply.estimated_bytes
        self._unsaved = reply.unsaved
        if reply.unembedded and (self._embedding is None or self._embedding.done()):
            self._embedding = self._core.tasks.background(self._embed_in_background())

    async def _embed_some(self, scope: int | None) -> bool:
        async with self._embedding_turn:
            texts = await self.index.ask_for(list[PendingPassage], ListUnembedded(scope))
            if texts:
                passages = [text.text for text in texts]
                encodings = await self._embedder.encode_documents(passages)
                await self.index.ask(KeepVectors(texts, encodings))
                self._embedded.update(text.graph for text in texts)
            return bool(texts)

    async def _embed_in_background(self) -> None:
        with suppress(IndexLost):
            while True:
                try:
                    if not await self._embed_some(None):
                        return
                except NoModel:
                    await asyncio.sleep(RETRY_SECS)

    async def _sweep(self) -> None:
        """Saves indexes and drops idle scopes. After the last scope, it ends the process."""
        with suppress(IndexLost):
            while not self.index.lost:
                await asyncio.sleep(_SWEEP_SECS)
                while self._may_save():
                    await self.index.ask(Save())
                if self._follower.idle and all(map(self._is_abandoned, self._scopes.values())):
                    break
                while (key := self._unwanted()) is not None:
                    if isinstance(key, str):
                        del self._views[key]
                    await self._scopes.pop(key).close()
                    await self.index.ask(None)  # for the new estimate of its memory
        await self.index.close()

    def _may_save(self) -> bool:
        return self._unsaved and not self._core.disk_reserve.in_force

    def _is_abandoned(self, scope: Scope) -> bool:
        embedding = self._embedding_turn.locked()
        idle_secs = LONG_IDLE_SECS if self._core.memory.is_exceeded else _IDLE_SECS
        return not (scope.users or embedding) and monotonic() - scope.used_at > idle_secs

    def _unwanted(self) -> Key | None:
        heavy = self._estimated_bytes > self._core.settings.memory_mb * MIB * _SHARE_OF_MEMORY
        for key, scope in [*self._scopes.items()][:-1]:
            if not scope.users and (
                len(self._scopes) > _MAX_SCOPES
                or self._is_abandoned(scope)
                or (heavy and monotonic() - scope.used_at > _IN_USE_SECS)
            ):
                return key
        return None
