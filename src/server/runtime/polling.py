"""Long polls: holding a follower's call until its graph has something new."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from time import monotonic
from typing import Any, TypeVar

from ...shared.contracts.base import Access
from ...shared.contracts.feeds import Feed, GetEpoch, Poll
from ...shared.errors import NotFound
from ..graph.model import EXISTS
from ..store.loaded_graph import LoadedGraph
from .call import Call, handler

T = TypeVar("T")


async def poll(
    call: Call, request: Poll[Any], read: Callable[[int], Awaitable[Feed[T]]]
) -> Feed[T]:
    """Call `read` with a cursor until it returns items, or until the request's wait is over."""
    after, deadline = request.after, monotonic() + request.wait
    if request.wait and call.core.watch.count_follower(request.graph, call.session):
        with call.core.watch.listen(request.graph, request.wait) as next_round:
            await next_round
    while True:
        version = (await call.ready()).version
        feed = await read(after)
        feed.epoch = call.core.epoch(call.loaded)
        remaining = deadline - monotonic()
        if feed.items or feed.ended or (remaining <= 0 and feed.cursor == after):
            return feed
        if feed.cursor == after and call.graph.version == version:
            with call.core.watch.listen(request.graph, remaining) as changed:
                await changed
        after = feed.cursor


@handler
def get_epoch(call: Call, request: GetEpoch) -> int:
    return call.core.epoch(call.loaded)


def check_horizon(loaded: LoadedGraph, version: int, time: datetime | None = None) -> None:
    """Raise `NotFound` if a version is older than the history that compaction has kept."""
    if version < loaded.horizon:
        asked = time.isoformat() if time else f"version {version}"
        since = f" ({when.isoformat()})" if (when := loaded.info.horizon_time) else ""
        raise NotFound(
            f"graph {loaded.name!r} has been compacted, and {asked} is before its horizon:"
            f" its history begins at version {loaded.horizon}{since}"
        )


def history_begins_after(call: Call) -> int:
    """Return the version after which the caller may read the graph's history.

    A grant covers a graph only since its creation, and not a deleted graph that had the same name.
    """
    created: int = call.graph.metadata.get(EXISTS, 1)
    by_role, _ = call.core.gate.by_role(call.agent, call.request.graph)
    return 0 if by_role >= Access.READ else created - 1
