"""Many subscribers, many connections and many graphs."""

import asyncio
import resource
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

import psutil

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import EDGE_TYPE, Inputs
from ..workloads import expect
from . import GRAPH, Figure, as_agent, as_operator, in_tasks, load, seconds_for, typical

SUBSCRIBERS = 100


async def bus(folder: Path, inputs: Inputs) -> list[Figure]:
    """Each subscriber has its own connection, and one publisher awaits each message."""
    messages = [properties for _, properties in inputs.nodes("m", inputs.scaled(5000, least=100))]
    with EpigraphDaemon(folder) as daemon:
        agent = as_agent(daemon)
        async with AsyncExitStack() as stack:
            publisher, *subscribers = [
                await stack.enter_async_context(epigraph.connect(**agent))
                for _ in range(SUBSCRIBERS + 1)
            ]
            feeds = [await subscriber.bus.subscribe("news") for subscriber in subscribers]

            async def publish() -> None:
                for message in messages:
                    await publisher.bus.publish("news", message)

            async def receive(feed: epigraph.Stream[epigraph.BusMessage]) -> None:
                for message in messages:
                    expect("a message", (await anext(feed)).data, message)

            seconds = await seconds_for(asyncio.gather(publish(), *map(receive, feeds)))
    rate = SUBSCRIBERS * len(messages) / seconds
    return [Figure("Bus deliveries to 100 subscribers", rate, "per second", 100_000)]


async def idle_connections(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(1000, least=50)
    _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(ceiling, 2 * count + 1024), ceiling))
    with EpigraphDaemon(folder) as daemon:
        agent, process = as_agent(daemon), psutil.Process(daemon.process.pid)
        before = daemon.settled_rss()
        async with AsyncExitStack() as stack:
            clients = [
                await stack.enter_async_context(epigraph.connect(**agent)) for _ in range(count)
            ]
            memory = (daemon.settled_rss() - before) / count
            busy = sum(process.cpu_times()[:2])
            await asyncio.sleep(5)
            busy = (sum(process.cpu_times()[:2]) - busy) / 5
            graph = clients[0].graph(GRAPH)
            await graph.add_node(*inputs.nodes("n", 1)[0])
            read = await typical(lambda _: graph.get_node("n0"), 5000)
    return [
        Figure(f"Memory for each of {count:,} idle connections", memory, "bytes"),
        Figure("... the daemon's CPU time in each second", busy, "seconds"),
        Figure("... a read beside them", read, "seconds"),
    ]


async def many_graphs(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(100_000, least=100)
    nodes, edges = inputs.chain("n")
    with EpigraphDaemon(folder) as daemon:
        agent = as_agent(daemon)
        empty_start = await _start_up(daemon, agent)
        peak = 0
        async with epigraph.connect(**as_operator(daemon)) as admin:

            async def fill(number: int) -> None:
                await admin.agents.add(f"a{number}")
                async with admin.graph(f"agent:a{number}").batch() as batch:
                    for id, properties in nodes:
                        batch.add_node(id, properties | {"number": number})
                    for edge in edges:
                        batch.add_edge(*edge, {"type": EDGE_TYPE})
                sample_memory(number)

            async def read(number: int) -> None:
                found = await admin.graph(f"agent:a{number}").get_node("n7")
                expect("a node", found and found["number"], number)
                sample_memory(number)

            def sample_memory(number: int) -> None:
                nonlocal peak
                if number % 200 == 0:
                    peak = max(peak, daemon.rss())

            await in_tasks(fill, count)
            cold_reads = await in_tasks(read, count)
        full_start = await _start_up(daemon, agent)
    return [
        Figure(
            f"Peak memory, writing and reading {count:,} agent graphs", peak, "bytes", 512 * 2**20
        ),
        Figure("... reads that each load their graph", cold_reads, "per second"),
        Figure(
            "... start until the daemon listens", full_start[0], "seconds", 1.25 * empty_start[0]
        ),
        Figure(
            "... start until an agent's first read", full_start[1], "seconds", 1.25 * empty_start[1]
        ),
    ]


async def footprint(folder: Path, inputs: Inputs) -> list[Figure]:
    agents, graphs = inputs.scaled(100_000, least=1000), inputs.scaled(2000, least=100)

    def stored() -> int:
        daemon.stop()
        size = sum(file.stat().st_size for file in daemon.data.iterdir())
        daemon.start()
        return size

    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon)) as admin:
            before = daemon.settled_rss()
            await admin.agents.add("lead")
            await in_tasks(lambda number: admin.agents.add(f"a{number}", manager="lead"), agents)
            memory = (daemon.settled_rss() - before) / agents
            before = stored()
            await in_tasks(
                lambda at: load(admin.graph(f"agent:a{at}"), *inputs.chain(f"a{at}n")), graphs
            )
            disk = (stored() - before) / graphs
    return [
        Figure("Memory for each agent in the directory", memory, "bytes"),
        Figure("Disk for each agent graph, with its checkpoint", disk, "bytes"),
    ]


async def _start_up(daemon: EpigraphDaemon, agent: dict) -> tuple[float, float]:
    listening, answering = [], []
    for _ in range(5):
        daemon.stop()
        started = time.perf_counter()
        daemon.start()
        listening.append(time.perf_counter() - started)
        async with epigraph.connect(**agent) as client:
            await client.graph(GRAPH).node_count()
        answering.append(time.perf_counter() - started)
    return median(listening), median(answering)
