"""Many calls on one client: in tasks, in threads and across a fork."""

import asyncio
import gc
import os
from asyncio import create_task
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from epigraph import EpigraphError, InvalidRequest, NotFound
from epigraph.client.net.wire import RESULT_DECODERS
from epigraph.shared.contracts.graphs import CountNodes
from epigraph.shared.limits import MAX_RUNNING_CALLS


async def test_writes_that_alternate_between_graphs_stay_apart(mode, daemon):
    client = await mode.connect(daemon)
    graphs = [client.graph("even"), client.graph("odd")]
    await asyncio.gather(*(mode(graphs[n % 2].add_node, str(n)) for n in range(100)))
    for parity, graph in enumerate(graphs):
        assert {int(node.id) for node in await mode(graph.find)} == {*range(parity, 100, 2)}


async def test_each_caller_gets_its_own_answer(mode, daemon):
    graph = (await mode.connect(daemon)).graph("g")

    async def work(number):
        await mode(graph.add_node, str(number), {"n": number})
        with pytest.raises(NotFound, match=f"'absent{number}'"):
            await mode(graph.update_node, f"absent{number}")
        return (await mode(graph.get_node, str(number)))["n"]

    assert await asyncio.gather(*map(work, range(300))) == list(range(300))


async def test_more_than_either_side_will_buffer_goes_through_both_ways(admin):
    graph, text = admin.graph("g"), "x" * 500_000
    calls = []
    for number in range(100):
        calls += [graph.add_node(str(number), {"text": text}), graph.get_node("0")]
    assert (await asyncio.gather(*calls))[-1] == {"text": text}
    assert await graph.node_count() == 100


async def test_a_result_that_does_not_decode_fails_only_its_call(mode, daemon, monkeypatch):
    graph = (await mode.connect(daemon, timeout=5)).graph("g")
    monkeypatch.setitem(RESULT_DECODERS, CountNodes, msgspec.msgpack.Decoder(str).decode)
    with pytest.raises(EpigraphError, match=r"cannot read the result of node\.count"):
        await mode(graph.node_count)
    assert await mode(graph.edge_count) == 0


async def test_closing_ends_a_wait_and_refuses_later_calls(mode, daemon, proxy):
    client = await mode.connect(daemon, endpoints=[proxy.endpoint])
    follower = client.graph("g").follow()
    proxy.latest.requests.passed.clear()
    waiting = create_task(mode.next(follower))
    await asyncio.to_thread(proxy.latest.requests.passed.wait, 30)
    await mode(client.close)
    with pytest.raises(InvalidRequest, match="closed"):
        await asyncio.wait_for(waiting, 20)
    with pytest.raises(InvalidRequest, match="closed"):
        await mode(client.status)


async def cancelled_once_begun(awaitable):
    task = asyncio.ensure_future(awaitable)
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


async def test_cancelled_waits_lose_no_event_and_free_the_daemon(admin):
    graph = admin.graph("g")
    follower = graph.follow()
    await cancelled_once_begun(anext(follower))  # before it knows where to start
    await graph.add_node("first")
    assert (await asyncio.wait_for(anext(follower), 10)).version == 1

    for _ in range(MAX_RUNNING_CALLS + 1):
        await cancelled_once_begun(anext(follower))
        await graph.version()
    waiting = asyncio.ensure_future(anext(follower))
    await graph.add_node("second")
    assert (await waiting).version == 2


async def test_a_follower_that_is_never_read_leaves_no_stray_error(daemon, caplog):
    admin = await daemon.connect()
    admin.graph("g").follow()
    await admin.close()
    await asyncio.sleep(0)
    gc.collect()
    assert not caplog.records


async def test_a_cancelled_write_leaves_the_next_call_its_own_answer(admin):
    graph = admin.graph("g")
    await cancelled_once_begun(graph.add_node("n"))
    assert await graph.get_node("absent") is None


async def test_a_stream_refuses_a_second_reader(admin):
    follower = await admin.graph("g").follow()
    first = asyncio.ensure_future(anext(follower))
    await asyncio.sleep(0)
    with pytest.raises(RuntimeError, match="one reader"):
        await anext(follower)
    await admin.graph("g").add_node("n")
    assert (await first).version == 1


def test_a_thread_that_waits_holds_up_no_other(daemon):
    with daemon.connect_sync() as client, ThreadPoolExecutor() as pool:
        graph = client.graph("g")
        waiting = pool.submit(next, graph.follow())
        graph.add_node("n")
        assert waiting.result(30).version == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_children_and_their_parent_share_a_blocking_client(daemon):
    with daemon.connect_sync() as client:
        graph = client.graph("g")
        graph.add_node("n")

        def append(who):
            for number in range(50):
                graph.update_node("n", append={who: [number]})

        children = []
        for who in "abc":
            if (pid := os.fork()) == 0:
                try:
                    append(who)
                finally:
                    os._exit(0)
            children.append(pid)
        append("parent")
        for pid in children:
            os.waitpid(pid, 0)
        assert graph.get_node("n") == {who: list(range(50)) for who in ("a", "b", "c", "parent")}
    assert "MAC" not in daemon.log
