import asyncio
from contextlib import closing

import pytest

from tests.support.proxy import Proxy


class AsyncMode:
    """`await mode(graph.get_node, "a")` makes a call, so that one test serves both clients."""

    def __init__(self, clients):
        self._clients = clients

    async def connect(self, source, **options):
        """`source` is a daemon or the package."""
        return await self._clients.enter_async_context(source.connect(**options))

    async def __call__(self, method, *arguments, **options):
        return await method(*arguments, **options)

    async def next(self, stream):
        return await anext(stream, None)


class BlockingMode(AsyncMode):
    async def connect(self, source, **options):
        return self._clients.enter_context(await self(source.connect_sync, **options))

    async def __call__(self, method, *arguments, **options):
        return await asyncio.to_thread(method, *arguments, **options)

    async def next(self, stream):
        return await self(next, stream, None)


@pytest.fixture(params=[AsyncMode, BlockingMode], ids=["async", "blocking"])
def mode(request, clients):
    return request.param(clients)


@pytest.fixture
def proxy(daemon):
    with closing(Proxy(daemon)) as proxy:
        yield proxy
