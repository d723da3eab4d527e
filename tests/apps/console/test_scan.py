from contextlib import asynccontextmanager

from epigraph.apps.console import scan
from epigraph.apps.console.approvals import decisions
from epigraph.apps.console.boards import boards
from epigraph.apps.console.scan import Scan
from epigraph.apps.http.pool import Pool
from epigraph.shared.settings import load_settings
from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import SECRET


@asynccontextmanager
async def calling(token, endpoints):
    pool = Pool(load_settings(endpoints=endpoints))
    try:
        async with pool.acquire(token) as caller:
            yield caller
    finally:
        await pool.close()


async def test_a_request_asks_one_batch_and_the_graphs_that_had_answers(shared_daemon, monkeypatch):
    monkeypatch.setattr(scan, "GRAPHS_PER_REQUEST", 3)
    async with shared_daemon.connect() as admin:
        token = await admin.agents.add("boss")
        graphs = [f"agent:staff{number}" for number in range(4)]
        for graph in graphs:
            await admin.agents.add(graph.removeprefix("agent:"), manager="boss")
            await admin.graph(graph).intent.create("goal", {"title": graph})

    async with calling(token, shared_daemon.endpoint) as caller:

        async def ask(**request):
            found = await boards.handler(caller, Scan(**request))
            return [root.graph for root in found.items], found.next

        assert await ask(limit=9) == (graphs[:2], 3)  # the first graph is the bus
        assert await ask(limit=9, start=3, watched=graphs[:1]) == ([graphs[0], *graphs[2:]], 0)
        assert await ask(limit=1) == (graphs[:1], 0)


async def test_a_shard_that_is_down_is_named_and_the_others_are_shown(start_daemon, tmp_path):
    endpoints = f"a={start_daemon().endpoint},b=unix://{tmp_path}/none"  # b has the bus
    async with calling(Credentials.from_secret(SECRET).token, endpoints) as caller:
        names = (f"plans{number}" for number in range(99))
        graph = next(it for it in names if caller.router.link_for(it).endpoint.name == "a")
        await caller.client.graph(graph).intent.create("goal", {"title": "Ship"})
        found = await boards.handler(caller, Scan(limit=9))
    assert [root.graph for root in found.items] == [graph]
    assert [problem.partition(":")[0] for problem in found.missing] == ["Shard b"]


async def test_the_latest_decision_comes_first_whatever_its_graph(shared_daemon, monkeypatch):
    monkeypatch.setattr("epigraph.client.api.streams.GRAPHS_AT_ONCE", 1)
    async with shared_daemon.connect() as admin:
        for name in ("b", "a", "c"):
            intent = admin.graph(name).intent
            await intent.deny((await intent.create("task", {}, propose=True)).id)
    async with calling(Credentials.from_secret(SECRET).token, shared_daemon.endpoint) as caller:
        found = await decisions.handler(caller, Scan(limit=2))
    assert [it.graph for it in found.items] == ["c", "a"]
