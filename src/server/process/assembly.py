"""The parts of one daemon, wired together. Handlers reach them through `call.shard`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from ...shared.contracts.events import Event
from ...shared.errors import EpigraphError
from ...shared.folders import fingerprint
from ...shared.limits import HEARTBEAT_SECS, MIB
from ...shared.names import CHANNEL_KINDS
from ...shared.settings import Settings
from ...shared.wire.busy_poll import Vigil
from ..concurrency.waiting import Watch
from ..features.channels import state
from ..features.channels.backfill import fill_missing_embeddings
from ..features.compute.feature import Compute
from ..features.elements.uploads import Uploads
from ..features.embedding.embedder import Embedder
from ..features.history.erasure import finish_purges
from ..features.history.pasts import Pasts
from ..features.history.touches import TouchIndexes
from ..features.intent.feature import Intent
from ..features.search.feature import Search
from ..features.shards.feature import Shards
from ..features.taxonomy.feature import Taxonomies
from ..net.sessions import Sessions
from ..runtime.disk_reserve import Rations
from ..runtime.dispatch import Dispatcher
from ..runtime.gate import Gate
from ..runtime.health import Health
from ..store.cache import Library
from ..store.checkpoints import Upkeep
from ..store.journal import Journal
from ..store.loaded_graph import Resident
from ..store.store import Store
from . import features as operations  # noqa: F401  (registers the handlers)

T = TypeVar("T")

logger = logging.getLogger(__name__)

_GRAPHS_SHARE_OF_MEMORY = 0.75  # the rest is the interpreter, buffers and the allocator's slack
_EVICTION_SECS = 0.25
_DISK_SECS = 0.5  # between looks at the free space


class Shard:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.started_at = datetime.now(UTC)
        self.fingerprint = fingerprint(settings.data_folder)
        self.listening: list[str] = []
        self.stopping = asyncio.Event()
        self.quota_bytes = settings.quota_mb * MIB
        self.rations = Rations(settings)
        self.store = store
        self.library = Library(self.store, settings.memory_mb * MIB * _GRAPHS_SHARE_OF_MEMORY)
        self.journal = Journal(self.store.committer, self.library)
        self.upkeep = Upkeep(self.store, self.library)
        self.shards = Shards(self)
        self.gate = Gate(self.store, self.library)
        self.dispatcher = Dispatcher(self.gate, self.journal)
        self.sessions = Sessions()
        self.vigil = Vigil(asyncio.get_running_loop().call_soon)
        self.watch = Watch()
        self.uploads = Uploads()
        self.embedder = Embedder(settings.embedding_model)
        self.taxonomies = Taxonomies(self)
        self.health = Health(self)
        self.pasts = Pasts(self.store)
        self.touches = TouchIndexes(self.store)
        self.compute = Compute(self)
        self.intent = Intent(self)
        self.search = Search(self)
        self.journal.observers.append(partial(_wake_listeners, self.watch))
        self._spawned: set[asyncio.Task[Any]] = set()
        self._chores = [
            _every(HEARTBEAT_SECS, self.sessions.send_heartbeats),
            _every(_EVICTION_SECS, self.upkeep.evict),
            _every(_EVICTION_SECS, self.pasts.expire),
            _every(_DISK_SECS, self.rations.look_at_disk),
            asyncio.create_task(finish_purges(self)),
            asyncio.create_task(fill_missing_embeddings(self)),
        ]
        if settings.checkpoint_secs:
            self._chores.append(_every(settings.checkpoint_secs, self.upkeep.checkpoint))

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """A task that outlives its caller's connection, and that a clean stop waits for."""
        task = asyncio.create_task(work)
        self._spawned.add(task)
        task.add_done_callback(self._spawned.discard)
        return task

    async def see_through(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for work that must end even if its caller goes away, and misses its error."""
        task = self.spawn(work)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return await asyncio.shield(task)

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await self.sessions.dismiss_all()
        await self.journal.settled()
        await asyncio.gather(*self._spawned, return_exceptions=True)
        await self.compute.close()
        await self.search.close()
        await self.taxonomies.close()
        await self.embedder.close()
        try:
            if self.settings.persist_on_shutdown:
                await self.upkeep.checkpoint()
        finally:
            self.store.close()


def _wake_listeners(watch: Watch, resident: Resident, events: list[Event]) -> None:
    watch.notify(resident.name)
    if resident.kind in CHANNEL_KINDS:
        for key in state.awaited_marks(resident.graph):
            watch.notify(key)


def _every(seconds: float, chore: Callable[[], Awaitable[object]]) -> "asyncio.Task[None]":
    async def repeat() -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                await chore()
            except Exception as error:
                expected = isinstance(error, EpigraphError)
                logger.error("%s failed: %s", chore.__name__, error, exc_info=not expected)

    return asyncio.create_task(repeat())
