"""Lets a handler that reads run on a past version of a graph, or on a copy."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec

from ...shared.contracts.base import Request
from ..graph.model import Graph
from ..store.loaded_graph import LoadedGraph
from .call import Call


class _SnapshotCall(Call):
    """Its graph cannot change, so there is nothing to wait for."""

    async def ready(self) -> Graph:
        return self.graph

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[Graph]:
        yield self.graph


def on_snapshot(call: Call, request: Request[Any], graph: Graph) -> Call:
    """`graph` stands for the one that the gate has admitted `call` to."""
    read = _SnapshotCall(*msgspec.structs.astuple(call))
    read.request, read.loaded = request, LoadedGraph(call.loaded.name, call.loaded.kind, graph, 0)
    return read
