import csv
import math
from datetime import UTC, datetime

import msgspec
import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epigraph.client import formats
from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.errors import InvalidRequest, LimitExceeded

AWKWARD = [
    *("id", "ID", "source", "target", "key", "Type", "property.id", "$bytes", "007", "1.5", "true"),
    *("Undirected", ":KEY", ":ID", "nan", "labelV", "labelE", "#1", "np.int64(1)"),
    *("", " a ", "'", "'=1", "'tis", "=1+1", "# note", "[1]", 'a "b', "a;b", "a\r\r\nb", "a {'b"),
]
TEXTS = st.sampled_from(AWKWARD) | st.text(max_size=6)
VALUES = st.recursive(
    st.one_of(
        TEXTS,
        st.none(),
        st.booleans(),
        st.integers(-(2**63), 2**64 - 1),
        st.floats().map(lambda number: math.nan if math.isnan(number) else number),
        st.binary(max_size=4),
        st.datetimes(timezones=st.just(UTC)),
        st.just(msgspec.msgpack.Ext(5, b"x")),
    ),
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS | st.integers(0, 2), inner),
    max_leaves=4,
)
PROPERTIES = st.dictionaries(TEXTS.filter(lambda name: name != "type"), VALUES, max_size=3)


def round_trip(path, nodes, edges):
    heard = []
    paths = formats.write(path, iter(nodes), iter(edges), on_warning=heard.append)
    return [entry.item for each in paths for entry in formats.read(each, on_warning=heard.append)]


def exactly(items):
    """A form in which NaN equals NaN, and 1 differs from 1.0 and True."""
    return [
        msgspec.msgpack.encode(
            msgspec.structs.replace(item, properties=sorted(item.properties.items()))
        )
        for item in items
    ]


@pytest.mark.parametrize("suffix", ["epigraph", "json", "graphml", "csv", "tsv", "txt"])
@settings(deadline=None, max_examples=60)
@given(owners=st.dictionaries(TEXTS, PROPERTIES, max_size=3), label=TEXTS.filter(bool))
def test_a_graph_comes_back_unchanged_or_is_refused(tmp_path_factory, suffix, owners, label):
    nodes = [Node(name, properties) for name, properties in owners.items()]
    edges = [Edge(nodes[0].id, node.id, node.properties) for node in nodes]
    edges += [Edge(node.id, node.id, {"type": label}) for node in nodes]
    edges += [Edge(edge.source, edge.target, edge.properties, label) for edge in edges]
    path = tmp_path_factory.getbasetemp() / f"graph.{suffix}"
    try:
        outcome = exactly(round_trip(path, nodes, edges))
    except InvalidRequest as error:
        outcome = str(error)
    if suffix in ("graphml", "txt") and isinstance(outcome, str):
        assert "cannot hold" in outcome
    else:
        assert outcome == exactly(edges if suffix == "txt" else nodes + edges)


def test_no_csv_cell_can_run_as_a_formula(tmp_path):
    texts = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1", "\r=1", " =1"]
    nodes = [Node(text, {text: text, "type": text}) for text in texts]
    assert round_trip(tmp_path / "g.csv", nodes, []) == nodes
    with (tmp_path / "g.nodes.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert cells == {"", "id", "type", *("'" + text for text in texts)}


def test_csv_holds_a_row_that_looks_like_its_header(tmp_path):
    nodes = [Node("id", {"x": "x"})]
    assert round_trip(tmp_path / "g.csv", nodes, []) == nodes


def test_csv_holds_large_floats(tmp_path):
    nodes = [Node("a", {"x": 1e100, "y": -1.5e20, "z": "1e100"})]
    assert round_trip(tmp_path / "g.csv", nodes, []) == nodes


def test_csv_holds_a_long_text(tmp_path):
    nodes = [Node("a", {"text": "x" * 200_000})]
    assert round_trip(tmp_path / "g.csv", nodes, []) == nodes


def test_csv_refuses_too_many_columns(tmp_path):
    nodes = [Node(str(number), {f"p{number}": 1}) for number in range(1001)]
    with pytest.raises(LimitExceeded, match="1,000"):
        formats.write(tmp_path / "g.csv", nodes, [])


def test_an_edge_list_says_what_it_leaves_out(tmp_path):
    nodes = [Node("a", {"type": "T"}), Node("b", {}), Node("alone", {})]
    with pytest.warns(UserWarning, match=r"without edges \(1\) and the properties of nodes \(1\)"):
        formats.write(tmp_path / "g.txt", nodes, [Edge("a", "b", {})])


@pytest.mark.parametrize("suffix", ["epigraph", "json", "graphml", "csv", "txt"])
def test_a_failed_export_leaves_the_old_files(tmp_path, suffix):
    def failing():
        yield Edge("a", "b", {})
        raise RuntimeError

    formats.write(tmp_path / f"g.{suffix}", [], [Edge("old", "old", {})])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(RuntimeError):
        formats.write(tmp_path / f"g.{suffix}", [Node("a", {})], failing())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "g.epigraph"
    path.touch(0o600)
    formats.write(path, [], [])
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("suffix", ["epigraph", "json", "graphml", "csv", "txt"])
def test_progress_adds_up_to_the_size(tmp_path, suffix):
    edges = [Edge(f"n{number}", "hub" * 30, {}) for number in range(10_000)]
    path = formats.write(tmp_path / f"g.{suffix}", [], edges)[-1]
    steps = []
    assert len(list(formats.read(path, on_progress=steps.append))) == len(edges)
    assert len(steps) > 1
    assert sum(steps) == formats.input_size(path) == path.stat().st_size


def test_the_lossless_format_notices_a_cut_at_any_byte(tmp_path):
    path = tmp_path / "g.epigraph"
    formats.write(path, [Node("é", {"at": datetime(2020, 1, 1, tzinfo=UTC)})], [Edge("a", "b", {})])
    whole = path.read_bytes().rstrip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InvalidRequest):
            list(formats.read(path))


@pytest.mark.parametrize(
    ("suffix", "load"),
    [
        ("graphml", nx.read_graphml),
        (
            "json",
            lambda path: nx.node_link_graph(msgspec.json.decode(path.read_bytes()), edges="edges"),
        ),
    ],
)
def test_networkx_reads_our_files(tmp_path, suffix, load):
    nodes = [Node("007", {"size": 2, "up": True}), Node("b", {})]
    edges = [Edge("007", "b", {"type": "x", "weight": 0.5}), Edge("007", "b", {"type": "y"})]
    [path] = formats.write(tmp_path / f"g.{suffix}", nodes, edges)
    assert list(formats.from_networkx(load(path))) == nodes + edges
