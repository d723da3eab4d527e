"""The graphs that are in memory. Each loads on first use, and idle ones are evicted."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from time import monotonic

from ...shared.errors import EpigraphError, StorageError
from ...shared.limits import MIB
from ...shared.names import DAEMON, Kind
from ..concurrency.scheduler import KeyedSemaphore
from ..concurrency.waiting import NotYet, Signal, fire, new_signal, when_ready
from .loaded_graph import LoadedGraph
from .loading import load
from .store import Store

logger = logging.getLogger(__name__)

LONG_IDLE_SECS = 300
"""How long something that takes seconds to load is kept unused, even over the budget."""

_IDLE_SECS = 1  # a graph in use stays, even over the budget: evicting it would only thrash
_LARGE_BYTES = 100 * MIB
_LOADS_PER_AGENT = 4  # a graph that is loading takes memory that nothing can evict
_FAILURE_SECS = 2  # so that calls to a damaged graph do not each replay its log


class GraphCache:
    def __init__(self, store: Store, budget_bytes: float) -> None:
        self.bytes = 0
        self.worker_bytes = 0
        """The memory of the worker processes, which counts against the same budget."""
        self.past_bytes = 0
        """The memory of graphs rebuilt as of a past version, which counts against it too."""
        self.unlimited_kinds: frozenset[Kind] = frozenset()
        """The kinds of graph of which an agent may make any number. The cache limits their sum."""
        self._unlimited_bytes = 0
        self._store = store
        self._budget_bytes = budget_bytes
        self._graphs: OrderedDict[str, LoadedGraph] = OrderedDict()
        self._loading: dict[str, Signal] = {}
        self._loads = KeyedSemaphore(_LOADS_PER_AGENT)
        self._now = monotonic()  # updated by `surplus`, so that `get` need not read the clock
        self._latest_large = ""
        self._failures: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._graphs)

    def __iter__(self) -> Iterator[LoadedGraph]:
        """Iterate over the loaded graphs, the least recently used first."""
        return iter(list(self._graphs.values()))

    @property
    def excess_bytes(self) -> float:
        return self.bytes + self.worker_bytes + self.past_bytes - self._budget_bytes

    def peek(self, name: str) -> LoadedGraph | None:
        return self._graphs.get(name)

    def get(self, name: str, agent: str = DAEMON) -> LoadedGraph:
        """Return a graph, which may hold uncommitted events. Raises `NotYet` while it loads."""
        loaded = self._graphs.get(name)
        if loaded is None:
            if name in self._failures:
                raise StorageError(self._failures[name])
            if name not in self._loading:
                self._loading[name] = asyncio.create_task(self._load(name, agent))
            raise NotYet(self._loading[name])
        if loaded.used_at != self._now:
            loaded.used_at = self._now
            self._graphs.move_to_end(name)
        return loaded

    def committed(self, name: str) -> LoadedGraph:
        """Return a graph with no uncommitted events. Raises `NotYet` until there are none."""
        loaded = self.get(name)
        loaded.check_readable()
        return loaded

    @asynccontextmanager
    async def frozen(self, name: str) -> AsyncIterator[LoadedGraph]:
        """Lock a committed graph against other writers, for as many turns of the loop as needed."""

        def freeze() -> LoadedGraph:
            loaded = self.peek(name) or self.get(name)  # a checkpoint does not count as a use
            loaded.check_readable()
            if loaded.frozen:
                raise NotYet(loaded.frozen)
            return loaded

        loaded = await when_ready(freeze)
        loaded.frozen = thawed = new_signal()
        try:
            yield loaded
        finally:
            loaded.frozen = None
            fire(thawed)

    @contextmanager
    def rewriting(self, loaded: LoadedGraph) -> Iterator[None]:
        """Hide a frozen graph from readers while it changes. If that fails, discard the graph."""
        loaded.hidden = True
        try:
            yield
        except BaseException:
            self.discard(loaded)
            raise
        finally:
            loaded.hidden = False

    def install(self, loaded: LoadedGraph) -> None:
        """Put in a graph that could not be loaded, and has been rebuilt by other means."""
        self._failures.pop(loaded.name, None)
        self._graphs[loaded.name] = loaded
        self.recount(loaded)

    def discard(self, loaded: LoadedGraph) -> None:
        """Drop a graph from memory. Its next use loads what is committed."""
        if self._graphs.get(loaded.name) is loaded:
            del self._graphs[loaded.name]
            self._count(loaded, 0)
            loaded.release_readers()

    def recount(self, loaded: LoadedGraph) -> None:
        if self._graphs.get(loaded.name) is not loaded:
            return  # it has been discarded, or is a copy
        estimate = loaded.graph.estimated_bytes
        if loaded.recent:
            estimate += loaded.recent.estimated_bytes
        for state in loaded.derived.values():
            estimate += state.estimated_bytes
        self._count(loaded, estimate)
        if estimate > _LARGE_BYTES:
            self._latest_large = loaded.name

    def surplus(self, limit: int) -> list[LoadedGraph]:
        """Return up to `limit` graphs to evict in order to meet the budget, the idlest first.

        A graph in use is chosen only if it is of an unlimited kind, and those alone exceed the
        budget. Workers' memory beyond half of the budget evicts only graphs that have long been
        idle, since the others would just be loaded again.
        """
        excess = self.excess_bytes
        tolerated = max(self.worker_bytes - self._budget_bytes / 2, 0)
        unlimited_excess = self._unlimited_bytes - self._budget_bytes
        # Idleness is measured up to the previous call, in case this one comes late.
        now, self._now = self._now, monotonic()
        chosen: list[LoadedGraph] = []
        for loaded in self._graphs.values():
            idle_secs = now - loaded.used_at
            in_use, is_recent = idle_secs < _IDLE_SECS, idle_secs < LONG_IDLE_SECS
            to_free = unlimited_excess if in_use else excess - tolerated * is_recent
            if to_free <= 0 or len(chosen) == limit:
                break
            is_unlimited = self._is_unlimited(loaded)
            spared = loaded.name == self._latest_large and is_recent
            if not (loaded.busy or spared or (in_use and not is_unlimited)):
                chosen.append(loaded)
                excess -= loaded.counted_bytes
                unlimited_excess -= loaded.counted_bytes * is_unlimited
        return chosen

    def _is_unlimited(self, loaded: LoadedGraph) -> bool:
        """Whether no quota bounds the sum of such graphs, so that the cache has to."""
        return loaded.is_user_memory or loaded.kind in self.unlimited_kinds

    def _count(self, loaded: LoadedGraph, size: int) -> None:
        growth, loaded.counted_bytes = size - loaded.counted_bytes, size
        self.bytes += growth
        if self._is_unlimited(loaded):
            self._unlimited_bytes += growth

    async def _load(self, name: str, agent: str) -> None:
        try:
            async with self._loads[agent]:
                loaded = await load(self._store, name)
        except Exception as error:
            expected = isinstance(error, EpigraphError)
            logger.error("cannot load %r: %s", name, error, exc_info=not expected)
            self._failures[name] = str(error) if expected else f"cannot load graph {name!r}"
            asyncio.get_running_loop().call_later(_FAILURE_SECS, self._failures.pop, name, None)
        else:
            loaded.used_at = self._now
            if name not in self._graphs:
                self.install(loaded)
        finally:
            del self._loading[name]
