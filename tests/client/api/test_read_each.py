import epigraph
from epigraph.client.api.streams import GRAPHS_AT_ONCE, read_each
from epigraph.shared.contracts.graphs import GetVersion
from tests.support.daemons import SECRET


async def test_a_shard_that_is_down_is_asked_for_one_batch_only(shared_daemon, tmp_path):
    endpoints = f"up={shared_daemon.endpoint},down=unix://{tmp_path}/none"
    graphs, asked, missing = [f"plans{number}" for number in range(5 * GRAPHS_AT_ONCE)], [], []
    async with epigraph.connect(endpoints=endpoints, secret=SECRET) as client:
        router = client.router

        async def read(graph):
            asked.append(graph)
            return await router.call(GetVersion(graph))

        found = await read_each(router, graphs, read, missing)
        lost = [it for it in graphs if router.link_for(it).endpoint.name == "down"]
    assert [*found] == [it for it in graphs if it not in lost]
    assert sorted(it.split("'")[1] for it in missing) == sorted(lost)
    assert 0 < len({*asked} & {*lost}) <= GRAPHS_AT_ONCE < len(lost)
