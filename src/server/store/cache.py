"""The graphs that are in memory. One loads on first use; the idlest leave past the budget."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from time import monotonic

from ...shared.errors import EpigraphError, StorageError
from ...shared.limits import MIB
from ...shared.names import CHANNEL_KINDS, DAEMON
from ..concurrency.scheduler import Places
from ..concurrency.waiting import NotYet, Signal, fire, new_signal, patiently
from .loaded_graph import Resident
from .loading import load
from .store import Store

logger = logging.getLogger(__name__)

_IDLE_SECS = 1  # a graph in use stays, even over the budget: evicting it would only thrash
_LARGE_IDLE_SECS = 300  # so does the latest large one, which takes seconds to load again
_LARGE_BYTES = 100 * MIB
_LOADS_PER_AGENT = 4  # a graph that is loading takes memory that nothing can evict
_FAILURE_SECS = 2  # so that calls to a damaged graph do not each replay its log


class Library:
    def __init__(self, store: Store, budget_bytes: float) -> None:
        self.bytes = 0
        self._channel_bytes = 0
        self._store = store
        self._budget_bytes = budget_bytes
        self._residents: OrderedDict[str, Resident] = OrderedDict()
        self._loading: dict[str, Signal] = {}
        self._loads = Places(_LOADS_PER_AGENT)
        self._now = monotonic()  # as of the last look for a surplus, to spare each call the clock
        self._latest_large = ""
        self._failures: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._residents)

    def __iter__(self) -> Iterator[Resident]:
        """Idlest first."""
        return iter(list(self._residents.values()))

    def peek(self, name: str) -> Resident | None:
        return self._residents.get(name)

    def get(self, name: str, agent: str = DAEMON) -> Resident:
        """The graph, which may hold uncommitted events. Raises `NotYet` while it loads."""
        resident = self._residents.get(name)
        if resident is None:
            if name in self._failures:
                raise StorageError(self._failures[name])
            if name not in self._loading:
                self._loading[name] = asyncio.create_task(self._load(name, agent))
            raise NotYet(self._loading[name])
        if resident.used_at != self._now:
            resident.used_at = self._now
            self._residents.move_to_end(name)
        return resident

    def committed(self, name: str) -> Resident:
        """The graph, with nothing in it that could be lost. Raises `NotYet` until it is so."""
        resident = self.get(name)
        resident.check_readable()
        return resident

    @asynccontextmanager
    async def frozen(self, name: str) -> AsyncIterator[Resident]:
        """A committed graph that only the holder may change, however many turns it takes."""

        def freeze() -> Resident:
            resident = self.peek(name) or self.get(name)  # a checkpoint does not count as a use
            resident.check_readable()
            if resident.frozen:
                raise NotYet(resident.frozen)
            return resident

        resident = await patiently(freeze)
        resident.frozen = thawed = new_signal()
        try:
            yield resident
        finally:
            resident.frozen = None
            fire(thawed)

    @contextmanager
    def rewriting(self, resident: Resident) -> Iterator[None]:
        """Hide a frozen graph while it changes over many turns. If that is cut short, forget it."""
        resident.hidden = True
        try:
            yield
        except BaseException:
            self.discard(resident)
            raise
        finally:
            resident.hidden = False

    def discard(self, resident: Resident) -> None:
        """Drop a graph from memory. Its next use loads what is committed."""
        if self._residents.get(resident.name) is resident:
            del self._residents[resident.name]
            self._count(resident, 0)
            resident.release_readers()

    def reweigh(self, resident: Resident) -> None:
        estimate = resident.graph.estimated_bytes
        if resident.recent:
            estimate += resident.recent.estimated_bytes
        self._count(resident, estimate)
        if estimate > _LARGE_BYTES:
            self._latest_large = resident.name

    def surplus(self, limit: int) -> list[Resident]:
        """Up to `limit` of the graphs that must go to meet the budget, idlest first.

        Any agent can open channels without end, so those in use go too if they alone pass it.
        """
        excess = self.bytes - self._budget_bytes
        channel_excess = self._channel_bytes - self._budget_bytes
        now, self._now = self._now, monotonic()  # so one in use is not idle, however late this is
        chosen: list[Resident] = []
        for resident in self._residents.values():
            idle_secs = now - resident.used_at
            in_use = idle_secs < _IDLE_SECS
            if (channel_excess if in_use else excess) <= 0 or len(chosen) == limit:
                break
            is_channel = resident.kind in CHANNEL_KINDS
            spared = resident.name == self._latest_large and idle_secs < _LARGE_IDLE_SECS
            if not (resident.busy or spared or (in_use and not is_channel)):
                chosen.append(resident)
                excess -= resident.counted_bytes
                channel_excess -= resident.counted_bytes * is_channel
        return chosen

    def _count(self, resident: Resident, size: int) -> None:
        growth, resident.counted_bytes = size - resident.counted_bytes, size
        self.bytes += growth
        if resident.kind in CHANNEL_KINDS:
            self._channel_bytes += growth

    async def _load(self, name: str, agent: str) -> None:
        try:
            async with self._loads[agent]:
                resident = await load(self._store, name)
        except Exception as error:
            expected = isinstance(error, EpigraphError)
            logger.error("cannot load %r: %s", name, error, exc_info=not expected)
            self._failures[name] = str(error) if expected else f"cannot load graph {name!r}"
            asyncio.get_running_loop().call_later(_FAILURE_SECS, self._failures.pop, name)
        else:
            resident.used_at = self._now
            self._residents[name] = resident
            self.reweigh(resident)
        finally:
            del self._loading[name]
