"""A store in PostgreSQL: what its writes cost, and how soon a standby serves."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import epigraph
from tests.support.daemons import wait_until
from tests.support.postgresql import Server, find_programs, store_url

from ..daemons import EpigraphDaemon
from ..inputs import Inputs
from . import GRAPH, Figure, as_agent, in_tasks, seconds_for, typical

TARGET_SECS = 5
DEATHS = 5


async def postgresql_writes(folder: Path, inputs: Inputs) -> list[Figure]:
    figures = await _writes("SQLite", _daemon(folder / "sqlite", ""), inputs)
    with _server() as primary, _server() as replica:
        primary.create().start()
        daemon = _daemon(folder / "alone", store_url(primary, schema="alone"))
        figures += await _writes("PostgreSQL", daemon, inputs)

        replica.follow(primary).start()
        primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.sql("SELECT pg_reload_conf()")
        primary.wait_for_replica()
        daemon = _daemon(folder / "replicated", store_url(primary, schema="replicated"))
        return figures + await _writes("PostgreSQL with a synchronous standby", daemon, inputs)


async def postgresql_failover(folder: Path, inputs: Inputs) -> list[Figure]:
    """From SIGKILL among 32 writing tasks until a write that was sent after it is acknowledged."""
    with _server() as server:
        server.create().start()
        waits = [
            await _failover(folder / str(death), server.new_store(), inputs)
            for death in range(DEATHS)
        ]
    title = f"From an owner's death to the next write, the slowest of {DEATHS}"
    return [Figure(title, max(waits), "seconds", TARGET_SECS)]


async def _writes(store: str, daemon: EpigraphDaemon, inputs: Inputs) -> list[Figure]:
    lone, many = inputs.nodes("lone", 1000), inputs.nodes("many", 20_000)
    with daemon:
        async with epigraph.connect(**as_agent(daemon)) as client:
            graph = client.graph(GRAPH)
            alone = await typical(lambda number: graph.add_node(*lone[number]), len(lone))
            rate = await in_tasks(lambda number: graph.add_node(*many[number]), len(many))
            if await graph.node_count() != len(lone) + len(many):
                raise RuntimeError("writes are missing")
    return [
        Figure(f"Write a node on {store}, one at a time", alone, "seconds"),
        Figure("... and from 32 tasks", rate, "per second"),
    ]


async def _failover(folder: Path, url: str, inputs: Inputs) -> float:
    owner, standby = _daemon(folder / "owner", url), _daemon(folder / "standby", url)
    standby.environment["GRAPH_SERVICE_AUTH_SECRET"] = owner.secret
    standby.log.touch()
    nodes = inputs.nodes("n", 4000)
    halfway = asyncio.Event()
    with owner:
        options = as_agent(owner) | {"endpoints": [f"shard={owner.endpoint}|{standby.endpoint}"]}
        taking_over = asyncio.create_task(asyncio.to_thread(standby.start))
        try:
            await asyncio.to_thread(
                wait_until, lambda: "standing by" in standby.log.read_text(), "the standby"
            )
            async with epigraph.connect(**options) as client, asyncio.TaskGroup() as group:
                graph = client.graph(GRAPH)

                async def write(number: int) -> None:
                    await graph.add_node(*nodes[number])
                    if number == len(nodes) // 2:
                        halfway.set()

                writing = group.create_task(in_tasks(write, len(nodes)))
                await halfway.wait()
                owner.process.kill()
                wait = await seconds_for(graph.add_node("after"))
                await writing
                if await graph.version() != len(nodes) + 1:
                    raise RuntimeError("a write was lost or doubled")
                return wait
        finally:
            standby.stop()
            await taking_over


def _daemon(folder: Path, url: str) -> EpigraphDaemon:
    folder.mkdir(parents=True)
    return EpigraphDaemon(folder, environment={"GRAPH_SERVICE_STORE": url})


@contextmanager
def _server() -> Iterator[Server]:
    programs = find_programs()
    if programs is None:
        raise RuntimeError("this scenario needs PostgreSQL's server: install it")
    with Server(programs) as server:
        yield server
