"""Atomic batches of any size.

A small batch is one step on the event loop. A large one is planned in slices while other writes
wait, then applied in slices while every call on that graph waits. It becomes as many events as
it needs, and they all reach the disk in one commit.
"""

from collections.abc import Awaitable
from itertools import chain

from ....shared import limits
from ....shared.contracts import graphs as ops
from ....shared.contracts.records import Written
from ....shared.errors import Conflict
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.long_calls import edit_in_slices
from .uploads import Uploads


@handler
def stage_edits(call: Call, request: ops.StageEdits) -> None:
    call.feature(Uploads).keep(call, request)


@handler
def apply_batch(call: Call, request: ops.ApplyBatch) -> Written | Awaitable[Written]:
    if request.parts or len(request.edits) > limits.SLICE_ITEMS or call.size > limits.SLICE_BYTES:
        return _apply_large_batch(call, request)
    _check_version(call, request.if_version)
    plan = Plan(call.graph)
    for _ in plan.add_in_slices(request.edits):
        # A small batch can still produce much data, by merging into large nodes.
        return _apply_large_batch(call, request)
    return call.write_batch(plan.changes)


async def _apply_large_batch(call: Call, request: ops.ApplyBatch) -> Written:
    with call.feature(Uploads).take(call, request.upload, request.parts) as staged:
        async with call.frozen():
            _check_version(call, request.if_version)
            return await edit_in_slices(call, chain(staged, request.edits))


def _check_version(call: Call, expected: int | None) -> None:
    if expected is not None and expected != call.graph.version:
        raise Conflict(
            f"graph {call.loaded.name!r} is at version {call.graph.version},"
            f" not {expected}: read it again"
        )
