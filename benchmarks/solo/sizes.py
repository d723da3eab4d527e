"""One thing at a time made large."""

from pathlib import Path
from statistics import median

import epigraph

from ..daemons import LARGE_QUOTA, EpigraphDaemon
from ..inputs import Inputs
from ..workloads import expect
from . import GRAPH, Figure, as_agent, in_tasks, load, seconds_for, typical

_MOST_PAGERANK_GROWTH = 150


async def large_properties(folder: Path, inputs: Inputs) -> list[Figure]:
    properties = {"type": "Document", "text": inputs.random("text").randbytes(32_000).hex()}
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            graph = client.graph(GRAPH)
            write = await typical(lambda number: graph.add_node(f"n{number}", properties), 1000)
            read = await typical(lambda number: graph.get_node(f"n{number}"), 1000)
    return [
        Figure("64 kB of properties: a read", read, "seconds"),
        Figure("... a durable write", write, "seconds"),
    ]


async def hub(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(100_000, least=1000)
    spokes = inputs.nodes("n", count)
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            graph = client.graph(GRAPH)
            await load(graph, [("hub", {}), *spokes], [("hub", id) for id, _ in spokes])

            async def page_through() -> None:
                expect("edges", len([edge async for edge in graph.iter_edges(source="hub")]), count)

            times = {
                f"A node with {count:,} edges: list its successors": await typical(
                    lambda _: graph.successors("hub"), 9
                ),
                "... its degree": await typical(lambda _: graph.degree("hub"), 9),
                "... page through its edges": await seconds_for(page_through()),
                "... remove one edge": await typical(
                    lambda at: graph.remove_edge("hub", f"n{at}"), 200
                ),
                "... add one edge": await typical(lambda at: graph.add_edge("hub", f"n{at}"), 200),
                "... remove the node": await seconds_for(graph.remove_node("hub")),
            }
    return [Figure(title, seconds, "seconds") for title, seconds in times.items()]


async def pagerank_growth(folder: Path, inputs: Inputs) -> list[Figure]:
    """The top 10 after a write, on a tenth of the large graph and on ten times that graph."""
    figures: list[Figure] = []
    for factor in (0.1, 10):
        nodes, edges = Inputs(inputs.seed, inputs.scale * factor).large_graph()
        (own := folder / str(factor)).mkdir()
        with EpigraphDaemon(own, environment=LARGE_QUOTA) as daemon:
            async with epigraph.connect(**as_agent(daemon), timeout=120) as client:
                graph, times = client.graph(GRAPH), []
                await load(graph, nodes, edges)
                await graph.pagerank(top=10)  # starts the worker
                for number in range(9):
                    await load(graph, *inputs.chain(f"new{number}n", 2))
                    times.append(await seconds_for(graph.pagerank(top=10)))
        title, seconds, target = f"PageRank's top 10 of {len(nodes):,} nodes", median(times), None
        if figures:
            title += f", which takes {seconds / figures[0].value:.0f} times as long"
            target = _MOST_PAGERANK_GROWTH * figures[0].value
        figures.append(Figure(title, seconds, "seconds", target))
    return figures


async def long_history(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes = inputs.nodes("n", inputs.scaled(100_000, least=200))
    events = 10 * len(nodes)
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon), timeout=120) as client:
            graph = client.graph(GRAPH)

            async def write(number: int) -> None:
                id, properties = nodes[number % len(nodes)]
                await graph.add_node(id, properties | {"number": number})

            async def history(number: int) -> None:
                expect("revisions", len(await graph.history(f"n{number}")), 10)

            await in_tasks(write, events, tasks=100)
            first, later = await seconds_for(history(0)), await typical(history, 200)
            daemon.stop()
            daemon.start()
            await graph.node_count()
            restarted = await seconds_for(history(0))
            purge = await seconds_for(graph.purge("n0"))
    return [
        Figure(f"A node's 10 revisions among {events:,} events", later, "seconds", 0.010),
        Figure("... the first time, which builds the index", first, "seconds"),
        Figure("... the first time after a restart", restarted, "seconds"),
        Figure("... purging that node", purge, "seconds"),
    ]
