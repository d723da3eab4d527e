"""A read sees the writes that its connection sent before it, though they are not answered yet."""

import asyncio


def replies(raw, count):
    return {id: value for id, _, value in (raw.reply() for _ in range(count))}


def test_a_read_behind_a_write_that_waits_for_its_quota(raw):
    for number in range(10):
        name = f"agent:ordering{number}"
        assert raw.call("node.count", name) == 0
        raw.send([[1, ["node.add", name, "n"]], [2, ["node.count", name]]])
        assert replies(raw, 2)[2] == 1


def test_a_listing_of_graphs_behind_the_write_that_makes_one(raw, graph):
    for number in range(10):
        name = f"{graph} {number}"
        raw.send([[1, ["node.add", name, "n"]], [2, ["graph.list"]]])
        assert name in replies(raw, 2)[2]["items"]


async def test_a_read_behind_a_write_that_takes_many_turns(shared_daemon, graph):
    async with shared_daemon.connect() as client:
        notes = client.graph(graph)
        await notes.add_node("0")
        for number in range(1, 20):
            renamed = asyncio.ensure_future(notes.supersede_node(str(number - 1), str(number)))
            found = asyncio.ensure_future(notes.has_node(str(number)))
            assert (await asyncio.gather(renamed, found))[1]
