"""The ways in that `benchmarks.features` leaves out, start-up, and a message's delivery."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import epigraph

from .. import peers
from ..daemons import EpigraphDaemon, default_environment
from ..inputs import Inputs
from . import GRAPH, Figure, as_agent, as_operator, in_tasks, typical, typical_blocking

CALLS = 2000

TIME_IMPORT = "from time import perf_counter as now; t = now(); {}; print(now() - t)"
TIME_AUTO_START = """
import time
started = time.perf_counter()
import epigraph
with epigraph.connect_sync() as client:
    print(time.perf_counter() - started)
"""


async def processes(folder: Path, inputs: Inputs) -> list[Figure]:
    environment = default_environment(folder) | {"XDG_DATA_HOME": str(folder)}

    def python(*arguments: str) -> bytes:
        return subprocess.check_output([sys.executable, *arguments], env=environment)

    def importing(statement: str) -> float:
        return median(float(python("-c", TIME_IMPORT.format(statement))) for _ in range(9))

    starts = []
    for _ in range(5):
        try:
            starts.append(float(python("-c", TIME_AUTO_START)))
        finally:
            python("-m", "epigraph", "stop")
    return [
        Figure("`import epigraph`", importing("import epigraph"), "seconds", 0.100),
        Figure(
            "... with the client, which loads on first use",
            importing("from epigraph import connect"),
            "seconds",
            0.100,
        ),
        Figure("A cold auto-start, imports included", median(starts), "seconds", 0.400),
    ]


async def tls(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes = inputs.nodes("n", CALLS)
    with EpigraphDaemon(folder, "--tcp-addr", "127.0.0.1:0") as daemon:
        with epigraph.connect_sync(**as_operator(daemon)) as admin:
            (status,) = admin.status().values()
        agent = as_agent(daemon) | {"endpoints": status.usage.listening[-1:]}
        async with epigraph.connect(**agent) as client:
            graph = client.graph(GRAPH)
            write = await typical(lambda number: graph.add_node(*nodes[number]), CALLS)
            read = await typical(lambda number: graph.get_node(nodes[number][0]), CALLS)
            rate = await in_tasks(
                lambda number: graph.get_node(nodes[number % CALLS][0]), 50 * CALLS
            )
        with epigraph.connect_sync(**agent) as client:
            graph = client.graph(GRAPH)
            blocking = typical_blocking(lambda number: graph.get_node(nodes[number][0]), CALLS)
    return [
        Figure("TCP with TLS: a read", read, "seconds"),
        Figure("... with the blocking client", blocking, "seconds"),
        Figure("... a durable write", write, "seconds"),
        Figure("... 32 tasks reading", rate, "per second"),
    ]


async def engine(folder: Path, inputs: Inputs) -> list[Figure]:
    nodes, edges = inputs.chain("n", CALLS + 1)
    with EpigraphDaemon(folder) as daemon:
        graph = epigraph.GraphComputeEngine(GRAPH, **as_agent(daemon))
        calls = {
            "`GraphComputeEngine`: `add_node`": lambda number: graph.add_node(*nodes[number]),
            "... `add_edge`": lambda number: graph.add_edge(*edges[number]),
            "... `engine[id]`": lambda number: graph[nodes[number][0]],
            "... `get_successors`": lambda number: graph.get_successors(nodes[number][0]),
        }
        return [
            Figure(title, typical_blocking(call, CALLS), "seconds") for title, call in calls.items()
        ]


async def epistemic_client(folder: Path, inputs: Inputs) -> list[Figure]:
    python = peers.epistemic_graph_environment() / "bin/python"
    with EpigraphDaemon(folder) as daemon:
        script = Path(__file__).with_name("epistemic_calls.py")
        job = {
            "socket": str(daemon.socket_path),
            "secret": daemon.secret,
            "nodes": inputs.nodes("n", CALLS),
        }
        write, read, rate = json.loads(
            subprocess.check_output([python, "-I", script], input=json.dumps(job).encode())
        )
    return [
        Figure("epistemic-graph's client on our daemon: a read", read, "seconds"),
        Figure("... a durable write", write, "seconds"),
        Figure("... 32 connections reading", rate, "per second"),
    ]


async def channels(folder: Path, inputs: Inputs) -> list[Figure]:
    with EpigraphDaemon(folder) as daemon:
        sender, receiver = as_agent(daemon, "sender"), as_agent(daemon, "receiver")
        async with epigraph.connect(**sender) as one, epigraph.connect(**receiver) as other:
            chat = await one.channels.direct("receiver")
            feed = await other.channels.get(chat.name).follow()

            async def delivery(receive) -> float:
                receiving = asyncio.ensure_future(receive)
                await asyncio.sleep(0.002)  # as between real messages, the receiver is waiting
                started = time.perf_counter()
                await asyncio.gather(chat.send("Move the API to 9443?"), receiving)
                return time.perf_counter() - started

            followed = [await delivery(anext(feed)) for _ in range(500)]
            await other.inbox.acknowledge(await other.inbox.wait())
            awaited = [await delivery(other.inbox.wait()) for _ in range(500)]
    return [
        Figure("From a durable send to a channel's follower", median(followed), "seconds"),
        Figure("... to a waiting inbox", median(awaited), "seconds"),
    ]
