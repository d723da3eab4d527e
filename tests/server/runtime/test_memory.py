"""Workers and graphs share one budget."""

import asyncio
import platform
import tracemalloc
from datetime import UTC, datetime
from unittest.mock import Mock

import psutil
import pytest

from epigraph.server.graph.model import Graph
from epigraph.server.runtime.memory import MemoryBudget
from epigraph.server.store.cache import LONG_IDLE_SECS, GraphCache
from epigraph.server.store.loaded_graph import Author, LoadedGraph, Recent
from epigraph.shared.contracts.events import PutNode
from epigraph.shared.limits import MIB
from epigraph.shared.names import Kind
from epigraph.shared.properties import pack
from tests.support.daemons import wait_until

WORKER = "epigraph.server.features.embedding.model"  # it loads no model until it is called


def cache_of(idle_secs, budget_in_graphs):
    """Empty graphs that have been idle for so long, and the size of one."""
    size = Graph().estimated_bytes
    graphs = GraphCache(Mock(), budget_in_graphs * size)
    for number, seconds in enumerate(idle_secs):
        graphs.install(loaded := LoadedGraph(f"g{number}", Kind.OTHER, Graph(), 0))
        graphs.get(loaded.name).used_at -= seconds
    return graphs, size


async def test_past_the_budget_only_idle_workers_are_stopped():
    graphs = GraphCache(Mock(), 1024 * MIB)
    memory = MemoryBudget(graphs)
    idle, lately_used = memory.worker(WORKER, keep_secs=0), memory.worker(WORKER)
    try:
        await idle.start()
        await memory.balance()
        assert idle.pid
        assert graphs.worker_bytes > 10 * MIB

        graphs.bytes = 1024 * MIB
        starting = asyncio.create_task(lately_used.start())
        await asyncio.sleep(0)
        assert lately_used.idle_secs == 0
        await starting
        await memory.balance()
        assert (idle.pid, bool(lately_used.pid), memory.is_exceeded) == (0, True, True)
    finally:
        await asyncio.gather(idle.close(), lately_used.close())
    await memory.balance()
    assert graphs.worker_bytes == 0


def test_workers_take_more_than_half_only_from_graphs_that_have_long_been_idle():
    for idle_secs, leaving in (5, [0, 2, 4, 4]), (LONG_IDLE_SECS + 5, [0, 2, 4, 7]):
        graphs, size = cache_of([idle_secs] * 7 + [0], budget_in_graphs=8)
        for workers, count in zip((0, 2, 4, 100), leaving, strict=True):
            graphs.worker_bytes = workers * size
            assert len(graphs.surplus(100)) == count


def test_a_graph_that_has_left_memory_is_not_counted_again():
    graphs, _ = cache_of([0], budget_in_graphs=1)
    graphs.discard(loaded := graphs.get("g0"))
    graphs.recount(loaded)
    assert graphs.bytes == 0


def test_idle_graphs_make_room_for_a_worker(start_daemon):
    with start_daemon(memory_mb=32).connect_sync() as admin:

        def graph_bytes():
            return next(iter(admin.status().values())).usage.graph_bytes

        for number in range(20):
            admin.graph(f"g{number}").add_node("n", {"text": "x" * 1_000_000})
        assert graph_bytes() > 20_000_000
        assert admin.graph("g19").pagerank() == {"n": 1}
        wait_until(lambda: graph_bytes() <= 12 * MIB, "graphs to leave")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it asks glibc's allocator")
async def test_past_the_budget_freed_memory_goes_back_to_the_system():
    graphs, process = GraphCache(Mock(), 0), psutil.Process()
    graphs.bytes = 1
    blocks = [b"x" * 50_000 for _ in range(1000)]
    blocks = blocks[::20]  # these keep the heap from shrinking at its end
    before = process.memory_info().rss
    await MemoryBudget(graphs).balance()
    assert process.memory_info().rss < before - 20 * MIB


def test_recent_events_take_no_more_than_their_estimate_however_small_they_are():
    loaded = LoadedGraph("global:g", Kind.GLOBAL, Graph(), 0)
    loaded.recent = Recent()
    tracemalloc.start()
    try:
        for number in range(4000):
            loaded.write(Author.daemon("a test"), [PutNode("n", pack({"tick": number}))])
            loaded.confirm(loaded.take_unsent(datetime.now(UTC)))
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert taken < loaded.recent.estimated_bytes <= MIB
