import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from epigraph import InvalidRequest, NotFound


async def contents(graph):
    nodes = {(node.id, None, None): node.properties for node in await graph.find()}
    return nodes | {
        (e.source, e.target, e.properties["type"]): e.properties async for e in graph.iter_edges()
    }


async def random_batch(graph, rng):
    async with graph.batch() as batch:
        for _ in range(rng.randint(1, 4)):
            one, other, type = rng.choice("abcde"), rng.choice("abcde"), rng.choice("xy")
            match rng.choices(["node", "edge", "no node", "no edge", "clear"], [8, 12, 3, 3, 1])[0]:
                case "node":
                    batch.add_node(one, {"n": rng.randrange(3)})
                case "edge":
                    batch.ensure_node(one)
                    batch.ensure_node(other)
                    batch.add_edge(one, other, {"type": type, "n": rng.randrange(3)})
                case "no node":
                    batch.remove_node(one)
                case "no edge":
                    batch.remove_edge(one, other, rng.choice([type, None]))
                case "clear":
                    batch.clear()
    return batch.written.version


@pytest.mark.parametrize("seed", range(3))
async def test_the_past_is_what_the_present_was(admin, seed):
    graph, rng = admin.graph("g"), random.Random(seed)
    states, times = {0: {}}, {0: datetime.now(UTC)}
    for step in range(60):
        version = await random_batch(graph, rng)
        states[version], times[version] = await contents(graph), datetime.now(UTC)
        if step == 30:
            await admin.checkpoint()

    for version, state in states.items():
        past = await graph.as_of(times[version])
        assert past.version == version
        assert await contents(past) == state
        assert await past.get_node("a") == state.get(("a", None, None))

    for key, history in [
        (("a", None, None), await graph.history("a")),
        (("a", "b", "x"), await graph.edge_history("a", "b", "x")),
    ]:
        steps = [(v, states[v - 1].get(key), states[v].get(key)) for v in states if v]
        assert [(r.version, r.before, r.after) for r in history] == [
            s for s in steps if s[1] != s[2]
        ]

    for _ in range(10):
        old, new = rng.sample(list(states), 2)
        differences = {
            (d.id, d.target, d.target and (d.before or d.after)["type"]): (d.before, d.after)
            for d in await graph.diff(old, new)
        }
        pairs = {
            key: (states[old].get(key), states[new].get(key)) for key in states[old] | states[new]
        }
        assert differences == {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
        await graph.revert(old)
        assert await contents(graph) == states[old]


async def test_a_revert_is_a_new_event_that_can_be_reverted(admin):
    graph = admin.graph("g")
    async with graph.batch() as batch:
        batch.add_node("a", {"n": 1})
        batch.set_vector("a", [1, 0])
    async with graph.batch() as batch:
        batch.add_node("a", {"n": 2})
        batch.add_node("b")
        batch.set_vector("a", None)

    assert (await graph.revert(1, node="a")).version == 3
    assert (await graph.get_node("a"), await graph.has_node("b")) == ({"n": 1}, True)
    assert not (await graph.revert(1, node="a")).changed
    await graph.revert(1)
    assert not await graph.has_node("b")
    (event,) = await graph.events(3)
    assert event.cause == "revert to version 1"
    assert [type(change).__name__ for change in event.changes] == ["DropNode", "PutVector"]
    await graph.revert(2)
    assert await graph.diff(2) == []


async def test_a_large_difference_comes_whole(admin):
    graph = admin.graph("g")
    async with graph.batch() as batch:
        for number in range(2500):
            batch.add_node(str(number))

    assert [difference.id for difference in await graph.diff(0)] == list(map(str, range(2500)))


async def test_the_past_cannot_be_changed_nor_the_future_read(admin):
    graph = admin.graph("g")
    await graph.add_node("a")

    with pytest.raises(InvalidRequest, match="as of a version"):
        await (await graph.as_of(1)).add_node("b")
    with pytest.raises(NotFound, match="it has 0 to 1"):
        await (await graph.as_of(2)).node_count()
    assert (await graph.as_of(datetime.now() - timedelta(days=1))).version == 0


def test_the_commands(daemon):
    def run(*arguments):
        return json.loads(daemon.run(*arguments, "--json").stdout)

    run("nodes", "add", "g", "h1", "ram:=8", "--cause", "bought it")
    run("history", "supersede", "g", "h1", "h2", "ram:=16")

    assert [(r["cause"], r["after"]) for r in run("history", "show", "g", "h1")] == [
        ("bought it", {"ram": 8}),
        ("h2 supersedes h1", None),
    ]
    assert [node["id"] for node in run("history", "at", "g", "1")] == ["h1"]
    assert [difference["id"] for difference in run("history", "diff", "g", "1")] == ["h2", "h1"]
    assert run("history", "revert", "g", "1") == {"version": 3, "changed": True}
    assert (
        "neither a version nor a time"
        in daemon.run("history", "at", "g", "noon", check=False).stderr
    )
    assert daemon.run("purge", "g", check=False).returncode == 2
    assert run("purge", "g", "h1")["changed"]
    assert run("history", "show", "g", "h1") == []
