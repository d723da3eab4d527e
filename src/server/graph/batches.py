"""Atomic batches of any size.

A small batch is one step on the event loop. A large one is planned in slices while other writes
wait, then applied in slices while every call on that graph waits. It becomes as many events as
it needs, and they all reach the disk in one commit.
"""

import asyncio
from collections.abc import Awaitable, Iterable
from itertools import chain

from ...shared import limits
from ...shared.contracts import graphs as ops
from ...shared.contracts.events import Edit
from ...shared.contracts.records import Written
from ...shared.errors import Conflict
from ...shared.properties import pack
from ...shared.slicing import cut
from ..call import Call, handler
from ..intent.guard import check_changes
from ..intent.stored import HOLDS_INTENT
from ..store.loading import apply_in_slices
from .planning import Plan


@handler
def stage_edits(call: Call, request: ops.StageEdits) -> None:
    call.shard.uploads.keep(call.agent, request)


@handler
def apply_batch(call: Call, request: ops.ApplyBatch) -> Written | Awaitable[Written]:
    if request.parts or len(request.edits) > limits.SLICE_ITEMS or call.size > limits.SLICE_BYTES:
        return _apply_large_batch(call, request)
    _check_version(call, request.if_version)
    changes = Plan(call.graph).add(request.edits).changes
    if changes == request.edits or len(pack(changes)) <= limits.MAX_EVENT_BYTES:
        return call.write(changes)
    return _apply_large_batch(call, request)  # its merges made it large


async def _apply_large_batch(call: Call, request: ops.ApplyBatch) -> Written:
    staged = call.shard.uploads.take(call.agent, request) if request.parts else []
    async with call.frozen():
        _check_version(call, request.if_version)
        return await edit_in_slices(call, chain(*staged, request.edits))


async def edit_in_slices(call: Call, edits: Iterable[Edit]) -> Written:
    """Like `Call.edit`, for any number of edits. The graph must be frozen."""
    plan = Plan(call.graph)
    for piece in cut(edits, limits.SLICE_ITEMS, limits.SLICE_BYTES):
        planned = len(plan.changes)
        plan.add(piece)
        if HOLDS_INTENT in call.graph.marks:
            check_changes(call, plan.changes[planned:])
        await asyncio.sleep(0)

    resident, before = call.resident, call.graph.version
    with call.shard.library.rewriting(resident):
        for changes in cut(plan.changes, limits.MAX_EVENT_CHANGES, limits.MAX_EVENT_BYTES):
            existed = resident.graph.exists
            if await apply_in_slices(resident.graph, changes):
                resident.seal(call, changes, existed)
            await asyncio.sleep(0)
    if resident.graph.version > before:
        call.shard.journal.enlist(resident)
    return Written(resident.graph.version, resident.graph.version > before)


def _check_version(call: Call, expected: int | None) -> None:
    if expected is not None and expected != call.graph.version:
        raise Conflict(
            f"graph {call.resident.name!r} is at version {call.graph.version},"
            f" not {expected}: read it again"
        )
