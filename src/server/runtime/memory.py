"""The one account of memory. Graphs and worker processes share most of the budget.

Graphs count by their estimates, with all that is derived from them, and workers by their resident
size. Past the budget, idle workers are stopped first, and the cache of graphs makes up the rest.
What is in use stays, since it would only be loaded again. Each other cache has a fixed share.
"""

import asyncio
import ctypes
from contextlib import suppress
from weakref import WeakKeyDictionary

from ..concurrency.worker import Worker
from ..store.cache import GraphCache

_KEEP_SECS = 30  # so that starting a worker again takes a few hundredths of the time at most


class MemoryBudget:
    def __init__(self, graphs: GraphCache) -> None:
        self._graphs = graphs
        self._keep_secs = WeakKeyDictionary[Worker, float]()

    @property
    def is_exceeded(self) -> bool:
        return self._graphs.excess_bytes > 0

    def worker(self, module: str, *arguments: str, keep_secs: float = _KEEP_SECS) -> Worker:
        """One whose memory counts. Past the budget, it is stopped once unused for `keep_secs`."""
        worker = Worker(module, *arguments)
        self._keep_secs[worker] = keep_secs
        return worker

    async def balance(self) -> None:
        """Measure the workers, and stop the idlest until the budget is met."""
        running = {worker: worker.pid for worker in self._keep_secs if worker.pid}
        sizes = await asyncio.to_thread(_resident_bytes, running) if running else {}
        self._graphs.worker_bytes = sum(sizes.values())
        for worker in sorted(sizes, key=lambda worker: -worker.idle_secs):
            if self.is_exceeded and worker.idle_secs > self._keep_secs[worker]:
                self._graphs.worker_bytes -= sizes[worker]
                await worker.close()

    async def release_free_pages(self) -> None:
        """glibc keeps the freed pages that lie between others, such as those of evicted graphs."""
        if self.is_exceeded and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            await asyncio.to_thread(trim, 0)


def _resident_bytes(pids: dict[Worker, int]) -> dict[Worker, int]:
    import psutil  # slow to import, and a daemon with no worker needs none of it

    sizes = {}
    for worker, pid in pids.items():
        with suppress(psutil.Error):  # it has just ended
            sizes[worker] = psutil.Process(pid).memory_info().rss
    return sizes
