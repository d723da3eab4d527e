import asyncio
import gc
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from enum import Enum
from types import MappingProxyType
from typing import TypedDict
from uuid import UUID

import psutil
import pytest
from langgraph.graph import StateGraph
from langgraph.store.base import BaseStore, InvalidNamespaceError, PutOp

from epigraph import AccessDenied, InvalidRequest, LimitExceeded
from epigraph.apps.langgraph.entries import StoredItem

ALICE = ("users", "alice")


class State(TypedDict):
    said: str
    known: list[str]


def keys(items):
    return [item.key for item in items]


@pytest.mark.parametrize("blocking", [True, False])
async def test_a_compiled_graph_remembers_across_runs_and_stores(open_store, blocking):
    def note(state, *, store: BaseStore):
        store.put(ALICE, state["said"], {"text": state["said"]})
        return {}

    async def recall(state, runtime):
        return {"known": keys(await runtime.store.asearch(("users",)))}

    def recall_blocking(state, runtime):
        return {"known": keys(runtime.store.search(("users",)))}

    builder = StateGraph(State).add_sequence([note, recall_blocking if blocking else recall])
    builder.set_entry_point("note")
    for said in ("tea", "cats"):
        app = builder.compile(store=open_store())
        state = app.invoke({"said": said}) if blocking else await app.ainvoke({"said": said})
    assert state["known"] == ["cats", "tea"]


@pytest.mark.parametrize("index", [None, False])
def test_values_come_back_as_they_were(store, index):
    now = datetime.now(UTC)
    value = {"type": 1, "value": None, "at": now, "raw": b"\xff", "by": {1: [], "a": {}}}
    store.put(ALICE, "k", MappingProxyType(value), index=index)
    store.put(ALICE, "empty", {}, index=index)
    item = store.get(ALICE, "k")
    assert item.value == value
    assert now <= item.created_at == item.updated_at
    assert store.get(ALICE, "empty").value == {}
    assert keys(store.search(ALICE, query="xff")) == ([] if index is False else ["k", "empty"])


def test_what_cannot_be_ordered_does_not_match(store):
    for key, when in {"early": "2026-01-01", "late": "2026-09-01", "odd": [1], "no": None}.items():
        store.put(ALICE, key, {"when": when})
    assert keys(store.search(ALICE, filter={"when": {"$gt": "2026-06"}})) == ["late"]
    assert store.search(ALICE, filter={"absent": {"$lt": 1}}) == []


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (PutOp(("a.b",), "k", {}), InvalidNamespaceError, "periods"),
        (PutOp(ALICE, "k" * 1000, {}), LimitExceeded, "1000 characters"),
        (PutOp(ALICE, "\ud800", {}), InvalidRequest, "surrogate"),
        (PutOp(ALICE, "k", "text"), TypeError, "mapping"),
        (PutOp(ALICE, "k", {"a": object()}), InvalidRequest, "object"),
        (PutOp(ALICE, "k", {"a": "x" * 2**20}), LimitExceeded, "limit"),
    ],
)
async def test_a_bad_put_fails_its_own_batch_and_no_other_task(store, bad, error, words):
    before, failure, after = await asyncio.gather(
        store.aput(ALICE, "before", {}),
        store.abatch([PutOp(ALICE, "beside", {}), bad]),
        store.aput(ALICE, "after", {}),
        return_exceptions=True,
    )
    assert (before, type(failure), after) == (None, error, None)
    assert re.search(words, str(failure))
    assert keys(store.search(())) == ["after", "before"]


@pytest.mark.parametrize("namespace", [(), ("langgraph", "a"), ("",), ("a.b",), (1,)])
async def test_a_put_refuses_the_namespaces_that_langgraph_does(store, namespace):
    with pytest.raises(InvalidNamespaceError):
        await store.aput(namespace, "k", {})


def test_bad_reads_and_options_are_named(store, open_store):
    with pytest.raises(ValueError, match=r"'\$regex'"):
        store.search(ALICE, filter={"a": {"b": {"$regex": [1]}}})
    with pytest.raises(ValueError, match="negative"):
        store.search(ALICE, offset=-1)
    for options in ({"tokn": "x"}, {"ttl": {"tokn": 1}}, {"index": {"tokn": 1}}):
        with pytest.raises(TypeError, match="tokn"):
            open_store(**options)
    assert store.get(ALICE, "k" * 2000) is None
    store.delete(ALICE, "k" * 2000)


async def test_concurrent_puts_share_writes_keep_their_order_and_survive_a_cancel(store, graph):
    puts = [asyncio.create_task(store.aput(ALICE, str(n % 50), {"n": n})) for n in range(100)]
    await asyncio.sleep(0)
    puts.pop(3).cancel()
    await asyncio.gather(*puts)
    assert sorted(hit.value["n"] for hit in await store.asearch((), limit=99)) == [*range(50, 100)]
    assert graph.version() < 10


def test_threads_and_event_loops_share_a_store_and_leave_no_socket(open_store):
    def work(name):
        async def use():
            await store.aput((name,), "async", {})
            store.put((name,), "blocking", {})
            return keys(await store.asearch((name,)))

        return asyncio.run(use())

    gc.collect()
    descriptors = psutil.Process().num_fds()
    with open_store() as store, ThreadPoolExecutor(4) as threads:
        assert [*threads.map(work, "abcdefgh")] == [["blocking", "async"]] * 8
    assert psutil.Process().num_fds() == descriptors


async def test_a_closed_store_says_so(store):
    async with store:
        await store.aput(ALICE, "k", {})
    with pytest.raises(InvalidRequest, match="closed"):
        await store.aget(ALICE, "k")
    with pytest.raises(InvalidRequest, match="closed"):
        store.get(ALICE, "k")


def test_another_process_with_no_options_shares_the_store(shared_daemon, open_store):
    with shared_daemon.connect_sync() as admin:
        token = admin.agents.add("coder")
        admin.agents.add("reader")
        store = open_store(agent="coder", graph=None)
        store.put(ALICE, "ours", {"n": 1}, ttl=60)
        program = """
import asyncio
from epigraph.apps.langgraph import EpigraphStore
store = EpigraphStore()
asyncio.run(store.aput(("users",), "theirs", store.get(("users", "alice"), "ours").value, ttl=60))
"""
        settings = {"GRAPH_SERVICE_ENDPOINTS": shared_daemon.endpoint, "GRAPH_SERVICE_TOKEN": token}
        done = subprocess.run(
            [sys.executable, "-c", program], env=os.environ | settings, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        assert store.get(("users",), "theirs").value == {"n": 1}

        reader = open_store(agent="reader", graph="agent:coder")
        with pytest.raises(AccessDenied):
            reader.get(ALICE, "ours")
        admin.graph("agent:coder").grant("read", agent="reader")
        assert reader.get(ALICE, "ours").value == {"n": 1}  # though it cannot refresh the TTL


def test_a_narrow_read_is_sent_only_its_own_items(store, monkeypatch):
    store.batch(PutOp(("users", f"u{n % 30}"), str(n), {"n": n}) for n in range(600))
    assert len(store.search(("users",), limit=1000)) == 600
    made, make = [], StoredItem.__init__
    monkeypatch.setattr(StoredItem, "__init__", lambda *given: made.append(make(*given)))
    assert len(store.search(("users", "u1"), query="n", limit=100)) == len(made) == 20
    made.clear()
    assert len(store.search(("users", "u1"), filter={"n": {"$gt": 99}}, limit=1)) == 1
    assert len(made) < 5  # one for each of the daemon's turns
    made.clear()
    assert len(store.list_namespaces()) == len(made) == 30


def test_a_search_merges_the_runs_of_a_large_namespace(store, graph):
    store.batch([PutOp(("a",), str(it), {"n": it, "odd": bool(it % 2)}) for it in range(5000)])
    graph.add_node("langgraph.a..foreign", {"ttl": 1, "expires_at": "never"})
    graph.add_node("langgraph.a..other", {"updated_at": 1, "value": {"odd": True}})
    everything = store.search(("a",), limit=20_000)
    assert sorted(item.value["n"] for item in everything) == [*range(5000)]
    assert everything == sorted(everything, key=lambda it: (it.updated_at, it.key), reverse=True)
    odd = [item for item in everything if item.value["odd"]]
    assert store.search(("a",), filter={"odd": True}, offset=7, limit=5) == odd[7:12]


def test_an_overwrite_keeps_the_time_of_creation(store):
    store.put(("a",), "k", {"n": 1})
    first = store.get(("a",), "k")
    for n in (2, 3):
        store.put(("a",), "k", {"n": n})
    item = store.get(("a",), "k")
    assert first.created_at == item.created_at < item.updated_at


@pytest.mark.parametrize("index", [None, False])
def test_a_filter_finds_the_very_value_that_was_put(store, index):
    colour = Enum("Colour", {"RED": "red"})
    values = [UUID(int=7), date(2030, 1, 2), datetime(2031, 1, 2), colour.RED, (1, 2)]
    for at, value in enumerate(values):
        store.put(("a",), str(at), {"v": value}, index)
    for at, value in enumerate(values):
        for wanted in (value, {"$eq": value}, {"$in": [value]}):
            assert [hit.key for hit in store.search(("a",), filter={"v": wanted})] == [str(at)]


@pytest.mark.parametrize(
    ("distance", "scores"),
    [
        ("cosine", {"far": 1, "near": 0.6}),
        ("inner_product", {"far": 9, "near": 3}),
        ("l2", {"near": -(20**0.5), "far": -8}),
    ],
)
def test_scores_follow_the_distance_type(open_store, distance, scores):
    vectors = {"query": [1, 0], "near": [3, 4], "far": [9, 0]}
    index = {"embed": lambda texts: [*map(vectors.get, texts)], "fields": ["text"]}
    store = open_store(index=index | {"distance_type": distance})
    for text in scores:
        store.put(("a",), text, {"text": text})
    hits = store.search(("a",), query="query")
    assert [hit.key for hit in hits] == [*scores]
    assert [hit.score for hit in hits] == pytest.approx([*scores.values()])
