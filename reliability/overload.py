"""One agent overloads the daemon with each workload in turn, while another makes small calls."""

import asyncio
import multiprocessing
import statistics
import time
from contextlib import AsyncExitStack, suppress
from random import Random

import click
import psutil

import epigraph
from epigraph.shared.limits import MIB
from tests.support.daemons import daemon_maker

from .campaign import campaign, progress, require

CONNECTIONS = 32
CALLS_PER_CONNECTION = 16
NODES = 20_000
TEXT = "x" * 500_000


async def list_pages(client, random):
    await client.graph("agent:heavy").nodes(where={"number": -1})


async def walk(client, random):
    await client.graph("agent:heavy").shortest_path("0", str(NODES - random.randrange(1, 100)))


async def read_the_past(client, random):
    await client.graph("agent:heavy").diff(0)


async def rank(client, random):
    await client.graph("agent:heavy").pagerank()


async def search(client, random):
    await client.search(f"note {random.randrange(NODES)}", k=1000)


async def open_channels(client, random):
    chat = await client.channels.group(["light"])
    await chat.send("", {"text": TEXT[:50_000]})


async def merge(client, random):
    async with client.graph("agent:heavy").batch() as batch:
        batch.add_node("large", {"text": TEXT[:100_000]})
        for number in range(2000):
            batch.update_node("large", {"number": number})


async def add_large_nodes(client, random):
    await client.graph("agent:heavy").add_node(f"n{random.random()}", {"text": TEXT})


WORKLOADS = [list_pages, walk, read_the_past, rank, search, open_channels, merge, add_large_nodes]


def overload(endpoint, token, workload, seed, has_begun):
    async def repeat(client, random):
        while True:
            with suppress(epigraph.LimitExceeded, epigraph.ShardUnavailable):
                await workload(client, random)

    async def run():
        random = Random(seed)
        async with AsyncExitStack() as stack:
            clients = [
                await stack.enter_async_context(epigraph.connect(endpoints=endpoint, token=token))
                for _ in range(CONNECTIONS)
            ]
            has_begun.set()
            await asyncio.gather(*(repeat(c, random) for c in clients * CALLS_PER_CONNECTION))

    asyncio.run(run())


def measure(daemon, notes, seconds):
    """The light agent's time for a write and a read, and the daemon's memory."""
    process, times, peak = psutil.Process(daemon.process.pid), [], 0
    ends = time.monotonic() + seconds
    while (started := time.monotonic()) < ends:
        notes.add_node("n", {"at": started})
        assert notes.get_node("n") == {"at": started}
        times.append(time.monotonic() - started)
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    return {
        "served": len(times),
        "median_ms": round(statistics.median(times) * 1000, 1),
        "slowest_ms": round(max(times) * 1000, 1),
        "peak_mib": peak // MIB,
    }


def prepare(daemon):
    with daemon.connect_sync() as admin:
        admin.agents.add("light")
        with admin.graph("agent:heavy").batch() as batch:
            for number in range(NODES):
                batch.add_node(str(number), {"number": number, "text": f"note {number}"})
            for number in range(1, NODES):
                batch.add_edge(str(number - 1), str(number))
        return admin.agents.add("heavy")


def try_workload(daemon, workload, seed, seconds):
    spawning = multiprocessing.get_context("spawn")
    has_begun = spawning.Event()
    arguments = (daemon.endpoint, prepare(daemon), workload, seed, has_begun)
    heavy = spawning.Process(target=overload, args=arguments)
    heavy.start()
    try:
        require(has_begun.wait(60), "the heavy agent could not connect")
        with daemon.connect_sync(agent="light") as light:
            figures = measure(daemon, light.graph("agent:light"), seconds)
        require(heavy.is_alive(), "the heavy agent met an unexpected error")
    finally:
        heavy.kill()
        heavy.join()
    return figures


@campaign
@click.option("--seconds", default=10.0, help="For each workload.")
@click.option("--max-wait-ms", default=3000, help="For the light agent's write and read.")
@click.option("--max-mib", default=2048, help="The daemon's memory, under the default quota.")
def main(seed, seconds, max_wait_ms, max_mib):
    workloads, violations = {}, []
    for workload in WORKLOADS:
        name = workload.__name__
        with daemon_maker() as make:
            workloads[name] = figures = try_workload(make(), workload, seed, seconds)
        progress(f"{name}: {figures}")
        if figures["slowest_ms"] > max_wait_ms or figures["peak_mib"] > max_mib:
            violations.append(f"{name}: {figures}")
    return {"workloads": workloads, "violations": violations}


if __name__ == "__main__":
    main()
