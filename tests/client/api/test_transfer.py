import threading
from datetime import UTC, datetime
from itertools import count

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epigraph
from epigraph import Conflict, InvalidRequest, LimitExceeded, part_id
from epigraph.client.api import contents
from epigraph.shared.contracts.entities import Entity
from epigraph.shared.contracts.graphs import ListEdges
from epigraph.shared.limits import MAX_EVENT_CHANGES, MAX_PROPERTIES_BYTES

HEADER = '{"format":"epigraph","version":1}\n'
NAMES = (f"g{number}" for number in count())


@pytest.fixture(scope="module")
def client(shared_daemon):
    with shared_daemon.connect_sync() as client:
        yield client


@pytest.fixture
def graph(client):
    return client.graph(next(NAMES))


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def state(graph):
    nodes = {node.id: node.properties for node in graph.iter_nodes()}
    return nodes, [(edge.source, edge.target, edge.properties) for edge in graph.iter_edges()]


def test_edges_may_precede_their_nodes_and_spare_those_that_exist(graph, file):
    graph.add_node("old", {"kept": True})
    edges = file("e.csv", "source,target\nold,listed\nlisted,new\n")
    imported = graph.import_file(edges, file("n.csv", "id,size\nlisted,3\n"))
    assert (imported.nodes, imported.edges, imported.version) == (3, 2, 2)
    assert state(graph)[0] == {"old": {"kept": True}, "listed": {"size": 3}, "new": {}}
    assert not graph.import_file(edges).changed


def test_replace_keeps_nothing_else(graph, file):
    graph.add_node("a", {"stale": True})
    graph.add_node("gone")
    graph.import_file(file("g.txt", "a b\n"), replace=True)
    assert state(graph) == ({"a": {}, "b": {}}, [("a", "b", {})])


def test_a_file_that_overrides_another_is_reported(graph, file):
    heard = []
    files = file("1.csv", "id,n\na,1\nb,1\n"), file("2.csv", "id,n\na,2\nb,1\n")
    graph.import_file(*files, on_warning=heard.append)
    assert heard == [
        f"{files[1]}: nodes and edges whose properties replace those in an earlier file: 1"
    ]


@pytest.mark.parametrize(
    ("name", "text", "error", "message"),
    [
        ("g.txt", "a b\nc\n", InvalidRequest, "expected two ids"),
        ("g.txt", f"a b\na {'x' * 1025}\n", LimitExceeded, "1024 characters"),
        ("g.txt", f'a b\na c {{"type": "{"x" * 256}"}}\n', LimitExceeded, "255 characters"),
        ("g.txt", f'a b\na c {{"k": {"[" * 70}{"]" * 70}}}\n', LimitExceeded, "nested"),
        ("g.csv", f"id,text\na,{'x' * MAX_PROPERTIES_BYTES}\n", LimitExceeded, "bytes"),
        ("g.jsonl", HEADER + '{"kind":"node","id":""}\n', InvalidRequest, "cannot be empty"),
        ("g.jsonl", HEADER + '{"kind":"node","id":"a"}\n', InvalidRequest, "truncated"),
        ("g.jsonl", HEADER + '{"kind":"vector","id":"old","vector":[1]}', InvalidRequest, "have 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failed_import_names_its_line_and_changes_nothing(
    graph, file, name, text, error, message
):
    with graph.batch() as batch:
        batch.add_node("old")
        batch.set_vector("old", [1, 2])
    with pytest.raises(error, match=f"{name}, line 2: .*{message}"):
        graph.import_file(file("good.txt", "x y\n"), file(name, text))
    assert graph.version() == 1


def test_the_lossless_format_keeps_values_and_vectors(client, graph, tmp_path):
    with graph.batch() as batch:
        batch.add_node("a", {"type": 7, "raw": b"\0", "at": datetime.now(UTC)})
        batch.add_edge("a", "a", {"type": None})
        batch.add_edge("a", "a", {"type": "other"})
        batch.set_vector("a", [0.1, -2])
    first, second = tmp_path / "1.epigraph", tmp_path / "2.epigraph"
    graph.export_file(first)
    copy = client.graph(next(NAMES))
    assert copy.import_file(first).vectors == 1
    copy.export_file(second)
    assert state(copy) == state(graph)
    assert second.read_text() == first.read_text()
    with pytest.warns(UserWarning, match="holds vectors; left out: 1"):
        graph.export_file(tmp_path / "g.json")


def test_networkx_round_trip(graph):
    original = nx.MultiDiGraph()
    original.add_node("alone", size=1)
    original.add_edge("a", "b", "calls", type="calls", weight=2)
    original.add_edge("a", "b")
    graph.from_networkx(original)
    copy = graph.to_networkx()
    assert dict(copy.nodes(data=True)) == dict(original.nodes(data=True))
    assert dict(copy["a"]["b"]) == {"calls": {"type": "calls", "weight": 2}, 0: {}}


def test_an_empty_import_creates_the_graph(graph):
    graph.from_networkx(nx.Graph())
    assert graph.info().nodes == 0


async def test_a_large_async_transfer_keeps_its_files_off_the_loop(admin, file, tmp_path):
    size = MAX_EVENT_CHANGES + 1
    path = file("g.txt", "".join(f"{n} {n + 1}\n" for n in range(size)))
    graph, reports = admin.graph("large"), []

    def note(share):
        reports.append((share, threading.current_thread() is threading.main_thread()))

    await graph.import_file(path, on_progress=note)
    assert {on_loop for share, on_loop in reports if share < 1} == {False}
    reports.clear()
    exported = await graph.export_file(tmp_path / "g.epigraph", on_progress=note)
    assert (exported.nodes, exported.edges) == (size + 1, size)
    assert {on_loop for share, on_loop in reports if 0.5 < share < 1} == {False}
    assert reports[-1][0] == 1


def test_an_export_never_holds_what_is_purged_meanwhile(graph, tmp_path, monkeypatch):
    graph.add_node("secret")
    listing_stream = contents.listing_stream

    def purge_after_the_nodes(link, request):
        if isinstance(request, ListEdges):
            graph.purge("secret")
        return listing_stream(link, request)

    monkeypatch.setattr(contents, "listing_stream", purge_after_the_nodes)
    with pytest.raises(Conflict, match="try again"):
        graph.export_file(tmp_path / "g.epigraph")
    assert not list(tmp_path.iterdir())


IDS, TYPES, NUMBERS = st.sampled_from("abc"), st.sampled_from(["", "x"]), st.integers(0, 9)
WRITES = st.one_of(
    st.tuples(st.just("add_node"), IDS, st.fixed_dictionaries({"n": NUMBERS})),
    st.tuples(st.just("add_edge"), IDS, IDS, st.fixed_dictionaries({"type": TYPES, "n": NUMBERS})),
    st.tuples(st.just("set_vector"), IDS, st.none() | st.tuples(NUMBERS)),
    st.tuples(st.just("remove_node"), IDS),
    st.tuples(st.just("remove_edge"), IDS, IDS, st.none() | TYPES),
    st.tuples(st.just("clear")),
)


@settings(deadline=None, max_examples=100)
@given(st.lists(st.lists(WRITES, max_size=4), min_size=3, max_size=3))
def test_an_export_is_of_one_version_whatever_is_written_meanwhile(
    client, tmp_path_factory, rounds
):
    graph, folder = client.graph(next(NAMES)), tmp_path_factory.getbasetemp()
    graph.from_networkx(nx.complete_graph("abc"))
    listing_stream = contents.listing_stream

    def list_then_write(link, request):
        items = list(listing_stream(link, request))
        with graph.batch() as batch:
            for method, *arguments in rounds.pop():
                for id in arguments[: {"add_edge": 2, "set_vector": 1}.get(method, 0)]:
                    batch.ensure_node(id)
                getattr(batch, method)(*arguments)

        async def stream():
            for item in items:
                yield item

        return stream()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contents, "listing_stream", list_then_write)
        busy = graph.export_file(folder / "busy.epigraph")
    quiet = graph.export_file(folder / "quiet.epigraph")
    assert busy.version == quiet.version
    lines = [sorted((folder / f"{n}.epigraph").read_text().splitlines()) for n in ("busy", "quiet")]
    assert lines[0] == lines[1]


def test_an_import_leaves_no_part_of_an_earlier_state(client, graph, file, tmp_path):
    source, export = client.graph(next(NAMES)), tmp_path / "g.epigraph"
    source.ingest({"a.md": "# Keys\n\nThey are in the safe."})
    source.add_node("plain")
    source.export_file(export)
    graph.ingest({"a.md": "# Keys\n\nThey are under the mat.", "b.md": "Unlisted."})
    graph.add_entities([Entity("api", "service", [f"{n} {'x' * 1000}" for n in range(300)])])
    for id in ("plain", part_id("plain", 1), part_id("api", "own")):
        graph.add_node(id)

    graph.import_file(export)
    texts = sorted(node.properties["text"] for node in graph.find("Passage"))
    assert texts == ["# Keys\n\nThey are in the safe.", "Unlisted."]
    assert graph.parts("plain") == []
    assert len(graph.parts("api")) == 3
    graph.import_file(file("n.csv", "id,type\napi,service\n"))
    assert [node.id for node in graph.parts("api")] == [part_id("api", "own")]


def test_imported_facts_end_and_repeat_the_graphs_own(client, graph, tmp_path):
    source, export = client.graph(next(NAMES)), tmp_path / "g.epigraph"
    for holder, city, year in (
        (graph, "Rome", 2022),
        (source, "Oslo", 2020),
        (source, "Bern", 2024),
    ):
        holder.remember(f"Lives in {city}", about="dana", key="home", at=f"{year}-01-01")
        holder.remember("Likes tea", about="dana", key="drink", at=f"{year}-01-01")
    source.export_file(export)
    for _ in range(2):
        assert graph.import_file(export).version == graph.version()
        assert [fact.text for fact in graph.facts()] == ["Likes tea", "Lives in Bern"]
        assert [fact.text for fact in graph.facts(key="home", at="2023-01-01")] == ["Lives in Rome"]
        tea = graph.get_node(graph.facts()[0].id)
        assert len(tea["repeats"]) == 2


@pytest.mark.parametrize("text", ["{}\n", "[]", '{"type":"entity"\n', '{"type":"note"}\n'])
def test_a_memory_file_that_yields_nothing_replaces_nothing(graph, file, text):
    graph.add_node("kept")
    with pytest.raises(InvalidRequest):
        graph.import_file(file("memory.jsonl", text), replace=True, on_warning=print)
    assert graph.has_node("kept")


async def test_an_empty_networkx_graph_replaces_nothing(admin):
    graph = admin.graph("g")
    await graph.add_node("kept")
    with pytest.raises(epigraph.InvalidRequest, match="holds no nodes"):
        await graph.from_networkx(nx.DiGraph(), replace=True)
    assert await graph.node_count() == 1
