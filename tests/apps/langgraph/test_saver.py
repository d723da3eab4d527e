"""The checkpointer's own interface: LangGraph's conformance suite, a model, sizes and rights."""

import asyncio
from random import Random
from uuid import uuid4

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver

from epigraph import AccessDenied, InvalidRequest, NotFound
from epigraph.apps.langgraph import EpigraphSaver, removal
from epigraph.apps.langgraph.connections import Connection
from epigraph.apps.langgraph.threads import Reader
from tests.support.daemons import wait_until
from tests.support.stores import files_holding


def at(thread, namespace="", checkpoint=None):
    place = {"thread_id": thread, "checkpoint_ns": namespace}
    return {"configurable": place | ({"checkpoint_id": checkpoint} if checkpoint else {})}


def arguments(config, values, id=None, **metadata):
    checkpoint = empty_checkpoint()
    checkpoint["id"] = id or checkpoint["id"]
    versions = dict.fromkeys(values, checkpoint["id"])
    checkpoint |= {"channel_values": values, "channel_versions": versions}
    return config, checkpoint, metadata, versions


def put(saver, *given, **metadata):
    return saver.put(*arguments(*given, **metadata))


def values_at(saver, config):
    return saver.get_tuple(config).checkpoint["channel_values"]


class Blocking(EpigraphSaver):
    """The suite calls only the async methods."""

    async def alist(self, *given, **options):
        for found in self.list(*given, **options):
            yield found


def in_a_thread(name):
    return lambda self, *given, **options: asyncio.to_thread(getattr(self, name), *given, **options)


for name in [
    "get_tuple",
    "put",
    "put_writes",
    "delete_thread",
    "delete_for_runs",
    "copy_thread",
    "prune",
]:
    setattr(Blocking, f"a{name}", in_a_thread(name))


@pytest.mark.parametrize("kind", [EpigraphSaver, Blocking])
async def test_it_passes_the_conformance_suite_with_every_optional_capability(open_store, kind):
    @checkpointer_test(name="EpigraphSaver")
    async def make():
        yield open_store(kind, graph=uuid4().hex)

    results = (await validate(make)).results
    assert {"delete_for_runs", "copy_thread", "prune"} < results.keys()
    for capability, result in results.items():
        assert result.detected, capability
        assert result.tests_passed, capability
        assert result.failures == [], capability


def test_it_agrees_with_the_in_memory_saver(saver):
    random, model, configs = Random(1), InMemorySaver(), []
    threads = ["a", "a/b", "a#", "a!", "$", "é" * 2000, "é" * 2001]
    namespaces = ["", "$", "x:1", "x:1|y:2", "z:1|" * 400]

    def value():
        return random.choice([None, 7, "x" * 9000, random.randbytes(random.randrange(20_000))])

    def listed(saver, *given, **options):
        found = saver.list(*given, **options)
        return sorted(found, key=lambda each: each.checkpoint["id"], reverse=True)

    for step in range(300):
        thread, namespace, chance = *map(random.choice, (threads, namespaces)), random.random()
        if chance < 0.5 or not configs:
            parent = random.choice([at(thread, namespace), *configs[-3:]])
            given = arguments(parent, {"a": value(), "b": value()}, step=step % 3)
            configs.append(saver.put(*given))
            assert configs[-1] == model.put(*given)
        elif chance < 0.8:
            channels = random.sample(["a", "b", "__error__", "__resume__"], random.randint(0, 3))
            task = random.choice("tuv")
            given = configs[-1], [(it, value()) for it in channels], task, f"~{ord(task) % 2}"
            saver.put_writes(*given), model.put_writes(*given)
        elif chance < 0.82:
            saver.delete_thread(thread), model.delete_thread(thread)
        else:
            assert saver.get_tuple(at(thread, namespace)) == model.get_tuple(at(thread, namespace))
            config = random.choice([None, at(thread, None), at(thread, namespace), configs[-1]])
            options = {"before": random.choice([None, *configs[-5:]])}
            options["filter"] = random.choice([None, {"step": 1}])
            expected = listed(model, config, **options)
            assert [*saver.list(config, **options)] == expected
            assert [*saver.list(config, **options, limit=2)] == expected[:2]


def test_values_past_the_limits_of_a_node_and_of_a_request(saver, open_store):
    large = Random(1).randbytes(20 * 2**20)
    many = {f"channel{number}": Random(number).randbytes(3000) for number in range(500)}
    config = put(saver, at("t"), {"large": large, **many}, note="x" * 2**21)
    saver.put_writes(config, [("large", large[::-1][: 2**21]), *many.items()], "task")
    saver.copy_thread("t", "copy")
    saver.prune(["copy"])
    found = open_store(EpigraphSaver).get_tuple(at("copy"))
    assert found.checkpoint["channel_values"] == {"large": large, **many}
    assert found.metadata["note"] == "x" * 2**21
    assert [write[2] for write in found.pending_writes] == [large[::-1][: 2**21], *many.values()]


def test_a_growing_list_is_stored_about_once(saver, graph):
    messages, config = [], at("t")
    for number in range(200):
        messages.append(Random(number).randbytes(1000))
        config = put(saver, config, {"messages": messages})
    stored = sum(
        len(it.properties.get("data") or it.properties.get("body", "")) for it in graph.scan()
    )
    assert stored < 1_000_000  # a copy for each step is 20 MB
    lengths = [len(it.checkpoint["channel_values"]["messages"]) for it in saver.list(at("t"))]
    assert lengths == [*range(200, 0, -1)]


async def test_a_read_fetches_no_more_from_a_long_thread_in_a_full_graph(saver, monkeypatch):
    await asyncio.gather(
        *(saver.aput(*arguments(at(it), {"n": 1})) for it in [*range(500), *["long"] * 500])
    )
    fetched, call = [], Connection.call

    async def counting(self, request):
        page = await call(self, request)
        fetched.extend(page.items)
        return page

    monkeypatch.setattr(Connection, "call", counting)
    assert values_at(saver, at("long")) == {"n": 1}
    assert len(fetched) <= 2
    assert len([*saver.list(at("long", None), limit=5)]) == 5
    assert len([*saver.list(at(250, None))]) == 1
    assert len(fetched) < 20


def test_a_put_stores_again_what_another_process_deleted(saver, open_store):
    values = {"large": Random(1).randbytes(50_000)}
    put(saver, at("t"), values)
    open_store(EpigraphSaver).delete_thread("t")
    put(saver, at("t"), values)
    assert values_at(open_store(EpigraphSaver), at("t")) == values


def test_a_prune_spares_the_chunks_that_a_put_reuses_meanwhile(saver, open_store, monkeypatch):
    old = {"large": Random(1).randbytes(50_000)}
    put(saver, put(saver, at("t"), old), {"large": b""})
    plan, pending = removal._plan_removal, [old]

    def plan_with_a_put(*given):
        if pending:
            put(saver, at("t"), pending.pop())
        return plan(*given)

    monkeypatch.setattr(removal, "_plan_removal", plan_with_a_put)
    open_store(EpigraphSaver).prune(["t"])
    assert [it.checkpoint["channel_values"] for it in saver.list(at("t"))] == [old]


def test_a_read_that_a_put_and_a_prune_overtake_finds_the_new_checkpoint(saver, monkeypatch):
    put(saver, at("t"), {"large": Random(1).randbytes(50_000)})
    read = Reader.read

    def read_late(*given):
        monkeypatch.undo()
        put(saver, at("t"), {"n": 2})
        saver.prune(["t"])
        return read(*given)

    monkeypatch.setattr(Reader, "read", read_late)
    assert values_at(saver, at("t")) == {"n": 2}


def test_a_checkpoint_that_lacks_a_chunk_is_an_error(saver, graph):
    put(saver, put(saver, at("t"), {"n": 1}), {"large": Random(1).randbytes(50_000)})
    graph.remove_node(next(node.id for node in graph.scan() if "data" in node.properties))
    with pytest.raises(NotFound, match="was removed"):
        saver.get_tuple(at("t"))


def test_mistakes_remove_nothing(saver):
    for thread in ("a", "ab"):
        put(saver, put(saver, at(thread), {}), {})
    with pytest.raises(ValueError, match="keep_latest"):
        saver.prune(["a"], strategy="keep_last")
    with pytest.raises(ValueError, match="thread_id"):
        saver.get_tuple({"configurable": {}})
    saver.delete_thread("")
    saver.prune("ab")
    assert [len([*saver.list(at(thread))]) for thread in ("a", "ab")] == [2, 1]


def test_agents_see_only_their_own_threads_unless_granted(shared_daemon):
    with shared_daemon.connect_sync() as admin:
        ann, bob = (
            {"endpoints": [shared_daemon.endpoint], "token": admin.agents.add(name)}
            for name in ("saver-ann", "saver-bob")
        )
        with EpigraphSaver(**ann) as hers, EpigraphSaver(**bob) as his:
            put(hers, put(hers, at("t"), {"n": 1}), {"n": 2})
            assert hers.graph == "agent:saver-ann/langgraph-threads"
            assert [*his.list(None)] == []
            his.delete_thread("t")
            assert not admin.graph(hers.graph).search("t")
            with EpigraphSaver(graph=hers.graph, **bob) as guest:
                for attempt in (lambda: guest.get_tuple(at("t")), lambda: guest.delete_thread("t")):
                    with pytest.raises(AccessDenied):
                        attempt()
                admin.graph(hers.graph).grant("write", agent="saver-bob")
                guest.prune(["t"])
                assert [it.checkpoint["channel_values"] for it in hers.list(None)] == [{"n": 2}]
                guest.delete_thread("t")
                assert hers.get_tuple(at("t")) is None


def test_removal_erases_the_content_and_gives_the_disk_back(daemon):
    def size():
        return sum(file.stat().st_size for file in daemon.folder.rglob("journal.db*"))

    def holds(word):
        return bool(files_holding(daemon.folder, word))

    with EpigraphSaver(**daemon.options()) as saver:
        for step in range(12):
            for thread in ("deleted", "pruned", "run"):
                values = {
                    "note": f"{thread}-{step}-word",
                    "noise": Random(f"{thread}{step}").randbytes(2**19),
                }
                put(saver, at(thread), values, run_id=f"{thread}{step > 0}")
        for word, remove, left in [
            ("deleted-3-word", lambda: saver.delete_thread("deleted"), 14),
            ("pruned-3-word", lambda: saver.prune(["pruned"]), 8.5),
            ("run-3-word", lambda: saver.delete_for_runs(["runTrue"]), 3),
        ]:
            assert holds(word)
            assert size() > left * 2**20
            remove()
            assert not holds(word)
            wait_until(lambda left=left: size() < left * 2**20, "the disk to be given back")
        daemon.restart(kill=True)
        notes = [it.checkpoint["channel_values"]["note"] for it in saver.list(None)]
        assert notes == ["pruned-11-word", "run-0-word"]


def test_a_copy_can_be_brought_up_to_date_but_not_mixed_with_another_history(saver):
    for step in range(2):
        put(saver, at("source"), {"step": step})
        saver.copy_thread("source", "target")
        assert values_at(saver, at("target")) == {"step": step}
    put(saver, at("target"), {"step": "its own"})
    with pytest.raises(InvalidRequest, match="'target' has checkpoints of its own"):
        saver.copy_thread("source", "target")
