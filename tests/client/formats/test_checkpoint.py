import msgspec
import pytest

from epigraph.client import formats
from epigraph.shared.contracts.records import Edge, Node
from epigraph.shared.epistemic.snapshot import decode_snapshot, encode_snapshot
from epigraph.shared.errors import InvalidRequest

pack = msgspec.msgpack.encode

STORED = {
    "nodes": [["a", list(pack({"raw": b"\0"}))], ["batched", list(b'{"k":1}')], ["bare", []]],
    "edges": [["a", "bare", list(pack({"type": "x", "try": number}))] for number in (1, 2)],
    "semantic_store": {"embeddings": {"a": [1.0, 0.5]}},
    "ledger": ["ADD_NODE|bare|"],
}
NODES = [Node("a", {"raw": b"\0"}), Node("batched", {"k": 1}), Node("bare", {})]
EDGES = [Edge("a", "bare", {"type": "x", "try": 2})]


@pytest.fixture
def folder(tmp_path):
    manifest = {"__bus__": {"name": "__bus__"}, "agent_a": {"name": "agent:a"}}
    (tmp_path / "manifest.json").write_bytes(msgspec.json.encode(manifest))
    for stem in ("__bus__", "deleted"):
        (tmp_path / f"{stem}.mp").write_bytes(encode_snapshot([], []))
    (tmp_path / "agent_a.mp").write_bytes(pack(STORED))
    return tmp_path


def test_only_the_manifest_lists_graphs(folder):
    assert list(formats.checkpoint_graphs(folder)) == ["__bus__", "agent:a"]


def test_a_graph_is_read_with_its_embeddings(folder):
    heard, vectors = [], {}
    entries = formats.read(
        folder, graph="agent:a", on_warning=heard.append, on_embedding=vectors.__setitem__
    )
    assert [entry.item for entry in entries] == NODES + EDGES
    assert vectors == {"a": [1.0, 0.5]}
    assert "same ends and type: 1" in heard[0]


def test_embeddings_that_nobody_takes_are_reported(folder):
    heard = []
    list(formats.read(folder / "agent_a.mp", on_warning=heard.append))
    assert "embeddings left out: 1" in heard[-1]


@pytest.mark.parametrize("graph", [None, "deleted"])
def test_a_wrong_choice_lists_the_graphs(folder, graph):
    with pytest.raises(InvalidRequest, match="holds '__bus__', 'agent:a'"):
        list(formats.read(folder, graph=graph))


def test_a_manifest_cannot_point_outside_its_folder(folder):
    (folder / "manifest.json").write_text('{"../other": {"name": "g"}}')
    with pytest.raises(InvalidRequest, match="not a file name"):
        formats.checkpoint_graphs(folder)


def test_a_snapshot_round_trips():
    snapshot = decode_snapshot(encode_snapshot(NODES, EDGES, {"a": [0.5]}, ["entry"]))
    assert msgspec.structs.astuple(snapshot) == (NODES, EDGES, {"a": [0.5]}, ["entry"], 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pack(STORED)[:-1], "not an epistemic-graph snapshot"),
        (pack({"nodes": [["a", [300]]], "edges": []}), "properties of 'a'"),
        (pack({"nodes": [], "edges": [["a", "b", pack({"type": []})]]}), "must be a string"),
    ],
)
def test_a_damaged_snapshot_is_refused(data, cause):
    with pytest.raises(InvalidRequest, match=cause):
        decode_snapshot(data)
