"""A kept snapshot never shows anything but the graph as it is."""

import asyncio
import resource
from datetime import UTC, datetime
from random import Random

import networkx as nx
import pytest

from epigraph import StorageError
from epigraph.server.concurrency.steps import finish
from epigraph.server.features.compute.job import PIECE_SLOTS
from epigraph.server.features.compute.snapshots import snapshot_of
from epigraph.server.graph.model import Graph
from epigraph.server.store.loaded_graph import Author, LoadedGraph
from epigraph.shared.contracts.events import PutEdge, PutNode
from epigraph.shared.names import Kind
from epigraph.shared.properties import EMPTY

SIZE = 3 * PIECE_SLOTS


async def fill(graph, random, edges=3 * SIZE):
    async with graph.batch() as batch:
        for number in range(SIZE):
            batch.add_node(str(number))
        for _ in range(edges):
            batch.add_edge(str(random.randrange(SIZE)), str(random.randrange(SIZE)))


async def check(graph, weight="weight"):
    oracle = await graph.to_networkx()
    expected = nx.pagerank(oracle, tol=1e-13, max_iter=1000, weight=weight)
    scores = await graph.pagerank(weight=weight)
    assert list(scores) == list(oracle)
    assert sum(abs(scores[id] - expected[id]) for id in oracle) < 1e-7
    best = sorted(scores, key=scores.get, reverse=True)[:2]
    assert list(await graph.pagerank(weight=weight, top=2)) == best


async def test_every_kind_of_write_reaches_the_next_computation(admin):
    graph, random = admin.graph("global:g"), Random(1)
    await fill(graph, random)

    async def write(kind, one, other):
        async with graph.batch() as batch:
            batch.ensure_node(one)
            batch.ensure_node(other)
            if kind == "edge":
                batch.add_edge(one, other, {"weight": 3, "cost": 9})
                batch.add_edge(one, other, {"type": "beside"})
            elif kind == "drop_edge":
                for target in (await graph.successors(one))[:1]:
                    batch.remove_edge(one, target)
            elif kind == "node":
                batch.add_node(f"new {one}")
            else:
                batch.add_edge(one, other)
                batch.remove_node(one)
                if kind == "replace":
                    batch.add_node(one)

    for round, kind in enumerate(["edge", "drop_edge", "node", "drop", "replace"] * 4):
        pairs = [map(str, random.sample(range(SIZE), 2)) for _ in range(1 + round // 10)]
        await asyncio.gather(*(write(kind, *pair) for pair in pairs))
        await check(graph, ["weight", "weight", None, "cost"][round // 5])
    await fill(graph, random)
    await check(graph)
    await graph.clear()
    await fill(graph, random, edges=20)
    await check(graph)


async def test_computations_among_writes_see_whole_batches(admin):
    graph = admin.graph("global:g")
    await fill(graph, Random(1), edges=0)

    async def write():
        for number in range(200):
            async with graph.batch() as batch:
                batch.add_edge(str(number), str(SIZE - 1 - number))
                batch.add_edge(str(SIZE - 1 - number), str(number))

    assert await graph.find_cycle() is None
    writing = asyncio.create_task(write())
    while not writing.done():
        degrees = (await graph.degree_centrality()).values()
        assert {round(degree * (SIZE - 1)) for degree in degrees} <= {0, 2}
    await writing
    await check(graph)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
async def test_a_failed_commit_leaves_no_trace(daemon, admin):
    graph = admin.graph("global:g")
    await fill(graph, Random(1))
    await graph.remove_node("0")  # loading the graph again may then number its slots otherwise
    await admin.checkpoint()
    await check(graph)
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    with pytest.raises(StorageError):
        await graph.add_edge("1", "2", {"weight": 50})
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    await graph.add_edge(str(SIZE - 1), "3", {"weight": 50})
    await check(graph)


def resident_of(name):
    loaded = LoadedGraph(name, Kind.GLOBAL, Graph(), 0)
    commit(loaded, [PutNode(str(number), EMPTY) for number in range(SIZE)])
    return loaded


def commit(loaded, changes):
    loaded.write(Author.daemon("a test"), changes)
    return loaded.confirm(loaded.take_unsent(datetime.now(UTC)))


async def test_a_write_costs_one_piece():
    loaded = resident_of("global:g")
    snapshot = snapshot_of(loaded)
    before = await finish(snapshot.pieces(loaded.graph, None))
    snapshot.on_commit(loaded, commit(loaded, [PutEdge(str(PIECE_SLOTS), "0", EMPTY)]))
    after = await finish(snapshot.pieces(loaded.graph, None))
    assert [old is new for old, new in zip(before, after, strict=True)] == [True, False, True]


async def test_a_snapshot_counts_towards_the_memory_of_its_graph(admin):
    async def memory():
        return next(it.memory for it in await admin.storage.usage() if it.graph == graph.name)

    graph = admin.graph("global:g")
    await fill(graph, Random(1))
    before = await memory()
    await graph.pagerank(top=1)
    assert await memory() > before + 3 * SIZE * 4  # at least a number for each edge
