"""What a table's header means, and the node or edge in each row under it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...shared.contracts.records import Node
from . import cells
from .files import Source
from .items import Item, arcs, quote
from .values import escape_name, unescape_name

SEPARATORS = "\t;,|"
HEADER_SEARCH_LINES = 50

_END_NAMES = (
    ("source", "target"),
    ("source_id", "target_id"),
    ("from", "to"),
    ("src", "dst"),
    ("fromnodeid", "tonodeid"),
)
_KNOWN_PROPERTIES = ("type", "weight")
_OWN_NAMES = {"id", *_KNOWN_PROPERTIES, *(name for pair in _END_NAMES for name in pair)}
_LOCAL_NUMBER = re.compile(r"[-+\u2212(]?[$€£]?\s?[.,]?\d[\d.,'\u2019\uff0e\s]*[%$€£)-]?")
_POINT_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


class _Reserved:
    """Property names that a header would mistake for one of its own."""

    def __contains__(self, name: object) -> bool:
        return name not in _KNOWN_PROPERTIES and _fold(str(name)) in _OWN_NAMES


def heading(name: str) -> str:
    return cells.write_text(escape_name(name, _Reserved()))


def id_columns(header: Sequence[str]) -> list[int]:
    """Where an edge's two ends are, or a node's id. Empty if this row is no header."""
    names = [_fold(cell) for cell in header]
    for wanted in (*_END_NAMES, ("id",)):
        if all(name in names for name in wanted):
            return [names.index(name) for name in wanted]
    return []


def warn_of_total(source: Source, first_id: str) -> None:
    if _TOTAL.fullmatch(first_id):
        source.warn(f"{quote(first_id)} is read as an id; remove the row if it is a total")


class Columns:
    def __init__(self, source: Source, header: Sequence[str], separator: str) -> None:
        self._may_group_with_points = separator == ";"  # as where the decimal mark is a comma
        self._source = source
        self._ids = id_columns(header)
        self._headings = [cell.strip() for cell in header]
        self._id_headings = [self._headings[index] for index in self._ids]
        self._names = {
            index: _property_name(cell)
            for index, cell in enumerate(header)
            if cell.strip() and index not in self._ids
        }
        self._with_local_numbers: set[str] = set()
        taken = set(map(_fold, self._id_headings))
        seen = set()
        for index, name in self._names.items():
            if name in seen or _fold(header[index]) in taken:
                raise ValueError(f"the header names the column {quote(name)} twice")
            seen.add(name)

    def items(self, row: Sequence[str]) -> Iterator[Item]:
        ids = [self._id(row, index) for index in self._ids]
        if ids == self._id_headings:
            self._source.warn("this row is read as data; remove it if it repeats the header")
        properties, directed = {}, True
        for index, cell in enumerate(row):
            if index in self._ids or not cell.strip():
                continue
            if index not in self._names:
                raise ValueError(f"{quote(cell)} is in column {index + 1}, which has no heading")
            name, word = self._names[index], cell.strip().lower()
            if name == "type" and len(ids) == 2 and word in cells.DIRECTIONS:
                directed = cells.DIRECTIONS[word]
                self._source.warn(
                    f"{word!r} is read as the edge's direction, as in Gephi; "
                    "put an apostrophe before it to make it the type"
                )
            else:
                properties[name] = self._value(name, cell)
        warn_of_total(self._source, ids[0])
        if len(ids) == 2:
            yield from arcs(ids[0], ids[1], properties, directed)
        else:
            yield Node(ids[0], properties)

    def _id(self, row: Sequence[str], index: int) -> str:
        if index >= len(row) or not row[index].strip():
            raise ValueError(f"the row {quote(row)} has no {quote(self._headings[index])}")
        return cells.read_text(row[index])

    def _value(self, name: str, cell: str) -> Any:
        if name == "type":
            return cells.read_text(cell)
        value = cells.read_value(cell)
        if self._may_group_with_points and _POINT_GROUPED.fullmatch(cell.strip()):
            self._source.warn(f"the point in column {quote(name)} is read as a decimal point")
        is_plain_text = isinstance(value, str) and name not in self._with_local_numbers
        if is_plain_text and _LOCAL_NUMBER.fullmatch(cell.strip()):
            self._with_local_numbers.add(name)
            self._source.warn(
                f"{quote(value)} and its like in column {quote(name)} are kept as text; "
                "write numbers as in -1234.5"
            )
        return value


def _fold(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _property_name(cell: str) -> str:
    if _fold(cell) in _KNOWN_PROPERTIES:
        return _fold(cell)
    return unescape_name(cells.read_text(cell), _Reserved())
