import asyncio
import json

import psutil


def children(daemon):
    return psutil.Process(daemon.process.pid).children()


async def test_the_index_starts_with_the_first_search_and_outlives_a_crash(daemon, admin):
    notes = admin.graph("notes")
    await notes.add_node("x", {"text": "heron"})
    assert children(daemon) == []
    assert len(await admin.search("heron")) == 1
    for count in (2, 3):
        (index,) = children(daemon)
        index.kill()
        await notes.add_node(f"n{count}", {"text": "heron"})
        assert len(await admin.search("heron")) == count


async def test_callers_who_give_up_leave_the_index_whole(daemon, admin):
    async with admin.graph("notes").batch() as batch:
        for n in range(5000):
            batch.add_node(f"n{n}", {"text": f"word{n}"})
    await admin.graph("other").search("start")
    index = children(daemon)
    for _ in range(20):
        searching = asyncio.create_task(admin.search("word0"))
        for _ in range(5):
            await admin.graph("other").version()
        searching.cancel()
    assert {hit.id for hit in await admin.search("word0 word4999")} == {"n0", "n4999"}
    assert children(daemon) == index


async def test_searches_between_writes_leave_nothing_behind_in_the_index(daemon, admin):
    notes, words = admin.graph("notes"), "heron egret stork crane ibis rail coot grebe"
    async with notes.batch() as batch:
        for n in range(5000):
            batch.add_node(f"n{n}", {"text": words})
    sizes = []
    for _ in range(3):
        for n in range(40):
            await notes.add_node("latest", {"text": f"round {n}"})
            await notes.search(words)
        (index,) = children(daemon)
        sizes.append(index.memory_info().rss)
    assert sizes[-1] - sizes[0] < 10 * 2**20


def test_the_commands(daemon):
    daemon.run("nodes", "add", "notes", "api", "type=Service", "text=listens on 8443\x1b[2J")
    daemon.run("nodes", "add", "notes", "db", "text=listens on 5432")
    shown = daemon.run("search", "listens", "--type", "Service", "--since", "2020-01-01")
    assert [line.split()[2] for line in shown.stdout.splitlines()] == ["ID", "api"]
    assert "\x1b" not in shown.stdout
    assert "keywords only" in shown.stderr
    result = json.loads(daemon.run("search", "5432", "--graph", "notes", "--json").stdout)
    assert ([hit["id"] for hit in result["hits"]], result["used"]) == (["db"], ["keywords"])
    assert daemon.run("context", "--root", "notes", "db").stdout.splitlines() == [
        "[db] listens on 5432",
    ]
    with daemon.connect_sync() as admin:
        admin.graph("notes").add_node("log", {"text": "listens " * 20})
    first = json.loads(daemon.run("context", "listens", "--budget", 32, "--json").stdout)
    assert "[api]" in daemon.run("context", "listens", "--cursor", first["cursor"]).stdout


async def test_stopped_workers_hold_up_nothing(daemon, admin):
    notes = admin.graph("notes")
    await notes.add_node("x", {"text": "heron"})
    await notes.add_node("y", {"text": "heron"})
    for call in (notes.pagerank, lambda: notes.search("heron")):
        await call()
    for call in (notes.pagerank, lambda: notes.search("heron"), lambda: notes.purge("x")):
        for worker in children(daemon):
            worker.suspend()
        assert await asyncio.wait_for(call(), 30)
    assert [hit.id for hit in await notes.search("heron")] == ["y"]
