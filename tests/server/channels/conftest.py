import asyncio
from itertools import count

import pytest

from epigraph import Stream
from epigraph.client.api.modes import Handle
from tests.support.daemons import Daemon

_casts = count()


def awaitable(value):
    """Gives a blocking handle or stream the async one's face, so that one test serves both."""
    if isinstance(value, Stream):
        return _items_of(value)
    return _InThreads(value) if isinstance(value, Handle) else value


async def _items_of(stream):
    while item := await asyncio.to_thread(next, stream, None):
        yield item


class _InThreads:
    def __init__(self, handle):
        self._handle = handle

    def __getattr__(self, name):
        member = getattr(self._handle, name)

        async def in_thread(*args, **options):
            return awaitable(await asyncio.to_thread(member, *args, **options))

        def at_once(*args, **options):
            return awaitable(member(*args, **options))

        if hasattr(member, "is_either"):
            return in_thread
        return at_once if callable(member) else awaitable(member)


@pytest.fixture(scope="module")
def two_daemons(shared_daemon):
    (folder := shared_daemon.folder / "second").mkdir()
    second = Daemon(folder).start()
    yield [shared_daemon, second]
    second.kill()
    assert "Traceback" not in second.log, second.log


@pytest.fixture(params=[1, 2], ids=["one shard", "two shards"])
def shards(request, two_daemons):
    return two_daemons[: request.param]


@pytest.fixture(params=["async", "blocking"])
def connect(request, shards, clients):
    async def connect(**options):
        options["endpoints"] = [shard.endpoint for shard in shards]
        if request.param == "async":
            return await clients.enter_async_context(shards[0].connect(**options))
        return awaitable(clients.enter_context(shards[0].connect_sync(**options)))

    return connect


@pytest.fixture
async def cast(connect):
    """Four new agents, in the order of their ids."""
    admin, number = await connect(), next(_casts)
    return [await connect(token=await admin.agents.add(f"{id}{number}")) for id in "abcd"]
