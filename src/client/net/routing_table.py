"""What a client knows of where the graphs are. It may be shared between threads.

The client's own address for a shard always wins over the one in a daemon's map, which may be of
no use from here.
"""

from collections.abc import Callable
from functools import lru_cache
from threading import RLock
from weakref import WeakValueDictionary

from msgspec.structs import replace

from ...shared.contracts.shards import ShardMap
from ...shared.wire.layout import Layout, furthest, stamp
from ...shared.wire.placement import Endpoint, owner
from .links import Member, Route, ShardLink
from .wire import client_closed

_CACHED_ROUTES = 4096


class RoutingTable:
    def __init__(self, endpoints: list[Endpoint], dial: Callable[[Endpoint], ShardLink]) -> None:
        self._dial = dial
        self._lock = RLock()
        self._closed = False
        self.layout: Layout | None = None
        self._dialled: dict[Endpoint, ShardLink] = {}
        self._own = {endpoint.name: self.link_at(endpoint) for endpoint in endpoints}
        self._routes: WeakValueDictionary[str, Route] = WeakValueDictionary()
        self.route = lru_cache(_CACHED_ROUTES)(self._route)
        self.members: list[Member] = []
        """The current shards.

        The list is replaced, never changed, so a caller can detect a change.
        """
        self._set_members(endpoints)

    def link_at(self, endpoint: Endpoint) -> ShardLink:
        """Return the link to exactly this endpoint, creating it if need be."""
        with self._lock:
            if endpoint not in self._dialled:
                if self._closed:
                    raise client_closed()
                self._dialled[endpoint] = self._dial(endpoint)
            return self._dialled[endpoint]

    def link_to(self, shard: Endpoint) -> ShardLink:
        """Return the link to a shard, at the client's own address for it if there is one."""
        return self._own.get(shard.name) or self.link_at(shard)

    def learn(self, link: ShardLink, map: ShardMap) -> None:
        """Adopt the shard map that a link's daemon returned, unless a later one is known."""
        with self._lock:
            known = self.layout.map if self.layout else None
            renamed = link.endpoint.name != map.name and self._own.get(map.name) is not link
            if renamed:
                self._own = {name: own for name, own in self._own.items() if own is not link}
                self._own[map.name] = link
            if known and known.version >= map.version:
                progress = map.progress if map.version == known.version else {}
                map = replace(known, progress=furthest(known.progress, progress))
            if renamed or map != known:
                self.layout = Layout(map)
                self._set_members(self.layout.members)
                for graph, route in list(self._routes.items()):
                    route.lead_to(self._holder(graph))

    async def close(self) -> None:
        self._closed = True
        for link in list(self._dialled.values()):
            await link.close()

    def _set_members(self, shards: list[Endpoint]) -> None:
        links = list(map(self.link_to, shards))
        before = {(member.endpoint.name, member.link) for member in self.members}
        if before != {(shard.name, link) for shard, link in zip(shards, links, strict=True)}:
            self.members = [
                Member(shard, link, stamp(shards))
                for shard, link in zip(shards, links, strict=True)
            ]

    def _route(self, graph: str) -> Route:
        with self._lock:
            route = self._routes.setdefault(graph, Route())
            route.lead_to(self._holder(graph))
            return route

    def _holder(self, graph: str) -> Member:
        if self.layout:
            shard = self.layout.holder(graph)
        else:
            shard = owner([member.endpoint for member in self.members], graph)
        return next(member for member in self.members if member.endpoint.name == shard.name)
