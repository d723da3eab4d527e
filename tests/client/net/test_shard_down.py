import asyncio

import pytest

from epigraph import ShardUnavailable
from epigraph.client.net import dialer


async def test_only_the_first_call_after_a_loss_waits_for_a_restart(daemon, admin, monkeypatch):
    graph = admin.graph("notes")
    await graph.add_node("a")
    daemon.kill()
    for reconnect_secs in (0.1, 3600):
        monkeypatch.setattr(dialer, "_RECONNECT_SECS", reconnect_secs)
        with pytest.raises(ShardUnavailable):
            await asyncio.wait_for(graph.has_node("a"), 15)

    daemon.start()
    assert await graph.has_node("a")
    daemon.kill()
    waiting = asyncio.ensure_future(graph.has_node("a"))
    assert not (await asyncio.wait([waiting], timeout=1.5))[0]
    daemon.start()
    assert await waiting
