from itertools import permutations

import pytest

from epigraph import InvalidRequest


def ids(nodes):
    return [node.id for node in nodes]


def test_find_compares_whole_values_of_the_same_kind(graph):
    values = {"one": 1, "true": True, "text": "1", "longer": "11", "null": None, "list": [1]}
    for id, value in values.items():
        graph.add_node(id, {"type": "T", "v": value})
    graph.add_node("untyped", {"v": 1})
    graph.add_node("bare", {"type": "T"})
    for id, value in values.items():
        assert ids(graph.find("T", where={"v": value})) == [id]
    assert ids(graph.iter_nodes(where={"v": 1.0})) == ["one", "untyped"]


def test_a_cursor_stays_good_across_writes_and_a_restart(graph, shared_daemon):
    for id in "abcdef":
        graph.add_node(id)
    first = graph.nodes(limit=3)
    for id in "acd":
        graph.remove_node(id)
    graph.update_node("b", {"seen": True})
    graph.add_node("g")
    shared_daemon.restart()
    rest = graph.nodes(cursor=first.cursor)
    assert (ids(first), ids(rest), rest.cursor) == (list("abc"), list("efg"), None)


@pytest.mark.parametrize("ends", [{}, {"source": "b"}, {"target": "b"}, {"source": "nobody"}])
@pytest.mark.parametrize("limit", [1, 3, 100])
def test_pages_of_edges_give_each_once(graph, ends, limit):
    edges = [(*pair, type) for pair in permutations("abcd", 2) for type in "xy"]
    with graph.batch() as batch:
        for id in "a_bcd":
            batch.add_node(id)
        for source, target, type in edges:
            batch.add_edge(source, target, {"type": type})
    found = page = graph.edges(limit=limit, **ends)
    while page.cursor:
        page = graph.edges(limit=limit, cursor=page.cursor, **ends)
        found = [*found, *page]
    assert [(edge.source, edge.target, edge.properties["type"]) for edge in found] == [
        (source, target, type)
        for source, target, type in edges
        if ends.items() <= {"source": source, "target": target}.items()
    ]


def test_a_page_is_filled_past_stretches_with_no_match(graph):
    with graph.batch() as batch:
        for number in range(12):
            batch.add_node(str(number), {"rare": number % 11 == 0, "pad": "x" * 500_000})
    assert ids(graph.nodes(where={"rare": True}, limit=2)) == ["0", "11"]


@pytest.mark.parametrize("options", [{"cursor": "junk"}, {"cursor": "1:2:3"}, {"limit": 0}])
def test_a_bad_cursor_or_limit_is_refused(graph, options):
    for listing in (graph.nodes, graph.edges):
        with pytest.raises(InvalidRequest):
            listing(**options)


async def test_an_empty_text_is_found_beside_a_removed_node(admin):
    graph = admin.graph("with a gap")
    for id in ("gone", "kept"):
        await graph.add_node(id, {"x": ""})
    await graph.remove_node("gone")
    assert [node.id for node in await graph.find(where={"x": ""})] == ["kept"]
