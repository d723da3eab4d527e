"""One greedy agent, with each kind of appetite in turn, beside one that asks for little."""

import asyncio
import multiprocessing
import random
import statistics
import time
from contextlib import AsyncExitStack, suppress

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


async def list_pages(client, chance):
    await client.graph("agent:greedy").nodes(where={"number": -1})


async def walk(client, chance):
    await client.graph("agent:greedy").shortest_path("0", str(NODES - chance.randrange(1, 100)))


async def read_the_past(client, chance):
    await client.graph("agent:greedy").diff(0)


async def rank(client, chance):
    await client.graph("agent:greedy").pagerank()


async def search(client, chance):
    await client.search(f"note {chance.randrange(NODES)}", k=1000)


async def open_channels(client, chance):
    chat = await client.channels.group(["modest"])
    await chat.send("", {"text": TEXT[:50_000]})


async def merge(client, chance):
    async with client.graph("agent:greedy").batch() as batch:
        batch.add_node("large", {"text": TEXT[:100_000]})
        for number in range(2000):
            batch.update_node("large", {"number": number})


async def hoard(client, chance):
    await client.graph("agent:greedy").add_node(f"n{chance.random()}", {"text": TEXT})


APPETITES = [list_pages, walk, read_the_past, rank, search, open_channels, merge, hoard]


def be_greedy(endpoint, token, appetite, seed, has_begun):
    async def repeat(client, chance):
        while True:
            with suppress(epigraph.LimitExceeded, epigraph.ShardUnavailable):
                await appetite(client, chance)

    async def run():
        chance = random.Random(seed)
        async with AsyncExitStack() as stack:
            clients = [
                await stack.enter_async_context(epigraph.connect(endpoints=endpoint, token=token))
                for _ in range(CONNECTIONS)
            ]
            has_begun.set()
            await asyncio.gather(*(repeat(c, chance) for c in clients * CALLS_PER_CONNECTION))

    asyncio.run(run())


def watch(daemon, notes, seconds):
    """The modest agent's time for a write and a read, and the daemon's memory."""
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
        admin.agents.add("modest")
        with admin.graph("agent:greedy").batch() as batch:
            for number in range(NODES):
                batch.add_node(str(number), {"number": number, "text": f"note {number}"})
            for number in range(1, NODES):
                batch.add_edge(str(number - 1), str(number))
        return admin.agents.add("greedy")


def try_appetite(daemon, appetite, seed, seconds):
    spawning = multiprocessing.get_context("spawn")
    has_begun = spawning.Event()
    arguments = (daemon.endpoint, prepare(daemon), appetite, seed, has_begun)
    greedy = spawning.Process(target=be_greedy, args=arguments)
    greedy.start()
    try:
        require(has_begun.wait(60), "the greedy agent could not connect")
        with daemon.connect_sync(agent="modest") as modest:
            figures = watch(daemon, modest.graph("agent:modest"), seconds)
        require(greedy.is_alive(), "the greedy agent met an unexpected error")
    finally:
        greedy.kill()
        greedy.join()
    return figures


@campaign
@click.option("--seconds", default=10.0, help="For each appetite.")
@click.option("--max-wait-ms", default=3000, help="For the modest agent's write and read.")
@click.option("--max-mib", default=2048, help="The daemon's memory, under the default quota.")
def main(seed, seconds, max_wait_ms, max_mib):
    appetites, violations = {}, []
    for appetite in APPETITES:
        name = appetite.__name__
        with daemon_maker() as make:
            appetites[name] = figures = try_appetite(make(), appetite, seed, seconds)
        progress(f"{name}: {figures}")
        if figures["slowest_ms"] > max_wait_ms or figures["peak_mib"] > max_mib:
            violations.append(f"{name}: {figures}")
    return {"appetites": appetites, "violations": violations}


if __name__ == "__main__":
    main()
