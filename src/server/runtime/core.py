"""The parts of a daemon that every call may use. Handlers reach them through `call.core`."""

from ...shared.limits import MIB
from ...shared.settings import Settings
from ..concurrency.tasks import Tasks
from ..concurrency.waiting import Watch
from ..store.cache import GraphCache
from ..store.journal import Journal
from ..store.loaded_graph import LoadedGraph
from ..store.store import Store
from .disk_reserve import DiskReserve
from .gate import Gate
from .memory import MemoryBudget
from .quotas import Quotas
from .registry import Registry

_GRAPHS_AND_WORKERS_SHARE = 0.75  # the rest is the interpreter, other caches, buffers and slack


class Core:
    """The store, the cache of graphs, the journal, the gate and the other shared parts."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.store = store
        self.graphs = GraphCache(store, settings.memory_mb * MIB * _GRAPHS_AND_WORKERS_SHARE)
        self.memory = MemoryBudget(self.graphs)
        self.journal = Journal(store, self.graphs)
        self.tasks = Tasks()
        self.quotas = Quotas(store, self.graphs, self.tasks, settings.quota_mb * MIB)
        self.gate = Gate(store, self.graphs, self.quotas, settings.memory_mb)
        self.disk_reserve = DiskReserve(settings)
        self.watch = Watch()
        """Wakes the calls that wait for a graph to change."""
        self.features = Registry()
        self.journal.observers.append(lambda loaded, _: self.watch.notify(loaded.name))
        self.journal.observers.append(self.quotas.on_commit)

    def epoch(self, loaded: LoadedGraph) -> int:
        """Return when a graph was last restored from a backup, in microseconds, or 0 if never.

        A restore makes a graph reuse version numbers. Adding the epoch to a version gives a number
        that is never issued twice. A graph that came from another shard keeps that shard's epoch
        until this one is restored.
        """
        own = self.store.epoch
        moved, arrived_in = loaded.info.epoch or (own, own)
        return moved if arrived_in == own else own
