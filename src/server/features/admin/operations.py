"""Operations on the daemon itself, and on the caller's connection."""

import os
from collections.abc import Awaitable
from typing import Any

from ....shared.contracts import service as ops
from ....shared.contracts.records import Written
from ....shared.names import OPERATOR
from ....shared.version import VERSION
from ...concurrency.steps import pause
from ...net.server import Server
from ...runtime.call import Call, handler
from ...runtime.feature import Feature
from ...runtime.health import Health
from ...store.checkpoints import Checkpointer
from ...store.loading import open_segment
from ..history.erasure import Erasure


class Admin(Feature):
    def __init__(self, server: Server, health: Health, checkpointer: Checkpointer) -> None:
        self.server = server
        self.health = health
        self.checkpointer = checkpointer


@handler
def get_status(call: Call, request: ops.GetStatus) -> ops.Status | Awaitable[ops.Status]:
    health = call.feature(Admin).health

    async def after_a_probe() -> ops.Status:
        await health.refresh()
        return _status(call, health)

    return _status(call, health) if health.is_fresh else after_a_probe()


def _status(call: Call, health: Health) -> ops.Status:
    core, server = call.core, call.feature(Admin).server
    condition, problems = health.verdict()
    usage = ops.Usage(
        data_folder=str(core.settings.data_folder),
        listening=server.listening,
        connections=len(server.connections),
        graphs_in_memory=len(core.graphs),
        graph_bytes=core.graphs.bytes,
        problems=problems,
    )
    return ops.Status(
        VERSION,
        os.getpid(),
        server.started_at,
        condition,
        usage if call.agent == OPERATOR else None,
    )


@handler
async def checkpoint(call: Call, request: ops.Checkpoint) -> int:
    await call.core.journal.settled()
    return await call.feature(Admin).checkpointer.checkpoint()


@handler
def shutdown(call: Call, request: ops.Shutdown) -> None:
    call.feature(Admin).server.stopping.set()


@handler
async def resume(call: Call, request: ops.Resume) -> dict[int, Any]:
    """Close a connection that the client has lost, and return the results of its applied writes.

    The client then resends only the writes that the log does not hold.
    """
    core = call.core
    call.feature(Admin).server.connections.dismiss_lost(request.session, call.agent)
    await core.journal.settled()
    segments = await core.store.segments_holding(request.session, request.graphs, request.position)
    results = {}
    for segment in segments:
        for run in await open_segment(segment):
            for it in run.replies() if request.session in run.entry else ():
                ours = (it.session, it.actor) == (request.session, call.agent)
                if ours and it.call >= request.first_call:
                    results[it.call] = Written(it.version, True) if it.result is None else it.result
        await pause()  # a large batch is many segments
    # One of the writes may be a purge, which must not be confirmed while a file still has its
    # content.
    if results:
        await call.feature(Erasure).finish_purges()
    return results
