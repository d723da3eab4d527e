"""Single reads and writes, from one task and from many; and many small graphs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from ..inputs import Node, Properties
from ..sides import BlockingRead, Graph
from . import TASKS, Trial, baseline_rss, expect, rate, timed

CALLS_PER_TASK = 100


async def reads(trial: Trial) -> None:
    side = trial.side
    nodes = trial.inputs.nodes("n", trial.inputs.scaled(2_000, least=100))
    stored = dict(nodes)
    ids = list(stored)

    def pick(number: int, tasks: int) -> list[list[str]]:
        rng = trial.inputs.random(f"reads/{number}")
        return [rng.choices(ids, k=CALLS_PER_TASK) for _ in range(tasks)]

    async def read_pass(
        readers: list[Callable[[list[str]], Awaitable[list[Properties | None]]]], number: int
    ) -> tuple[float, int]:
        shares = pick(number, len(readers))
        calls = [read(share) for read, share in zip(readers, shares, strict=True)]
        seconds, found = await timed(asyncio.gather(*calls))
        expect("reads", found, [[stored[node_id] for node_id in share] for share in shares])
        return seconds, len(readers) * CALLS_PER_TASK

    await side.create("reads")
    async with _one_graph(trial, "reads") as graphs:
        # Not a batch: epistemic-graph's client cannot read back what its batches store.
        await _write(graphs[0], nodes)
        readers = [partial(_read, graph) for graph in graphs]
        if "read" in trial.wanted:
            trial.samples["read"] = 1 / await rate(trial, partial(read_pass, [readers[0]]))
        if "read-tasks" in trial.wanted:
            trial.samples["read-tasks"] = await rate(trial, partial(read_pass, [*readers]))
    if "read-blocking" in trial.wanted:
        with side.connect_blocking("reads") as get_node:
            blocking_pass = partial(read_pass, [partial(_read_blocking, get_node)])
            trial.samples["read-blocking"] = 1 / await rate(trial, blocking_pass)


async def writes(trial: Trial) -> None:
    side = trial.side
    if "write" in trial.wanted:
        await side.create("alone")
        async with side.connect("alone") as graph:
            trial.samples["write"] = 1 / await _write_rate(trial, [graph], tasks_per_graph=1)
    if rows := {"write-tasks", "write-tasks-epistemic"}.intersection(trial.wanted):
        await side.create("shared")
        async with _one_graph(trial, "shared") as graphs:
            measured = await _write_rate(trial, graphs, tasks_per_graph=TASKS)
            trial.samples |= dict.fromkeys(rows, measured)
    if "write-graphs" in trial.wanted:
        names = [f"own{task}" for task in range(TASKS)]
        for name in names:
            await side.create(name)
        async with _connections(trial, names) as graphs:
            trial.samples["write-graphs"] = await _write_rate(trial, graphs, tasks_per_graph=1)


async def agents(trial: Trial) -> None:
    count = trial.inputs.scaled(1_000, least=50)
    before = await baseline_rss(trial)
    for index in range(count):
        name = f"agent{index}"
        nodes, edges = trial.inputs.chain(f"a{index}n")
        await trial.side.create(name)
        async with trial.side.connect(name) as graph:
            await graph.add(nodes, edges)
            expect("counts", await graph.counts(), (len(nodes), len(edges)))
    trial.samples["memory-agent"] = (trial.side.daemon.settled_rss() - before) / count


async def _write_rate(trial: Trial, graphs: list[Graph], *, tasks_per_graph: int) -> float:
    async def write_pass(number: int) -> tuple[float, int]:
        shares = [
            (graph, trial.inputs.nodes(f"p{number}t{task}n", CALLS_PER_TASK))
            for task, graph in enumerate(graphs)
        ]
        seconds, _ = await timed(asyncio.gather(*(_write(*share) for share in shares)))
        written = (number + 1) * CALLS_PER_TASK * tasks_per_graph
        for graph, nodes in shares:
            node_id, properties = nodes[-1]
            expect("a written node", await graph.get_node(node_id), properties)
            expect("node count", await graph.node_count(), written)
        return seconds, len(graphs) * CALLS_PER_TASK

    return await rate(trial, write_pass)


async def _read(graph: Graph, ids: list[str]) -> list[Properties | None]:
    get_node = graph.get_node
    return [await get_node(node_id) for node_id in ids]


async def _read_blocking(get_node: BlockingRead, ids: list[str]) -> list[Properties | None]:
    return [get_node(node_id) for node_id in ids]


async def _write(graph: Graph, nodes: list[Node]) -> None:
    add_node = graph.add_node
    for node_id, properties in nodes:
        await add_node(node_id, properties)


@asynccontextmanager
async def _connections(trial: Trial, names: list[str]) -> AsyncIterator[list[Graph]]:
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(trial.side.connect(name)) for name in names]


@asynccontextmanager
async def _one_graph(trial: Trial, name: str) -> AsyncIterator[list[Graph]]:
    """A handle for each task, over as many connections as the side needs to serve them at once."""
    connections = 1 if trial.side.multiplexes else TASKS
    async with _connections(trial, [name] * connections) as graphs:
        yield graphs * (TASKS // connections)
