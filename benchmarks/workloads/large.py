"""The large graph: its load, its size, queries on it and a restart."""

import hashlib
import heapq
import time
from collections.abc import Collection
from functools import partial
from itertools import pairwise
from statistics import median

from ..inputs import Edge, Node
from ..sides import Call, Graph
from . import Trial, baseline_rss, expect, timed

NAME = "large"
BATCH = 2_000
HOPS = 3
HOP_QUERIES = 2_000
PATH_QUERIES = 60
WARM_UP_QUERIES = 5
TOP = 10


async def large(trial: Trial) -> None:
    nodes, edges = trial.inputs.large_graph()
    start = edges[0][0]
    before = await baseline_rss(trial)
    await trial.side.create(NAME)
    async with trial.side.connect(NAME) as graph:
        await _load(trial, graph, nodes, edges)
        # Before memory is measured, so that whatever a side builds on first use is counted.
        nearby = set(await graph.neighbourhood(start, HOPS))
        trial.samples["memory-large"] = trial.side.daemon.settled_rss() - before
        if "hops" in trial.wanted:
            await _hops(trial, graph, nodes)
        if "path" in trial.wanted:
            await _paths(trial, graph, edges)
        if "pagerank-all" in trial.wanted:
            await _pagerank(trial, graph, "pagerank-all", graph.pagerank)
        if "pagerank-top" in trial.wanted and graph.pagerank_top:
            await _pagerank(trial, graph, "pagerank-top", partial(graph.pagerank_top, TOP))
        if "pagerank-warm" in trial.wanted:
            if "pagerank-all" not in trial.wanted:
                await graph.pagerank()
            await _pagerank(trial, graph, "pagerank-warm", graph.pagerank, after_write=False)
        counts = await graph.counts()
    if "restart" in trial.wanted:
        await _restart(trial, start, nearby, counts)


async def _in_turn(calls: list[Call]) -> list[Collection[str] | None]:
    return [await call() for call in calls]


async def _load(trial: Trial, graph: Graph, nodes: list[Node], edges: list[Edge]) -> None:
    batches = [graph.node_batch(nodes[at : at + BATCH]) for at in range(0, len(nodes), BATCH)]
    batches += [graph.edge_batch(edges[at : at + BATCH]) for at in range(0, len(edges), BATCH)]
    seconds, _ = await timed(_in_turn(batches))
    expect("counts", await graph.counts(), (len(nodes), len(edges)))
    trial.samples["load"] = (len(nodes) + len(edges)) / seconds


async def _queries(trial: Trial, row: str, calls: list[Call]) -> list[list[str]]:
    """Record the mean time of the calls after the first few, and return the answers of all."""
    early = await _in_turn(calls[:WARM_UP_QUERIES])
    seconds, later = await timed(_in_turn(calls[WARM_UP_QUERIES:]))
    trial.samples[row] = seconds / len(later)
    return [list(answer or ()) for answer in early + later]


async def _hops(trial: Trial, graph: Graph, nodes: list[Node]) -> None:
    starts = trial.inputs.random("hops").sample(nodes, min(HOP_QUERIES, len(nodes)))
    calls: list[Call] = [partial(graph.neighbourhood, start, HOPS) for start, _ in starts]
    sets = [sorted(found) for found in await _queries(trial, "hops", calls)]
    digest = hashlib.sha256(repr(sets).encode()).hexdigest()
    trial.answers["hops"] = {"nodes": sum(map(len, sets)), "sha256": digest}


async def _paths(trial: Trial, graph: Graph, edges: list[Edge]) -> None:
    # Both ends have edges: a search from both ends would give up at once on a bare node.
    rng = trial.inputs.random("paths")
    sources = sorted({source for source, _ in edges})
    targets = sorted({target for _, target in edges})
    drawn = zip(rng.sample(sources, PATH_QUERIES), rng.sample(targets, PATH_QUERIES), strict=True)
    pairs = [(source, target) for source, target in drawn if source != target]
    paths = await _queries(trial, "path", [partial(graph.shortest_path, *pair) for pair in pairs])
    known = set(edges)
    for pair, path in zip(pairs, paths, strict=True):
        if path:
            expect("a path's ends", (path[0], path[-1]), pair)
            expect("steps that are no edges", set(pairwise(path)) - known, set())
    trial.answers["path"] = [len(path) for path in paths]


async def _pagerank(
    trial: Trial, graph: Graph, row: str, rank: Call, *, after_write: bool = True
) -> None:
    times: list[float] = []
    while len(times) < 7 and sum(times) < 2 * trial.seconds_per_row:
        if after_write:
            # A new edge outdates any cache. Its ends are new, so other scores stay in proportion.
            await graph.add(*trial.inputs.chain(f"{row}{len(times)}n", 2))
        seconds, reply = await timed(rank())
        times.append(seconds)
    scores = dict(reply)
    size = TOP if row == "pagerank-top" else await graph.node_count()
    expect("number of scores", len(scores), size)
    trial.samples[row] = median(times)
    trial.answers[row] = dict(heapq.nlargest(TOP, scores.items(), key=lambda item: item[1]))


async def _restart(trial: Trial, start: str, nearby: set[str], counts: tuple[int, int]) -> None:
    side = trial.side
    await side.prepare_to_stop()
    side.daemon.stop()
    started = time.perf_counter()
    side.daemon.start()
    async with side.connect(NAME) as graph:
        # A traversal, since a count could be answered without loading the graph.
        found = await graph.neighbourhood(start, HOPS)
        trial.samples["restart"] = time.perf_counter() - started
        expect("a neighbourhood after the restart", set(found), nearby)
        expect("counts after the restart", await graph.counts(), counts)
