"""The engine's methods that export and import a whole graph: as JSON, MessagePack or a ledger."""

import warnings
from collections.abc import Iterable

from ...shared.contracts.records import Edge, Node
from ...shared.epistemic.graph_json import JsonEdge, JsonNode, not_a_graph, read_graph
from ...shared.epistemic.snapshot import decode_snapshot, encode_snapshot
from ..api.contents import Contents, read_contents
from ..api.modes import run_now
from ..api.transfer import apply_import
from ..formats import Edits
from ..formats.values import json_text, tag_each, untag_each
from .elements import Elements


class Transfer(Elements):
    def to_json(self) -> str:
        """Return the graph as JSON text.

        Its form is `{"nodes": [{id, properties}], "edges": [{source, target, properties}]}`.
        """
        contents = self._contents(with_vectors=False)
        nodes = [JsonNode(node.id, tag_each(node.properties)) for node in contents.nodes]
        edges = [
            JsonEdge(e.source, e.target, tag_each(e.properties), e.key) for e in contents.edges
        ]
        return json_text({"nodes": nodes, "edges": edges})

    def from_json(self, text: str | bytes) -> None:
        """Make the graph equal to what `to_json` gave."""
        items = list(read_graph(text))
        try:
            for item in items:
                item.properties = untag_each(item.properties)
        except (ValueError, RecursionError) as error:
            raise not_a_graph(error) from None
        nodes = [item for item in items if isinstance(item, Node)]
        edges = [item for item in items if isinstance(item, Edge)]
        self.handle.reconcile(nodes, edges)

    def to_msgpack(self) -> bytes:
        """Return the nodes, edges and callers' vectors as a snapshot in epistemic-graph's
        format."""
        contents = self._contents(with_vectors=True)
        return encode_snapshot(contents.nodes, contents.edges, contents.vectors())

    def from_msgpack(self, data: bytes | list[int]) -> None:
        """Replace the graph with a snapshot, which epistemic-graph's client gives as a list."""
        snapshot = decode_snapshot(bytes(data))
        edits = Edits(warnings.warn)
        edits.add_all([*snapshot.nodes, *snapshot.edges])
        for id, vector in snapshot.embeddings.items():
            edits.add_vector(id, vector)
        run_now(apply_import(self.handle._router, self.graph_name, edits, replace=True))

    def get_ledger(self) -> list[str]:
        return self.handle.ledger()

    def apply_ledger(self, entries: Iterable[str]) -> None:
        self.handle.apply_ledger(entries)

    def clear_ledger(self) -> None:
        """Start the ledger from now. The graph's history stays."""
        self.handle.clear_ledger()

    def _contents(self, *, with_vectors: bool) -> Contents:
        router = self.handle._router
        return run_now(read_contents(router, self.graph_name, with_vectors=with_vectors))
