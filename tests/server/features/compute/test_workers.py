"""Deadlines, cancellation, fairness and the lives of worker processes."""

import asyncio
import sys
from contextlib import suppress
from itertools import permutations

import psutil
import pytest

from epigraph import AccessDenied, EpigraphError, LimitExceeded
from epigraph.server.features.compute.pool import WORKERS
from tests.support.daemons import wait_until

NAMES = [str(number) for number in range(14)]


@pytest.fixture
async def dense(admin):
    """Thirteen groups, with edges between any two. It has no clique of fourteen."""
    graph = admin.graph("global:dense")
    async with graph.batch() as batch:
        for number in range(52):
            batch.add_node(str(number))
        for one, other in permutations(range(52), 2):
            if (one - other) % 13:
                batch.add_edge(str(one), str(other))
    return graph


def endless(graph, **options):
    search = graph.subgraph_matches(dict.fromkeys(NAMES), permutations(NAMES, 2), **options)
    return asyncio.create_task(search)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


async def until(condition, what):
    return await asyncio.to_thread(wait_until, condition, what)


async def busy_worker(daemon, graph):
    await graph.find_cycle()
    (worker,) = psutil.Process(daemon.process.pid).children()
    idle = worker.cpu_times().user
    search = endless(graph)
    await until(lambda: worker.cpu_times().user > idle + 0.2, "the search to start")
    return worker, search


async def test_a_deadline_stops_the_work(daemon, dense):
    await dense.find_cycle()
    (worker,) = psutil.Process(daemon.process.pid).children()
    with pytest.raises(LimitExceeded, match=r"deadline of 0\.5 seconds"):
        await endless(dense, deadline=0.5)
    await until(lambda: has_ended(worker), "the worker to end")
    assert len(await dense.pagerank()) == 52


async def test_cancelling_stops_the_work(daemon, dense):
    worker, search = await busy_worker(daemon, dense)
    await dense.add_node("written meanwhile")
    search.cancel()
    await until(lambda: has_ended(worker), "the worker to end")


async def test_a_dead_worker_fails_one_call(daemon, dense):
    worker, search = await busy_worker(daemon, dense)
    worker.kill()
    with pytest.raises(EpigraphError, match="worker process died"):
        await search
    assert len(await dense.pagerank()) == 52


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux signals a parent's death")
async def test_a_busy_worker_ends_with_a_killed_daemon(daemon, dense):
    worker, search = await busy_worker(daemon, dense)
    daemon.kill()
    try:
        await until(lambda: has_ended(worker), "the worker to end")
    finally:
        search.cancel()
        with suppress(psutil.NoSuchProcess):
            worker.kill()


async def test_long_jobs_on_every_worker_let_a_small_one_through(daemon, dense, agent):
    hogs = [(await agent(name)).graph(dense.name) for name in ("one", "two")]
    searches = [endless(graph) for graph in hogs for _ in range(10)]
    children = psutil.Process(daemon.process.pid).children
    await until(lambda: len(children()) > WORKERS, "every worker to start")
    assert len(await dense.pagerank(top=3)) == 3
    assert not any(search.done() for search in searches)
    for search in searches:
        search.cancel()


async def test_many_calls_at_once_each_get_their_own_answer(dense):
    answers = await asyncio.gather(*(dense.pagerank(seeds=id, top=1) for id in NAMES * 3))
    assert [list(answer) for answer in answers] == [[id] for id in NAMES * 3]


async def test_a_reader_who_lost_the_right_meanwhile_gets_no_result(daemon, admin, agent):
    graph, reader = admin.graph("private"), await agent("reader")
    await graph.add_node("secret")
    await graph.grant("read", agent="reader")
    await graph.pagerank()
    (worker,) = psutil.Process(daemon.process.pid).children()
    worker.suspend()
    theirs = reader.graph("private")
    ranking = asyncio.create_task(theirs.pagerank())
    for _ in range(3):  # each is answered after the computation has taken another step
        await theirs.node_count()
    await graph.revoke(agent="reader")
    worker.resume()
    with pytest.raises(AccessDenied):
        await ranking


@pytest.mark.skipif(sys.platform != "linux", reason="reads another process's mappings")
async def test_the_daemon_itself_loads_no_numpy(daemon, dense):
    await dense.pagerank()
    process = psutil.Process(daemon.process.pid)
    (worker,) = process.children()
    loaded = [any("numpy" in part.path for part in p.memory_maps()) for p in (process, worker)]
    assert loaded == [False, True]
