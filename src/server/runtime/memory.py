"""Keeps loaded graphs and worker processes within the memory budget.

A graph counts by its estimated size, including derived state, and a worker by its resident size.
Over the budget, idle workers are stopped first, and then graphs are evicted. Whatever is in use
stays, since it would only be loaded again. The daemon's other caches have fixed sizes.
"""

import asyncio
import ctypes
from contextlib import suppress
from time import monotonic, process_time, thread_time
from weakref import WeakKeyDictionary

from ...shared.limits import MIB
from ..concurrency.steps import watch_load
from ..concurrency.worker import Worker
from ..store.cache import GraphCache

_KEEP_SECS = 30  # long enough that restarts take only a few percent of the time
# Releasing pages blocks allocations, so the next release waits this many times as long as it took.
_REST_FACTOR = 200
_WORK_SECS = 0.05  # the CPU time to use before another release is worthwhile
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from malloc.h
_LARGEST_KEPT_BYTES = 32 * MIB  # the most that glibc accepts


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
        """Return a worker whose memory counts against the budget.

        While the budget is exceeded, it is stopped once it has been idle for `keep_secs`.
        """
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


def keep_freed_memory() -> None:
    """Have glibc keep large freed blocks for reuse, until `MemoryBudget.balance` releases them.

    By itself, it returns them to the system at once. Work on large arrays then spends half of its
    time on faulting in the same pages again. See mallopt(3).
    """
    _set_malloc_option(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES)
    _set_malloc_option(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT_BYTES)


def share_one_heap() -> None:
    """Have all threads use one heap. By default, one cannot use the memory that another freed."""
    _set_malloc_option(_M_ARENA_MAX, 1)


def _set_malloc_option(option: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(option, value)


def _release_free_pages() -> float:
    """Return free heap pages to the system, and return the CPU time that this took.

    By itself, glibc keeps free pages that lie between used ones, of which a load leaves many.
    """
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
