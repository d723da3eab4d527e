"""What history costs on disk, and what erasing costs. Sizes are of the whole data folder."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from . import GRAPH, Figure, as_agent, as_operator, in_tasks, load, seconds_for

MB, MIB = 10**6, 2**20
_PURGE_EVENT_BYTES = 256  # who purged and when is kept, and nothing else may be
_SETTLING_SECS = 3  # the background work looks once a second


async def _size(daemon: EpigraphDaemon) -> int:
    """While the daemon serves."""
    await asyncio.sleep(_SETTLING_SECS)
    return sum(file.stat().st_size for file in daemon.data.iterdir())


def _overwrites(tasks: int) -> Callable[[Path, Inputs], object]:
    async def scenario(folder: Path, inputs: Inputs) -> list[Figure]:
        count, random = inputs.scaled(500_000, least=1000), inputs.random("overwrites")
        with EpigraphDaemon(folder) as daemon:
            async with epigraph.connect(**as_agent(daemon)) as client:
                graph = client.graph(GRAPH)

                def write(number: int) -> object:
                    state = random.choice(["idle", "working", "blocked"])
                    properties = {"state": state, "step": number, "load": random.randrange(1000)}
                    return graph.add_node(f"n{number % 100}", properties)

                await in_tasks(write, count, tasks)
                kept = await _size(daemon)
                await graph.purge_all()
                purged = await _size(daemon)
        title = f"{count:,} small overwrites of 100 nodes, {tasks} at a time"
        return [
            Figure(title, kept, "bytes", 25 * MB * max(count / 500_000, 1)),
            Figure("... after `purge_all`", purged, "bytes", 2 * MB),
        ]

    scenario.__name__ = "overwrites" if tasks > 1 else "lone_overwrites"
    return scenario


overwrites, lone_overwrites = _overwrites(32), _overwrites(1)


async def rewritten_node(folder: Path, inputs: Inputs) -> list[Figure]:
    count, random = inputs.scaled(3000, least=100), inputs.random("text")
    text = random.randbytes(20_000)  # which does not compress by itself
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            for _ in range(count):
                at = random.randrange(len(text) - 8)
                text = text[:at] + random.randbytes(8) + text[at + 8 :]
                await client.graph(GRAPH).add_node("n", {"text": text})
            size = await _size(daemon)
    title = f"A node of 20 kB rewritten {count:,} times"
    return [Figure(title, size, "bytes", 6 * MIB * max(count / 3000, 1))]


async def purges(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(10_000, least=200)
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            graph = client.graph(GRAPH)
            async with graph.batch() as batch:
                for number in range(count):
                    batch.add_node(f"n{number}", {"text": f"note {number} " * 30})
            before = await _size(daemon)
            ids = inputs.random("purges").sample(range(count), 100)
            seconds = sum([await seconds_for(graph.purge(f"n{id}")) for id in ids]) / len(ids)
            after = await _size(daemon)
    return [
        Figure(f"A batch of {count:,} nodes", before, "bytes"),
        Figure(
            "... after 100 purges of a node", after, "bytes", before + len(ids) * _PURGE_EVENT_BYTES
        ),
        Figure("... a purge", seconds, "seconds"),
    ]


async def write_during_a_purge(folder: Path, inputs: Inputs) -> list[Figure]:
    random, waits = inputs.random("bulk"), []
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon)) as client:
            graph, other = client.graph("large"), client.graph("other")
            for _ in range(inputs.scaled(56, least=1)):
                nodes = [(f"n{n}", {"bytes": random.randbytes(5000)}) for n in range(2000)]
                await load(graph, nodes, [])
            await client.checkpoint()
            size = await _size(daemon)
            for purge in (graph.purge("n7"), graph.purge_all()):
                purging = asyncio.ensure_future(purge)
                while not purging.done():
                    waits.append(await seconds_for(other.add_node("n", {"number": len(waits)})))
                await purging
    title = f"Another graph's slowest write during purges on a store of {size // MB:,} MB"
    return [Figure(title, max(waits), "seconds", 0.05)]


async def heartbeats(folder: Path, inputs: Inputs) -> list[Figure]:
    count = inputs.scaled(10_000, least=100)
    with EpigraphDaemon(folder) as daemon:
        async with epigraph.connect(**as_operator(daemon)) as client:
            board = client.graph("board").intent
            lease = await board.claim((await board.create("task", {"title": "Wait"})).id)

            async def history() -> int:
                return sum(graph.history for graph in await client.storage.usage())

            daemon.stop()  # which compresses what there is, so that only growth shows
            daemon.start()
            before = await history()
            for _ in range(count):
                await board.heartbeat(lease)
            growth = await history() - before
    return [Figure(f"What {count:,} lease heartbeats add to the log", growth, "bytes", 1)]
