"""How long a small read takes while the daemon is busy with something else."""

import asyncio
import select
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
import uvloop

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from ..workloads import expect
from . import GRAPH, Figure, as_agent, as_operator, in_tasks, load, seconds_for, typical

TARGET_SECS = 0.010
PACE_SECS = 0.001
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
        reader = await _prepare(daemon, inputs)
        async with epigraph.connect(**as_operator(daemon)) as admin:
            graph = admin.graph(LARGE)

            async def after_writes(work: Callable[[], Awaitable[object]]) -> None:
                for number in range(5):
                    await graph.add_node("latest", {"at": time.time(), "number": number})
                    await work()

            figures = [
                *await _reads_during("a bulk load", reader, load(graph, nodes, edges)),
                *await _reads_during("checkpoints", reader, after_writes(admin.checkpoint)),
                *await _reads_during("PageRank", reader, after_writes(graph.pagerank)),
            ]
            daemon.stop()
            daemon.start()
            return figures + await _reads_during("a large graph's load", reader, graph.node_count())


async def slow_disk(folder: Path, inputs: Inputs) -> list[Figure]:
    """The reads are of the very graph that is being written."""
    shim = folder / "slow_fsync.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=SLOW_FSYNC.encode(), check=True
    )
    with EpigraphDaemon(folder, environment={"LD_PRELOAD": str(shim)}) as daemon:
        reader = await _prepare(daemon, inputs)
        async with epigraph.connect(**reader) as client:
            graph = client.graph(GRAPH)
            alone = await typical(lambda number: graph.add_node(f"alone{number}"), 10)
            if alone < 0.020:
                raise RuntimeError("the delay was not injected")
            writing = asyncio.ensure_future(
                in_tasks(lambda number: graph.add_node(f"n{number}"), 4000)
            )
            figures = await _reads_during("writes with a 20 ms fsync", reader, writing)
            return [
                *figures,
                Figure("32 tasks writing with a 20 ms fsync", await writing, "per second"),
            ]


async def _prepare(daemon: EpigraphDaemon, inputs: Inputs) -> dict[str, Any]:
    reader = as_agent(daemon)
    async with epigraph.connect(**reader) as client:
        await client.graph(GRAPH).add_node(*inputs.nodes("probe", 1)[0])
    return reader


async def _reads_during(what: str, reader: dict[str, Any], work: Awaitable[object]) -> list[Figure]:
    pipe = asyncio.subprocess.PIPE
    probe = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, stdin=pipe, stdout=pipe
    )
    assert probe.stdin
    assert probe.stdout
    try:
        probe.stdin.write(msgspec.json.encode(reader) + b"\n")
        await probe.stdout.readline()
        await work
    finally:
        probe.stdin.close()
    waits = sorted(msgspec.json.decode(await probe.stdout.read()))
    await probe.wait()
    return [
        Figure(
            f"p99 of a read during {what}", waits[len(waits) * 99 // 100], "seconds", TARGET_SECS
        ),
        Figure("... and the slowest", waits[-1], "seconds"),
    ]


async def _probe() -> None:
    """Sends a read each millisecond until stdin closes, whether or not the last is answered.
    So a stall counts for every read that it holds up, and not just once."""
    async with epigraph.connect(**msgspec.json.decode(sys.stdin.readline())) as client:
        graph = client.graph(GRAPH)

        async def read() -> None:
            expect("the node", await graph.has_node("probe0"), True)

        await read()
        print(flush=True)
        reads = []
        while not select.select([sys.stdin], [], [], 0)[0]:
            reads.append(asyncio.create_task(seconds_for(read())))
            await asyncio.sleep(PACE_SECS)
        print(await asyncio.gather(*reads))


if __name__ == "__main__":
    uvloop.run(_probe())
