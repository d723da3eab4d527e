"""Drives a move from one list of shards to another. The daemons only answer its calls.

- A graph is served by one shard or by none: the old one gives it up before the new one takes it.
- The new one takes it only with its whole log, and the old one erases it only after that.
- All progress is in the daemons' maps, and each step can be repeated. So after a crash of the
  driver or of a daemon, running it again finishes the move.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from ..shared.contracts import shards as ops
from ..shared.contracts.directory import ListAgents, ListTeams
from ..shared.contracts.events import Clear, DropEdge, PutEdge, PutNode
from ..shared.contracts.feeds import ReadEvents
from ..shared.contracts.service import GetStatus
from ..shared.errors import Conflict
from ..shared.limits import MAX_PAGE_ITEMS
from ..shared.names import DIRECTORY
from ..shared.wire.layout import LAST_NAME, Layout
from ..shared.wire.placement import Endpoint, owner
from .api.streams import read_page
from .net.links import Link

_LOGS_PER_ROUND = 64  # the graphs of one round that move are unavailable at the same time


class Copy:
    """Brings a copy of a graph up to date, a page at a time."""

    def __init__(self, ship: Callable[[ops.Shipment], Awaitable[int | None]]) -> None:
        self._ship = ship
        self._begun_at = 0
        self.version: int | None = 0
        """The copy's version, or None once the target serves the graph and takes no more pages."""

    async def locate(self, origin: str | None = None) -> None:
        self.version = await self._ship(ops.Shipment(0, ops.LogPage(0, b"", [], origin), 0))

    async def extend(self, page: ops.LogPage) -> bool:
        """Add the page that follows `version`. Returns whether the copy has caught up."""
        if self.version is None:
            return True
        if self.version == 0:
            self._begun_at = page.version
        self.version = await self._ship(ops.Shipment(self.version, page, self._begun_at))
        return self.version is None or self.version >= page.version or not page.rows


class Move:
    def __init__(self, layout: Layout, link_to: Callable[[Endpoint], Link]) -> None:
        self._layout = layout
        self._links = {shard.name: link_to(shard) for shard in layout.members}
        self._old = [shard.name for shard in layout.before]
        self._new = [name for name in self._links if name not in self._old]

    async def check(self) -> None:
        """Before anything changes, refuse a move that would lose, hide or expose something."""
        statuses = [await link.call(GetStatus()) for link in self._links.values()]
        if len({(status.pid, status.started_at) for status in statuses}) < len(statuses):
            raise Conflict("two of the shards are the same daemon: check their addresses")
        directories = {name: await self._directory(name) for name in self._old}
        for name in self._old:
            if directories[name] != directories[self._old[0]]:
                raise Conflict(
                    f"shards {self._old[0]} and {name} differ in their agents or teams:"
                    " repeat the change that missed one of them"
                )
            if await self._links[name].call(ops.GetShardMap()) is None:
                await self._check_placement(name)
        for name in self._new:
            held = await self._links[name].call(ops.GetShardMap())
            if held and not held.joining:  # it may come back, if it was removed from these shards
                members = {shard.name for shard in Layout(held).members}
                in_use = held.name in members or held.version >= self._layout.map.version
            else:
                in_use = held is None and any(await self._directory(name))
            if in_use or await self._logs(name):
                raise Conflict(f"shard {name} is in use: start it on an empty data folder")

    async def run(self) -> int:
        """Move the graphs, and return how many moved."""
        # Once an old shard knows of the move, clients send the new ones their directory changes.
        for name in self._new:
            await self._send_map(name, joining=True)
        for name in self._old:
            await self._send_map(name)
        for name in self._new:
            await self._seed(name)
        moved = 0
        for name in self._old:
            moved += await self._drain(name)
        map = self._layout.map
        await self.finish(ops.ShardMap(map.version + 1, "", map.target or map.shards))
        return moved

    async def finish(self, map: ops.ShardMap) -> None:
        """Send the final map: first to the shards that leave, as it no longer lists them."""
        staying = {shard.name for shard in self._layout.after}
        for name in sorted(self._links, key=staying.__contains__):
            await self._links[name].call(ops.SetShardMap(replace(map, name=name)))

    async def _send_map(
        self, name: str, progress: dict[str, str] | None = None, joining: bool = False
    ) -> None:
        map = replace(self._layout.map, name=name, progress=progress or {}, joining=joining)
        await self._links[name].call(ops.SetShardMap(map))

    async def _seed(self, name: str) -> None:
        source, link = self._links[self._old[0]], self._links[name]
        held = await link.call(ops.GetShardMap())
        if held and held.joining:
            await link.call(ops.SeedDirectory([Clear()]))
            after = 0
            while (feed := await source.call(ReadEvents(DIRECTORY, after))).items:
                changes = [
                    change
                    for event in feed.items
                    for change in event.changes
                    if isinstance(change, PutNode | PutEdge | DropEdge | Clear)
                ]
                await link.call(ops.SeedDirectory(changes))
                after = feed.cursor
            await self._send_map(name)

    async def _drain(self, source: str) -> int:
        link, moved, after = self._links[source], 0, ""
        while after != LAST_NAME:
            page = await link.call(ops.ListLogs(_LOGS_PER_ROUND, after))
            last = page.cursor or LAST_NAME
            # Most of each log is copied in advance, while the graph is still in service.
            copies = {
                graph: await self._begin(graph) for graph in self._leaving(source, page.items)
            }
            for graph, copy in copies.items():
                await self._catch_up(source, graph, copy)
            await self._send_map(source, {source: last})
            leaving = self._leaving(source, await self._logs(source, after, last))
            for graph in leaving:
                await self._catch_up(source, graph, copies.get(graph) or await self._begin(graph))
            for shard in self._layout.after:
                await self._send_map(shard.name, {source: last})
            for graph in leaving:
                await link.call(ops.ReleaseGraph(graph))
            moved, after = moved + len(leaving), last
        return moved

    def _leaving(self, source: str, graphs: list[str]) -> list[str]:
        before, after = self._layout.before, self._layout.after
        return [g for g in graphs if owner(before, g).name == source != owner(after, g).name]

    async def _begin(self, graph: str) -> Copy:
        link = self._links[owner(self._layout.after, graph).name]
        copy = Copy(lambda shipment: link.call(ops.AdoptLog(graph, shipment)))
        await copy.locate()
        return copy

    async def _catch_up(self, source: str, graph: str, copy: Copy) -> None:
        while copy.version is not None:
            page = await self._links[source].call(ops.ExportLog(graph, copy.version))
            if await copy.extend(page):
                return

    async def _logs(self, shard: str, after: str = "", last: str = LAST_NAME) -> list[str]:
        graphs: list[str] = []
        size = MAX_PAGE_ITEMS if last == LAST_NAME else 2 * _LOGS_PER_ROUND
        while after < last:
            page = await self._links[shard].call(ops.ListLogs(size, after))
            graphs += [graph for graph in page.items if graph <= last]
            after = page.cursor or LAST_NAME
        return graphs

    async def _check_placement(self, shard: str) -> None:
        for graph in await self._logs(shard):
            if (home := owner(self._layout.before, graph)).name != shard:
                raise Conflict(
                    f"shard {shard} holds {graph!r}, which this list places on {home}:"
                    " give the endpoints that the graphs were written with"
                )

    async def _directory(self, shard: str) -> list[list[Any]]:
        link = self._links[shard]
        return [await read_page(link, ListAgents(), None), await read_page(link, ListTeams(), None)]
