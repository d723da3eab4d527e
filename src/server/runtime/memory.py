"""The one account of memory. Graphs and worker processes share most of the budget.

Graphs count by their estimates, with all that is derived from them, and workers by their resident
size. Past the budget, idle workers are stopped first, and the cache of graphs makes up the rest.
What is in use stays, since it would only be loaded again. Each other cache has a fixed share.
"""

import asyncio
import ctypes
from contextlib import suppress
from time import monotonic, process_time, thread_time
from weakref import WeakKeyDictionary

from ..concurrency.steps import watch_load
from ..concurrency.worker import Worker
from ..store.cache import GraphCache

_KEEP_SECS = 30  # so that starting a worker again takes a few hundredths of the time at most
_REST_FACTOR = 200  # allocations wait while free pages are released, so that must be rare if slow
_WORK_SECS = 0.05  # of CPU time; less leaves few pages to release


class MemoryBudget:
    def __init__(self, graphs: GraphCache) -> None:
        self._graphs = graphs
        self._keep_secs = WeakKeyDictionary[Worker, float]()
        self._rested_at = 0.0
        self._released_at = process_time()
        self._is_busy = watch_load()

    @property
    def is_exceeded(self) -> bool:
        return self._graphs.excess_bytes > 0

    def worker(self, module: str, *arguments: str, keep_secs: float = _KEEP_SECS) -> Worker:
        """One whose memory counts. Past the budget, it is stopped once unused for `keep_secs`."""
        worker = Worker(module, *arguments)
        self._keep_secs[worker] = keep_secs
        return worker

    async def balance(self) -> None:
        """Measure the workers, stop the idlest until the budget is met, and release free pages."""
        running = {worker: worker.pid for worker in self._keep_secs if worker.pid}
        sizes = await asyncio.to_thread(_resident_bytes, running) if running else {}
        self._graphs.worker_bytes = sum(sizes.values())
        for worker in sorted(sizes, key=lambda worker: -worker.idle_secs):
            if self.is_exceeded and worker.idle_secs > self._keep_secs[worker]:
                self._graphs.worker_bytes -= sizes[worker]
                await worker.close()
        has_settled = not self._is_busy() and process_time() > self._released_at + _WORK_SECS
        if (self.is_exceeded or has_settled) and monotonic() > self._rested_at:
            seconds = await asyncio.to_thread(_release_free_pages)
            self._rested_at = monotonic() + _REST_FACTOR * seconds
            self._released_at = process_time()


def _release_free_pages() -> float:
    """glibc keeps those that lie between others, as after a load. Returns the time taken."""
    began = thread_time()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return thread_time() - began


def _resident_bytes(pids: dict[Worker, int]) -> dict[Worker, int]:
    import psutil  # slow to import, and a daemon with no worker needs none of it

    sizes = {}
    for worker, pid in pids.items():
        with suppress(psutil.Error):  # it has just ended
            sizes[worker] = psutil.Process(pid).memory_info().rss
    return sizes
