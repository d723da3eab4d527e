"""Turns callers' edits into changes that cannot fail.

Every refusal happens here, before the graph is touched. So a batch is all or nothing, and nothing
ever needs undoing.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import assert_never, cast

from ...shared import properties
from ...shared.contracts.events import (
    Change,
    Clear,
    DropEdge,
    DropNode,
    Edit,
    EnsureNode,
    ExpectNode,
    MergeNode,
    PutEdge,
    PutNode,
    PutVector,
    ReplaceNode,
)
from ...shared.errors import Conflict, InvalidRequest, NotFound
from ...shared.limits import SLICE_BYTES, SLICE_ITEMS
from ...shared.parts import PREFIXES, outdated_prefixes
from ...shared.vectors import FLOAT_BYTES, check_vector
from .model import Graph, PartIndex, node_not_found
from .payloads import edge_type


class Plan:
    """The changes for one write. Each edit sees those before it; the graph is left untouched."""

    __slots__ = (
        "_dropped",
        "_graph",
        "_nodes",
        "_parts",
        "_slots",
        "_vector_bytes",
        "_with_parts",
        "changes",
        "merged_bytes",
    )

    def __init__(self, graph: Graph, with_parts: bool = True) -> None:
        """Dropping a node drops its parts too, unless `with_parts` is false."""
        self.changes: list[Change] = []
        self.merged_bytes = 0
        """The total size of the merged nodes, which can far exceed that of the edits."""
        self._graph = graph
        self._slots = graph.slots  # emptied if the plan clears the graph
        self._vector_bytes: int | None = None
        self._nodes: dict[str, bytes | None] = {}  # as this plan leaves them
        self._parts = PartIndex()  # the parts that this plan adds
        self._with_parts = with_parts
        self._dropped = 0  # parts and edges, since the last yield

    def add(self, edits: Iterable[Edit]) -> "Plan":
        """Plan some edits in one go. Raises if one of them is refused."""
        for _ in self.add_in_slices(edits):
            pass
        return self

    def add_in_slices(self, edits: Iterable[Edit]) -> Iterator[None]:
        """Plan some edits, yielding during costly ones such as large merges and drops."""
        slice_ends = self.merged_bytes + SLICE_BYTES
        for kind, run in groupby(edits, type):
            if kind is PutEdge:
                self._add_edges(cast("list[PutEdge]", list(run)))
            elif kind is PutNode:
                for node in cast("Iterable[PutNode]", run):
                    self._put_node(node)
            elif kind is DropNode:
                for drop in cast("Iterable[DropNode]", run):
                    yield from self._drop_node(drop)
            else:
                for edit in run:
                    self._resolve(edit)  # type: ignore[arg-type]
                    if self.merged_bytes > slice_ends:
                        yield
                        slice_ends = self.merged_bytes + SLICE_BYTES

    def _put_node(self, node: PutNode) -> None:
        properties.check(node.packed)
        if self._graph.parts and self._with_parts:
            self._drop_outdated_parts(node)
        self._nodes[node.id] = node.packed
        self.changes.append(node)
        if node.id.startswith(PREFIXES):
            self._parts.add(node.id)

    def _drop_outdated_parts(self, node: PutNode) -> None:
        if prefixes := outdated_prefixes(self._get(node.id), node.packed):
            parts = self._graph.parts.of(node.id)
            self.add([DropNode(id) for id in parts if id.startswith(prefixes) and self._get(id)])

    def _drop_node(self, node: DropNode) -> Iterator[None]:
        doomed = [node.id]
        while doomed:
            id = doomed.pop()
            self._nodes[id] = None
            self.changes.append(DropNode(id))
            if self._with_parts and (self._parts or self._graph.parts):
                parts = dict.fromkeys(self._graph.parts.of(id) + self._parts.of(id))
                doomed += filter(self._get, parts)
            slot = self._slots.get(id)
            self._dropped += bool(doomed) + (0 if slot is None else self._graph.edges.degree(slot))
            if self._dropped > SLICE_ITEMS:
                self._dropped = 0
                yield

    def _add_edges(self, edges: list[PutEdge]) -> None:
        for packed in {edge.packed for edge in edges}:
            edge_type(packed)  # raises if the properties are invalid
        self.changes += edges
        # Fast check for bulk loads: if the plan has changed no node, look all the ends up at once.
        if not (self._slots and not self._nodes and self._graph.has_ends(edges)):
            for edge in edges:
                self._check_ends(edge)

    def _resolve(
        self, edit: PutVector | DropEdge | Clear | MergeNode | ReplaceNode | EnsureNode | ExpectNode
    ) -> None:
        match edit:
            case MergeNode():
                before = self._get(edit.id)
                if before is None:
                    raise node_not_found(edit.id)
                merged = merge(before, edit.packed, edit.unset, edit.append)
                self.merged_bytes += max(len(before), len(merged))
                self._put_node(PutNode(edit.id, merged))
            case ReplaceNode():
                id, packed = edit.id, edit.packed
                if before := self._get(id):
                    old = properties.unpack(before)
                    kept = {new: old[name] for name, new in edit.carried if name in old}
                    packed = properties.pack(properties.check(packed) | kept)
                    self.merged_bytes += max(len(before), len(packed))
                self._put_node(PutNode(id, packed))
            case EnsureNode():
                if self._get(edit.id) is None:
                    self._put_node(PutNode(edit.id, properties.EMPTY))
            case ExpectNode():
                self._expect(edit)
            case PutVector():
                self._check_vector(edit)
                self.changes.append(edit)
            case DropEdge():
                self.changes.append(edit)
            case Clear():
                self._slots, self._vector_bytes = {}, 0
                self._nodes.clear()
                self.changes.append(edit)
            case _:
                assert_never(edit)

    def _get(self, id: str) -> bytes | None:
        """Return a node's packed properties as they will be after the edits so far, or None."""
        if id in self._nodes:
            return self._nodes[id]
        return self._graph.get(id) if id in self._slots else None

    def _check_ends(self, edge: PutEdge) -> None:
        for end in (edge.source, edge.target):
            if self._get(end) is None:
                raise NotFound(
                    f"node {end!r} not found: add it before the edge"
                    f" {edge.source!r} -> {edge.target!r}"
                )

    def _check_vector(self, edit: PutVector) -> None:
        if self._get(edit.id) is None:
            raise node_not_found(edit.id)
        if size := len(check_vector(edit.vector)):
            expected = (
                self._graph.vector_bytes if self._vector_bytes is None else self._vector_bytes
            )
            if expected not in (0, size):
                raise InvalidRequest(
                    f"the vector of {edit.id!r} has {size // FLOAT_BYTES} dimensions, and the"
                    f" graph's others have {expected // FLOAT_BYTES}: to change the model,"
                    " remove those first"
                )
            self._vector_bytes = size

    def _expect(self, expected: ExpectNode) -> None:
        graph = self._graph
        slot = graph.slots.get(expected.id)
        if slot is None:
            if expected.version:
                raise Conflict(f"node {expected.id!r} does not exist, at version {graph.version}")
        elif not graph.versions[slot] <= expected.version <= graph.version:
            raise Conflict(
                f"node {expected.id!r} is at version {graph.versions[slot]},"
                f" not {expected.version}: read it again"
            )


def merge(
    before: bytes, patch: bytes, unset: Iterable[str], append: bytes = properties.EMPTY
) -> bytes:
    """Return packed properties with some set, some removed, and items appended to some lists."""
    merged = properties.unpack(before) | properties.check(patch)
    for key in unset:
        merged.pop(key, None)
    for key, items in properties.check(append).items():
        present = merged.get(key, [])
        if not (isinstance(present, list) and isinstance(items, list)):
            raise InvalidRequest(
                f"to append, both the property {key!r} and its new items must be lists"
            )
        merged[key] = present + items
    return properties.pack(merged)
