"""Epigraph with default settings, as an agent with a token."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import epigraph

from ..daemons import EpigraphDaemon
from ..inputs import EDGE_TYPE, Edge, Node
from . import BlockingRead, Graph, GraphSide


class Driver(GraphSide):
    packages: ClassVar = ["epigraph", "msgspec"]
    multiplexes = True

    def __init__(self, folder: Path, *, tiny_graphs: bool) -> None:
        self.daemon = EpigraphDaemon(folder)
        self._address: dict[str, Any] = {"endpoints": [self.daemon.endpoint], "autostart": False}
        self._tokens: dict[str, str] = {}

    async def create(self, name: str) -> None:
        async with epigraph.connect(secret=self.daemon.secret, **self._address) as admin:
            self._tokens[name] = await admin.agents.add(name)

    @asynccontextmanager
    async def connect(self, name: str) -> AsyncIterator[Graph]:
        async with epigraph.connect(token=self._tokens[name], **self._address) as client:
            graph = client.graph(f"agent:{name}")

            async def add_nodes(nodes: list[Node]) -> None:
                async with graph.batch() as batch:
                    for node_id, properties in nodes:
                        batch.add_node(node_id, properties)

            async def add_edges(edges: list[Edge]) -> None:
                properties = {"type": EDGE_TYPE}
                async with graph.batch() as batch:
                    for source, target in edges:
                        batch.add_edge(source, target, properties)

            yield Graph(
                get_node=graph.get_node,
                add_node=graph.add_node,
                node_batch=lambda nodes: partial(add_nodes, nodes),
                edge_batch=lambda edges: partial(add_edges, edges),
                node_count=graph.node_count,
                edge_count=graph.edge_count,
                neighbourhood=lambda start, hops: graph.neighbourhood(start, hops=hops),
                shortest_path=graph.shortest_path,
                pagerank=lambda: graph.pagerank(),
                pagerank_top=lambda top: graph.pagerank(top=top),
            )

    @contextmanager
    def connect_blocking(self, name: str) -> Iterator[BlockingRead]:
        with epigraph.connect_sync(token=self._tokens[name], **self._address) as client:
            yield client.graph(f"agent:{name}").get_node
