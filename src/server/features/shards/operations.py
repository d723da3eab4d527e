"""Handles each step of moving graphs between shards, and of updating a mirror.

The client decides the order of the steps. A step that changes something runs to its end even if its
caller disconnects.
"""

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
from ...concurrency.steps import pause
from ...concurrency.waiting import when_ready
from ...graph.planning import Plan
from ...runtime.call import Call, handler
from ...runtime.directory import AGENT
from ...runtime.placement import set_map_change
from ...runtime.polling import history_begins_after, poll
from ...store.loaded_graph import LoadedGraph
from ...store.loading import open_segment
from . import copies
from .feature import Shards
from .peers import Peers


@handler
def get_map(call: Call, request: ops.GetShardMap) -> ops.ShardMap | None:
    layout = call.core.gate.placement.layout()
    return layout.map if layout else None


@handler
async def set_map(call: Call, request: ops.SetShardMap) -> None:
    await call.core.tasks.shield(_set_map(call, Layout(request.map).map))


async def _set_map(call: Call, offered: ops.ShardMap) -> None:
    core = call.core
    async with core.graphs.frozen(DIRECTORY) as directory:
        held = core.gate.placement.layout()
        merged = _merge(held.map, offered) if held else offered
        await call.feature(Shards).record(call, directory, [set_map_change(merged)])
        call.feature(Shards).dispatcher.interrupt(core.gate.placement.check_placement)
    await call.feature(Peers).reconfigure()
    # A write that passed the gate before the change may still be planning, or committing.
    for loaded in core.graphs:
        if loaded.busy and not await when_ready(partial(core.gate.placement.serves, loaded.name)):
            async with core.graphs.frozen(loaded.name):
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
    if offered.version > held.version or held.joining:  # a joining shard holds no graph yet
        return offered
    raise Conflict(
        f"shard {held.name} has version {held.version} of the map, from another change:"
        " see `epigraph shards status`"
    )


@handler
async def seed(call: Call, request: ops.SeedDirectory) -> None:
    async def work() -> None:
        async with call.frozen():
            layout = call.core.gate.placement.layout()
            if not (layout and layout.map.joining):
                raise Conflict("only a shard that is joining takes another's directory")
            await call.feature(Shards).record(
                call, call.loaded, Plan(call.graph).add(request.changes).changes
            )
        # Replaying old changes makes revoked keys valid for a moment, so a client may have
        # connected with one.
        for change in request.changes:
            if isinstance(change, PutNode) and change.id.startswith(AGENT):
                call.feature(Shards).connections.dismiss_agent(change.id.removeprefix(AGENT))

    await call.core.tasks.shield(work())


@handler
async def list_logs(call: Call, request: ops.ListLogs) -> Listing[str]:
    names = await call.core.store.logged(request.cursor or "", request.limit)
    cursor = names[-1] if len(names) == request.limit else None
    return Listing([name for name in names if name != DIRECTORY], cursor)


@handler
async def export(call: Call, request: ops.ExportLog) -> ops.LogPage:
    parse_graph_name(request.name)
    return await copies.read_page(call.core, request.name, request.after)


@handler
async def adopt(call: Call, request: ops.AdoptLog) -> int | None:
    placement, name = call.core.gate.placement, request.name
    parse_graph_name(name)

    def check(_: LoadedGraph) -> None:
        layout = placement.layout()
        if (
            not layout
            or placement.serves(name)
            or owner(layout.after, name).name != layout.map.name
        ):
            raise Conflict(f"graph {name!r} is not on its way to this shard")

    if await when_ready(lambda: placement.layout() and placement.serves(name)):
        return None
    return await call.core.tasks.shield(copies.extend(call, name, request.shipment, check))


@handler
async def release(call: Call, request: ops.ReleaseGraph) -> None:
    parse_graph_name(request.name)
    if await when_ready(partial(call.core.gate.placement.serves, request.name)):
        raise Conflict(f"graph {request.name!r} has not moved: this shard still serves it")
    await call.core.tasks.shield(copies.erase(call, request.name))
    call.core.quotas.forget(request.name)


@handler
async def find_write(call: Call, request: ops.FindWrite) -> bytes | None:
    after, result, attempts = 0, None, {*request.attempts}
    while segments := await call.core.store.segments(request.graph, after, SLICE_BYTES):
        for segment in segments:
            if any(session in segment.body for session, _ in request.attempts):
                # A large batch is several events, and its result is the last one's.
                for it in (it for run in await open_segment(segment) for it in run.replies()):
                    if it.actor == call.agent and (it.session, it.call) in attempts:
                        result = pack(Written(it.version, True) if it.result is None else it.result)
                await pause()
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
        await copies.note_mirror(call)
        page = await copies.read_page(call.core, request.graph, after)
        return Feed(page.rows, after)

    await poll(call, request, read)
    return page


@handler
async def extend_mirror(call: Call, request: ops.ExtendMirror) -> int:
    placement, name = call.core.gate.placement, request.graph
    if not request.shipment.page.origin:
        raise InvalidRequest("a mirror needs an origin")

    def check(loaded: LoadedGraph) -> None:
        placement.check_served(name)
        if loaded.graph.version and placement.origin(name) is None:
            raise Conflict(f"graph {name!r} has a history here, which a mirror would replace")

    return await call.core.tasks.shield(copies.extend(call, name, request.shipment, check))


@handler
async def drop_mirror(call: Call, request: ops.DropMirror) -> None:
    if await when_ready(partial(call.core.gate.placement.origin, request.graph)) is None:
        raise NotFound(f"graph {request.graph!r} is not a mirror")
    await call.core.tasks.shield(copies.erase(call, request.graph))
