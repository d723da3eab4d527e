"""The intent graph on a large board."""

import asyncio
from pathlib import Path
from statistics import median
from time import perf_counter

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..workloads import expect
from . import GRAPH, Figure, as_operator, in_tasks, seconds_for, typical

ROW = 100  # tasks; each but the first row's depends on one of the row before
SAMPLES = 500


def _id(number: int) -> str:
    return f"00000000-0000-4000-8000-{number:012x}"


async def plan(graph: epigraph.Graph[epigraph.Async], count: int) -> float:
    """Returns the tasks that were created a second."""
    board = graph.intent
    rate = await in_tasks(
        lambda at: board.create("task", {"title": f"task {at}"}, priority=at % 7, node_id=_id(at)),
        count,
    )
    await in_tasks(lambda at: board.link(_id(at + ROW), _id(at), "depends_on"), count - ROW)
    return rate


async def large_board(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(100_000, least=20 * ROW)
    random = inputs.random("dependencies")
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon), timeout=120) as client:
            graph = client.graph(GRAPH)
            board = graph.intent
            rate = await plan(graph, count)

            # Each joins two columns of one row, so neither end is known to come first.
            rows = range(count // ROW // 4, count // ROW * 3 // 4)
            middle = [row * ROW + column for row in rows for column in range(ROW - 1)]
            starts = random.sample(middle, SAMPLES)
            link = await typical(
                lambda at: board.link(_id(starts[at] + 1), _id(starts[at]), "depends_on"), SAMPLES
            )

            claims, reports = [], []
            for _ in range(SAMPLES):
                started = perf_counter()
                lease = await board.claim()
                claims.append(perf_counter() - started)
                assert lease
                reports.append(await seconds_for(board.report(lease)))
            expect("completed tasks", len(await board.find(status="completed")), SAMPLES)

            daemon.stop()
            daemon.start()
            await graph.node_count()
            first = await seconds_for(board.claim())
    return [
        Figure(f"A board of {count:,} tasks: claim the next", median(claims), "seconds", 0.001),
        Figure("... report it, with a receipt", median(reports), "seconds"),
        Figure("... add a dependency in the middle", link, "seconds"),
        Figure("... create tasks", rate, "per second"),
        Figure("... the first claim after a load, which builds the index", first, "seconds"),
    ]


async def expiring_leases(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(20_000, least=10 * ROW)
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon), timeout=120) as client:
            board = client.graph(GRAPH).intent
            await in_tasks(lambda at: board.create("task", node_id=_id(at)), count)
            over = perf_counter() + 2 + count / 2000
            await in_tasks(lambda at: board.claim(_id(at), lease_secs=over - perf_counter()), count)
            await asyncio.sleep(over + 0.5 - perf_counter())

            claim = asyncio.ensure_future(seconds_for(board.claim()))
            waits = []
            while not claim.done():
                waits.append(await seconds_for(client.graph("other").version()))
            expect("expired leases", len(await board.tasks("lease_expired")), count - 1)
    return [
        Figure(f"{count:,} leases run out at once: the next claim", claim.result(), "seconds"),
        Figure("... the longest wait of another graph's read", max(waits), "seconds", 0.010),
    ]


async def projections(folder: Path, inputs: Inputs) -> list[Figure]:
    count = 1000
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon)) as client:
            graph = client.graph(GRAPH)
            board = graph.intent
            await plan(graph, count - 1)
            goal = (await board.create("goal")).id
            await in_tasks(lambda at: board.link(_id(at), goal, "part_of"), count - 1)
            expect("nodes", len((await board.project(goal)).now.nodes), count)
            agenda = await typical(lambda _: board.project(goal), 50)
            parts = await typical(lambda _: board.subgraph(goal, direction="in"), 50)
            window = await typical(lambda _: board.window(goal, 4096), 20)
    return [
        Figure(f"A goal of {count:,} nodes: now, next and later", agenda, "seconds", 0.010),
        Figure("... its subgraph", parts, "seconds", 0.010),
        Figure("... a window of 4,096 tokens", window, "seconds", 0.010),
    ]
