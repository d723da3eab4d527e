import pytest

from epigraph import InvalidRequest, NotFound
from epigraph.shared.limits import DEFAULT_PAGE_ITEMS


@pytest.fixture
def graph(shared_daemon, request):
    with shared_daemon.connect_sync() as client:
        yield client.graph(request.node.name)


def test_each_change_is_a_line(graph):
    graph.add_node("a", {"k": 1})
    graph.add_edge("a", "a")
    graph.remove_edge("a", "a")
    graph.remove_node("a")
    lines = ["ADD_NODE|a|81a16b01", "ADD_EDGE|a|a|80", "REMOVE_EDGE|a|a", "REMOVE_NODE|a"]
    assert graph.ledger() == lines


async def test_a_replay_gives_the_same_graph_whatever_the_ids(admin):
    graph, copy = admin.graph("original"), admin.graph("copy")
    edges = [(*ends, {"type": type}) for ends in (("a|b", "a"), ("a", "a")) for type in "xy"]
    await graph.reconcile(["a", "a|b", "|"], edges)
    await graph.reconcile(["a", "a|b"], edges[::2])
    await copy.apply_ledger(await graph.ledger())
    assert not (await copy.reconcile(["a", "a|b"], edges[::2])).changed


def test_clearing_erases_nothing_and_outlasts_a_crash(daemon):
    with daemon.connect_sync() as client:
        graph = client.graph("g")
        graph.add_node("a")
        assert [graph.clear_ledger().changed for _ in range(2)] == [True, False]
        graph.add_node("b")
    daemon.restart(kill=True)
    with daemon.connect_sync() as client:
        assert client.graph("g").ledger() == ["ADD_NODE|b|80"]
        assert client.graph("g").events()[0].changes[0].id == "a"


def test_clearing_the_graph_voids_earlier_pages(graph):
    for number in range(DEFAULT_PAGE_ITEMS + 1):
        graph.add_node(str(number))
    assert len(graph.ledger()) == DEFAULT_PAGE_ITEMS + 1
    graph.clear()
    graph.add_node("a")
    assert graph.ledger() == ["ADD_NODE|a|80"]


def test_properties_may_be_json_or_empty(graph):
    graph.apply_ledger(["ADD_NODE|a|" + b'{"k":1}'.hex(), "ADD_NODE|b|"])
    assert (graph.get_node("a"), graph.get_node("b")) == ({"k": 1}, {})


@pytest.mark.parametrize(
    ("line", "error", "cause"),
    [
        ("junk", InvalidRequest, "line 2"),
        ("ADD_NODE|b|zz", InvalidRequest, "line 2"),
        ("ADD_EDGE|a|b|80", NotFound, "'b' not found"),
    ],
)
def test_a_bad_line_changes_nothing(graph, line, error, cause):
    with pytest.raises(error, match=cause):
        graph.apply_ledger(["ADD_NODE|a|80", line])
    assert graph.version() == 0
