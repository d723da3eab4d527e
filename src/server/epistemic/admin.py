"""epistemic-graph's methods on the daemon and its set of graphs."""

from datetime import UTC, datetime
from typing import Literal

from ...shared.contracts import graphs as ops
from ...shared.contracts.service import Checkpoint, GetStatus, Ping, Shutdown
from ...shared.epistemic import memory as epistemic_memory
from ...shared.errors import Conflict, InvalidRequest
from ...shared.names import BUS, PLAIN_KINDS, Kind, parse_graph_name
from .client import LocalClient, graph_not_found
from .table import METHODS, composite, direct

GraphType = Literal["Agent", "Team", "Global", "Bus"]

_TYPES: dict[Kind, GraphType] = {Kind.BUS: "Bus", Kind.TEAM: "Team", Kind.GLOBAL: "Global"}


@direct("Ping", lambda _: "pong", on_graph=False)
def ping(graph: str) -> Ping:
    return Ping()


@direct("Checkpoint", "checkpoint_complete:{}".format, on_graph=False)
def checkpoint(graph: str) -> Checkpoint:
    return Checkpoint()


@direct("Shutdown", lambda _: "shutting_down", on_graph=False)
def shutdown(graph: str) -> Shutdown:
    return Shutdown()


@composite("Health", on_graph=False)
async def health(client: LocalClient) -> object:
    status = await client.call(GetStatus())
    return {
        "status": "ok",
        "version": status.version,
        "uptime_s": int((datetime.now(UTC) - status.started_at).total_seconds()),
        "mem_bytes": status.usage.graph_bytes if status.usage else 0,
        "ops": sorted(METHODS),
    }


@composite("CreateGraph", on_graph=False)
async def create_graph(
    client: LocalClient, graph_name: str, graph_type: GraphType = "Agent"
) -> object:
    """Create a graph. `graph_type` is ignored, because a graph's name decides its kind."""
    if graph_name == BUS or not (await client.call(ops.CreateGraph(graph_name))).changed:
        raise Conflict(f"Graph {graph_name!r} already exists")
    return {"created": graph_name}


@composite("DeleteGraph", on_graph=False)
async def delete_graph(client: LocalClient, graph_name: str) -> object:
    if graph_name == BUS:
        raise InvalidRequest(f"Cannot delete the {BUS} graph")
    if not (await client.call(ops.DeleteGraph(graph_name))).changed:
        raise graph_not_found(graph_name)
    return {"deleted": graph_name}


@composite("ListGraphs", on_graph=False)
async def list_graphs(client: LocalClient) -> object:
    return [
        {"name": name, "type": _TYPES.get(kind, "Agent")}
        async for name in client.items(ops.ListGraphs())
        if (kind := parse_graph_name(name).kind) in PLAIN_KINDS
    ]


@composite("Metrics")
async def metrics(client: LocalClient) -> object:
    async with client.frozen(client.graph):
        return await epistemic_memory.metrics(client.pause_and_call, client.graph)
