"""Converts the operations of epistemic-graph's BatchUpdate to edits."""

from collections import Counter
from typing import Any

import msgspec

from ..contracts.events import DropEdge, DropNode, Edit, PutEdge, PutNode
from ..errors import InvalidRequest
from ..properties import pack


class _Operation(msgspec.Struct, tag_field="op"):
    pass


class _AddNode(_Operation, tag="add_node"):
    id: str
    properties: dict[str, Any] | None = None


class _AddEdge(_Operation, tag="add_edge"):
    source: str
    target: str
    properties: dict[str, Any] | None = None


class _RemoveNode(_Operation, tag="remove_node"):
    id: str


class _RemoveEdge(_Operation, tag="remove_edge"):
    source: str
    target: str


_COUNTERS = {
    PutNode: "added_nodes",
    PutEdge: "added_edges",
    DropNode: "removed_nodes",
    DropEdge: "removed_edges",
}


def read_operations(operations: object) -> tuple[list[Edit], dict[str, int]]:
    """Return the edits for a list of operations, and the count of each kind."""
    try:
        read = msgspec.convert(operations, list[_AddNode | _AddEdge | _RemoveNode | _RemoveEdge])
    except msgspec.ValidationError as error:
        raise InvalidRequest(f"bad batch operation: {error}") from None
    edits = list(map(_edit, read))
    kinds: Counter[type] = Counter(map(type, edits))
    return edits, {name: kinds[kind] for kind, name in _COUNTERS.items()}


def _edit(operation: _AddNode | _AddEdge | _RemoveNode | _RemoveEdge) -> Edit:
    match operation:
        case _AddNode(id, properties):
            return PutNode(id, pack(properties or {}))
        case _AddEdge(source, target, properties):
            return PutEdge(source, target, pack(properties or {}))
        case _RemoveNode(id):
            return DropNode(id)
        case _RemoveEdge(source, target):
            return DropEdge(source, target)
