import asyncio
import os
from unittest.mock import Mock

import psutil
import pytest

from epigraph.server.features.history.past_log import PastLog
from epigraph.shared.limits import MIB


@pytest.mark.parametrize(("rewritten", "reads"), [("read", 3), ("other", 1)])
async def test_only_a_rewrite_of_its_own_graph_restarts_a_read(rewritten, reads):
    log, rewrites, begun = PastLog(Mock(), Mock()), [rewritten] * 2, []

    async def read():
        begun.append(None)
        if rewrites:
            log.forget(rewrites.pop())
        return len(begun)

    assert await log.consistent("read", read) == reads


def test_a_compaction_frees_the_segments_that_were_read(daemon):
    def rewrite(times):
        for _ in range(times):
            versions = [graph.add_node("n", {"x": os.urandom(700_000)}).version for _ in range(4)]
            for version in versions:
                graph.as_of(version).get_node("n")
            graph.compact(before=versions[-1])
        return psutil.Process(daemon.process.pid).memory_info().rss

    with daemon.connect_sync() as admin:
        graph = admin.graph("g")
        before = rewrite(5)
        assert rewrite(15) - before < 20 * MIB


async def test_reads_of_the_past_wait_for_room_and_keep_no_other_agent_out(start_daemon):
    daemon = start_daemon(memory_mb=64)
    async with daemon.connect() as admin:
        graph = admin.graph("global:blobs")
        for number in range(24):
            await graph.add_node(f"n{number}", {"data": os.urandom(500_000)})
        versions = [(await graph.add_node("w", {"n": n})).version for n in range(12)]
        tokens = [await admin.agents.add(name) for name in ("ida", "joe")]
    async with daemon.connect(token=tokens[0]) as ida, daemon.connect(token=tokens[1]) as joe:
        await ida.graph(graph.name).query("RETURN 1")
        process = psutil.Process(daemon.process.pid)
        before = process.memory_info().rss
        endless = "UNWIND range(1, 2000000000) AS i RETURN count(i)"
        pasts = [await ida.graph(graph.name).as_of(version) for version in versions]
        queries = [asyncio.create_task(past.query(endless, deadline=60)) for past in pasts]

        for version in versions[:6]:
            assert await (await joe.graph(graph.name).as_of(version)).node_count() == 25

        assert process.memory_info().rss - before < 64 * MIB  # twelve copies take 144 MB
        for query in queries:
            query.cancel()
        await asyncio.gather(*queries, return_exceptions=True)
        assert await pasts[-1].node_count() == 25
