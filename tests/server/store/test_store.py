"""Queries that no single operation shows whole."""

import asyncio

from epigraph.server.process.ownership import own
from epigraph.server.store.store import open_store
from epigraph.shared.names import DIRECTORY
from epigraph.shared.settings import Settings
from tests.support.daemons import SECRET

NAMES = ["Zebra", "ant", "bee"]


async def test_graphs_are_listed_in_pages_and_a_forgotten_one_leaves_nothing(daemon, admin):
    await admin.agents.add("reader")
    for name in reversed(NAMES):
        for id in ("a", "b"):
            await admin.graph(name).add_node(id)
        await admin.graph(name).grant("read", agent="reader")
    await asyncio.to_thread(daemon.stop)
    settings = Settings(
        auth_secret=SECRET,
        persist_dir=str(daemon.data),
        store=daemon.environment.get("GRAPH_SERVICE_STORE"),
    )
    grant = "grant/agent:reader"

    with own(daemon.data):
        store = await open_store(settings)
        try:
            assert await store.logged("", 3) == ["Zebra", DIRECTORY, "ant"]
            assert await store.logged("ant", 3) == ["bee"]
            assert store.metadata_now([grant, "grant/agent:other"], "ant") == ["read"]
            assert [s.version for s in await store.segments("ant", 1, 0)] == [3]

            await store.forget("ant", [grant])

            assert await store.logged("", 3) == ["Zebra", DIRECTORY, "bee"]
            assert list(await store.graphs_with(grant)) == ["Zebra", "bee"]
            assert (store.metadata_now([grant], "ant"), await store.last_version("ant")) == ([], 0)
            assert await store.unfinished_purges() == ["ant"]
        finally:
            store.close()


def test_a_batch_that_is_stored_in_pieces_joins_the_events_around_it(daemon):
    with daemon.connect_sync() as client:
        graph = client.graph("g")
        graph.add_node("before")
        with graph.batch() as batch:
            for number in range(10):
                batch.add_node(str(number), {"text": "x" * 900_000})
        after = graph.add_node("after")
        daemon.restart(kill=True)

        assert [node.id for node in graph.find()] == ["before", *map(str, range(10)), "after"]
        assert graph.read_node("after").version == after.version
