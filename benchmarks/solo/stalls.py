"""How long a small read and a small write take while the daemon is busy with something else."""

import asyncio
import json
import select
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec
import uvloop

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..workloads import expect
from . import GRAPH, Figure, as_agent, as_operator, in_tasks, load, seconds_for, typical

READ, WRITE = "a read", "another graph's write"
TARGET_SECS = {READ: 0.010, WRITE: 0.050}
PACE_SECS = {READ: 0.001, WRITE: 0.005}
QUERY = "MATCH ()-->(b) RETURN b.id, count(*) AS c ORDER BY c DESC LIMIT 10"
ROW_QUERY = "MATCH (a)-->(b) WHERE a.text + b.text CONTAINS 'cache' RETURN count(*)"
LARGE = "global:large"

SLOW_FSYNC = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>
int fsync(int fd) { usleep(20000); return syscall(SYS_fsync, fd); }
int fdatasync(int fd) { usleep(20000); return syscall(SYS_fdatasync, fd); }
"""


async def busy_daemon(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes, edges = inputs.large_graph()
    with EpigraphDaemon(folder) as daemon:
        agent = await _prepare(daemon, inputs)
        async with epigraph.connect(**as_operator(daemon), timeout=300) as admin:
            graph = admin.graph(LARGE)

            async def after_writes(work: Callable[[], Awaitable[object]]) -> None:
                for number in range(5):
                    await graph.add_node("latest", {"at": time.time(), "number": number})
                    await work()

            async def query() -> None:
                for text in QUERY, ROW_QUERY, "MATCH (n) SET n.seen = true":
                    await graph.query(text, deadline=300)

            async def purge() -> None:
                for id, _ in nodes[:5]:  # those with the most edges
                    await graph.purge(id)

            async def compact() -> None:
                await graph.compact(before=await graph.version())

            figures = []
            for what, work in {
                "a bulk load": lambda: load(graph, nodes, edges),
                "checkpoints": lambda: after_writes(admin.checkpoint),
                "PageRank": lambda: after_writes(graph.pagerank),
                "queries": query,
                "purges": purge,
                "a compaction": compact,
            }.items():
                figures += await _waits_during(what, agent, work())
            daemon.stop()
            daemon.start()
            return figures + await _waits_during("a large graph's load", agent, graph.node_count())


async def large_batches(folder: Path, inputs: Inputs) -> list[Figure]:
    """Each is one atomic write by another agent. The second is small to send, and large to log."""
    nodes, merges = (
        inputs.nodes("n", inputs.scaled(200_000, least=1000)),
        inputs.scaled(2000, least=20),
    )
    with EpigraphDaemon(folder) as daemon:
        agent = await _prepare(daemon, inputs)
        async with epigraph.connect(**as_agent(daemon, "other"), timeout=300) as other:
            graph = other.graph("agent:other")

            async def add() -> None:
                async with graph.batch() as batch:
                    for node in nodes:
                        batch.add_node(*node)

            async def merge() -> None:
                async with graph.batch() as batch:
                    batch.add_node("large", {"text": inputs.random("text").randbytes(50_000).hex()})
                    for number in range(merges):
                        batch.update_node("large", {"number": number})

            return [
                *await _waits_during(f"a batch of {len(nodes):,} nodes", agent, add()),
                *await _waits_during(f"a batch of {merges:,} updates of 100 kB", agent, merge()),
            ]


async def slow_disk(folder: Path, inputs: Inputs) -> list[Figure]:
    """The reads are of the very graph that is being written."""
    shim = folder / "slow_fsync.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=SLOW_FSYNC.encode(), check=True
    )
    with EpigraphDaemon(folder, environment={"LD_PRELOAD": str(shim)}) as daemon:
        agent = await _prepare(daemon, inputs)
        async with epigraph.connect(**agent) as client:
            graph = client.graph(GRAPH)
            alone = await typical(lambda number: graph.add_node(f"alone{number}"), 10)
            if alone < 0.020:
                raise RuntimeError("the delay was not injected")
            writing = asyncio.ensure_future(
                in_tasks(lambda number: graph.add_node(f"n{number}"), 4000)
            )
            figures = await _waits_during("writes with a 20 ms fsync", agent, writing, writes=False)
            return [
                *figures,
                Figure("32 tasks writing with a 20 ms fsync", await writing, "per second"),
            ]


async def _prepare(daemon: EpigraphDaemon, inputs: Inputs) -> dict[str, Any]:
    agent = as_agent(daemon)
    async with epigraph.connect(**agent) as client:
        await client.graph(GRAPH).add_node(*inputs.nodes("probe", 1)[0])
    return agent


async def _waits_during(
    what: str, agent: dict[str, Any], work: Awaitable[object], *, writes: bool = True
) -> list[Figure]:
    pipe = asyncio.subprocess.PIPE
    probe = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, stdin=pipe, stdout=pipe
    )
    assert probe.stdin
    assert probe.stdout
    try:
        probe.stdin.write(msgspec.json.encode([agent, writes]) + b"\n")
        await probe.stdout.readline()
        await work
    finally:
        probe.stdin.close()
    figures = []
    for call, waits in msgspec.json.decode(await probe.stdout.read()).items():
        p99 = sorted(waits)[len(waits) * 99 // 100]
        figures.append(Figure(f"p99 of {call} during {what}", p99, "seconds", TARGET_SECS[call]))
        figures.append(Figure("... and the slowest", max(waits), "seconds"))
    await probe.wait()
    return figures


async def _probe() -> None:
    """Makes its calls at a steady pace until stdin closes, whether or not the last is answered.
    So a stall counts for every call that it holds up, and not just once."""
    agent, writes = msgspec.json.decode(sys.stdin.readline())
    async with epigraph.connect(**agent) as reader, epigraph.connect(**agent) as writer:

        async def read() -> None:
            expect("the node", await reader.graph(GRAPH).has_node("probe0"), True)

        async def write() -> None:
            await writer.graph(f"{GRAPH}/writes").add_node("probe", {"at": time.time()})

        async def repeat(name: str, call: Callable[[], Awaitable[None]]) -> tuple[str, list[float]]:
            calls = []
            while not (calls and select.select([sys.stdin], [], [], 0)[0]):
                calls.append(asyncio.create_task(seconds_for(call())))
                await asyncio.sleep(PACE_SECS[name])
            return name, await asyncio.gather(*calls)

        chosen = {READ: read, WRITE: write} if writes else {READ: read}
        for call in chosen.values():
            await call()
        print(flush=True)
        print(json.dumps(dict(await asyncio.gather(*starmap(repeat, chosen.items())))))


if __name__ == "__main__":
    uvloop.run(_probe())
