"""Changing the list of shards, for the operator."""

from collections.abc import Callable

from ...shared.contracts.records import Record
from ...shared.contracts.shards import GetShardMap, ShardMap
from ...shared.errors import Conflict, InvalidRequest, NotFound
from ...shared.wire.layout import Layout
from ...shared.wire.placement import Endpoint, parse_endpoints
from ..net.links import Link
from ..resharding import Move
from .modes import Handle, Mode, either


class ShardState(Record):
    name: str
    url: str
    version: int | None
    """The version of its shard map: 0 if it has none, and None if it cannot be reached."""
    state: str


class Resharded(Record):
    moved: int
    """How many graphs this call moved."""
    endpoints: str
    """The endpoints to give to clients from now on."""


class Shards(Handle[Mode]):
    @either
    async def status(self) -> list[ShardState]:
        """Return the state of each shard in the latest map, or else in the client's list."""
        layout, held = await self._fetch_maps()
        return [_describe(shard, held[shard.name], layout) for shard in layout.members]

    @either
    async def add(self, *endpoints: str) -> Resharded:
        """Add shards, and move to them the graphs that they now own. For a name that is among
        the shards already, record its new address."""
        given = parse_endpoints(endpoints)

        def change(shards: list[Endpoint]) -> list[Endpoint]:
            return list({shard.name: shard for shard in shards + given}.values())

        return await self._reshard(change, given)

    @either
    async def remove(self, *names: str) -> Resharded:
        """Move all graphs off some shards, and take those out of the map."""

        def change(shards: list[Endpoint]) -> list[Endpoint]:
            if not (rest := [shard for shard in shards if shard.name not in names]):
                raise InvalidRequest("the last shard cannot be removed")
            return rest

        layout, _ = await self._fetch_maps()
        await self._finish_last_move(layout, [])
        if unknown := {*names} - {shard.name for shard in layout.members}:
            raise NotFound(f"shard {min(unknown)} not found: see `epigraph shards status`")
        return await self._reshard(change, [])

    @either
    async def resume(self) -> Resharded:
        """Finish a move that was cut short, if there is one."""
        return await self._reshard(list, [])

    async def _reshard(
        self, change: Callable[[list[Endpoint]], list[Endpoint]], given: list[Endpoint]
    ) -> Resharded:
        layout, _ = await self._fetch_maps()
        wanted = change(layout.after)
        target, moved = [shard.text for shard in wanted], 0
        if layout.moving:
            if wanted != layout.after:
                raise Conflict("another move is under way: run `epigraph shards resume` first")
            moved = await self._move(layout, given).run()
        else:
            await self._finish_last_move(layout, given)
            if wanted != layout.after:
                map = ShardMap(layout.map.version + 1, "", layout.map.shards, target)
                move = self._move(Layout(map), given)
                await move.check()
                moved = await move.run()
        await self._fetch_maps()
        return Resharded(moved, ",".join(target))

    async def _finish_last_move(self, layout: Layout, given: list[Endpoint]) -> None:
        """Send the final map of the last move to the shards that missed it in a crash."""
        if layout.map.version and not layout.moving:
            await self._move(layout, given).finish(layout.map)

    def _move(self, layout: Layout, given: list[Endpoint]) -> Move:
        table, addressed = self._router.table, {shard.name: shard for shard in given}

        def link_to(shard: Endpoint) -> Link:
            if shard.name in addressed:
                return table.link_at(addressed[shard.name])
            return table.link_to(shard)

        return Move(layout, link_to)

    async def _fetch_maps(self) -> tuple[Layout, dict[str, ShardMap | BaseException | None]]:
        """Return the latest map that any shard has, and each shard's own. Version 0 means no
        map."""
        router = self._router
        while True:
            members = router.links
            found = await router.outcomes([member.call(GetShardMap()) for member in members])
            # A shard that is joining may have heard of a move that never began.
            for member, map in zip(members, found, strict=True):
                if isinstance(map, ShardMap) and not map.joining:
                    router.table.learn(member.link, map)
            if router.links is members:
                listed = ShardMap(0, "", [member.endpoint.text for member in members])
                names = (member.endpoint.name for member in members)
                return router.table.layout or Layout(listed), dict(zip(names, found, strict=True))


def _describe(shard: Endpoint, held: ShardMap | BaseException | None, latest: Layout) -> ShardState:
    if isinstance(held, BaseException):
        return ShardState(shard.name, shard.url, None, str(held))
    version = held.version if held else 0
    if latest.moving and shard.name not in {old.name for old in latest.before}:
        state = "joining"
    elif shard.name not in {new.name for new in latest.after}:
        state = "leaving"
    elif latest.moving or version < latest.map.version:
        state = "moving"
    else:
        state = "serving"
    return ShardState(shard.name, shard.url, version, state)
