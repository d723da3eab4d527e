"""Read-only copies of graphs that live on a peer, for the operator."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...shared.contracts import shards as ops
from ...shared.errors import NotFound, ShardUnavailable
from ...shared.limits import MAX_NAME_CHARS, MAX_WAIT_SECS
from ..net.router import Router
from ..resharding import Copy
from .modes import Handle, Mode, either
from .streams import Stream

if TYPE_CHECKING:
    from .client import Client

_RETRY_SECS = 1


class _Pull:
    def __init__(self, here: Router, peer: Router, graph: str) -> None:
        self._peer, self._graph = peer, graph
        self._origin = ",".join(link.endpoint.url for link in peer.links)[:MAX_NAME_CHARS]
        self._copy = Copy(lambda shipment: here.call(ops.ExtendMirror(graph, shipment)))

    async def catch_up(self, wait: float = 0) -> int:
        copy = self._copy
        await copy.locate(self._origin)
        while True:
            page = await self._peer.call(ops.ReadLog(self._graph, copy.version or 0, wait))
            if await copy.extend(replace(page, origin=self._origin)):
                break
        if not copy.version:
            raise NotFound(f"graph {self._graph!r} not found at {self._origin}: check its name")
        return copy.version


class Mirrors(Handle[Mode]):
    @either
    async def pull(self, peer: "Client[Mode]", graph: str) -> int:
        """Make or update a mirror of a graph that `peer` may read. Returns its version."""
        return await _Pull(self._router, peer._router, graph).catch_up()

    def follow(self, peer: "Client[Mode]", graph: str) -> Stream[int]:
        """Keep a mirror up to date for as long as this is read, through outages of either side.
        It gives each version that the mirror catches up to."""
        import logging  # slow to import, for the many programs that follow no peer

        logger = logging.getLogger(__name__)
        pull, reached = _Pull(self._router, peer._router, graph), 0

        async def fetch() -> tuple[list[int], bool]:
            nonlocal reached
            reported = False
            while True:
                try:
                    version = await pull.catch_up(MAX_WAIT_SECS if reached else 0)
                except ShardUnavailable as error:
                    if not reported:
                        logger.warning("the mirror of %r is waiting: %s", graph, error)
                    reported = True
                    await self._router.sleep(_RETRY_SECS)
                else:
                    news, reached = [version] if version != reached else [], version
                    return news, False

        return Stream(fetch)

    @either
    async def drop(self, graph: str) -> None:
        """Erase a mirror. Its original is left alone."""
        await self._router.call(ops.DropMirror(graph))
