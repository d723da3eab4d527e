import asyncio

import pytest

from epigraph import Conflict, InvalidRequest, NotFound, Written
from epigraph.shared.limits import MAX_EVENT_CHANGES, SLICE_ITEMS

SIZES = [3, SLICE_ITEMS + 1, 2 * MAX_EVENT_CHANGES + 1]


def apply(graph, edit, **options):
    with graph.batch(**options) as batch:
        edit(batch)
    return batch.written


def test_each_edit_sees_those_before_it_and_all_are_one_event(graph):
    graph.add_node("old")
    with graph.batch() as batch:
        batch.clear()
        batch.add_node("a", {"x": 1})
        batch.ensure_node("a")
        batch.ensure_node("b")
        batch.update_node("a", {"y": 2})
        batch.add_edge("a", "b")
    assert batch.written == Written(2, True)
    assert {node.id: node.properties for node in graph.find()} == {"a": {"x": 1, "y": 2}, "b": {}}
    assert graph.successors("a") == ["b"]


@pytest.mark.parametrize("size", SIZES)
def test_a_bad_last_edit_undoes_a_batch_of_any_size(graph, size):
    def edit(batch):
        for number in range(size):
            batch.add_node(str(number))
        batch.remove_node("0")
        batch.add_edge("0", "1")

    with pytest.raises(NotFound, match="'0'"):
        apply(graph, edit)
    assert graph.info() is None


async def test_calls_sent_with_a_batch_of_many_edits_see_it_whole(admin, daemon):
    graph = admin.graph("g")
    await graph.add_node("0")

    async def add(numbers):
        async with graph.batch() as batch:
            for number in numbers:
                batch.add_node(str(number))
                batch.add_edge(str(number - 1), str(number))
        return batch.written

    written = await asyncio.gather(
        add(range(1, 300)),
        graph.read_node("299"),
        graph.edge_count(),
        graph.update_node("299", {"last": True}, if_version=2),
        add(range(300, 600)),
    )
    node, edges = written.pop(1), written.pop(1)

    assert (node.version, edges) == (2, 299)
    assert written == [Written(2, True), Written(3, True), Written(4, True)]
    assert await add(range(300, 600)) == Written(4, False)
    before = await graph.find()
    daemon.restart(kill=True)
    assert await graph.find() == before


def test_a_refused_batch_does_not_lead_its_edges_to_nodes_that_have_gone(graph):
    def link(batch):
        batch.add_edge("a", "b")

    def link_in_vain(batch):
        link(batch)
        batch.expect("a", 0)

    def replace_and_link(batch):
        batch.remove_node("b")
        batch.add_node("b")
        link(batch)

    graph.add_node("a")
    graph.add_node("b")
    with pytest.raises(Conflict):
        apply(graph, link_in_vain)
    apply(graph, replace_and_link)
    assert graph.predecessors("b") == ["a"]


def test_a_block_that_raises_sends_nothing_and_its_batch_is_spent(graph):
    batch = graph.batch()
    with pytest.raises(ZeroDivisionError), batch:
        batch.add_node("a") or 1 / 0
    with pytest.raises(InvalidRequest, match="`with` block"):
        batch.add_node("b")
    assert graph.node_count() == 0


def test_a_batch_can_expect_a_version_of_the_graph_or_of_a_node(graph):
    for id in "ab":
        graph.add_node(id)
    with pytest.raises(Conflict):
        apply(graph, lambda batch: batch.clear(), if_version=1)
    with pytest.raises(Conflict):
        apply(graph, lambda batch: (batch.clear(), batch.expect("b", 1)))
    assert apply(graph, lambda batch: batch.expect("a", 1), if_version=2) == Written(2, False)


async def test_a_reader_never_sees_part_of_a_large_batch(daemon, admin):
    graph, size = admin.graph("g"), SIZES[-1]

    async def load():
        async with graph.batch() as batch:
            for number in range(size):
                batch.add_node(str(number))

    loading, counts = asyncio.ensure_future(load()), set()
    while not loading.done():
        counts.add(await graph.node_count())
    await loading
    daemon.restart(kill=True)
    assert counts | {await graph.node_count()} == {0, size}
