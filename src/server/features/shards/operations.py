"""The steps of a move, which a client drives, and of a mirror.

A step that changes something runs to its end even if its caller goes away.
"""

import asyncio
from functools import partial

from msgspec.structs import replace

from ....shared.contracts import shards as ops
from ....shared.contracts.events import PutNode
from ....shared.contracts.feeds import Feed
from ....shared.contracts.records import Listing, Written
from ....shared.errors import Conflict, InvalidRequest, NotFound
from ....shared.limits import SLICE_BYTES
from ....shared.names import DIRECTORY, parse_graph_name
from ....shared.properties import pack
from ....shared.wire.layout import Layout, furthest
from ....shared.wire.placement import owner
from ...concurrency.waiting import patiently
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.directory import AGENT
from ...runtime.placement import map_mark
from ...store.chain import open_segment
from ...store.loaded_graph import Resident
from ..feeds.operations import history_begins_after, poll
from . import copies


@handler
def get_map(call: Call, request: ops.GetShardMap) -> ops.ShardMap | None:
    layout = call.shard.gate.holdings.layout()
    return layout.map if layout else None


@handler
async def set_map(call: Call, request: ops.SetShardMap) -> None:
    await call.shard.see_through(_set_map(call, Layout(request.map).map))


async def _set_map(call: Call, offered: ops.ShardMap) -> None:
    shard = call.shard
    async with shard.library.frozen(DIRECTORY) as directory:
        held = shard.gate.holdings.layout()
        merged = _merge(held.map, offered) if held else offered
        await shard.shards.record(call, directory, [map_mark(merged)])
        shard.dispatcher.interrupt(shard.gate.holdings.check_placement)
    # A write that passed the gate before the change may still be planning, or committing.
    for resident in shard.library:
        if resident.busy and not await patiently(
            partial(shard.gate.holdings.serves, resident.name)
        ):
            async with shard.library.frozen(resident.name):
                pass


def _merge(held: ops.ShardMap, offered: ops.ShardMap) -> ops.ShardMap:
    if (held.version, held.name, held.shards, held.target) == (
        offered.version,
        offered.name,
        offered.shards,
        offered.target,
    ):
        progress = furthest(held.progress, offered.progress)
        return replace(held, progress=progress, joining=held.joining and offered.joining)
    if offered.version > held.version or held.joining:  # a move that never began binds nobody
        return offered
    raise Conflict(
        f"shard {held.name} has version {held.version} of the map, from another change:"
        " see `epigraph shards status`"
    )


@handler
async def seed(call: Call, request: ops.SeedDirectory) -> None:
    async def work() -> None:
        async with call.frozen():
            layout = call.shard.gate.holdings.layout()
            if not (layout and layout.map.joining):
                raise Conflict("only a shard that is joining takes another's directory")
            await call.shard.shards.record(
                call, call.resident, Plan(call.graph).add(request.changes).changes
            )
        # The directory passes through its past, in which a revoked key was good.
        for change in request.changes:
            if isinstance(change, PutNode) and change.id.startswith(AGENT):
                call.shard.sessions.dismiss_agent(change.id.removeprefix(AGENT))

    await call.shard.see_through(work())


@handler
async def list_logs(call: Call, request: ops.ListLogs) -> Listing[str]:
    names = await call.shard.store.logged(request.cursor or "", request.limit)
    cursor = names[-1] if len(names) == request.limit else None
    return Listing([name for name in names if name != DIRECTORY], cursor)


@handler
async def export(call: Call, request: ops.ExportLog) -> ops.LogPage:
    parse_graph_name(request.name)
    return await copies.read_page(call.shard, request.name, request.after)


@handler
async def adopt(call: Call, request: ops.AdoptLog) -> int | None:
    holdings, name = call.shard.gate.holdings, request.name
    parse_graph_name(name)

    def check(_: Resident) -> None:
        layout = holdings.layout()
        if not layout or holdings.serves(name) or owner(layout.after, name).name != layout.map.name:
            raise Conflict(f"graph {name!r} is not on its way to this shard")

    if await patiently(lambda: holdings.layout() and holdings.serves(name)):
        return None
    return await call.shard.see_through(copies.extend(call, name, request.shipment, check))


@handler
async def release(call: Call, request: ops.ReleaseGraph) -> None:
    parse_graph_name(request.name)
    if await patiently(partial(call.shard.gate.holdings.serves, request.name)):
        raise Conflict(f"graph {request.name!r} has not moved: this shard still serves it")
    await call.shard.see_through(copies.erase(call, request.name))


@handler
async def find_write(call: Call, request: ops.FindWrite) -> bytes | None:
    after, result, attempts = 0, None, {*request.attempts}
    while segments := await call.shard.store.segments(request.graph, after, SLICE_BYTES):
        for segment in segments:
            if any(session in segment.body for session, _ in request.attempts):
                # A large batch is several events, and its result is the last one's.
                for event in (stored.event for stored in open_segment(segment)):
                    if event.actor == call.agent and (event.session, event.call) in attempts:
                        written = Written(event.version, True)
                        result = pack(written if event.result is None else event.result)
                await asyncio.sleep(0)
        after = segments[-1].version
    return result


@handler
async def read_log(call: Call, request: ops.ReadLog) -> ops.LogPage:
    page = ops.LogPage(0, b"", [])

    async def read(after: int) -> Feed[ops.LogRow]:
        nonlocal page
        if history_begins_after(call):
            raise Conflict(
                f"{request.graph!r} was deleted and made again, and a grant does not cover its"
                " earlier history, which a mirror needs: use the token of its owner"
            )
        page = await copies.read_page(call.shard, request.graph, after)
        return Feed(page.rows, after)

    await poll(call, request, read)
    return page


@handler
async def extend_mirror(call: Call, request: ops.ExtendMirror) -> int:
    holdings, name = call.shard.gate.holdings, request.graph
    if not request.shipment.page.origin:
        raise InvalidRequest("a mirror needs an origin")

    def check(resident: Resident) -> None:
        holdings.check_served(name)
        if resident.graph.version and holdings.origin(name) is None:
            raise Conflict(f"graph {name!r} has a history here, which a mirror would replace")

    return await call.shard.see_through(copies.extend(call, name, request.shipment, check))


@handler
async def drop_mirror(call: Call, request: ops.DropMirror) -> None:
    if await patiently(partial(call.shard.gate.holdings.origin, request.graph)) is None:
        raise NotFound(f"graph {request.graph!r} is not a mirror")
    await call.shard.see_through(copies.erase(call, request.graph))
