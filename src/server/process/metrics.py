"""Serves Prometheus metrics over HTTP. They need no key, so none of them names a graph or an agent.

A scrape reads counters that the daemon keeps anyway. One thread serves one scrape at a time, so a
slow scraper can delay only other scrapers.
"""

import asyncio
import heapq
import logging
import socket
import socketserver
import sys
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Histogram, MetricsHandler, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from ...shared.contracts.events import Event
from ...shared.contracts.history import GraphUsage
from ...shared.contracts.service import Condition
from ...shared.errors import EpigraphError
from ...shared.limits import MIB
from ...shared.version import VERSION
from ..net.binding import bound
from ..runtime import access_log
from ..runtime.usage import usage_of
from ..store.loaded_graph import LoadedGraph
from .assembly import Assembly

logger = logging.getLogger(__name__)

_SCRAPE_SECS = 10
_USAGE_SECS = 10
_USAGE_PATIENCE_SECS = 1
_USES = ("memory", "history", "checkpoint", "index")
_LISTED_GRAPHS = 100  # each is four time series
_LAG_SAMPLE_SECS = 0.25
_LAG_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5)


@asynccontextmanager
async def serving_metrics(parts: Assembly, address: str) -> AsyncIterator[None]:
    registry = CollectorRegistry()
    registry.register(_DaemonCollector(parts))
    ProcessCollector(registry=registry)
    lag = Histogram(
        "epigraph_loop_lag_seconds",
        "How late the event loop runs a timer, which every call waits too",
        buckets=_LAG_BUCKETS,
        registry=registry,
    )

    @asynccontextmanager
    async def serve(host: str, port: int) -> AsyncIterator[None]:
        with _Server(host, port, registry) as server:
            threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
            logger.info("metrics are on port %d of %s", server.socket.getsockname()[1], host)
            try:
                yield
            finally:
                await asyncio.to_thread(server.stop)

    sampling = asyncio.create_task(_sample_lag(lag))
    try:
        async with bound("--metrics-addr", address, serve, parts.health):
            yield
    finally:
        sampling.cancel()


async def _sample_lag(lag: Histogram) -> None:
    while True:
        due = monotonic() + _LAG_SAMPLE_SECS
        await asyncio.sleep(_LAG_SAMPLE_SECS)
        lag.observe(max(monotonic() - due, 0))


class _Server(socketserver.TCPServer):
    """A server with one thread and a deadline. The library's own has neither limit."""

    allow_reuse_address = True

    def __init__(self, host: str, port: int, registry: CollectorRegistry) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._peer: socket.socket | None = None
        super().__init__((host, port), MetricsHandler.factory(registry))

    def stop(self) -> None:
        self._cut_off()
        self.shutdown()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._peer = request
        # A socket's timeout would spare a peer that sends a byte now and then.
        deadline = threading.Timer(_SCRAPE_SECS, self._cut_off)
        deadline.start()
        try:
            super().finish_request(request, client_address)
        finally:
            deadline.cancel()

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.warning("a scrape from %s failed: %r", client_address[0], sys.exception())

    def _cut_off(self) -> None:
        if self._peer:
            with suppress(OSError):  # it has gone already
                self._peer.shutdown(socket.SHUT_RDWR)


def _whole_size(graph: GraphUsage) -> int:
    return sum(getattr(graph, use) for use in _USES)


class _DaemonCollector(Collector):
    def __init__(self, parts: Assembly) -> None:
        self._parts = parts
        self._loop = asyncio.get_running_loop()
        self._events = 0
        self._usage_metrics: list[Metric] = []
        self._counting: asyncio.Task[None] | None = None
        self._recount_at = 0.0
        parts.core.journal.observers.append(self._count_events)

    def collect(self) -> list[Metric]:
        return asyncio.run_coroutine_threadsafe(self._read(), self._loop).result(_SCRAPE_SECS)

    def _count_events(self, loaded: LoadedGraph, events: list[Event]) -> None:
        self._events += len(events)

    async def _read(self) -> list[Metric]:
        await self._parts.health.refresh()
        return [*self._metrics(), *await self._usage()]

    async def _usage(self) -> list[Metric]:
        """Return the graphs' disk and memory usage.

        It is cached, as counting reads every segment's row.
        """
        if self._counting is None or (self._counting.done() and monotonic() > self._recount_at):
            self._recount_at = monotonic() + _USAGE_SECS
            self._counting = self._parts.core.tasks.background(self._count_usage())
            await asyncio.wait([self._counting], timeout=_USAGE_PATIENCE_SECS)
        return self._usage_metrics

    async def _count_usage(self) -> None:
        core, totals = self._parts.core, dict.fromkeys(_USES, 0)
        largest: list[GraphUsage] = []
        with suppress(EpigraphError):  # the health shows it
            async for names in core.store.all_logged():
                page = await usage_of(core, names)
                totals = {use: totals[use] + sum(getattr(it, use) for it in page) for use in _USES}
                largest = heapq.nlargest(_LISTED_GRAPHS, [*largest, *page], key=_whole_size)
        total = GaugeMetricFamily("epigraph_usage_bytes", "What all graphs take", labels=["use"])
        each = GaugeMetricFamily(
            "epigraph_graph_usage_bytes", "What the largest graphs take", labels=["id", "use"]
        )
        for use in _USES:
            total.add_metric([use], totals[use])
            for graph in largest:
                each.add_metric([graph.metrics_id, use], getattr(graph, use))
        self._usage_metrics = [total, each]

    def _metrics(self) -> Iterator[Metric]:
        parts, health = self._parts, self._parts.health
        yield InfoMetricFamily("epigraph_build", "The release", {"version": VERSION})
        condition, _ = health.verdict()
        states = GaugeMetricFamily("epigraph_health", "1 for the current state", labels=["state"])
        for state in get_args(Condition):
            states.add_metric([state], state == condition)
        yield states
        for name, meaning, count in (
            ("calls", "Calls run", parts.server.dispatcher.calls),
            ("events", "Events committed", self._events),
            ("denials", "Calls denied to a known agent", access_log.counts["denied"]),
            ("refusals", "Connections refused", access_log.counts["refused"]),
        ):
            yield CounterMetricFamily(f"epigraph_{name}", meaning, count)
        for name, meaning, value in (
            ("connections", "Open connections", len(parts.server.connections)),
            ("graphs_in_memory", "Graphs in memory", len(parts.core.graphs)),
            ("graph_bytes", "The estimated size of those graphs", parts.core.graphs.bytes),
            ("worker_bytes", "The workers' resident size", parts.core.graphs.worker_bytes),
            ("damaged_graphs", "Graphs whose log is damaged", len(parts.core.store.damage)),
            ("memory_budget_bytes", "The memory setting", parts.core.settings.memory_mb * MIB),
            ("disk_free_bytes", "Room on the data folder's disk", health.free_bytes),
        ):
            yield GaugeMetricFamily(f"epigraph_{name}", meaning, value)
