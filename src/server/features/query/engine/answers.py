"""Encodes the rows of an answer as they come, so that the reply itself is only a copy."""

from collections.abc import Iterable, Sequence

from msgspec import Raw, msgpack

from .....shared.contracts import records
from .....shared.contracts.query import MAX_ANSWER_BYTES, MAX_QUERY_ROWS
from .....shared.properties import unopened
from ..errors import QueryError, past_limit
from ..greenlets import tick, ticking
from .temporal import Moment
from .values import PLAIN, Edge, Node, Path, Row, Value
from .view import View

# MessagePack's prefixes for a container of up to 15 items, and for one whose length follows.
_ARRAY, _MAP = (0x90, b"\xdd"), (0x80, b"\xdf")
_NO_ROWS = _ARRAY[1] + bytes(4)  # the count is filled in at the end

_encode_into = msgpack.Encoder().encode_into


def _header(prefixes: tuple[int, bytes], size: int) -> bytes:
    return (prefixes[0] + size).to_bytes() if size < 16 else prefixes[1] + size.to_bytes(4)


def _too_large() -> QueryError:
    cause = f"an answer has at most {MAX_QUERY_ROWS} rows and {MAX_ANSWER_BYTES} bytes"
    return past_limit("AnswerSize", f"{cause}: add a LIMIT, or return less")


class RowEncoder:
    """Packs rows as MessagePack, and fails as soon as they pass the limit on an answer's size."""

    __slots__ = ("_packed", "_view", "count", "has_values", "tagged")

    def __init__(self, view: View) -> None:
        self.count = 0
        self.has_values = False
        """Whether there is a first row, and nothing in it is null, zero or empty."""
        self.tagged = False
        self._view = view
        self._packed = bytearray(_NO_ROWS)

    def encode(self, rows: Iterable[Row], slots: Sequence[int]) -> Raw:
        packed, count, header = self._packed, 0, _header(_ARRAY, len(slots))
        for row in rows:
            if slots:
                count += 1
                if count == 1:
                    self.has_values = all(map(row.__getitem__, slots))
                elif count > MAX_QUERY_ROWS:
                    raise _too_large()
                packed += header
                for slot in slots:
                    if type(value := row[slot]) in PLAIN:
                        _encode_into(value, packed, -1)
                        if len(packed) > MAX_ANSWER_BYTES:
                            raise _too_large()
                    else:
                        self._write(value)
        self.count = count
        packed[1:5] = count.to_bytes(4)
        return Raw(packed)

    def _write(self, value: Value) -> None:
        match value:
            case _ if type(value) in PLAIN:
                _encode_into(value, self._packed, -1)
            case list():
                self._packed += _header(_ARRAY, len(value))
                for item in ticking(value):
                    self._write(item)
            case dict():
                if len(value) == 1 and str(*value).startswith("$"):
                    self._tag("$map")
                self._packed += _header(_MAP, len(value))
                for key, item in ticking(value.items()):
                    self._write(key)
                    self._write(item)
            case Node() | Edge():
                tick()
                self._tag("$node" if type(value) is Node else "$edge")
                self._write_element(value)
            case Path(nodes, edges):
                self._tag("$path")
                self._packed += _header(_MAP, 2)
                for key, elements in (("nodes", nodes), ("edges", edges)):
                    self._write(key)
                    self._packed += _header(_ARRAY, len(elements))
                    for element in ticking(elements):
                        self._write_element(element)
            case _:
                if isinstance(value, Moment) and value.is_naive:
                    value = value.without_zone()
                self._tag(f"${value.kind}")
                self._write(str(value))
        if len(self._packed) > MAX_ANSWER_BYTES:
            raise _too_large()

    def _tag(self, name: str) -> None:
        self.tagged = True
        self._packed += _header(_MAP, 1)
        _encode_into(name, self._packed, -1)

    def _write_element(self, element: Value) -> None:
        (packed, version), ids = self._view.last_state(element), self._view.ids
        record = (
            records.Node(ids[element.slot], unopened(packed), version)
            if type(element) is Node
            else records.Edge(
                ids[element.source], ids[element.target], unopened(packed), element.key
            )
        )
        _encode_into(record, self._packed, -1)
        if len(self._packed) > MAX_ANSWER_BYTES:
            raise _too_large()
