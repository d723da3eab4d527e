from itertools import count

import pytest

from tests.support.daemons import daemon_maker
from tests.support.threads import awaitable

_casts = count()


@pytest.fixture(scope="module", params=[1, 2], ids=["one shard", "two shards"])
def shards(request):
    with daemon_maker() as make:
        yield [make() for _ in range(request.param)]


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
