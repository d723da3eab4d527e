"""Encodes the rows of an answer as they come, so that the reply itself is only a copy."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Raw, msgpack

from .....shared.contracts import records
from .....shared.contracts.query import MAX_ANSWER_BYTES, MAX_QUERY_ROWS
from .....shared.properties import unopened
from ..errors import QueryError, past_limit
from ..fibers import tick, ticking
from .values import Edge, Node, Path, Row, Value
from .view import View

_ARRAY_32 = b"\xdd"  # MessagePack's mark for an array whose length is in the next four bytes
_SMALL = frozenset({type(None), bool, int, float})
_VALUE_BYTES = 9  # the most that a number takes

_encode_into = msgpack.Encoder().encode_into


def _too_large() -> QueryError:
    cause = f"an answer has at most {MAX_QUERY_ROWS} rows and {MAX_ANSWER_BYTES} bytes"
    return past_limit("AnswerSize", f"{cause}: add a LIMIT, or return less")


class RowEncoder:
    __slots__ = ("_room", "_view", "tagged")

    def __init__(self, view: View) -> None:
        self.tagged = False
        self._view = view
        self._room = MAX_ANSWER_BYTES

    def encode(self, rows: Iterable[Row], slots: Sequence[int]) -> Raw:
        packed, count, plain = bytearray(_ARRAY_32 + bytes(4)), 0, self._plain
        for row in rows:
            if slots:
                count += 1
                if count > MAX_QUERY_ROWS:
                    raise _too_large()
                _encode_into([plain(row[slot]) for slot in slots], packed, -1)
        packed[1:5] = count.to_bytes(4)
        return Raw(packed)

    def _plain(self, value: Value) -> Any:
        """It counts as it goes, since a small value can contain a large one many times over."""
        kind = type(value)
        self._room -= len(value) + 1 if kind is str or kind is bytes else _VALUE_BYTES
        if self._room < 0:
            raise _too_large()
        if kind is str or kind in _SMALL or kind is bytes:
            return value
        tick()
        if kind is list:
            return list(map(self._plain, ticking(value)))
        if kind is dict:
            entries = {self._plain(k): self._plain(item) for k, item in ticking(value.items())}
            if len(value) != 1 or not str(*value).startswith("$"):
                return entries
        self.tagged = True
        match value:
            case dict():
                return {"$map": entries}
            case Node():
                return {"$node": self._node(value)}
            case Edge():
                return {"$edge": self._edge(value)}
            case Path(nodes, edges):
                path = [*map(self._node, ticking(nodes))], [*map(self._edge, ticking(edges))]
                return {"$path": {"nodes": path[0], "edges": path[1]}}
        return {f"${value.kind}": str(value)}

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise _too_large()

    def _node(self, node: Node) -> records.Node:
        packed, version = self._view.last_state(node)
        id = self._view.ids[node.slot]
        self._spend(len(id) + len(packed))
        return records.Node(id, unopened(packed), version)

    def _edge(self, edge: Edge) -> records.Edge:
        packed, _ = self._view.last_state(edge)
        source, target = self._view.ids[edge.source], self._view.ids[edge.target]
        self._spend(len(source) + len(target) + len(packed))
        return records.Edge(source, target, unopened(packed), edge.key)
