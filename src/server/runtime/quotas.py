"""Limits how large agents may make graphs and batches. The operator has no quota on graphs.

Each graph has a quota. `agent:ID` shares its quota with every `agent:ID/NAME` on its shard, and a
team's graphs share one in the same way. Each channel and each user's memory has its own, and only
the cache bounds their sum.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from ...shared.contracts.events import Change
from ...shared.errors import LimitExceeded, StorageError
from ...shared.limits import SLICE_ITEMS
from ...shared.names import OPERATOR, PLAIN_KINDS, Kind, is_user_memory
from ..concurrency.steps import pause
from ..concurrency.tasks import Tasks
from ..concurrency.waiting import NotYet
from ..graph.inheritance import INHERITS, inherits
from ..store.cache import GraphCache
from ..store.loaded_graph import LoadedGraph
from ..store.store import Store
from .caller import CallInfo

_SHARING = (Kind.AGENT, Kind.TEAM)
_BATCH_SHARE = 0.25  # a batch takes about four times its packed size while it is applied


class Quotas:
    """Checks writes against the quota, and tracks the sizes of graphs that share one.

    The sizes of an agent's or team's graphs are read from the store before the first write to any
    of them, so graphs that are not in memory count too.
    """

    def __init__(self, store: Store, graphs: GraphCache, tasks: Tasks, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self.totals: dict[str, int] = {}
        """The total size of each agent's or team's graphs, for those that have more than one."""
        self._sizes: dict[str, int] = {}
        self._read: set[str] = set()  # the parents with other graphs whose sizes have been read
        self._reading: dict[str, asyncio.Task[None]] = {}
        self._store = store
        self._graphs = graphs
        self._tasks = tasks

    def check_growth(self, call: CallInfo, changes: Iterable[Change]) -> None:
        """Raise if the graph is over its quota and the changes add or enlarge anything."""
        graph = call.loaded.graph
        if self.is_full(call) and (not graph.exists or any(map(graph.grows_by, changes))):
            raise self.exceeded(call)

    def is_full(self, call: CallInfo) -> bool:
        quota = self.max_bytes * call.request.quota_factor
        return call.agent != OPERATOR and self.used(call.loaded) > quota

    def exceeded(self, call: CallInfo) -> LimitExceeded:
        """Return the error for a write that the quota does not allow."""
        parent = call.loaded.parent or call.loaded.name
        shared = self._shares(call.loaded)
        return LimitExceeded(
            f"this would take graph {call.request.graph!r} past"
            f" {f'the quota that all graphs of {parent} share,' if shared else 'its quota'} of"
            f" {self.max_bytes:.0f} bytes: remove something, or raise graph_service_quota_mb"
        )

    def check_batch_size(self, call: CallInfo, size: int) -> None:
        """Raise if the batches that an agent has under way take too much memory."""
        limit = self.max_bytes * (1 if call.agent == OPERATOR else _BATCH_SHARE)
        if size > limit:
            raise LimitExceeded(
                f"the batches under way are past the quota of {limit:.0f} bytes:"
                " send smaller ones, or raise graph_service_quota_mb"
            )

    def prepare(self, loaded: LoadedGraph) -> None:
        """Get the sizes that a write's check needs. Raises `NotYet` while they are being read."""
        if loaded.is_user_memory:
            return
        parent = loaded.parent or loaded.name
        if not loaded.knows_quota and loaded.kind in _SHARING and parent not in self._read:
            if parent not in self._reading:
                self._reading[parent] = self._tasks.spawn(self._read_sizes(parent, loaded))
            elif self._reading[parent].done():
                self._reading.pop(parent).result()  # raises what went wrong
            raise NotYet(self._reading[parent])
        loaded.knows_quota = True
        if loaded.parent and loaded.parent not in self._sizes and self._shares(loaded):
            with suppress(StorageError):  # a damaged parent must not stop the others
                self.count(loaded.parent, self._graphs.get(loaded.parent).graph.live_bytes)

    def used(self, loaded: LoadedGraph) -> int:
        """Return the bytes that count against a graph's quota, after updating its own size."""
        if not self._shares(loaded):
            return loaded.graph.live_bytes
        self.count(loaded.name, loaded.graph.live_bytes if loaded.graph.exists else 0)
        return self.totals[loaded.parent or loaded.name]

    def on_commit(self, loaded: LoadedGraph, events: object) -> None:
        if loaded.parent or loaded.name in self.totals:
            self.used(loaded)

    def count(self, name: str, size: int) -> None:
        """Record a graph's size, and update its parent's total."""
        parent = name.partition("/")[0]
        self.totals[parent] = self.totals.get(parent, 0) + size - self._sizes.get(name, 0)
        self._sizes[name] = size
        if not size and name != parent:  # or each name that an agent tries would stay in memory
            del self._sizes[name]

    def forget(self, name: str) -> None:
        """Stop counting a graph that has left this shard."""
        if name in self._sizes:
            self.count(name, 0)

    async def _read_sizes(self, parent: str, loaded: LoadedGraph) -> None:
        after = ""
        while sizes := await self._store.graphs_with(INHERITS, f"{parent}/", after, SLICE_ITEMS):
            for name, size in sizes.items():
                if name not in self._sizes and not is_user_memory(name):
                    self.count(name, size)
                await pause()
            after = max(sizes)
        if after or loaded.parent:  # most agents have one graph, and so take no room here
            self._read.add(parent)
        loaded.knows_quota = True
        del self._reading[parent]

    def _shares(self, loaded: LoadedGraph) -> bool:
        if loaded.parent:
            is_plain = loaded.kind in PLAIN_KINDS and not loaded.is_user_memory
            return is_plain and inherits(loaded.graph)
        return loaded.name in self.totals
