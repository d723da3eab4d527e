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
    """A call whose graph cannot change, so that it never waits or freezes anything."""

    async def ready(self) -> Graph:
        return self.graph

    @asynccontextmanager
    async def frozen(self) -> AsyncIterator[Graph]:
        yield self.graph


def on_snapshot(call: Call, request: Request[Any], graph: Graph) -> Call:
    """Return a call that runs `request` on `graph`, a copy of the graph that `call` may read."""
    read = _SnapshotCall(*msgspec.structs.astuple(call))
    read.request, read.loaded = request, LoadedGraph(call.loaded.name, call.loaded.kind, graph, 0)
    return read
