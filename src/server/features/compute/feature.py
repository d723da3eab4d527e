"""Runs a computation: gets a worker, sends it a copy of the graph, and returns its result.

The worker gets the node ids along with the edges, and encodes the result itself. So the event loop
never handles the individual scores. The worker keeps nothing between calls.
"""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import partial
from itertools import chain, islice
from typing import Any

from msgspec import Raw

from ....shared.contracts import algorithms as ops
from ....shared.contracts.algorithms import MAX_DEADLINE_SECS
from ....shared.contracts.base import name_of
from ....shared.errors import LimitExceeded
from ....shared.limits import SLICE_BYTES, SLICE_ITEMS
from ....shared.names import account_of
from ....shared.properties import EMPTY, pack
from ....shared.slicing import cut
from ...concurrency.steps import Steps
from ...concurrency.waiting import when_ready
from ...concurrency.worker import Worker
from ...graph.model import Graph
from ...graph.neighbours import Types, type_set
from ...runtime.call import Call
from ...runtime.feature import Feature
from ...runtime.long_calls import run_steps
from ...runtime.memory import MemoryBudget
from .job import Job
from .packing import count_pieces, pack_piece
from .pool import Pool
from .snapshots import snapshot_of

_Shipment = tuple[Job, Iterable[bytes]]


class Compute(Feature):
    def __init__(self, memory: MemoryBudget) -> None:
        self._pool = Pool(partial(memory.worker, f"{__package__}.solver"))

    async def run(self, call: Call, request: ops.Computation[Any]) -> Raw:
        """Run a computation within its deadline, and return its result as MessagePack."""
        try:
            async with asyncio.timeout(request.deadline):
                result = await self._pool.run(
                    account_of(call.agent), partial(self._run_on, call, request)
                )
        except TimeoutError:
            raise LimitExceeded(
                f"{name_of(type(request))} was stopped at its deadline of {request.deadline:g}"
                f" seconds: give it a longer one, of up to {MAX_DEADLINE_SECS}"
            ) from None
        # Rights may have ended while it ran.
        await when_ready(lambda: call.core.gate.authorize(call.agent, request))
        return result

    async def close(self) -> None:
        await self._pool.close()

    async def _run_on(self, call: Call, request: ops.Computation[Any], worker: Worker) -> Raw:
        await call.ready()
        shipment = run_steps(call, partial(self._prepare, call, request))
        job, attachments = await shipment if isinstance(shipment, Awaitable) else shipment
        return await worker.call(job, Raw, attachments)

    def _prepare(self, call: Call, request: ops.Computation[Any], graph: Graph) -> Steps[_Shipment]:
        """Return the job and attachments for a worker.

        They are copies, so the graph may then change.
        """
        seeds: dict[int, float] = {}
        nodes: list[bytes] = []
        edges: list[bytes] = []
        vectors: list[bytes] = []
        if isinstance(request, ops.GetPageRank) and request.seeds:
            seeds = {graph.slot_of(id): share for id, share in request.seeds.items()}
        if isinstance(request, ops.GetSimilarPairs):
            yield from _copy((graph.vectors.get(id, b"") for id in graph.slots), vectors)
            if request.property is not None:
                yield from _copy(graph.packed, nodes)
        types = type_set(request.type)
        pattern = request if isinstance(request, ops.MatchSubgraph) else None
        if pattern and any(wanted != EMPTY for wanted in pattern.nodes.values()):
            yield from _copy(graph.packed, nodes)
        if pattern and any(wanted != EMPTY for _, _, wanted in pattern.edges):
            pieces = yield from _pieces_with_payloads(graph, types, edges)
        else:
            weight = getattr(request, "weight", None)
            pieces = yield from snapshot_of(call.loaded).pieces(graph, weight, types)
            call.core.graphs.recount(call.loaded)
        payloads = map(pack, cut(chain(nodes, edges, vectors), SLICE_ITEMS, SLICE_BYTES))
        return Job(request, len(pieces), len(nodes), seeds), chain(pieces, payloads)


def _copy(items: Iterable[bytes], copy: list[bytes]) -> Steps[None]:
    rest = iter(items)
    while piece := list(islice(rest, SLICE_ITEMS)):
        copy += piece
        yield


def _pieces_with_payloads(graph: Graph, types: Types, payloads: list[bytes]) -> Steps[list[bytes]]:
    """Pack the graph's pieces, and add each edge's properties to `payloads`.

    Cached pieces will not do, as they may hold edges to nodes that have been dropped.
    """
    pieces = []
    for index in range(count_pieces(graph)):
        pieces.append((yield from pack_piece(graph, index, None, types, payloads)).packed)
        yield
    return pieces
