"""Epigraph's own targets, which have no peer, and the cases that must not be out of line."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from statistics import median
from typing import Any, Literal, NamedTuple

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import EDGE_TYPE, Edge, Node

AGENT = "bench"
GRAPH = f"agent:{AGENT}"
BATCH = 2000
BARE_PYTHON = [sys.executable, "-S", "-c", "import site"]
"""Python's own start, without the editable install's `.pth` file, which makes it slower."""


class Figure(NamedTuple):
    title: str
    value: float
    unit: Literal["seconds", "per second", "bytes"]
    target: float | None = None

    @property
    def holds(self) -> bool | None:
        if self.target is None:
            return None
        return self.value >= self.target if self.unit == "per second" else self.value < self.target


def as_operator(daemon: EpigraphDaemon) -> dict[str, Any]:
    return {"endpoints": [daemon.endpoint], "secret": daemon.secret, "autostart": False}


def as_agent(daemon: EpigraphDaemon, agent: str = AGENT) -> dict[str, Any]:
    with epigraph.connect_sync(**as_operator(daemon)) as admin:
        return as_operator(daemon) | {"secret": None, "token": admin.agents.add(agent)}


async def load(graph: epigraph.Graph[epigraph.Async], nodes: list[Node], edges: list[Edge]) -> None:
    for at in range(0, len(nodes), BATCH):
        async with graph.batch() as batch:
            for node in nodes[at : at + BATCH]:
                batch.add_node(*node)
    for at in range(0, len(edges), BATCH):
        async with graph.batch() as batch:
            for edge in edges[at : at + BATCH]:
                batch.add_edge(*edge, {"type": EDGE_TYPE})


async def seconds_for(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def typical(call: Callable[[int], Awaitable[object]], times: int) -> float:
    """The median time of `call(0)`, `call(1)` and so on."""
    return median([await seconds_for(call(number)) for number in range(times)])


def typical_blocking(call: Callable[[int], object], times: int) -> float:
    samples = []
    for number in range(times):
        started = time.perf_counter()
        call(number)
        samples.append(time.perf_counter() - started)
    return median(samples)


async def in_tasks(call: Callable[[int], Awaitable[object]], times: int, tasks: int = 32) -> float:
    """Calls a second, from several tasks."""
    numbers = iter(range(times))

    async def work() -> None:
        for number in numbers:
            await call(number)

    return times / await seconds_for(asyncio.gather(*(work() for _ in range(tasks))))
