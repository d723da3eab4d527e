"""Search latency, as a blocking client sees it: `python benchmarks/search.py`.

The texts are made up, from words with Zipf's distribution, so the commonest are in most nodes.
No query is repeated. Each row has its own daemon, and the conversations' is restarted before the
first search, so that none is in memory. The quota is raised to 4 GiB, as a million vectors are past
the default. The last line is JSON.
"""

import asyncio
import json
import random
import signal
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import click
import numpy as np

import epigraph

sys.path.insert(0, str(Path(__file__).parents[1]))  # so that this runs as a script too

from benchmarks.daemons import LARGE_QUOTA, EpigraphDaemon
from benchmarks.machine import describe_machine
from benchmarks.workloads.search import DIMENSIONS, WEIGHTS, WORDS

GRAPH = "agent:reader"
MESSAGES_PER_CONVERSATION = 4
QUERIES = 300
BATCH = 5000
WRITERS = 64
TIMEOUT_SECS = 3600  # nearly all of a run is spent embedding

Row = dict[str, float]

chance = random.Random(0)
vectors = np.random.default_rng(0)


def text(words: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))


def vector() -> list[float]:
    values: list[float] = vectors.standard_normal(DIMENSIONS).tolist()
    return values


def reach(daemon: EpigraphDaemon, agent: str | None = None) -> Any:
    return {"endpoints": daemon.endpoint, "secret": daemon.secret, "agent": agent}


@contextmanager
def fresh_daemon(with_model: bool) -> Iterator[EpigraphDaemon]:
    environment = LARGE_QUOTA | ({} if with_model else {"GRAPH_SERVICE_EMBEDDING_MODEL": "none"})
    with (
        tempfile.TemporaryDirectory(prefix="epigraph-") as folder,
        EpigraphDaemon(Path(folder), environment=environment) as daemon,
    ):
        with epigraph.connect_sync(**reach(daemon)) as admin:
            admin.agents.add("reader")
            admin.agents.add("writer")
        yield daemon


def measure(daemon: EpigraphDaemon, own_vectors: bool = False, **options: Any) -> Row:
    """The first search builds the index, and waits for any vectors."""
    with epigraph.connect_sync(**reach(daemon, "reader")) as client:
        seconds = []
        for number in range(QUERIES + 1):
            query, given = text(5), vector() if own_vectors else None
            started = time.perf_counter()
            hits = client.search(query, vector=given, wait=number == 0, **options)
            seconds.append(time.perf_counter() - started)
            if not hits or hits.notes:
                raise click.ClickException(f"{len(hits)} hits for {query!r}: {hits.notes}")
    first, *rest = seconds
    return {
        "p50_ms": round(median(rest) * 1000, 2),
        "p99_ms": round(quantiles(rest, n=100)[-1] * 1000, 2),
        "first_secs": round(first, 1),
        "rss_mb": daemon.rss() // 2**20,
    }


def add_nodes(daemon: EpigraphDaemon, count: int, own_vectors: bool) -> None:
    """Each but the first points at an earlier one."""
    with epigraph.connect_sync(**reach(daemon, "reader")) as client:
        for start in range(0, count, BATCH):
            with client.graph(GRAPH).batch() as batch:
                for number in range(start, min(start + BATCH, count)):
                    batch.add_node(f"n{number}", {"type": "Note", "text": text(12)})
                    if own_vectors:
                        batch.set_vector(f"n{number}", vector())
                    if number:
                        batch.add_edge(f"n{number}", f"n{chance.randrange(number)}")


async def add_conversations(daemon: EpigraphDaemon, count: int) -> None:
    async def converse(share: range) -> None:
        for _ in share:
            channel = await client.channels.group(["reader"])
            for _ in range(MESSAGES_PER_CONVERSATION):
                await channel.send(text(12))
            await channel.close(text(12))

    async with epigraph.connect(**reach(daemon, "writer")) as client:
        writers: list[Awaitable[None]] = [
            converse(range(start, count, WRITERS)) for start in range(WRITERS)
        ]
        await asyncio.gather(*writers)


def small_graph(nodes: int, conversations: int, with_model: bool) -> Iterator[tuple[str, Row]]:
    with fresh_daemon(with_model) as daemon:
        add_nodes(daemon, 200, own_vectors=False)
        yield "small_keywords", measure(daemon, graphs=[GRAPH], mode="keywords")


def large_graph(nodes: int, conversations: int, with_model: bool) -> Iterator[tuple[str, Row]]:
    with fresh_daemon(with_model) as daemon:
        add_nodes(daemon, nodes, own_vectors=True)
        yield "nodes_keywords", measure(daemon, mode="keywords")
        yield "nodes_own_vectors", measure(daemon, own_vectors=True)
        if with_model:
            yield "nodes_model", measure(daemon)


def many_graphs(nodes: int, conversations: int, with_model: bool) -> Iterator[tuple[str, Row]]:
    with fresh_daemon(with_model) as daemon:
        asyncio.run(add_conversations(daemon, conversations))
        daemon.stop()
        daemon.start()
        yield "conversations_keywords", measure(daemon, mode="keywords")
        if with_model:
            yield "conversations_model", measure(daemon)


CASES: dict[str, Callable[[int, int, bool], Iterator[tuple[str, Row]]]] = {
    "small": small_graph,
    "nodes": large_graph,
    "conversations": many_graphs,
}


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice([*CASES]))
@click.option("--nodes", default=100_000, type=click.IntRange(200), show_default=True)
@click.option("--conversations", default=10_000, type=click.IntRange(50), show_default=True)
@click.option("--no-model", is_flag=True, help="Skip the rows that take minutes to embed.")
def main(cases: tuple[str, ...], nodes: int, conversations: int, no_model: bool) -> None:
    for ending in (signal.SIGALRM, signal.SIGTERM):  # an exit, unlike a signal, stops the daemon
        signal.signal(ending, lambda *_: sys.exit("stopped before the end"))
    signal.alarm(TIMEOUT_SECS)
    results: dict[str, Any] = {"nodes": nodes, "conversations": conversations}
    results["machine"] = describe_machine()
    for case in cases or CASES:
        for name, row in CASES[case](nodes, conversations, not no_model):
            click.echo(f"{name:24}" + "".join(f"  {key} {value}" for key, value in row.items()))
            results[name] = row
    click.echo(json.dumps(results))


if __name__ == "__main__":
    main()
