"""epistemic-graph's checkpoint folder: a snapshot for each graph, and a manifest of their names.

Only the manifest says what exists, since the snapshot of a deleted graph stays in the folder.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from ...shared.epistemic_snapshot import decode_snapshot
from ...shared.errors import InvalidRequest
from .files import Source, locate
from .items import Item, quote


class _Listing(msgspec.Struct):
    name: str


def checkpoint_graphs(folder: Path) -> dict[str, Path]:
    """The name of each graph in the folder, and the file that holds it."""
    manifest = folder / "manifest.json"
    try:
        listings = msgspec.json.decode(manifest.read_bytes(), type=dict[str, _Listing])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InvalidRequest(
            f"{locate(manifest)}: not an epistemic-graph checkpoint: {cause}"
        ) from None
    for stem in listings:
        if Path(stem).name != stem:
            raise InvalidRequest(f"{locate(manifest)}: {quote(stem)} is not a file name")
    return {listing.name: folder / f"{stem}.mp" for stem, listing in listings.items()}


def snapshot_path(path: Path, graph: str | None) -> Path:
    """The file that holds `graph`, if `path` is a folder. A file stands for itself."""
    if not path.is_dir():
        return path
    graphs = checkpoint_graphs(path)
    if graph is None and len(graphs) == 1:
        [graph] = graphs
    if graph not in graphs:
        problem = "name a graph" if graph is None else f"graph {quote(graph)} not found"
        raise ValueError(f"{problem}; the checkpoint holds {', '.join(map(quote, sorted(graphs)))}")
    return graphs[graph]


def read(source: Source) -> Iterator[Item]:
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
