"""One blocking client for all threads, and an async one for each event loop."""

import asyncio
from collections.abc import AsyncGenerator

from ...client.api.client import Options, connect, unopened_client
from ...client.api.modes import run_now
from ...shared.errors import InvalidRequest
from ...shared.names import OPERATOR, agent_name, parse_graph_name
from .pooling import PoolingShelf
from .connections import Shelf

OPERATORS_GRAPH = "langgraph"  # a plain name, which no agent may read without a grant

_Keeper = AsyncGenerator[None, None]


class Shelves:
    def __init__(self, graph: str | None, options: Options) -> None:
        client = unopened_client(**options)
        if graph is None:
            graph = OPERATORS_GRAPH if client.agent == OPERATOR else agent_name(client.agent)
        parse_graph_name(graph)
        self.blocking = Shelf(client, graph)
        self._options = options
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[Shelf, _Keeper]] = {}
        self._closed = False

    async def for_this_loop(self) -> Shelf:
        loop = asyncio.get_running_loop()
        if known := self._by_loop.get(loop):
            return known[0]
        if self._closed:
            raise InvalidRequest("the client is closed")
        for other in [*self._by_loop]:
            if other.is_closed():
                self._by_loop.pop(other, None)
        shelf = PoolingShelf(connect(**self._options), self.blocking.graph)
        self._by_loop[loop] = shelf, (keeper := _keep_open(shelf))
        await anext(keeper)
        return shelf

    def close(self) -> None:
        self._closed = True
        self._by_loop.clear()
        run_now(self.blocking.close())

    async def aclose(self) -> None:
        known = self._by_loop.get(asyncio.get_running_loop())
        self.close()
        if known:
            await known[1].aclose()


async def _keep_open(shelf: Shelf) -> _Keeper:
    """Only its own loop can close a connection. A loop finishes a suspended generator when the
    last reference to it goes, in whichever thread, and also when the loop shuts down."""
    try:
        yield
    finally:
        await shelf.close()
