from langgraph.store.base import PutOp

from epigraph.apps.langgraph.connections import Connection
from tests.support.daemons import wait_until

HERE = ("users", "alice")


async def test_an_expired_item_is_never_returned(open_store, graph, pass_minutes):
    store = open_store(ttl={"default_ttl": 10})
    for namespace in (HERE, ("gone",), ("searched",), ("asked",)):
        await store.aput(namespace, "a", {"text": "brief"})
    store.put(HERE, "b", {}, ttl=1)
    store.put(HERE, "b", {"text": "lasting"}, ttl=None)
    pass_minutes(10)
    assert store.list_namespaces() == [HERE]
    assert store.get(HERE, "a") is None
    assert store.search(("searched",)) == store.search(("asked",), query="brief") == []
    assert graph.node_count() == 2  # reads removed those that they met
    assert store.sweep_ttl() == 1
    assert [hit.key for hit in store.search(())] == ["b"]


def test_a_read_refreshes_only_what_it_returns(open_store, store, pass_minutes):
    for key in ("got", "found", "peeked", "watched", "passed over"):
        store.put(HERE, key, {"key": key}, ttl=10)
    written = store.get(HERE, "got").updated_at
    pass_minutes(6)
    store.get(HERE, "got")
    store.search(HERE, filter={"key": "found"})
    store.get(HERE, "peeked", refresh_ttl=False)
    open_store(ttl={"refresh_on_read": False}).get(HERE, "watched")
    pass_minutes(6)
    assert [hit.key for hit in store.search(HERE)] == ["found", "got"]
    assert store.get(HERE, "got").updated_at == written


async def test_a_sweep_spares_what_is_written_again_meanwhile(
    open_store, graph, pass_minutes, monkeypatch
):
    store = open_store(index={"embed": lambda texts: [[1.0]] * len(texts), "dims": 1})
    store.batch(PutOp(HERE, str(number), {}, ttl=1) for number in range(9))
    pass_minutes(2)
    write_unchanged = Connection.write_unchanged

    async def write_too_late(connection, updates):
        monkeypatch.setattr(Connection, "write_unchanged", write_unchanged)
        await store.aput(HERE, "4", {"again": True})
        return await write_unchanged(connection, updates)

    monkeypatch.setattr(Connection, "write_unchanged", write_too_late)
    assert await store.asweep_ttl() == 8
    assert store.get(HERE, "4").value == {"again": True}
    assert graph.node_count() == 2  # it and its vectors


def test_a_put_with_a_ttl_starts_the_sweeper(store, graph, monkeypatch):
    monkeypatch.setattr("epigraph.apps.langgraph.store.DEFAULT_SWEEP_MINUTES", 0.0001)
    store.put(HERE, "k", {}, ttl=0)
    wait_until(lambda: graph.node_count() == 0, "the sweep")
    assert store.stop_ttl_sweeper()
