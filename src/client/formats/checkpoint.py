"""Reads epistemic-graph's checkpoints: a folder of snapshots, or the snapshot of one graph."""

from collections.abc import Iterator
from pathlib import Path

from ...shared.epistemic.checkpoint import checkpoint_graphs as checkpoint_graphs
from ...shared.epistemic.snapshot import decode_snapshot
from ...shared.errors import InvalidRequest
from .files import InputFile
from .items import Item, quote


def snapshot_path(path: Path, graph: str | None) -> Path:
    """Returns the snapshot of `graph` if `path` is a folder, and otherwise `path` itself."""
    if not path.is_dir():
        return path
    graphs = checkpoint_graphs(path)
    if graph is None and len(graphs) == 1:
        [graph] = graphs
    if graph not in graphs:
        problem = "name a graph" if graph is None else f"graph {quote(graph)} not found"
        raise ValueError(f"{problem}; the checkpoint holds {', '.join(map(quote, sorted(graphs)))}")
    return graphs[graph]


def read(source: InputFile) -> Iterator[Item]:
    source.path = snapshot_path(source.path, source.graph)
    try:
        snapshot = decode_snapshot(source.path.read_bytes())
    except InvalidRequest as error:
        raise ValueError(error) from None
    if snapshot.superseded_edges:
        source.warn(
            "edges replaced by a later one with the same ends and type: "
            f"{snapshot.superseded_edges:,}"
        )
    if snapshot.ledger:
        source.warn("the ledger is left out: the graph's history starts at this import")
    yield from snapshot.nodes
    yield from snapshot.edges
    if source.on_embedding:
        for node_id, vector in snapshot.embeddings.items():
            source.on_embedding(node_id, vector)
    elif snapshot.embeddings:
        source.warn(f"embeddings left out: {len(snapshot.embeddings):,}")
