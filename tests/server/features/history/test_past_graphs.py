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
