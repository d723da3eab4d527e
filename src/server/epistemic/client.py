"""How the adapter calls the daemon's operations: through the dispatcher, as any client does."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from functools import cache
from itertools import count
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from ...shared.contracts import graphs as ops
from ...shared.contracts.base import Request, name_of, result_type
from ...shared.contracts.events import Edit
from ...shared.contracts.records import Listing
from ...shared.errors import EpigraphError, InvalidRequest, NotFound
from ...shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...shared.names import BUS, account_of
from ...shared.properties import pack
from ...shared.slicing import cut
from ...shared.staging import stage_pieces
from ..concurrency.steps import pause
from ..concurrency.waiting import Signal
from ..net.server import Server
from ..runtime.call import Call
from ..runtime.caller import Caller

T = TypeVar("T")

_call_ids = count(1)


def dispatch(
    server: Server, caller: Caller, agent: str, session: bytes, request: Request[Any]
) -> None:
    """Run an operation through the dispatcher. Its result goes to `caller.reply`."""
    # Encode and decode the request, because its limits are checked only by the decoder. An event
    # that broke them could not be loaded again.
    packed = pack(request)
    try:
        request = _decoder(type(request))(packed)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"bad {name_of(type(request))}: {error}") from None
    id, account = next(_call_ids), account_of(agent)
    server.dispatcher.run(
        Call(agent, None, session, id, account, server.core, caller, request, len(packed))
    )


@cache
def _decoder(kind: Any) -> Callable[[bytes], Any]:
    return msgspec.msgpack.Decoder(kind).decode


class LocalClient:
    """An in-process client that runs operations one at a time for one request."""

    stalled: Signal | None = None

    def __init__(self, server: Server, agent: str, session: bytes, graph: str) -> None:
        self.agent = agent
        self.graph = graph
        self.ending = False
        self.tasks: dict[int, asyncio.Task[None]] = {}
        self._server = server
        self._session = session
        self._answer: asyncio.Future[object]

    def reply(self, call: Call, result: object) -> None:
        if not self._answer.done():
            self._answer.set_result(result)

    async def call(self, request: Request[T], agent: str | None = None) -> T:
        """Run an operation, as `agent` if given, and return its result as a remote client would get
        it."""
        typed: T = _decoder(result_type(type(request)))(await self.call_packed(request, agent))
        return typed

    async def pause_and_call(self, request: Request[T]) -> T:
        """Like `call`, but first let other work run. Use it in loops of many operations."""
        await pause()
        return await self.call(request)

    async def call_packed(self, request: Request[Any], agent: str | None = None) -> bytes:
        self._answer = asyncio.get_running_loop().create_future()
        dispatch(self._server, self, agent or self.agent, self._session, request)
        try:
            result = await self._answer
        except asyncio.CancelledError:
            self.ending = True
            for task in self.tasks.values():
                task.cancel()
            raise
        if isinstance(result, EpigraphError):
            raise result
        return pack(result)

    async def items(
        self, request: Request[Listing[T]], agent: str | None = None
    ) -> AsyncIterator[T]:
        """Yield the items of every page of a listing."""
        while True:
            page = await self.call(request, agent)
            for item in page.items:
                yield item
            if page.cursor is None:
                return
            request = replace(request, cursor=page.cursor)
            await pause()  # a page is answered at once, so `call` does not yield

    async def require(self, graph: str) -> None:
        if await self.call(ops.DescribeGraph(graph)) is None and graph != BUS:
            raise graph_not_found(graph)

    @asynccontextmanager
    async def frozen(self, graph: str) -> AsyncIterator[None]:
        """Keep writers out, so that the pages of listings add up to one state of the graph."""
        await self.require(graph)
        async with self._server.core.graphs.frozen(graph):
            yield

    async def stage(self, graph: str, edits: Iterable[Edit]) -> ops.ApplyBatch:
        """Upload all but the last slice of the edits, and return the operation that applies them
        all."""
        pieces = cut(edits, SLICE_ITEMS, SLICE_BYTES)
        upload, parts, last = await stage_pieces(self.pause_and_call, graph, pieces)
        return ops.ApplyBatch(graph, last, None, upload, parts)

    async def apply(self, edits: Iterable[Edit]) -> None:
        """Apply any number of edits to this client's graph, all or nothing."""
        await self.call(await self.stage(self.graph, edits))


def graph_not_found(graph: str) -> NotFound:
    return NotFound(f"Graph {graph!r} not found")
