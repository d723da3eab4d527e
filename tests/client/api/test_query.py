import asyncio


async def test_a_writing_query_keeps_its_place_among_pipelined_writes(admin, agent):
    graph = admin.graph("global:order")
    await asyncio.gather(
        graph.query("/* it's new */ CREATE ({id: 'a', text: 'it\\'s'})"),
        graph.add_edge("a", "a"),
        graph.query("MATCH (n {id: 'a'})SET n.step = 1"),
        graph.update_node("a", {"step": 2}),
    )
    assert (await graph.get_node("a"))["step"] == 2
    for readable in ((await agent("reader")).graph(graph.name), await graph.as_of(1)):
        assert await readable.query("WITH 1 AS remove RETURN remove") == [{"remove": 1}]
