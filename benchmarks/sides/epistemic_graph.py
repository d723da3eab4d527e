"""epistemic-graph through its own client. Its writes are not durable."""

import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import ClassVar

from epistemic_graph.client import EpistemicGraphClient, SyncEpistemicGraphClient

from ..daemons import Daemon
from ..inputs import EDGE_TYPE, Edge, Node
from . import BlockingRead, Call, Graph, GraphSide


class EpistemicGraphDaemon(Daemon):
    def command(self) -> Sequence[str | Path]:
        server = Path(sys.prefix, "bin/epistemic-graph-server")
        return [server, "--socket-path", self.socket_path, "--persist-dir", self.data]


class Driver(GraphSide):
    packages: ClassVar = ["epistemic-graph", "msgpack"]

    def __init__(self, folder: Path, *, tiny_graphs: bool) -> None:
        self.daemon = EpistemicGraphDaemon(folder)

    async def create(self, name: str) -> None:
        async with await EpistemicGraphClient.connect(**self._address(name)) as client:
            await client.tenants.create(name)

    @asynccontextmanager
    async def connect(self, name: str) -> AsyncIterator[Graph]:
        async with await EpistemicGraphClient.connect(**self._address(name)) as client:

            def node_batch(nodes: list[Node]) -> Call:
                operations = [
                    {"op": "add_node", "id": node_id, "properties": properties}
                    for node_id, properties in nodes
                ]
                return partial(client.lifecycle.batch_update, operations)

            def edge_batch(edges: list[Edge]) -> Call:
                common = {"op": "add_edge", "properties": {"type": EDGE_TYPE}}
                operations = [common | {"source": s, "target": t} for s, t in edges]
                return partial(client.lifecycle.batch_update, operations)

            yield Graph(
                get_node=client.nodes.properties,
                add_node=client.nodes.add,
                node_batch=node_batch,
                edge_batch=edge_batch,
                node_count=client.nodes.count,
                edge_count=client.edges.count,
                neighbourhood=client.graph.blast_radius,
                shortest_path=client.graph.shortest_path,
                pagerank=client.analytics.pagerank,
                pagerank_top=None,
            )

    @contextmanager
    def connect_blocking(self, name: str) -> Iterator[BlockingRead]:
        with SyncEpistemicGraphClient.connect(**self._address(name)) as client:
            yield client.nodes.properties

    async def prepare_to_stop(self) -> None:
        # SIGTERM saves nothing, even with --persist-on-shutdown.
        async with await EpistemicGraphClient.connect(**self._address("__bus__")) as client:
            await client.checkpoint()

    def _address(self, name: str) -> dict[str, str]:
        # Given a missing socket, the client would try a machine-wide one, which is not ours.
        socket_path = self.daemon.socket_path.resolve(strict=True)
        secret = self.daemon.secret
        return {"socket_path": str(socket_path), "auth_secret": secret, "graph_name": name}
