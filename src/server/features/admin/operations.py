"""Operations on the daemon itself, and on the caller's connection."""

import asyncio
import os
from collections.abc import Awaitable
from typing import Any

from ....shared.contracts import service as ops
from ....shared.contracts.events import Purge
from ....shared.contracts.records import Written
from ....shared.names import OPERATOR
from ....shared.version import VERSION
from ...runtime.call import Call, handler
from ...runtime.health import Health
from ...store.chain import open_segment
from ..history.erasure import finish_purges


@handler
def ping(call: Call, request: ops.Ping) -> None:
    """Passing the gate is all that there is to it."""


@handler
def get_status(call: Call, request: ops.GetStatus) -> ops.Status | Awaitable[ops.Status]:
    health = call.shard.health

    async def after_a_probe() -> ops.Status:
        await health.refresh()
        return _status(call, health)

    return _status(call, health) if health.is_fresh else after_a_probe()


def _status(call: Call, health: Health) -> ops.Status:
    shard = call.shard
    condition, problems = health.verdict()
    usage = ops.Usage(
        data_folder=str(shard.settings.data_folder),
        listening=shard.listening,
        connections=len(shard.sessions),
        graphs_in_memory=len(shard.library),
        graph_bytes=shard.library.bytes,
        problems=problems,
    )
    return ops.Status(
        VERSION, os.getpid(), shard.started_at, condition, usage if call.agent == OPERATOR else None
    )


@handler
async def checkpoint(call: Call, request: ops.Checkpoint) -> int:
    await call.shard.journal.settled()
    return await call.shard.upkeep.checkpoint()


@handler
def shutdown(call: Call, request: ops.Shutdown) -> None:
    call.shard.stopping.set()


@handler
def cancel(call: Call, request: ops.Cancel) -> None:
    if task := call.caller.tasks.get(request.call):
        task.cancel()


@handler
async def resume(call: Call, request: ops.Resume) -> dict[int, Any]:
    """Once the old session can write no more, the log says which of its writes were applied."""
    shard = call.shard
    shard.sessions.dismiss_lost(request.session, call.agent)
    await shard.journal.settled()
    segments = await shard.store.segments_holding(request.session, request.graphs, request.position)
    results = {}
    for segment in segments:
        for event in (stored.event for stored in open_segment(segment)):
            ours = (event.session, event.actor) == (request.session, call.agent)
            if ours and event.call >= request.first_call:
                written = Written(event.version, True)
                results[event.call] = written if event.result is None else event.result
                if Purge in map(type, event.changes[-1:]):
                    await finish_purges(shard)  # it is answered only once no file has its content
        await asyncio.sleep(0)  # a large batch is many segments
    return results
