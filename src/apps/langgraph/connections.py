"""A store's or a saver's connections to its graph, for blocking and async callers alike."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any, Self, TypeVar

from ...client.api.batch import stage
from ...client.api.client import Client, Options, connect, unopened_client
from ...client.api.modes import Async, run_now
from ...shared.contracts.base import Request
from ...shared.contracts.events import Edit, ExpectNode
from ...shared.contracts.graphs import ApplyBatch
from ...shared.errors import AccessDenied, Conflict, EpigraphError, InvalidRequest, LimitExceeded
from ...shared.names import OPERATOR, agent_name, parse_graph_name

R = TypeVar("R")

ConditionalEdit = tuple[ExpectNode, list[Edit]]
"""Edits that must be applied only if the item has not changed since it was read."""


class Connection:
    def __init__(self, client: Client[Any], graph: str) -> None:
        self.graph = graph
        self._router = client.router
        self.blocking = self._router.blocking
        self.link = self._router.route(graph)
        self.scan = client.graph(graph).scan

    def call(self, request: Request[R]) -> Awaitable[R]:
        """Send a request. Unlike a graph handle's methods, this is awaited in both modes."""
        return self.link.call(request)

    async def write(self, edits: list[Edit]) -> int:
        """Apply edits, all or nothing, and return the graph's version."""
        upload, parts, last = await stage(self.link, self.graph, edits)
        return (await self.call(ApplyBatch(self.graph, last, None, upload, parts))).version

    async def put(self, edits: list[Edit]) -> None:
        """Apply edits that have no conditions, so that they may be batched with others."""
        await self.write(edits)

    async def write_unchanged(self, updates: list[ConditionalEdit]) -> int:
        """Apply the updates whose items nobody has written since, and return how many those
        were."""
        edits: list[Edit] = []
        for unchanged, changes in updates:
            edits += [unchanged, *changes]
        with suppress(Conflict):
            if edits:
                await self.write(edits)
            return len(updates)
        half = len(updates) // 2
        return half and await self.write_unchanged(updates[:half]) + await self.write_unchanged(
            updates[half:]
        )

    async def try_write_unchanged(self, updates: list[ConditionalEdit]) -> None:
        """Do a read's housekeeping, such as refreshing a TTL, unless access or the quota forbids
        it.
        """
        with suppress(AccessDenied, LimitExceeded):
            await self.write_unchanged(updates)

    async def close(self) -> None:
        await self._router.close()


_GROUP_EDITS = 64  # a group this large is sent at once, so that the daemon need not idle

Waiter = asyncio.Future[bool]
"""A put that waits for its group. Its result says whether the group was written."""


class BatchingConnection(Connection):
    """Puts that tasks make at the same time travel as one write, which costs a fraction of many.

    Each is still answered only after its fsync, and one that is refused fails no other: the daemon
    then wrote nothing, so each of the group is sent again by itself.
    """

    def __init__(self, client: Client[Async], graph: str) -> None:
        super().__init__(client, graph)
        self._loop = asyncio.get_running_loop()
        self._edits: list[Edit] = []
        self._waiters: list[Waiter] = []

    async def put(self, edits: list[Edit]) -> None:
        if len(edits) >= _GROUP_EDITS:
            self._send()  # what came first goes first
        elif await self.join(edits):
            return
        await self.write(edits)

    def join(self, edits: list[Edit]) -> Waiter:
        """Add edits to the next group. If that is refused, the caller must `write` them."""
        waiter: Waiter = self._loop.create_future()
        if not self._waiters:
            self._loop.call_soon(self._send)
        self._waiters.append(waiter)
        self._edits += edits
        if len(self._edits) >= _GROUP_EDITS:
            self._send()
        return waiter

    def _send(self) -> None:
        if not self._waiters:
            return
        edits, waiters, self._edits, self._waiters = self._edits, self._waiters, [], []
        try:
            reply = asyncio.ensure_future(self.call(ApplyBatch(self.graph, edits)))
        except EpigraphError as error:  # it could not be encoded
            _wake(waiters, error)
        else:
            reply.add_done_callback(lambda _: _wake(waiters, reply.exception()))


def _wake(waiters: list[Waiter], error: BaseException | None) -> None:
    for waiter in waiters:
        if waiter.cancelled():
            continue
        if error is None or isinstance(error, InvalidRequest | LimitExceeded):
            waiter.set_result(error is None)
        else:
            waiter.set_exception(error)


_Closer = AsyncGenerator[None, None]


class Connections:
    """One blocking client for all threads, and an async one for each event loop."""

    def __init__(
        self, graph: str | None, options: Options, operators: str, agents: str = ""
    ) -> None:
        """Choose the graph, without connecting yet.

        If `graph` is None, the operator uses the graph named `operators`. An agent uses its own
        graph's name with the suffix `agents`.
        """
        client = unopened_client(**options)
        if graph is None:
            graph = operators if client.agent == OPERATOR else agent_name(client.agent) + agents
        parse_graph_name(graph)
        self.blocking = Connection(client, graph)
        self._options = options
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[BatchingConnection, _Closer]] = {}
        self._closed = False

    def open_in_this_loop(self) -> BatchingConnection | None:
        known = self._by_loop.get(asyncio.get_running_loop())
        return known[0] if known else None

    async def for_this_loop(self) -> Connection:
        if connection := self.open_in_this_loop():
            return connection
        if self._closed:
            raise InvalidRequest("the client is closed")
        for other in [*self._by_loop]:
            if other.is_closed():
                self._by_loop.pop(other, None)
        connection = BatchingConnection(connect(**self._options), self.blocking.graph)
        self._by_loop[asyncio.get_running_loop()] = connection, (closer := _keep_open(connection))
        await anext(closer)
        return connection

    def close(self) -> None:
        self._closed = True
        self._by_loop.clear()
        run_now(self.blocking.close())

    async def aclose(self) -> None:
        known = self._by_loop.get(asyncio.get_running_loop())
        self.close()
        if known:
            await known[1].aclose()


class Connected:
    """Gives `close`, `with` and `async with` to a class that holds `Connections`."""

    _connections: Connections

    @property
    def graph(self) -> str:
        return self._connections.blocking.graph

    def close(self) -> None:
        self._connections.close()

    async def aclose(self) -> None:
        await self._connections.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


async def _keep_open(connection: Connection) -> _Closer:
    """Close a connection when this generator is finalized, on the connection's own event loop.

    asyncio finalizes a suspended generator on its loop when the last reference goes, in any thread,
    and also when the loop shuts down.
    """
    try:
        yield
    finally:
        await connection.close()
