"""Atomic batches of any size.

A small batch is one step on the event loop. A large one is planned in slices while other writes
wait, then applied in slices while every call on that graph waits. It becomes as many events as
it needs, and they all reach the disk in one commit.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import chain

from ....shared import limits
from ....shared.contracts import graphs as ops
from ....shared.contracts.events import Edit
from ....shared.contracts.records import Written
from ....shared.errors import Conflict
from ....shared.slicing import cut
from ...graph.planning import Plan
from ...runtime import quotas
from ...runtime.call import Call, handler
from ...store.loading import apply_in_slices


@handler
def stage_edits(call: Call, request: ops.StageEdits) -> None:
    call.shard.uploads.keep(call, request)


@handler
def apply_batch(call: Call, request: ops.ApplyBatch) -> Written | Awaitable[Written]:
    if request.parts or len(request.edits) > limits.SLICE_ITEMS or call.size > limits.SLICE_BYTES:
        return _apply_large_batch(call, request)
    _check_version(call, request.if_version)
    plan = Plan(call.graph)
    for _ in plan.add_in_slices(request.edits):
        return _apply_large_batch(call, request)  # its merges make it large
    return call.write(plan.changes)


async def _apply_large_batch(call: Call, request: ops.ApplyBatch) -> Written:
    with call.shard.uploads.take(call, request.upload, request.parts) as staged:
        async with call.frozen():
            _check_version(call, request.if_version)
            return await edit_in_slices(call, chain(staged, request.edits))


async def edit_in_slices(
    call: Call, edits: Iterable[Edit], result: Callable[[int], object] = lambda version: None
) -> Written:
    """Like `Call.edit`, for any number of edits. The graph must be frozen.

    `result` gives, for the version that the graph ends at, what `Call.write` takes by that name.
    """
    plan = Plan(call.graph)
    for piece in cut(edits, limits.SLICE_ITEMS, limits.SLICE_BYTES):
        planned = len(plan.changes)
        for _ in plan.add_in_slices(piece):
            quotas.check_batch_size(call, plan.merged_bytes)
            await asyncio.sleep(0)
        call.vet(plan.changes[planned:])
        await asyncio.sleep(0)

    resident, graph = call.resident, call.graph
    version, size = graph.version, graph.live_bytes
    with call.shard.library.rewriting(resident):
        for changes in cut(plan.changes, limits.MAX_EVENT_CHANGES, limits.MAX_EVENT_BYTES):
            existed = graph.exists
            if await apply_in_slices(graph, changes):
                resident.seal(call, changes, existed, result(graph.version + 1))
            await asyncio.sleep(0)
        if graph.live_bytes > size and quotas.is_full(call):
            raise quotas.full(call)
    if graph.version > version:
        call.shard.journal.enlist(resident)
    return Written(graph.version, graph.version > version)


def _check_version(call: Call, expected: int | None) -> None:
    if expected is not None and expected != call.graph.version:
        raise Conflict(
            f"graph {call.resident.name!r} is at version {call.graph.version},"
            f" not {expected}: read it again"
        )
